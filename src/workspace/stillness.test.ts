import { mkdirSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { expect, test } from 'vitest';
import { openCheckpoints } from '../../test/support/checkpoints.js';
import { scratch } from '../../test/support/scratch.js';
import { local } from '../sandbox/backends/local/local.ts';
import { storeOf } from './service.ts';
import { Stillness } from './stillness.ts';

const REACH = { closed: new Set(['out/']), readsUserIndex: false };

function watch(box: ReturnType<typeof scratch>): Stillness {
  const place = { backend: local(), workspace: box.workspace, privateFolder: box.home, hostEnv: box.env };
  mkdirSync(storeOf(place));
  return new Stillness(place);
}

test('it holds until a change, and looks neither beyond a link nor into a closed folder', async () => {
  const box = scratch({ a: 'a', 'out/b': '', '../outside/c': '' });
  box.sh('ln -s ../outside link');
  const stillness = watch(box);
  await sleep(15);
  stillness.remember(stillness.reset(), REACH);
  box.sh('echo b >out/b; echo c >link/c; cat a');
  expect(stillness.holds()).toBe(true);
  box.write('a', 'b');
  expect(stillness.holds()).toBe(false);
});

test('a change made during a record leaves the next one to git', async () => {
  const box = scratch({ a: 'a', b: 'b' });
  const stillness = watch(box);
  for (const change of ['echo b >a', 'rm b']) {
    await sleep(15);
    const began = stillness.reset();
    box.sh(change);
    stillness.remember(began, REACH);
    expect(stillness.holds(), change).toBe(false);
  }
});

test('a workspace with many names is left to git', async () => {
  const box = scratch();
  box.sh('seq 1100 | xargs touch');
  const stillness = watch(box);
  await sleep(15);
  stillness.remember(stillness.reset(), REACH);
  expect(stillness.holds()).toBe(false);
});

test('after a quiet spell, every kind of change is still recorded', async () => {
  const box = scratch({ a: 'a', '.gitignore': '*.log\nout/\n', 'logs/a.log': '', 'out/a': '', 'out/b': '' });
  box.sh('git init -q; mkdir -p empty/inner app/node_modules own; ln a ../twin; echo "*" >own/.gitignore; touch own/a');
  const checkpoints = openCheckpoints(box);
  const changes = [
    ['cp -p a ../was; printf b >a; touch -r ../was a', 'a'],
    ['printf c >../twin', 'a'],
    ['chmod +x a', 'a'],
    ['touch empty/inner/a', 'empty/inner/a'],
    ['touch logs/notes', 'logs/notes'],
    ['touch app/main', 'app/main'],
    ['echo .gitignore >own/.gitignore', 'own/a'],
    ['git add -f out/a', 'out/a'],
    ['echo more >out/a', 'out/a'],
    ['rm out/a', 'out/a'],
    ['touch out/a', 'out/a'],
  ];
  let before = await checkpoints.settledId();
  for (const [change, path] of changes) {
    box.sh(change);
    const after = await checkpoints.settledId();
    expect(await checkpoints.changes(before, after), change).toMatchObject([{ path }]);
    before = after;
  }
});
