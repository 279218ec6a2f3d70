import { rmSync } from 'node:fs';
import { text } from 'node:stream/consumers';
import { expect, test } from 'vitest';
import { glovebox, modelFlags, start, until } from '../../../test/support/cli.js';
import { converse } from '../../../test/support/conversation.js';
import { scratch } from '../../../test/support/scratch.js';
import { call, edit, say, scriptedModel, sh, together } from '../../../test/support/scripted-model.js';
import { confirmAlways, Home } from '../../index.js';

const GIT = 'git -c user.name=t -c user.email=t@example.invalid';

async function finished(box, turns, options) {
  const scene = await converse(box, turns, options);
  await scene.run();
  const [actions, results] = ['action', 'observation'].map((type) => scene.ofType(type).map(({ seq }) => seq));
  return { scene, actions, results, id: scene.conversation.id, home: await scene.leave() };
}

test('the diff is against the start, also after a commit, for a range, and when the workspace is gone', async () => {
  const box = scratch({ a: 'one\n' });
  box.sh(`git init -q; git add .; ${GIT} commit -qm first`);
  const { home, id, results } = await finished(box, [
    sh(`echo two > a; ${GIT} commit -qam second`),
    sh('echo new > "ä b"'),
  ]);
  rmSync(box.workspace, { recursive: true });
  expect(await text(home.diff(id))).toMatch(/-one\n\+two\n[\s\S]*\+new\n/);
  expect(await home.changes(id, { from: results[0] })).toEqual([{ kind: 'added', path: 'ä b' }]);
  expect(await home.changes(id, { to: results[0] })).toEqual([{ kind: 'modified', path: 'a' }]);
});

test("files and conversation go back together, to any call, and the user's changes stay", async () => {
  const box = scratch({ f: '1\n2\n3\n4\n5\n6\n' });
  const turns = [
    together(sh('sed -i s/1/one/ f'), sh('sed -i s/2/two/ f; touch later')),
    say('First.'),
    sh('echo again'),
  ];
  const { scene, home, id, results } = await finished(box, turns);
  box.sh('sed -i s/6/six/ f; touch mine');
  const before = JSON.stringify(scene.events);

  expect(await home.rewind(id, results[0], { confirm: () => false })).toBeUndefined();
  expect([(await home.find(id)).lastSeq, box.has('later')]).toEqual([scene.events.length, true]);
  const plan = await home.rewind(id, results[0]);
  expect(plan.changes.map(({ kind, path }) => `${kind} ${path}`)).toEqual(['modified f', 'deleted later']);
  expect([box.text('f'), box.has('later'), box.has('mine')]).toEqual(['one\n2\n3\n4\n5\nsix\n', false, true]);

  const stored = [];
  for await (const event of home.events(id)) stored.push(event);
  expect(JSON.stringify(stored).startsWith(before.slice(0, -1))).toBe(true);
  expect((await scene.reopen()).metrics.steps).toBe(2);
  await scene.run();
  const { messages } = scene.model.requests[2].body;
  expect(messages.slice(-2).map(({ content }) => content)).toEqual([
    '[exit code 0]',
    expect.stringContaining('not run'),
  ]);
  expect(scene.model.violations).toEqual([]);
});

test('a rewind can be taken back', async () => {
  const box = scratch();
  const { scene, home, id, actions } = await finished(box, [sh('echo made > a'), say('I made a.')]);
  const { from } = await home.rewind(id, actions[0]);
  expect(box.has('a')).toBe(false);
  await home.rewind(id, from);
  expect(box.text('a')).toBe('made\n');
  await (await scene.reopen()).send('And?');
  await scene.run();
  expect(scene.model.requests[2].raw).toContain('I made a.');
});

test('tools forget what was rewound, recall says so, and the policy is not taken back', async () => {
  const plan = (title) => call('task_tracker', { command: 'plan', task_list: [{ title }] });
  const later = [call('task_tracker', { command: 'view' }), call('recall', { query: 'discarded' }), sh('ls')];
  const { scene, home, id, results } = await finished(scratch(), [
    plan('kept'),
    plan('discarded'),
    say('Done.'),
    ...later,
  ]);
  await (await scene.reopen()).setConfirmation(confirmAlways());
  await scene.conversation.close();
  await home.rewind(id, results[0]);
  await scene.reopen();
  expect((await scene.run()).status).toBe('waiting');
  expect(scene.model.results.slice(-2)).toEqual(['[ ] kept', expect.stringContaining('taken back')]);
});

test('what the user changes between runs or at a question is theirs, and a collision is left alone', async () => {
  const box = scratch({ a: 'start\n' });
  const scene = await converse(box, [edit('create', 'a', { file_text: 'agent\n' }), say('Done.'), sh('touch b')]);
  await scene.run();
  box.write('a', 'user\n');
  await scene.conversation.setConfirmation(confirmAlways());
  await scene.conversation.send('More.');
  await scene.run({ approve: () => box.write('meanwhile', '') ?? true });
  const plan = await (await scene.leave()).rewind(scene.conversation.id, 1);
  expect([plan.conflicts, box.text('a'), box.has('b'), box.has('meanwhile')]).toEqual([['a'], 'user\n', false, true]);
});

test('work that the agent destroyed just before a crash comes back', async () => {
  const box = scratch({ a: 'committed\n' });
  box.sh(`git init -q; git add .; ${GIT} commit -qm first; echo precious > a`);
  const model = await scriptedModel([sh('git reset -q --hard; sleep 99')]);
  const { child, output, done } = start(box, ['run', 'Go.', '--json', ...modelFlags(model)]);
  await until(() => box.sh('cat a || true') === 'committed\n');
  child.kill('SIGKILL');
  await done;
  await using home = await Home.open({ env: box.env });
  expect((await glovebox(box, 'diff', output.id())).stderr).toContain('in no checkpoint yet');
  expect(await home.rewind(output.id(), 1)).toMatchObject({ changes: [], unattributed: ['a'] });
  await home.rewind(output.id(), 1, { all: true });
  expect(box.text('a')).toBe('precious\n');
});

test('without checkpoints the plan says that the files stay; a full store ends them but not the run', async () => {
  const box = scratch();
  const off = await finished(box, [sh('touch a')], { checkpoints: null });
  expect(await off.home.rewind(off.id, 1)).toMatchObject({ isComplete: false, changes: [] });

  const full = await finished(box, [sh('head -c 3M /dev/urandom > big'), sh('touch b')], {
    checkpoints: { maxBytes: 2 ** 20 },
  });
  expect(full.scene.ofType('warning').map(({ text }) => text)).toEqual([expect.stringContaining('limit of 1 MB')]);
  expect(box.has('b')).toBe(true);
  box.write('mine', '');
  await expect(full.home.rewind(full.id, full.actions[1], { all: true })).rejects.toThrow(
    `Rewind to ${full.actions[0]} or`,
  );
  expect((await full.home.rewind(full.id, full.actions[1])).unattributed).toEqual(['b', 'big', 'mine']);
  expect(['big', 'mine'].map(box.has)).toEqual([true, true]);
  await full.home.rewind(full.id, 1, { all: true });
  expect(['a', 'big', 'b'].map(box.has)).toEqual([true, false, false]);
});

test('an event that does not exist, and a conversation that has an owner, are refused', async () => {
  const { scene, home, id } = await finished(scratch(), []);
  await expect(home.rewind(id, 999)).rejects.toThrow('no event 999');
  await scene.reopen();
  await expect(home.rewind(id, 1)).rejects.toThrow('in use');
});

test('an edit to a file that checkpoints leave out is named', async () => {
  const box = scratch({ '.gitignore': '.env\n', '.env': 'A=1\n' });
  const { home, id } = await finished(box, [edit('create', '.env', { file_text: 'A=2\n' })]);
  expect(await home.rewind(id, 1)).toMatchObject({ changes: [], conflicts: ['.env'] });
});
