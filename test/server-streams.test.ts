// Pages and live streams, over links that drop and viewers that stall.
import { once } from 'node:events';
import { expect, onTestFinished, test, vi } from 'vitest';
import { WebSocket } from 'ws';
import { Client, Conversation } from '../src/client/index.js';
import { Home } from '../src/conversation/home.js';
import { until } from './support/cli.js';
import { longLog } from './support/long-log.js';
import { say, sh } from './support/scripted-model.js';
import { forwarder, SERVER_TOKEN, serve, serverInProcess } from './support/server.js';

const DIGEST = { title: 'Stored', workspace: '', status: 'idle', steps: 0, cost: 0 };
const seqsOf = (events) => events.map(({ seq }) => seq);
const range = (from, to) => Array.from({ length: to - from + 1 }, (_, index) => from + index);

/** A conversation that the test writes itself, as another process would. */
async function storedLog({ env }, id = 'abc123') {
  const home = await Home.open({ env });
  const lease = await home.store.create(id, DIGEST);
  onTestFinished(() => home.close());
  let seq = 0;
  async function append(count, body = { type: 'warning', text: 'x' }) {
    const time = new Date().toISOString();
    const events = range(1, count).map(() => ({ conversation: id, seq: ++seq, time, source: 'environment', ...body }));
    await lease.append({ events, taken: [], digest: DIGEST });
    return events;
  }
  return { id, append };
}

function watching(api, id, options = {}) {
  const seen = { events: [], deltas: '', offline: 0 };
  const unwatch = api.watch(id, {
    ...options,
    onEvent: (event) => seen.events.push(event),
    onLive: () => Object.assign(seen, { deltas: '' }),
    onDelta: ({ text }) => Object.assign(seen, { deltas: seen.deltas + text }),
    onOffline: () => seen.offline++,
  });
  onTestFinished(unwatch);
  return seen;
}

test.each(['server-sent events', 'a WebSocket'])(
  'over %s, a link that drops at 10 and returns at 20 gives 11 to 20 once',
  async (how) => {
    const { url, box } = await serverInProcess();
    const urls = [];
    if (how === 'a WebSocket') {
      class Noted extends WebSocket {
        constructor(address, protocols) {
          super(address, protocols);
          urls.push(address);
          this.on('error', () => {});
        }
      }
      vi.stubGlobal('document', {}).stubGlobal('WebSocket', Noted);
      onTestFinished(() => void vi.unstubAllGlobals());
    }
    const door = await forwarder(() => Number(new URL(url).port));
    const { id, append } = await storedLog(box);
    await append(10);
    const seen = watching(new Client({ url: door.url, token: SERVER_TOKEN }).conversations, id);
    await until(() => seen.events.length === 10);
    door.disconnect();
    await until(() => seen.offline > 0);
    await append(10);
    door.reconnect();
    await until(() => seen.events.length >= 20);
    await append(1);
    await until(() => seen.events.length >= 21);
    expect(seqsOf(seen.events)).toEqual(range(1, 21));
    expect(urls.length > 0).toBe(how === 'a WebSocket');
    for (const address of urls) expect(address).toMatch(/\/stream\?after=\d+$/);
  },
);

test.each(['server-sent events', 'a WebSocket'])('over %s, an `after` past the end is refused', async (how) => {
  const { api, box } = await serverInProcess();
  if (how === 'a WebSocket') {
    class Quiet extends WebSocket {
      constructor(address, protocols) {
        super(address, protocols);
        this.on('error', () => {});
      }
    }
    vi.stubGlobal('document', {}).stubGlobal('WebSocket', Quiet);
    onTestFinished(() => void vi.unstubAllGlobals());
  }
  const { id, append } = await storedLog(box);
  await append(3);
  const error = await new Promise((onError) => api.watch(id, { after: 4, onError }));
  expect(error).toMatchObject({ code: 'conflict', message: expect.stringContaining('ends at event 3') });
  await new Promise((onLive) => onTestFinished(api.watch(id, { after: 3, onLive })));
});

test("the client's conversation goes on from the end of a log that has become shorter", async () => {
  const [before, restored] = [await serverInProcess(), await serverInProcess()];
  await (await storedLog(before.box)).append(10);
  const { id, append } = await storedLog(restored.box);
  await append(2);
  let behind = before;
  const door = await forwarder(() => Number(new URL(behind.url).port));
  await using conversation = await Conversation.resume(id, { url: door.url, token: SERVER_TOKEN });
  const events = [];
  conversation.on('event', (event) => events.push(event));
  await until(() => before.service.feeds.watched.includes(id));
  behind = restored;
  door.disconnect();
  door.reconnect();
  await until(() => restored.service.feeds.watched.includes(id));
  await append(2);
  await until(() => events.length >= 2);
  expect(seqsOf(events)).toEqual([3, 4]);
});

test.each(['is signed out', 'expires'])('the streams of a session end when it %s', async (how) => {
  const { url } = await serverInProcess();
  const { token, expires } = await Client.signIn({ url, code: SERVER_TOKEN });
  const headers = { authorization: `Bearer ${token}` };
  const socket = new WebSocket(`${url}/v1/stream`, { headers });
  await once(socket, 'message');
  const stream = await fetch(`${url}/v1/stream`, { headers });
  const ended = Promise.all([once(socket, 'close'), stream.text()]);
  onTestFinished(() => void vi.useRealTimers());
  if (how === 'expires') vi.useFakeTimers({ toFake: ['Date'], now: new Date(expires) });
  else await new Client({ url, token }).signOut();
  await ended;
  expect((await fetch(`${url}/v1/stream`, { headers })).status).toBe(401);
});

test('a handshake that never completes is given up, and tried again after a wait', async () => {
  const asked = [];
  vi.useFakeTimers({ toFake: ['setTimeout', 'clearTimeout'] });
  vi.stubGlobal('fetch', (_, { signal }) => {
    asked.push(signal);
    return once(signal, 'abort').then(() => Promise.reject(signal.reason));
  });
  onTestFinished(() => void vi.useRealTimers().unstubAllGlobals());
  const seen = watching(new Client({ url: 'http://127.0.0.1', token: 'x' }).conversations, 'a');
  await vi.advanceTimersByTimeAsync(10_001);
  expect([asked.length, asked[0].aborted, seen.offline]).toEqual([1, true, 1]);
  await vi.advanceTimersByTimeAsync(300);
  expect(asked).toHaveLength(2);
  await vi.advanceTimersByTimeAsync(600_000);
  expect(asked.length).toBeGreaterThan(30);
  expect(asked.length).toBeLessThan(48);
});

test('5,000 events are paged from either end, a huge result is capped, and an unknown event is a stub', async () => {
  const { api, box } = await serverInProcess();
  const { id, append } = await storedLog(box);
  await append(4997);
  await append(1, { type: 'from_the_future' });
  await append(1, {
    type: 'observation',
    callId: 'a',
    observation: { kind: 'tool_output' },
    text: '😀'.repeat(process.env.GLOVEBOX_MATRIX ? 20_000_000 : 200_000),
  });
  await append(1);

  const newest = await api.events(id, { from: 'end', limit: 100, maxText: 1002 });
  expect([seqsOf(newest.events), newest.hasMore, newest.lastSeq]).toEqual([range(4901, 5000), true, 5000]);
  const [unknown, huge] = newest.events.slice(-3);
  expect([unknown.type, huge.isCut, huge.text.length < 1100, huge.text.isWellFormed()]).toEqual([
    'unknown',
    true,
    true,
    true,
  ]);
  const oldest = await api.events(id, { from: 'end', before: 51, limit: 50 });
  expect([seqsOf(oldest.events), oldest.hasMore]).toEqual([range(1, 50), false]);
  expect(seqsOf((await api.events(id, { after: 10, limit: 3 })).events)).toEqual([11, 12, 13]);
  expect((await api.list()).conversations).toMatchObject([{ id, lastSeq: 5000 }]);
  expect((await api.get(id)).settings).toBeUndefined();
});

test('a viewer that stops reading holds nobody up, keeps a bounded queue, and then misses nothing', async () => {
  const { api, box, service } = await serverInProcess();
  const { id, append } = await storedLog(box);
  const stop = new AbortController();
  onTestFinished(() => stop.abort());
  const stalled = service.feeds.watch(id, {}, stop.signal);
  expect((await stalled.next()).value).toEqual([{ kind: 'live' }]);
  const seen = watching(api, id);
  for (const event of await append(300, { type: 'warning', text: 'x'.repeat(10_000) })) {
    service.feeds.event(event);
    service.feeds.delta(id, { type: 'output', text: 'y'.repeat(10_000) });
  }
  await until(() => seen.events.length >= 300);
  expect(seqsOf(seen.events)).toEqual(range(1, 300));

  const frames = [];
  for await (const batch of stalled) if (frames.push(...batch) && batch.at(-1).kind === 'state') break;
  const of = (wanted) => frames.filter(({ kind }) => kind === wanted);
  expect(of('event').map(({ event }) => event.seq)).toEqual(range(1, 300));
  expect(of('delta').length).toBeLessThan(11);
});

test('through a front end, a viewer who joins during a command gets its output so far, and the console is served', async () => {
  const turns = [sh('echo early; until [ -e go ]; do sleep 0.02; done; echo late'), say('Done.')];
  const back = await serverInProcess({ turns, hasConsole: false });
  const front = await serve(back.box, ['serve', '--port', '0', '--frontend-only', '--backend', back.url], {});
  const api = new Client({ url: front.url, token: SERVER_TOKEN }).conversations;
  const { id } = await api.create({ settings: { workspace: 'project' }, message: { text: 'Go.' } });
  const first = watching(back.api, id);
  await until(() => first.deltas.includes('early'));
  const late = watching(api, id);
  await until(() => late.deltas.includes('early'));
  back.box.write('go', '');
  const { lastSeq } = await back.ended(id);
  await until(() => late.events.length >= lastSeq);
  expect(late.events).toEqual(await back.events(id));

  const open = (headers) => new WebSocket(`${front.url}/v1/stream`, { headers: { origin: front.url, ...headers } });
  const socket = open({ authorization: `Bearer ${SERVER_TOKEN}` });
  expect(String(await once(socket, 'message').then(([data]) => data))).toBe('{"kind":"live"}');
  socket.terminate();
  expect((await once(open({}), 'error'))[0].message).toContain('401');
  expect((await fetch(`${front.url}/v1/server`)).status).toBe(401);
  expect((await fetch(`${front.url}/v1/server`, { headers: { origin: 'http://other.example' } })).status).toBe(403);
  const link = await new Client({ url: front.url, token: SERVER_TOKEN }).signInLink();
  expect(new URL(link.url).origin).toBe(front.url);
  const page = await fetch(`${front.url}/c/${id}`);
  expect([page.status, await page.text()]).toEqual([200, expect.stringContaining('<script')]);
  expect((await fetch(`${front.url}/assets/..%2f..%2fcli.cjs`)).status).toBe(404);
  expect((await fetch(`${back.url}/`)).status).toBe(404);
  await back.close();
  await expect(api.list()).rejects.toMatchObject({ code: 'unavailable' });
});

test('the charges of a long log are all there, in order', async () => {
  const { api, box } = await serverInProcess();
  const { id } = await api.import(longLog(1800), { workspace: box.workspace });
  const replies = seqsOf((await api.events(id, { type: 'reply', limit: 1000 })).events);
  const { total, charges } = await api.metrics(id);
  expect(replies.length).toBeGreaterThan(500);
  expect([seqsOf(charges), total.steps]).toEqual([replies, replies.length]);
});
