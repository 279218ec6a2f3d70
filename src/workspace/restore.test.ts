import { chmodSync, lstatSync, mkdirSync, rmSync, statSync, symlinkSync, writeFileSync } from 'node:fs';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { COMMIT, filesIn, openCheckpoints } from '../../test/support/checkpoints.js';
import { scratch } from '../../test/support/scratch.js';
import { bubblewrap } from '../sandbox/backends/bubblewrap/bubblewrap.ts';
import { local } from '../sandbox/backends/local/local.ts';

test("the user's uncommitted work comes back after `git reset --hard`", async () => {
  const box = scratch({ a: 'committed' });
  box.sh(`${COMMIT}; printf unsaved >a; printf new >b`);
  const checkpoints = openCheckpoints(box);
  const start = await checkpoints.id();
  box.sh('git reset -q --hard; git clean -qfd');
  const repository = filesIn(box.path('.git'));
  await checkpoints.restore(await checkpoints.id(), start);
  expect([box.text('a'), box.text('b')]).toEqual(['unsaved', 'new']);
  expect(filesIn(box.path('.git'))).toEqual(repository);
});

test('a private file stays private, and a file that does not differ is not touched', async () => {
  const box = scratch({ key: 'old', other: '' });
  box.sh('chmod 600 key');
  const checkpoints = openCheckpoints(box);
  const start = await checkpoints.id();
  const { ctimeMs } = statSync(box.path('other'));
  box.sh('echo new >key; chmod u+x key');
  await checkpoints.restore(await checkpoints.id(), start);
  expect([box.text('key'), statSync(box.path('key')).mode & 0o777]).toEqual(['old', 0o600]);
  expect(statSync(box.path('other')).ctimeMs).toBe(ctimeMs);
});

test.each([
  ['a later edit', 'printf own >a', 'changed since the checkpoint: "a"'],
  ['a later file', 'mkdir folder; touch folder/b', 'in the way, and in no checkpoint: "folder/b"'],
  ['a later link', 'ln -s .. folder', 'in the way, and in no checkpoint: "folder"'],
  ['an ignored file', 'mkdir -p c/node_modules; touch c/node_modules/x', 'in no checkpoint: "c/node_modules/x"'],
  ['a read-only folder', 'mkdir -m 500 folder', 'cannot be written: "folder/b"'],
])('%s stops a restore before its first write', async (_, script, problem) => {
  const box = scratch({ a: 'old', 'folder/b': 'b', c: '' });
  const checkpoints = openCheckpoints(box);
  const start = await checkpoints.id();
  box.sh('printf new >a; rm -r folder c');
  const end = await checkpoints.id();
  box.sh(script);
  const before = filesIn(box.workspace);
  await expect(checkpoints.restore(end, start)).rejects.toThrow(problem);
  expect(filesIn(box.workspace)).toEqual(before);
});

test('with no sandbox, a restore still writes nothing through a link', async () => {
  const box = scratch({ 'folder/a': 'ours', '../outside/a': 'theirs' });
  const checkpoints = openCheckpoints(box, { backend: local() });
  const start = await checkpoints.id();
  box.sh('rm -r folder; ln -s ../outside folder');
  await checkpoints.restore(await checkpoints.id(), start);
  expect([box.text('folder/a'), box.text('../outside/a')]).toEqual(['ours', 'theirs']);
});

// Few names, so that files, folders and links often take each other's place. Each character stands for a byte.
const name = fc.constantFrom('a', 'b', '\xc3\xa4 b', '\xff', `'";`, 'x\n', '-');
const step = fc.record({
  names: fc.array(name, { minLength: 1, maxLength: 3 }),
  kind: fc.constantFrom('file', 'file', 'program', 'link', 'remove'),
  content: fc.constantFrom('', 'a', 'b', 'a\r\n', '\0\xff'),
  target: fc.constantFrom('a', 'b', '.', '..', '/absent'),
});

function apply(workspace: string, { names, kind, content, target }: ReturnType<typeof step.generate>['value']): void {
  const at = (depth: number) => Buffer.from([workspace, ...names.slice(0, depth)].join('/'), 'latin1');
  const found = (depth: number) => lstatSync(at(depth), { throwIfNoEntry: false });
  for (let depth = 1; depth < names.length; depth++) {
    if (found(depth)?.isDirectory()) continue;
    rmSync(at(depth), { force: true });
    mkdirSync(at(depth));
  }
  const path = at(names.length);
  if (kind === 'link' || kind === 'remove' || !found(names.length)?.isFile()) {
    rmSync(path, { recursive: true, force: true });
  }
  if (kind === 'link') symlinkSync(target, path);
  if (kind === 'link' || kind === 'remove') return;
  writeFileSync(path, content, 'latin1');
  chmodSync(path, kind === 'program' ? 0o755 : 0o644);
}

test.each([bubblewrap(), local()])('$name: any recorded state can be restored exactly', async (backend) => {
  const history = fc.array(fc.array(step, { minLength: 1, maxLength: 8 }), { minLength: 3, maxLength: 3 });
  const box = scratch();
  const checkpoints = openCheckpoints(box, { backend });
  // Each run goes on from the files that the one before it left.
  const property = fc.asyncProperty(history, async (rounds) => {
    const states = [];
    for (const steps of rounds) {
      for (const each of steps) apply(box.workspace, each);
      states.push({ ...(await checkpoints.record()), files: filesIn(box.workspace) });
    }
    for (const { id, skipped, files } of states.slice(0, -1)) {
      await checkpoints.restore(await checkpoints.id(), id);
      expect(skipped).toEqual([]);
      expect(filesIn(box.workspace)).toEqual(files);
      expect(await checkpoints.id()).toBe(id);
    }
  });
  await fc.assert(property, { seed: backend.name.length, numRuns: 6, endOnFailure: true });
});
