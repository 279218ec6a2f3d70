import { readdirSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { glovebox, modelFlags, start, until } from '../../../test/support/cli.js';
import { converse } from '../../../test/support/conversation.js';
import { scratch } from '../../../test/support/scratch.js';
import { scriptedModel, sh } from '../../../test/support/scripted-model.js';
import { privateFolderOf } from '../../host/folders.ts';
import { lastAlive } from './heartbeat.ts';

const OWN = 'git init -q own; git -C own config user.signingkey KEY; git -C own config commit.gpgsign true';
const warnings = (events) => events.filter(({ type }) => type === 'warning').map(({ text }) => text);

/** Starts a run, and returns once the agent has done `script` up to where it makes the file `ready`. */
async function running(box, script) {
  const model = await scriptedModel([sh(`${script}; sleep 600`)]);
  const run = start(box, ['run', 'Do it.', ...modelFlags(model), '--json']);
  await until(() => box.has('ready'));
  const id = run.output.id();
  const heartbeat = join(privateFolderOf(id, box.env), 'git-alive');
  return {
    child: run.child,
    heartbeat,
    /** Waits until the heartbeat no longer covers the present. */
    silence: () => until(() => Date.now() > lastAlive(heartbeat) + 50),
    async crash() {
      run.child.kill('SIGKILL');
      await run.done;
    },
    resume: async () => warnings((await glovebox(box, 'resume', id, '--json')).events()),
  };
}

test('a run through the SDK is audited while its sandbox lives on', async () => {
  const box = scratch();
  const scene = await converse(box, [sh('git init -q new; git -C new config core.pager x')]);
  await scene.run();
  expect(warnings(scene.events)).toEqual([expect.stringContaining('"new/.git/config" changed')]);
  expect(box.text('new/.git/config')).not.toContain('pager');
});

test("a nested repository keeps the user's settings through a run, and the watch leaves no files", async () => {
  const box = scratch();
  box.sh(`${OWN}; git -C own config core.sshCommand mine`);
  const folder = () => readdirSync(privateFolderOf(scene.conversation.id, box.env));
  const scene = await converse(box, [
    async () => {
      await until(() => folder().includes('git-baseline'));
      return sh('git -C own config branch.x.remote origin');
    },
  ]);
  await scene.run({ stopSandbox: true });
  expect(warnings(scene.events)).toEqual([]);
  expect(box.text('own/.git/config')).toMatch(/mine.*KEY.*gpgsign = true.*origin/s);
  expect(folder().filter((name) => name.startsWith('git-'))).toEqual([]);
});

test("resuming a killed run sets aside the agent's hook, and nothing that the user did since", async () => {
  const box = scratch();
  box.sh(OWN);
  const run = await running(box, 'echo x > own/.git/hooks/update; touch ready');
  await run.crash();
  await run.silence();
  box.sh('echo true > own/.git/hooks/pre-push; git init -q new; git -C new config core.sshCommand mine');
  expect(await run.resume()).toEqual([expect.stringContaining('"own/.git/hooks/update" changed')]);
  expect(box.sh('cat own/.git/hooks/pre-push; git -C new config core.sshCommand')).toBe('true\nmine\n');
});

test("what the agent does while its parent is suspended is not taken for the user's", async () => {
  const box = scratch();
  const plant = 'git init -q new; git -C new config core.pager x; touch planted';
  const run = await running(box, `touch ready; until test -e go; do sleep .02; done; ${plant}`);
  const firstBeat = statSync(run.heartbeat).mtimeMs;
  await until(() => statSync(run.heartbeat).mtimeMs > firstBeat);
  run.child.kill('SIGSTOP');
  await run.silence();
  box.write('go', '');
  await until(() => box.has('planted'));
  await run.crash();
  expect(await run.resume()).toEqual([expect.stringContaining('"new/.git/config" changed')]);
});
