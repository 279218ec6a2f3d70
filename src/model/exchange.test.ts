import { once } from 'node:events';
import { Readable } from 'node:stream';
import { expect, onTestFinished, test, vi } from 'vitest';
import { inMatrix } from '../../test/support/matrix.js';
import { chatSays, delta, frames, HELLO, provider, refusal, stream } from '../../test/support/provider.js';
import { Model } from './model.js';

const HALF = frames(delta({ content: 'Half' }));

test.each([
  ['breaks', (response) => response.write(HALF, () => response.destroy())],
  ['ends early', { body: HALF }],
  ['ends within an event', { body: `${HALF}data: {"choi` }],
  ['is empty', { body: '' }],
  ['is cut JSON', { body: '{"choices": [' }],
  ['ends in an error', stream(delta({ content: 'Half' }, 'error'), '[DONE]')],
  ['never starts', (response) => response.destroy()],
])('a reply that %s is asked for again', async (_how, answer) => {
  const { complete, retries } = await provider('openai/x', [answer, chatSays('Whole')]);
  expect((await complete()).parts).toEqual([{ type: 'text', text: 'Whole' }]);
  expect(retries).toHaveLength(1);
});

test.each([
  ['before the reply', () => {}],
  ['within the reply', (response) => response.write(HALF)],
  [
    'that is filled with comments',
    (response) => {
      const timer = setInterval(() => response.write(': working\n\n'), 5);
      response.on('close', () => clearInterval(timer));
    },
  ],
])('silence %s has a limit', async (_when, answer) => {
  const { complete } = await provider('openai/x', [answer], { timeoutSeconds: 0.05, retries: 0 });
  await expect(complete()).rejects.toMatchObject({
    kind: 'unavailable',
    message: expect.stringMatching(/silent for 0.05 s/),
  });
});

test('a first byte after 301 s is within the default limit', async () => {
  vi.useFakeTimers({ toFake: ['setTimeout', 'clearTimeout'] });
  onTestFinished(() => void vi.useRealTimers());
  const late = (response) => {
    vi.advanceTimersByTime(301_000);
    response.end(chatSays('Hi.').body);
  };
  const { complete } = await provider('openai/x', [late], { retries: 0 });
  expect((await complete()).ending).toBe('complete');
});

// Node's own limits, on a socket and in its fetch, do not follow a fake clock.
inMatrix('and so it is by the real clock', { timeout: 400_000 }, async () => {
  const late = (response) => setTimeout(() => response.end(chatSays('Hi.').body), 301_000);
  const { complete } = await provider('openai/x', [late], { retries: 0 });
  expect((await complete()).ending).toBe('complete');
});

test('the end marker ends the reply, even if the server keeps the stream open', async () => {
  const { complete } = await provider('openai/x', [(response) => response.write(chatSays('Hi.').body)]);
  expect((await complete()).ending).toBe('complete');
});

test('an endless reply is given up', async () => {
  const comment = Buffer.from(`:${'x'.repeat(1 << 20)}\n`);
  const { complete } = await provider('openai/x', [
    (response) => Readable.from(Array(200).fill(comment)).pipe(response),
  ]);
  await expect(complete()).rejects.toThrow(/limit of 128 MiB/);
});

test('one connection serves every step, and one that the server dropped costs no retry', async () => {
  const hi = chatSays('Hi.');
  const { complete, requests, retries } = await provider('openai/x', [hi, hi, (response) => response.destroy(), hi]);
  for (let step = 0; step < 3; step++) await complete();
  expect(requests.map(({ port }) => port === requests[0].port)).toEqual([true, true, true, false]);
  expect(retries).toEqual([]);
});

test('a redirect is named and not followed', async () => {
  const elsewhere = await provider('openai/x', [chatSays('Hi.')]);
  const { complete } = await provider('openai/x', [{ status: 307, headers: { location: `${elsewhere.url}/v2?t=1` } }]);
  await expect(complete()).rejects.toThrow(`it redirects to ${elsewhere.url}/v2,`);
  expect(elsewhere.requests).toEqual([]);
});

test.each([
  ['has never answered is soon given up', 0, 2],
  ['has answered before is waited for', 1, 10],
])('a server that is down and %s', async (_case, replies, retried) => {
  const { complete, server, url, retries } = await provider('openai/x', [chatSays('Hi.')]);
  if (replies) await complete();
  server.close();
  server.closeAllConnections();
  await expect(complete()).rejects.toThrow(`${url}/v1 cannot be reached: connect ECONNREFUSED`);
  expect(retries).toHaveLength(retried);
});

test('an abort rejects with its reason before a request, within a reply and within a wait', async () => {
  const reason = new Error('Stop.');
  let closed: unknown;
  const hanging = (response) => {
    closed = once(response, 'close');
    response.write(HALF);
  };
  const { complete, requests } = await provider('openai/x', [
    hanging,
    refusal(429, 'Wait.', {}, { 'retry-after': '500' }),
  ]);
  await expect(complete(HELLO, { signal: AbortSignal.abort(reason) })).rejects.toBe(reason);
  for (const moment of ['onDelta', 'onRetry']) {
    const stop = new AbortController();
    const abortSoon = () => void setImmediate(() => stop.abort(reason));
    await expect(complete(HELLO, { signal: stop.signal, [moment]: abortSoon })).rejects.toBe(reason);
  }
  await closed;
  expect(requests).toHaveLength(2);
});

test("a listener's own error is passed on, and not taken for the provider's", async () => {
  const { complete, requests } = await provider('openai/x', [chatSays('Hi.')]);
  await expect(complete(HELLO, { onDelta: () => JSON.parse('{') })).rejects.toThrow(SyntaxError);
  expect(requests).toHaveLength(1);
});

test('a request in the clear is handed to the proxy', async () => {
  const { port, requests } = await provider('openai/x', [chatSays('Hi.')]);
  const env = { http_proxy: `me:word@127.0.0.1:${port}` };
  await new Model('openai/x', { baseUrl: 'http://model.test/v1?api-version=2', env }).complete(HELLO);
  expect(requests[0]).toMatchObject({
    url: 'http://model.test/v1/chat/completions?api-version=2',
    headers: { host: 'model.test', 'proxy-authorization': `Basic ${btoa('me:word')}` },
  });
});

test('a secure request asks the proxy for a tunnel, shows it no key, and starts TLS for the right name', async () => {
  const { server, url } = await provider('openai/x', []);
  const model = new Model('openai/x', {
    baseUrl: 'https://model.test/v1',
    apiKey: 'made-up',
    env: { https_proxy: url },
  });
  const outcome = model.complete(HELLO).catch((error) => error);
  const [request, socket] = await once(server, 'connect');
  socket.write('HTTP/1.1 200 OK\r\n\r\n');
  const [hello] = await once(socket, 'data');
  socket.end('This is not TLS.');
  expect(request.url).toBe('model.test:443');
  expect(request.rawHeaders.join()).not.toContain('made-up');
  expect(hello.includes('model.test')).toBe(true);
  expect(await outcome).toMatchObject({ kind: 'certificate' });
});
