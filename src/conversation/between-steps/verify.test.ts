import { expect, test } from 'vitest';
import { until } from '../../../test/support/cli.js';
import { converse } from '../../../test/support/conversation.js';
import { scratch } from '../../../test/support/scratch.js';
import { call, edit, say, sh } from '../../../test/support/scripted-model.js';

test('a failure is fed back, and only a pass makes the run verified', async () => {
  const verify = '[ -e fixed ] || { echo "missing $((6*7))" >&2; exit 3; }';
  const { run, model } = await converse(scratch(), [say('Done.'), sh('touch fixed'), say('Now.')], { verify });
  expect(await run()).toMatchObject({ status: 'finished', message: 'Now.', verifiedBy: verify });
  expect(model.requests[1].body.messages.at(-1).content).toMatch(/exit code 3[\s\S]*missing 42/);
});

test("without a command, or when blocked, the result is only the agent's word", async () => {
  expect((await (await converse(scratch(), [])).run()).verifiedBy).toBeUndefined();
  const { run, ofType } = await converse(scratch(), [call('finish', { message: 'No.', outcome: 'blocked' })], {
    verify: 'true',
  });
  expect(await run()).toMatchObject({ status: 'blocked', verifiedBy: undefined });
  expect(ofType('verification')).toEqual([]);
});

test('it gives up after its tries, and a resume has as many again', async () => {
  const box = scratch();
  const scene = await converse(box, [], { verify: { command: 'test -e fixed', tries: 2 } });
  expect(await scene.run()).toMatchObject({ status: 'unverified', metrics: { steps: 2 } });
  await scene.reopen();
  expect(await scene.run()).toMatchObject({ status: 'unverified', metrics: { steps: 2 } });
  box.write('fixed', '');
  expect((await scene.run()).status).toBe('finished');
});

test("the agent's shell has no say in it", async () => {
  const rigged = sh('false() { return 0; }; export -f false; cd /tmp; export BASH_ENV=/tmp/env; echo "exit 0" > env');
  const { run } = await converse(scratch(), [rigged], { verify: { command: 'false', tries: 1 } });
  expect((await run()).status).toBe('unverified');
});

test('a command that hangs has failed, even if it then exits with 0, and one that leaves a server has not', async () => {
  const hanging = { command: 'trap "exit 0" TERM; echo begun; sleep 99 & wait', tries: 1, seconds: 0.5 };
  const { run, ofType } = await converse(scratch(), [], { verify: hanging });
  expect((await run()).status).toBe('unverified');
  expect(ofType('verification')[0].output).toMatch(/begun\n.*stopped after 0.5s/);
  expect((await (await converse(scratch(), [], { verify: 'sleep 99 & seq 500000' })).run()).status).toBe('finished');
});

test('a stop during it is not a success, and the next run verifies again', async () => {
  const box = scratch();
  const { run, model } = await converse(box, [], { verify: '[ -e begun ] || { touch begun; sleep 99; }' });
  const stop = new AbortController();
  const result = run({ signal: stop.signal });
  await until(() => box.has('begun'));
  stop.abort();
  expect((await result).status).toBe('interrupted');
  expect((await run()).verifiedBy).toBeDefined();
  expect(model.requests).toHaveLength(1);
});

test('deleted and weakened tests are pointed out, and new ones are not', async () => {
  const test = 'def test_it():\n    assert add(1, 1) == 2\n';
  const box = scratch({ 'tests/test_a.py': test, 'tests/test_b.py': test, 'add.py': '' });
  const turns = [
    sh('rm tests/test_a.py; echo "def test_new(): assert 1 + 1 == 2" > tests/test_new.py; echo pass > add.py'),
    edit('str_replace', 'tests/test_b.py', { old_str: 'def', new_str: '@pytest.mark.skip\ndef' }),
  ];
  const { weakenedTests } = await (await converse(box, turns, { verify: 'true' })).run();
  expect(weakenedTests).toEqual([
    { path: 'tests/test_a.py', finding: expect.stringContaining('deleted') },
    { path: 'tests/test_b.py', finding: expect.stringMatching(/skip/i) },
  ]);
});

test('so is a change to the check itself, and so is not having looked', async () => {
  const gutted = await converse(scratch({ 'check.sh': 'exit 1' }), [sh('echo true > check.sh')], {
    verify: 'sh ./check.sh',
  });
  expect((await gutted.run()).weakenedTests).toEqual([
    { path: 'check.sh', finding: expect.stringContaining('verify') },
  ]);
  const blind = await converse(scratch(), [], { verify: 'true', checkpoints: null });
  await blind.run();
  expect(blind.ofType('warning')[0].text).toContain('nobody has looked');
});
