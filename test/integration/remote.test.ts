// What only the remote back end has to get right, over a real sshd. The rest is in conformance.test.ts.
import { existsSync, mkdtempSync, readdirSync, rmSync, statSync, symlinkSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterAll, beforeAll, beforeEach, expect, onTestFinished, test } from 'vitest';
import { privateFolderOf } from '../../src/host/folders.js';
import { findProgram } from '../../src/host/programs.js';
import { remote } from '../../src/sandbox/backends/remote/remote.js';
import { DEFAULT_SANDBOX } from '../../src/sandbox/settings.js';
import { glovebox, modelFlags, runScript, start, until } from '../support/cli.js';
import { markedSleep, sceneOn } from '../support/conformance.js';
import { DEBIAN, startEngine, whyNoEngine } from '../support/engines.js';
import { scratch } from '../support/scratch.js';
import { scriptedModel, sh } from '../support/scripted-model.js';
import { startSshd, whyNoSshd } from '../support/sshd.js';

const REMOTE = ['--json', '--sandbox', 'remote', '--ssh', 'far'];
const GIT_INIT = 'git init -q; git add .; git -c user.name=t -c user.email=t@example.invalid commit -qm first';
const missing = whyNoSshd();
let far: Awaited<ReturnType<typeof startSshd>>;

beforeAll(async () => {
  if (missing && process.env.CI) throw new Error(missing);
  if (!missing) far = await startSshd();
});
beforeEach(({ skip }) => skip(Boolean(missing), missing));
afterAll(() => far?.stop());

function farCopy(id: string): string {
  const workspaces = join(far.home, '.local/share/glovebox-remote/workspaces');
  return join(workspaces, readdirSync(workspaces).find((name) => name.startsWith(`${id}-`)) ?? 'none', 'copy');
}

/** A machine whose PATH has only these. */
async function machineWith(programs: string[]) {
  const bin = mkdtempSync(join(tmpdir(), 'glovebox-far-bin-'));
  onTestFinished(() => rmSync(bin, { recursive: true }));
  for (const name of programs) symlinkSync(findProgram(name, process.env, bin) ?? '', join(bin, name));
  const machine = await startSshd({ PATH: bin });
  onTestFinished(() => machine.stop());
  return machine;
}
const BASICS = ['sh', 'tar', 'uname', 'mkdir', 'mktemp', 'chmod', 'ln', 'rm', 'find', 'touch'];

test("commits come back, the user's edits and a rewind go there, and destroy removes the far folder", async () => {
  const { box } = sceneOn(far);
  box.write('untouched', 'same');
  box.sh(`${GIT_INIT}; git remote add origin https://me:made-up-token@example.invalid/x`);
  const turns = [sh('echo two > a.txt; git commit -qam second; git remote -v'), sh('echo later > b.txt')];
  const first = await runScript(box, turns, { args: REMOTE });
  const id = first.id();
  expect(first.model.results[0]).toContain('https://example.invalid/x');
  expect(box.sh('git fsck; git log -1 --format=%s; git status --short')).toBe('second\n?? b.txt\n');
  expect(box.sh(`grep -rl made-up-token ${far.home} || true`)).toBe('');
  const copy = farCopy(id);
  const { ino } = statSync(join(copy, 'untouched'));

  const { seq } = first.events().find((event: { by?: string }) => event.by === 'agent');
  expect((await glovebox(box, 'rewind', id, '--to', String(seq), '--yes')).code).toBe(0);
  box.write('mine', 'by hand\n');
  const model = await scriptedModel([sh('cat mine a.txt; ls b.txt')]);
  expect((await glovebox(box, 'resume', id, 'Go on.', ...modelFlags(model))).code).toBe(0);
  expect(model.results.at(-1)).toMatch(/by hand\ntwo\n.*No such file/);
  expect(statSync(join(copy, 'untouched')).ino).toBe(ino);

  await remote().destroy?.({
    settings: DEFAULT_SANDBOX,
    privateFolder: privateFolderOf(id, box.env),
    hostEnv: box.env,
  });
  expect(existsSync(join(copy, '..'))).toBe(false);
});

test('an edit between two runs reaches a sandbox that stayed alive', async () => {
  const { box, converse } = sceneOn(far);
  const scene = await converse([sh('true'), { text: 'Done.' }, sh('cat a.txt')]);
  await scene.run();
  box.write('a.txt', 'edited by hand\n');
  await scene.conversation.send('Look again.');
  await scene.run();
  expect(scene.model.results.at(-1)).toContain('edited by hand');
});

test('when we are killed nothing runs on there, and a resume brings what was written', async () => {
  const { box } = sceneOn(far);
  const sleep = markedSleep();
  const model = await scriptedModel([sh(`echo kept > made; ${sleep.command} sleep 600`)]);
  const run = start(box, ['run', 'Work.', ...modelFlags(model), ...REMOTE]);
  await until(sleep.isRunning);
  run.child.kill('SIGKILL');
  await until(() => !sleep.isRunning());
  await until(() => box.sh(`grep -ls '[f]ar.cjs.*${run.output.id()}' /proc/[0-9]*/cmdline || true`) === '');
  expect(box.has('made')).toBe(false);
  expect((await glovebox(box, 'resume', run.output.id(), ...modelFlags(await scriptedModel([])))).code).toBe(0);
  expect(box.text('made')).toBe('kept\n');
});

test('after the link drops, the changes still come back and the sandbox starts again', async () => {
  const { box, open } = sceneOn(far);
  const sandbox = await open();
  await sandbox.sh('echo kept > made');
  const waiting = sandbox.sh('sleep 600');
  process.kill(far.lastSsh(), 'SIGKILL');
  await expect(waiting).rejects.toThrow(/lost/);
  await sandbox.bringBack();
  expect(box.text('made')).toBe('kept\n');
  expect(await sandbox.sh('cat made; echo "agent:$SSH_AUTH_SOCK"')).toBe('kept\nagent:\n');
});

test('neither gc nor delete removes work that has not come back', async () => {
  const machine = await startSshd();
  onTestFinished(() => machine.stop());
  const { box } = sceneOn(machine);
  const model = await scriptedModel([sh('echo work > precious; sleep 99')]);
  const { child, output, done } = start(box, ['run', 'Go.', ...REMOTE, ...modelFlags(model)]);
  await until(() => box.sh(`find ${machine.home} -name precious`) !== '');
  child.kill('SIGKILL');
  await done;
  // A rewind leaves it idle, as a run that has lost its machine does.
  await glovebox(box, 'rewind', output.id(), '--to', '2', '--yes');
  for (const command of [
    ['gc', '--idle', '0'],
    ['delete', output.id()],
  ]) {
    expect(await glovebox(box, ...command)).toMatchObject({ code: 1, stderr: expect.stringContaining('Resume it') });
  }
  await glovebox(box, 'resume', output.id(), 'Go on.');
  expect([box.text('precious'), (await glovebox(box, 'gc', '--idle', '0')).code]).toEqual(['work\n', 0]);
});

test('a far folder that was removed is filled again', async () => {
  const { box, open } = sceneOn(far);
  const sandbox = await open({ id: 'removed' });
  await sandbox.start();
  await sandbox.stop();
  rmSync(farCopy('removed'), { recursive: true });
  expect([await sandbox.sh('cat a.txt'), box.text('a.txt')]).toEqual(['one\n', 'one\n']);
});

test.for(['overlay', 'clone'])('in the mode %s the changes wait for apply', async (mode) => {
  const { box } = sceneOn(far);
  box.sh(GIT_INIT);
  const run = await runScript(box, [sh('echo two > a.txt; git commit -qam second')], {
    args: [...REMOTE, '--mode', mode],
  });
  expect(run.model.results[0]).toBe('[exit code 0]');
  expect(box.sh('cat a.txt; git log --format=%s')).toBe('one\nfirst\n');
  expect((await glovebox(box, 'apply', run.id())).code).toBe(0);
  expect(box.text('a.txt')).toBe('two\n');
});

test.skipIf(whyNoEngine())("with an image, the far machine's engine runs it, under the caps", async () => {
  const engine = await startEngine('docker');
  onTestFinished(() => engine.stop());
  const machine = await startSshd(engine.env);
  onTestFinished(() => machine.stop());
  const { box, open } = sceneOn(machine);
  box.sh(GIT_INIT);
  const sandbox = await open({ settings: { image: DEBIAN, memory: 200 * 2 ** 20 } });
  await sandbox.sh('test ! -e /usr/bin/node; pwd > a.txt; git commit -qam second');
  await sandbox.exec(['sh', '-c', 'head -c 600M /dev/zero | tail >/dev/null']);
  expect((await sandbox.limitsHit()).join()).toContain('200 MB');
  await sandbox.stop();
  expect(box.sh('git show HEAD:a.txt')).toBe(`${box.workspace}\n`);
  await sandbox.backend.destroy?.(sandbox.place);
  expect(await engine.cli('ps', '-aq')).toBe('');
});

test('a machine with no Node is sent ours', async () => {
  const machine = await machineWith([...BASICS, 'bwrap']);
  const sandbox = await sceneOn(machine).open();
  expect(await sandbox.sh('cat a.txt')).toBe('one\n');
  expect(readdirSync(join(machine.home, '.local/share/glovebox-remote/code')).join()).toContain('kit-');
});

test('a machine with no bubblewrap runs nothing bare', async () => {
  const sandbox = await sceneOn(await machineWith([...BASICS, 'node'])).open();
  await expect(sandbox.start()).rejects.toThrow(/On far: The sandbox needs bubblewrap/);
});

test.for([
  [{ ssh: 'unknown-host' }, /Host key verification failed.*accept its host key/s],
  [{ ssh: 'unknown-user' }, /Permission denied.*ssh-add/s],
] as const)('%j is refused, with the fix', async ([settings, fix]) => {
  await expect((await sceneOn(far).open({ settings })).start()).rejects.toThrow(fix);
});

test('a volume is refused', async () => {
  const volumes = [`${scratch().workspace}:/data:ro`];
  await expect((await sceneOn(far).open({ settings: { volumes } })).start()).rejects.toThrow(/takes no volumes/);
});
