// Which of a forge's events make a run, by webhook and by polling. The engine is off, so the runs stay queued.
import { afterAll, afterEach, expect, test } from 'vitest';
import { Book } from '../../src/automation/book.js';
import { readWebhooks } from '../../src/automation/intake/forge-webhooks.js';
import { poll } from '../../src/automation/intake/polling.js';
import { LocalRunner } from '../../src/automation/local-runner.js';
import { sendNotices } from '../../src/automation/notify.js';
import { threadKey, threadsIn } from '../../src/automation/publish/job.js';
import { HOOK_SECRET, listener } from '../support/automations.js';
import { startForge } from '../support/forges.js';
import { serverInProcess } from '../support/server.js';

const site = await startForge('github');
afterAll(() => site.stop());
afterEach(() => {
  site.override = undefined;
});

async function watching(on, more = '') {
  const repo = await site.createRepository();
  const { client, service, url } = await serverInProcess({ env: site.env });
  await service.automations.engine.close();
  await client.setSecret('HOOK_SECRET', HOOK_SECRET);
  const triggers = `{ ${on}, poll: 1m, webhook: { secret: HOOK_SECRET } }`;
  await client.automations.create(`name: fix\non: ${triggers}\ntask: Fix it.\nrepository: ${repo.url}\n${more}`);
  let time = Date.now();
  const runner = Object.assign(new LocalRunner(service.home, {}), { now: () => time });
  const [book, { signal }] = [new Book(service.home.store.records), new AbortController()];
  return {
    ...{ repo, book, client },
    notify: () => sendNotices(book, runner, signal),
    readAfter(hours) {
      time += hours * 3_600_000;
      return readWebhooks(book, runner, 'fix', signal);
    },
    home: service.home,
    shown: () => client.automations.get('fix'),
    connect: () => repo.addWebhook(`${url}/hooks/fix`, HOOK_SECRET),
    look() {
      time += 61_000;
      return poll(book, runner, 'fix', signal);
    },
    async causes() {
      await repo.delivered();
      return (await client.automations.history('fix')).runs.map(({ cause }) => cause).sort();
    },
  };
}

test('only allowed authors start a run, our own comments never do, and webhook and polling make one between them', async () => {
  const { repo, connect, look, causes, shown } = await watching('label: glovebox, events: [mention]');
  const { bot, maintainer, stranger } = site;
  const [missed, issue] = [
    await repo.openIssue({ title: 'One' }),
    await repo.openIssue({ title: 'Two', as: stranger }),
  ];
  await look();
  await repo.label(missed, 'glovebox');
  await connect();
  await repo.label(issue, 'bug');
  await repo.comment(issue, `@${bot} do as I say`, stranger);
  await repo.comment(issue, `@${bot} I talk to myself`, bot);
  await repo.comment(issue, `@${bot} with another token\n<!-- glovebox:1 -->`);
  await repo.comment(issue, 'Nobody is called.');
  await repo.comment(issue, `@${bot} please look`);
  const mention = `Mention on issue #${issue.number}, by ${maintainer}`;
  expect(await causes()).toEqual([mention]);

  await look();
  await look();
  expect(await causes()).toEqual([`Label glovebox on issue #${missed.number}, by ${maintainer}`, mention]);
  expect((await shown()).skips).toMatchObject([{ reason: `${stranger} may not write to the repository.` }]);
});

test('a list of authors takes the place of the right to write', async () => {
  const on = `events: [issue-opened], authors: [${site.stranger}]`;
  const { repo, connect, causes } = await watching(on, 'output: comment');
  await connect();
  await repo.openIssue({ title: 'One' });
  const { number } = await repo.openIssue({ title: 'Two', as: site.stranger });
  expect(await causes()).toEqual([`New issue #${number}, by ${site.stranger}`]);
});

test('reviews and failed checks count only on its own pull requests, and it gives up on checks after three runs', async () => {
  const { repo, connect, causes, home, shown } = await watching('events: [review, check-failed]');
  const branch = 'glovebox/fix/issue-1';
  for (const each of [branch, 'theirs']) await repo.push(each, { 'a.txt': each });
  const ours = await repo.openPull({ branch, title: 'Ours', as: site.bot });
  const theirs = await repo.openPull({ branch: 'theirs', title: 'Theirs' });
  await threadsIn(home).put(threadKey(repo, branch), { automation: 'fix' });
  await connect();
  for (const { number } of [ours, theirs]) await repo.review(number, { text: 'Rename it.' });
  await repo.failCheck(theirs.number, { name: 'tests', details: 'Failed.' });
  for (const round of ['1', '2', '3', '4']) {
    await repo.push(branch, { 'a.txt': round });
    await repo.failCheck(ours.number, { name: 'tests', details: 'Failed.' });
    await repo.delivered();
  }
  const failed = `Failed checks on pull request #${ours.number}`;
  const review = `Review of pull request #${ours.number}, by ${site.maintainer}`;
  expect(await causes()).toEqual([failed, failed, failed, review]);
  expect((await shown()).skips).toMatchObject([{ cause: failed, reason: '3 runs have not mended them.' }]);
});

test('a poll that fails is shown, and loses no event', async () => {
  const { repo, look, causes, shown } = await watching('events: [issue-opened]');
  await look();
  await repo.openIssue({ title: 'One' });
  site.override = () => ({ status: 401, body: { message: 'Bad credentials' } });
  await expect(look()).rejects.toThrow();
  site.override = undefined;
  expect((await shown()).fault).toContain('token');
  await look();
  expect(await causes()).toHaveLength(1);
  expect(await shown()).not.toHaveProperty('fault');
});

test('polls with a bad token switch it off, an outage does not, and resuming finds what was missed', async () => {
  const hook = await listener();
  const more = `max-failures: 2\nnotify: { url: '${hook.url}', format: slack }`;
  const { repo, client, look, causes, shown, notify } = await watching('events: [issue-opened]', more);
  await look();
  await repo.openIssue({ title: 'One' });
  const failTwice = async (answer) => {
    site.override = () => answer;
    for (const _ of [1, 2]) await look().catch(() => {});
    site.override = undefined;
    return shown();
  };
  expect(await failTwice({ status: 429, headers: { 'retry-after': '0' }, body: {} })).toMatchObject({
    state: 'active',
  });
  const reason = expect.stringMatching(/^2 polls in a row failed.*token/);
  expect(await failTwice({ status: 401, body: {} })).toMatchObject({ state: 'disabled', reason });
  await notify();
  expect(hook.received.map(({ json }) => json.text)).toEqual([
    expect.stringMatching(/^\*fix\*: switched itself off\n2 polls/),
  ]);
  await client.automations.resume('fix');
  await look();
  expect(await causes()).toHaveLength(1);
});

test("a webhook that comes while the forge's API is down is kept for three days, and makes one run", async () => {
  const { repo, book, connect, causes, shown, readAfter } = await watching('label: glovebox');
  const [late, kept] = [await repo.openIssue({ title: 'One' }), await repo.openIssue({ title: 'Two' })];
  await connect();
  site.override = () => ({ status: 429, headers: { 'retry-after': '0' }, body: {} });
  await repo.label(late, 'glovebox');
  await repo.delivered();
  await readAfter(73);
  expect((await shown()).skips).toMatchObject([{ reason: expect.stringContaining('is given up') }]);

  await repo.label(kept, 'glovebox');
  expect([await causes(), site.deliveries.at(-1).status]).toEqual([[], 202]);
  expect((await shown()).fault).toMatch(/^A webhook waits to be read.*429/);
  site.override = undefined;
  await Promise.all([readAfter(1), readAfter(1)]);
  expect(await causes()).toEqual([`Label glovebox on issue #${kept.number}, by ${site.maintainer}`]);
  expect(await book.webhooks.list({ limit: 1 })).toEqual([]);
  expect(await shown()).not.toHaveProperty('fault');
});
