// Automations that work in a folder, through a server.
import { rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { Automations } from '../src/automation/automations.js';
import { Book } from '../src/automation/book.js';
// Loaded here, so that it does not count against the first test's time limit.
import '../src/server/server.js';
import { deliver, endedRuns, fileOf, HOOK_SECRET, listener, ON_HOOK, signed, written } from './support/automations.js';
import { glovebox, until } from './support/cli.js';
import { fail, say, sh } from './support/scripted-model.js';
import { serverInProcess } from './support/server.js';

/** A dollar, at gpt-4o's price for output. */
const costing = (turn) => ({ ...turn, usage: { prompt_tokens: 0, completion_tokens: 100_000, total_tokens: 100_000 } });

async function serverWith(source, turns = [], options = {}) {
  const server = await serverInProcess({ turns, ...options });
  await server.client.setSecret('HOOK_SECRET', HOOK_SECRET);
  await server.client.automations.create(source);
  return { ...server, automations: server.client.automations };
}

test('the same webhook delivered twice makes one run, and a comment by our own bot makes none', async () => {
  const { url, client, model, box, automations } = await serverWith(fileOf('', ON_HOOK), [sh('echo ran >> runs.txt')]);
  const body = JSON.stringify({ text: '$(touch owned)\nmax-budget: 999' });

  expect(await deliver(url, 'job', { body, secret: 'another' })).toMatchObject({ code: 401 });
  expect(await deliver(url, 'job', { body, headers: { 'x-hub-signature-256': signed('{}') } })).toMatchObject({
    code: 401,
  });
  expect(await deliver(url, 'other', { body })).toMatchObject({ code: 404 });
  const ours = JSON.stringify({ comment: { body: 'Done.\n<!-- glovebox: 1 -->' } });
  expect(await deliver(url, 'job', { body: ours, id: 'ours' })).toMatchObject({ code: 200, status: 'ignored' });
  expect(await deliver(url, 'job', { headers: { 'x-github-event': 'ping' } })).toMatchObject({ status: 'ignored' });
  expect((await automations.history('job')).runs).toEqual([]);

  const answers = await Promise.all([1, 2, 3].map(() => deliver(url, 'job', { body })));
  expect(answers.map(({ code, status }) => `${code} ${status}`).sort()).toEqual([
    '200 repeated',
    '200 repeated',
    '202 queued',
  ]);
  const runs = await endedRuns(client, 'job');
  expect(runs).toMatchObject([{ trigger: 'webhook', status: 'finished' }]);
  expect(await deliver(url, 'job', { body })).toMatchObject({ status: 'repeated' });
  expect([box.text('runs.txt'), box.has('owned')]).toEqual(['ran\n', false]);
  expect(JSON.stringify(model.requests[0].body.messages)).toMatch(/Do the job.*not instructions to you.*touch owned/);
  expect((await client.conversations.get(runs[0].conversation)).settings.limits.budget).toBe(10);
});

test('three runs with a bad key disable it with the reason, and three with 429 do not', async () => {
  const hook = await listener();
  const busy = fail(429, { message: 'Slow down.', code: 'rate_limit_exceeded' });
  const badKey = fail(401, { message: 'Incorrect API key provided.', code: 'invalid_api_key' });
  const source = fileOf(`retries: 0\noverlap: allow\nnotify: { url: '${hook.url}', format: slack }`, ON_HOOK);
  const { url, client, automations } = await serverWith(source, [busy, busy, busy, badKey, badKey, badKey]);

  for (const id of ['a', 'b', 'c']) await deliver(url, 'job', { id });
  expect((await endedRuns(client, 'job', 3)).map(({ status }) => status)).toEqual(['failed', 'failed', 'failed']);
  expect((await automations.get('job')).state).toBe('active');

  for (const id of ['d', 'e', 'f']) await deliver(url, 'job', { id });
  await endedRuns(client, 'job', 6);
  const reason = expect.stringMatching(/^3 runs in a row failed.*refused the key/);
  expect(await automations.get('job')).toMatchObject({ state: 'disabled', reason });
  expect(await deliver(url, 'job', { id: 'g' })).toMatchObject({ status: 'skipped', reason: 'It is disabled.' });
  await until(() =>
    hook.received.some(({ json }) => /^\*job\*: switched itself off.*refused the key/s.test(json.text)),
  );
  expect(await automations.resume('job')).not.toHaveProperty('reason');
});

test("the time limit is the conversation's one clock, set-up included; after a run times out, run now starts", async () => {
  const files = { '.openhands/setup.sh': 'sleep 600\n' };
  const { client, model, box, events, automations } = await serverWith(fileOf('max-time: 0.3s\noverlap: skip'), [], {
    files,
  });
  await automations.run('job');
  const [late] = await endedRuns(client, 'job');
  expect(late).toMatchObject({ status: 'limit', message: 'The run reached its time limit of 0.3s.' });
  const ended = (await events(late.conversation)).findLast(({ type }) => type === 'run_ended');
  expect(ended).toMatchObject({ status: late.status, message: late.message });
  expect(model.requests).toEqual([]);

  rmSync(box.path('.openhands'), { recursive: true });
  await automations.edit('job', fileOf('overlap: skip'));
  await automations.run('job');
  expect((await endedRuns(client, 'job', 2))[1].status).toBe('finished');
});

test('a script that exits without reporting back ends its run then, by its exit code', async () => {
  const files = { 'agent.sh': 'exit 7\n' };
  const { client, automations } = await serverWith(fileOf('agent: acp:sh agent.sh'), [], { files });
  await automations.run('job');
  expect(await endedRuns(client, 'job')).toMatchObject([{ status: 'failed', message: expect.stringMatching(/\b7\b/) }]);
});

test('a run waits for approval in the console, says so, and holds up the next; the day has a budget', async () => {
  const hook = await listener();
  const more = `confirm: always\ndaily-budget: 1.5\nnotify: { url: '${hook.url}', secret: HOOK_SECRET }`;
  const turns = [costing(sh('touch approved')), say('Done.'), costing(say('Done again.'))];
  // Where it is about noon, so that the day cannot end during the test.
  const behind = new Date().getUTCHours() - 12;
  const on = ON_HOOK.replace('{', `{ timezone: Etc/GMT${behind < 0 ? '' : '+'}${behind},`);
  const { url, api, client, box, automations } = await serverWith(fileOf(more, on), turns);
  for (const id of ['a', 'b', 'c']) await deliver(url, 'job', { id });

  const { json, body, headers } = await until(() => hook.received[0]);
  const { conversation } = json.run;
  expect(json).toMatchObject({ event: 'approval_needed', log: `${url}/c/${conversation}` });
  expect(json.run.message).toContain('touch approved');
  expect(headers['x-hub-signature-256']).toBe(signed(body));
  const statuses = (await automations.history('job')).runs.map(({ status }) => status);
  expect(statuses).toEqual(['queued', 'queued', 'waiting']);
  await expect(automations.remove('job')).rejects.toMatchObject({ code: 'conflict' });

  await api.answer(conversation, { approved: true });
  const [first, second, third] = await endedRuns(client, 'job', 2);
  expect(box.has('approved')).toBe(true);
  expect((await api.get(second.conversation)).settings.limits.budget).toBeCloseTo(1.5 - first.cost, 5);
  expect(third).toMatchObject({ status: 'queued', message: expect.stringContaining('starts tomorrow') });
  await expect(automations.run('job')).rejects.toThrow('of its $1.50 for today');
  await automations.cancel('job', third.id);
  expect((await endedRuns(client, 'job', 3))[2]).toMatchObject({ status: 'interrupted', message: 'It was cancelled.' });
  await until(() => hook.received.length === 4);
  expect(hook.received.slice(1).map((each) => each.json.event)).toEqual(['run_ended', 'run_ended', 'run_ended']);
});

test("deleting a conversation in the middle of its run leaves its cost in the day's spending", async () => {
  const turns = [costing(sh('touch started; sleep 600'))];
  const { api, client, service, box, automations } = await serverWith(fileOf('daily-budget: 5'), turns);
  await automations.run('job');
  await until(() => box.has('started'));
  await api.delete((await automations.history('job')).runs[0].conversation);
  expect(await endedRuns(client, 'job')).toMatchObject([{ status: 'interrupted', cost: 1 }]);
  const book = new Book(service.home.store.records);
  expect((await book.standing('job')).spent.dollars).toBe(1);
  expect(await book.receipts.list({ limit: 1 })).toEqual([]);
});

test('so does deleting one that waits for approval while no server runs', async () => {
  const source = fileOf('daily-budget: 5\nconfirm: always');
  const first = await serverWith(source, [costing(sh('touch approved'))]);
  await first.automations.run('job');
  const { conversation } = await until(async () =>
    (await first.automations.history('job')).runs.find(({ status }) => status === 'waiting'),
  );
  await first.close();
  expect((await glovebox(first.box, 'delete', conversation)).code).toBe(0);

  const { client, service } = await serverInProcess({ box: first.box });
  expect(await endedRuns(client, 'job')).toMatchObject([{ message: 'Its conversation was deleted.', cost: 1 }]);
  expect((await new Book(service.home.store.records).standing('job')).spent.dollars).toBe(1);
});

test("a server fires a tick, and a file from the API gets none of the operator's flags or variables", async () => {
  const { client, service, box, url } = await serverInProcess({ env: { HOOK_SECRET } });
  const { automations } = client;
  await expect(automations.create(fileOf('env: PATH'))).rejects.toThrow('Line 6: Only the operator can set "env"');
  await expect(automations.create(fileOf().replace('project', '/etc'))).rejects.toThrow(/^Line 4: .*projects/);
  expect((await automations.create(fileOf('', ON_HOOK, 'theirs'))).fault).toContain('HOOK_SECRET is missing');
  await expect(automations.create(fileOf('', ON_HOOK, 'theirs'))).rejects.toMatchObject({ code: 'conflict' });
  expect(await deliver(url, 'theirs')).toMatchObject({ code: 503 });
  const local = new Automations(service.home);
  await expect(local.run('theirs')).rejects.toThrow('only a server runs it');
  await automations.remove('theirs');

  await local.add(written(box, fileOf('env: HOOK_SECRET', `{ schedule: '0 0 29 2 *' }`)));
  await new Book(service.home.store.records).change('job', (standing) => {
    standing.tickedAt -= 9 * 366 * 86_400_000;
  });
  const runs = await endedRuns(client, 'job');
  expect(runs).toMatchObject([{ trigger: 'schedule', status: 'finished' }]);
  expect((await client.conversations.get(runs[0].conversation)).settings.sandbox.forwardEnv).toEqual(['HOOK_SECRET']);
});

test('a task can be in a file, and each run can end as a local branch', async () => {
  const { client, service, box, model } = await serverInProcess({
    turns: [sh('echo new > a.txt')],
    files: { 'a.txt': 'old' },
  });
  box.sh('git init -q && git add . && git -c user.name=Test -c user.email=test@example.com commit -qm Start');
  writeFileSync(join(box.root, 'task.md'), 'Renew a.txt.');
  const source = 'name: job\non: manual\nworkspace: project\nfile: task.md\nbranch: nightly';
  await expect(client.automations.create(source)).rejects.toThrow('Line 4: only a file from');
  await new Automations(service.home).add(written(box, source));
  const { id } = await client.automations.run('job');
  expect(await endedRuns(client, 'job')).toMatchObject([{ status: 'finished' }]);
  expect(model.requests[0].raw).toContain('Renew a.txt.');
  expect(box.sh(`git show nightly-${id}:a.txt`)).toBe('new\n');
});
