// Ticks, claims and notices, from two connections to one database, at times that the test chooses.
import { expect, onTestFinished, test } from 'vitest';
import { listener } from '../../test/support/automations.js';
import { scratch } from '../../test/support/scratch.js';
import { Home } from '../conversation/home.js';
import { Book } from './book.js';
import { Claim, ClaimLost } from './claim.js';
import { tick } from './intake/intake.js';
import { LocalRunner } from './local-runner.js';
import { bodyOf, sendNotices } from './notify.js';
import { Registry } from './registry.js';

const FINISHED = { status: 'finished', message: 'Done.', cost: 1, dollars: 1 };

async function twoReplicas(on, more = '') {
  const box = scratch();
  const clock = { time: Date.parse('2026-06-01T00:00Z') };
  const now = () => clock.time;
  const replica = async (engine) => {
    const home = await Home.open({ env: box.env });
    onTestFinished(() => home.close());
    const book = new Book(home.store.records);
    const runner = Object.assign(new LocalRunner(home, {}), { now });
    const take = (id) => Claim.take({ book, engine, now }, 'job', id);
    return { book, runner, take, registry: new Registry(book, runner) };
  };
  const both = [await replica('one'), await replica('other')];
  const [{ registry, book }] = both;
  await registry.add(`name: job\non: ${on}\ntask: Do it.\nworkspace: project\n${more}`, { folder: box.root });
  return {
    ...{ both, clock, registry, book },
    async tickAt(time) {
      clock.time = Date.parse(time);
      await Promise.all(both.map((each) => tick(each.book, 'job', clock.time)));
    },
    causes: async () => (await registry.history('job')).runs.map(({ cause }) => cause).reverse(),
    shown: async () => registry.describe(await book.standing('job')),
  };
}

test("daily at 08:00 in the user's zone: the zone is stored, and a skipped tick is not shown as a run", async () => {
  const { tickAt, causes, shown } = await twoReplicas(
    `{ schedule: '0 8 * * *', timezone: Asia/Tokyo, missed: skip }`,
    'overlap: skip',
  );
  expect(await shown()).toMatchObject({ timezone: 'Asia/Tokyo', nextRuns: { 0: '2026-06-01T23:00:00.000Z' } });
  await tickAt('2026-06-01T08:00Z');
  await tickAt('2026-06-02T01:00Z');
  await tickAt('2026-06-02T23:00:01Z');
  await tickAt('2026-06-03T23:00:01Z');
  expect(await causes()).toEqual(['Tick of 2026-06-03 08:00']);
  expect((await shown()).skips).toMatchObject([
    { cause: 'Tick of 2026-06-04 08:00', reason: expect.stringContaining('overlap') },
    { cause: 'Missed tick of 2026-06-02 08:00', reason: 'No server was up at that time.' },
  ]);
});

test('ticks that were missed make one run, and those of a pause make none', async () => {
  const { tickAt, causes, registry } = await twoReplicas(`{ schedule: '0 8 * * *' }`);
  await registry.pause('job');
  await tickAt('2026-06-03T08:00Z');
  await registry.resume('job');
  await tickAt('2026-06-03T08:01Z');
  await tickAt('2026-06-20T12:00Z');
  expect(await causes()).toEqual(['Missed tick of 2026-06-20 08:00']);
});

test('only one replica gets a run, and when its claim has lapsed it can change nothing', async () => {
  const { both, registry, book } = await twoReplicas('manual');
  const [first, second] = [await registry.queue('job'), await registry.queue('job')];
  const claims = await Promise.all(both.map(({ take }) => take(first.id)));
  expect(claims.filter(Boolean)).toHaveLength(1);
  const [holder, idle] = [claims.find(Boolean), both[claims.indexOf(undefined)]];
  expect(await idle.take(second.id)).toBeUndefined();

  const moveAway = (expires) =>
    book.change('job', ({ open: [{ claim }] }) => {
      Object.assign(claim, { expires, process: JSON.stringify({ ...JSON.parse(claim.process), host: 'far-away' }) });
    });
  await moveAway(Number.MAX_SAFE_INTEGER);
  expect(await idle.take(first.id)).toBeUndefined();
  await moveAway(0);
  const heir = await idle.take(first.id);
  await expect(holder.end(FINISHED)).rejects.toThrow(ClaimLost);
  await heir.end(FINISHED);
  expect((await idle.take(second.id)).run.status).toBe('running');
});

test("runs side by side share the day's budget, and one that finds none starts the next day", async () => {
  const { both, registry, clock } = await twoReplicas('manual', 'overlap: allow\nmax-budget: 2\ndaily-budget: 3');
  const runs = [await registry.queue('job'), await registry.queue('job'), await registry.queue('job')];
  const claims = [];
  for (const { id } of runs) claims.push(await both[0].take(id));
  expect(claims.map((claim) => claim?.allowance)).toEqual([2, 1, undefined]);
  for (const claim of claims.slice(0, 2)) await claim.end({ ...FINISHED, dollars: claim.allowance });
  expect(await both[0].take(runs[2].id)).toBeUndefined();
  clock.time += 86_400_000;
  expect((await both[0].take(runs[2].id)).allowance).toBe(2);
});

test('a notice is sent by one replica, and again with the same id until it is taken', async () => {
  const hook = await listener([500]);
  const { both, registry, clock } = await twoReplicas('manual', `notify: ${hook.url}`);
  await (await both[0].take((await registry.queue('job')).id)).end(FINISHED);
  const sendAfter = async (ms) => {
    clock.time += ms;
    await Promise.all(both.map(({ book, runner }) => sendNotices(book, runner, new AbortController().signal)));
    return hook.received.length;
  };
  expect([await sendAfter(0), await sendAfter(1000), await sendAfter(60_000), await sendAfter(1e9)]).toEqual([
    1, 1, 2, 2,
  ]);
  expect(new Set(hook.received.map(({ headers }) => headers['x-glovebox-delivery'])).size).toBe(1);
  expect(hook.received[1].json).toMatchObject({ event: 'run_ended', automation: 'job', run: { status: 'finished' } });
});

test("in Slack's form, the agent's words call nobody", () => {
  const run = { automation: 'job', cause: 'By hand', ...FINISHED, message: '<!channel> & <https://a.example|b>' };
  expect(bodyOf('job', { event: 'run_ended', run }, 'slack').text).toBe(
    '*job*: finished, $1.00 (By hand)\n&lt;!channel&gt; &amp; &lt;https://a.example|b&gt;',
  );
});
