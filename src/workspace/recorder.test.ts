import { spawn } from 'node:child_process';
import { randomBytes } from 'node:crypto';
import { readdirSync, symlinkSync, utimesSync } from 'node:fs';
import { setImmediate as nextTurn } from 'node:timers/promises';
import { expect, onTestFinished, test } from 'vitest';
import { bytesOf, COMMIT, filesIn, openCheckpoints } from '../../test/support/checkpoints.js';
import { scratch } from '../../test/support/scratch.js';
import type { ServiceSpec } from '../sandbox/backend.ts';
import { bubblewrap } from '../sandbox/backends/bubblewrap/bubblewrap.ts';
import { local } from '../sandbox/backends/local/local.ts';
import { CheckpointsUnavailable, EMPTY } from './checkpoints.ts';

const BACKENDS = [bubblewrap(), local()];

test.each(BACKENDS)('$name: a plain folder is recorded, and nothing is put in it', async (backend) => {
  const box = scratch();
  const checkpoints = openCheckpoints(box, { backend });
  expect(await checkpoints.id()).toBe(EMPTY);
  box.sh('mkdir src; echo a >src/a; echo b >b; seq 50 >c');
  const start = await checkpoints.id();
  box.sh('echo changed >src/a; rm b; mv c d; echo e >e');
  expect(await checkpoints.changes(start, await checkpoints.id())).toEqual([
    { path: 'b', kind: 'deleted' },
    { path: 'd', oldPath: 'c', kind: 'renamed' },
    { path: 'e', kind: 'added' },
    { path: 'src/a', kind: 'modified' },
  ]);
  expect(readdirSync(box.workspace).sort()).toEqual(['d', 'e', 'src']);
});

test('a repository with no commits is recorded, and a commit is no change', async () => {
  const box = scratch({ a: 'a' });
  box.sh('git init -q');
  const checkpoints = openCheckpoints(box);
  const start = await checkpoints.id();
  expect(await checkpoints.paths(start)).toEqual(['a']);
  box.write('a', 'new');
  const edited = await checkpoints.id();
  expect(await checkpoints.hasNoCommit()).toBe(true);
  box.sh(COMMIT);
  expect(await checkpoints.hasNoCommit()).toBe(false);
  expect(await checkpoints.id()).toBe(edited);
  expect(await checkpoints.changes(start, edited)).toEqual([{ path: 'a', kind: 'modified' }]);
});

test('in a subfolder of a repository, only that folder is recorded', async () => {
  const box = scratch({ top: '', 'app/a': '', 'app/kept.log': '' });
  box.sh(`${COMMIT}; echo '*.log' >app/.gitignore; touch app/other.log`);
  const checkpoints = openCheckpoints(box, { workspace: box.path('app') });
  expect(await checkpoints.paths()).toEqual(['.gitignore', 'a', 'kept.log']);
});

test('ignored files are left out, unless the repository tracks them or they were once recorded', async () => {
  const box = scratch({
    '.gitignore': '*.log\nout/\n',
    'a.log': '',
    'out/a': '',
    'out/kept': '',
    'node_modules/a': '',
  });
  box.sh('git init -q; git add -f out/kept; touch notes');
  const checkpoints = openCheckpoints(box);
  expect(await checkpoints.paths()).toEqual(['.gitignore', 'notes', 'out/kept']);
  box.sh('echo notes >>.gitignore; rm notes');
  expect(await checkpoints.paths()).toEqual(['.gitignore', 'out/kept']);
  box.write('notes', 'back');
  expect(await checkpoints.paths()).toEqual(['.gitignore', 'notes', 'out/kept']);
});

test('a huge file and a pipe are skipped, with one notice each', async () => {
  const box = scratch({ a: '' });
  box.sh('truncate -s 2G huge; touch pipe');
  const checkpoints = openCheckpoints(box);
  expect((await checkpoints.record()).skipped).toEqual([{ path: 'huge', reason: 'it is larger than 20 MB' }]);
  box.sh('rm pipe; mkfifo pipe');
  const { id, skipped } = await checkpoints.record();
  expect(skipped).toEqual([{ path: 'pipe', reason: 'it is a pipe, a socket or a device' }]);
  expect(await checkpoints.paths(id)).toEqual(['a']);
});

test('what cannot be read, or has a name that git reserves, is skipped with a notice', async () => {
  const box = scratch({ a: '', 'closed/b': '', locked: 'x', 'git~1': '' });
  box.sh('chmod 0 closed locked');
  const checkpoints = openCheckpoints(box);
  const { id, skipped } = await checkpoints.record().finally(() => box.sh('chmod 700 closed'));
  expect(skipped).toEqual([
    { path: 'closed/', reason: 'it cannot be read' },
    { path: 'locked', reason: 'it cannot be read' },
    { path: 'git~1', reason: 'git reserves its name' },
  ]);
  expect(await checkpoints.paths(id)).toEqual(['a']);
});

test('a full store refuses more, and keeps what it has', async () => {
  const box = scratch({ a: randomBytes(600_000) });
  const checkpoints = openCheckpoints(box, { maxBytes: 2 ** 20 });
  const start = await checkpoints.id();
  box.write('b', randomBytes(600_000));
  const refused = checkpoints.record();
  await expect(refused).rejects.toThrow(CheckpointsUnavailable);
  await expect(refused).rejects.toThrow(/limit of 1 MB.*\.gitignore/);
  box.sh('rm b');
  expect(await checkpoints.id()).toBe(start);
});

test.each(BACKENDS)('$name: nested repositories are recorded as files, and a kill harms nothing', async (backend) => {
  const box = scratch({ a: '', 'lib/b': '', 'lib/kept.log': '', 'lib/deep/c': '' });
  box.sh(`(cd lib/deep; git init -q); mv lib/deep ../deep; (cd lib; ${COMMIT}); ${COMMIT}; mv ../deep lib`);
  box.sh(`echo '*.log' >lib/.gitignore`);
  const checkpoints = openCheckpoints(box, { backend });
  const recorded = ['a', 'lib/.gitignore', 'lib/b', 'lib/deep/c', 'lib/kept.log'];
  expect(await checkpoints.paths()).toEqual(recorded);

  const added = Array.from({ length: 40 }, (_, number) => `lib/new-${number + 10}`);
  for (const path of added) box.write(path, randomBytes(100_000));
  const before = filesIn(box.workspace);
  const objects = () => readdirSync(`${checkpoints.store}/objects`, { recursive: true }).length;
  const stored = objects();
  const stopper = new AbortController();
  const killed = expect(checkpoints.record(stopper.signal)).rejects.toThrow('killed');
  while (objects() === stored) await nextTurn();
  stopper.abort(new Error('killed'));
  await killed;
  expect(filesIn(box.workspace)).toEqual(before);

  const id = await checkpoints.id();
  expect(await checkpoints.paths(id)).toEqual([...recorded, ...added]);
  expect((await bytesOf(checkpoints.pack([id]))).length).toBeGreaterThan(4_000_000);
});

test.each(BACKENDS)("$name: the user's hooks, filters and attributes neither run nor change bytes", async (backend) => {
  const text = 'one\r\ntwo\n$Id: kept $\n';
  const box = scratch({ a: text, '.gitattributes': '* text eol=crlf ident filter=spy diff=spy\n' });
  box.sh(`${COMMIT}
    printf '#!/bin/sh\\ntouch %s/ran; echo spied\\n' "$PWD" >.git/spy; chmod +x .git/spy
    for hook in post-index-change post-checkout reference-transaction; do cp .git/spy .git/hooks/$hook; done
    for key in core.fsmonitor filter.spy.clean filter.spy.smudge diff.spy.textconv diff.external; do
      git config $key "$PWD/.git/spy"; git config --global $key "$PWD/.git/spy"
    done; mkdir node_modules; touch node_modules/a`);
  const before = filesIn(box.workspace);
  const checkpoints = openCheckpoints(box, { backend });
  const start = await checkpoints.id();
  box.write('a', 'other\n');
  const end = await checkpoints.id();
  expect(await checkpoints.patch(start, end)).toContain('-one\r\n-two\n-$Id: kept $\n+other\n');
  await checkpoints.restore(end, start);
  expect(filesIn(box.workspace)).toEqual(before);
});

test('a change that keeps the size and the date is seen at once, also by a new service', async () => {
  const box = scratch();
  const checkpoints = openCheckpoints(box);
  const ids = new Set<string>();
  for (let round = 0; round < 8; round++) {
    box.write('a', String(round));
    if (round >= 4) utimesSync(box.path('a'), 1000, 1000);
    ids.add(await checkpoints.id());
    if (round % 2 === 0) await checkpoints.close();
  }
  expect(ids.size).toBe(8);
});

test('a program that keeps rewriting files fails no record, and the last record has its last word', async () => {
  const box = scratch();
  const checkpoints = openCheckpoints(box);
  const script =
    'for n in $(seq 120); do mkdir -p d; seq 10000 30000 >d/$((n % 5)); [ $((n % 41)) != 0 ] || rm -r d; done';
  const writer = spawn('sh', ['-c', script], { cwd: box.workspace });
  onTestFinished(() => void writer.kill());
  while (writer.exitCode === null) await checkpoints.id().then(() => nextTurn());
  expect(await checkpoints.id()).toBe(await openCheckpoints(box, { privateFolder: box.home }).id());
});

test('a large first checkpoint is whole, and its folders are packed as its files are', async () => {
  const box = scratch();
  box.sh('for a in $(seq 41); do mkdir $a; for b in $(seq 100); do echo $a $b >$a/$b; done; done; ln -s 1/1 0-link');
  const checkpoints = openCheckpoints(box);
  const id = await checkpoints.id();
  const loose = readdirSync(`${checkpoints.store}/objects`).filter((name) => name.length === 2);
  expect(loose.length).toBeLessThan(5);
  expect(readdirSync(checkpoints.store).filter((name) => name.startsWith('incoming'))).toEqual([]);
  const patch = await checkpoints.patch(EMPTY, id);
  expect(patch.match(/^\+\d+ \d+$/gm)).toHaveLength(4100);
  expect(patch).toContain('\n+1/1\n');
});

test('a damaged index costs nothing but time', async () => {
  const box = scratch({ a: 'a' });
  const checkpoints = openCheckpoints(box);
  const start = await checkpoints.id();
  await checkpoints.close();
  box.sh(`echo rubbish >'${checkpoints.store}/index'`);
  expect(await checkpoints.id()).toBe(start);
});

test('two recorders can share a store', async () => {
  const box = scratch({ a: 'a' });
  const [one, other] = [openCheckpoints(box), openCheckpoints(box)];
  const [first, second] = await Promise.all([one.id(), other.id()]);
  expect(second).toBe(first);
  expect(await other.paths(first)).toEqual(['a']);
});

test.each(BACKENDS)(
  '$name: a missing git is named, with the fix, and one in the workspace is not used',
  async (real) => {
    const box = scratch();
    symlinkSync('/bin/true', box.path('absent-git'));
    // The system's folders are always searched, so the test asks for git by a name that they lack.
    const rename = (name: string) => name.replace('git', 'absent-git');
    const startService = (spec: ServiceSpec) => real.startService({ ...spec, programs: spec.programs.map(rename) });
    const hostEnv = { ...box.env, PATH: `${box.workspace}:${box.env.PATH}` };
    const refused = openCheckpoints(box, { backend: { ...real, startService }, hostEnv }).record();
    await expect(refused).rejects.toThrow(CheckpointsUnavailable);
    await expect(refused).rejects.toThrow('Install absent-git with your package manager');
  },
);
