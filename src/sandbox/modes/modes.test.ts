import { mkdirSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { describe, expect, test } from 'vitest';
import { COMMIT, filesIn } from '../../../test/support/checkpoints.js';
import { converse } from '../../../test/support/conversation.js';
import { isOverlay, scratchFor, WAYS, worked } from '../../../test/support/modes.js';
import { openSandbox } from '../../../test/support/sandbox.js';
import { scratch } from '../../../test/support/scratch.js';
import { say, sh } from '../../../test/support/scripted-model.js';
import { workspaceMounts } from '../mounts/workspace-mounts.js';
import { DEFAULT_SANDBOX } from '../settings.js';

function specFor(box, changes = {}) {
  const privateFolder = join(box.env.GLOVEBOX_HOME, 'sandboxes', 'test');
  const watching = { signal: new AbortController().signal, stage() {}, progress() {}, warn() {} };
  const place = { workspace: box.workspace, mode: box.mode, settings: DEFAULT_SANDBOX, hostEnv: box.env };
  return { ...place, privateFolder, guestScript: '', ...watching, ...changes };
}

describe.for(WAYS)('%s', (way) => {
  test('diff, the report on tests, rewind, fork, replay and export see what the agent saw', async (context) => {
    const box = scratchFor(way, { a: 'one\n', 'd/x': 'x', 'a.test.js': 'test("a", () => {});\n' }, context);
    box.sh(`${COMMIT}; git remote add origin https://ann:made-up-token@example.invalid/r.git`);
    const before = filesIn(box.workspace);
    const { home, id, scene, result, results, again } = await worked(box, [
      sh('pwd; git remote -v; echo two > a; rm -r d; mkdir d; echo y > d/y'),
      sh('rm a.test.js; echo three > a; git commit -qam work'),
      say('Done.'),
      sh('cat a a.test.js; ls d'),
    ]);
    expect(isOverlay(box, id)).toBe(way === 'overlay');
    expect(results()[0]).toContain(`${box.workspace}\norigin\thttps://example.invalid/r.git`);
    expect(result.weakenedTests.map(({ path }) => path)).toEqual(['a.test.js']);
    const first = scene.ofType('observation')[0].seq;
    const changes = (await home.changes(id, { to: first })).map(({ kind, path }) => `${kind} ${path}`);
    expect(changes).toEqual(['modified a', 'deleted d/x', 'added d/y']);

    const imported = await home.import(home.export(id), { workspace: join(box.root, 'imported') });
    expect(filesIn(imported.workspace)).toEqual({ a: 'file three\n', 'd/y': 'file y\n' });
    const fork = await home.fork(id);
    await home.rewind(fork.id, first);
    expect(filesIn(fork.workspace).a).toBe('file three\n');
    await home.apply(fork.id);
    expect(filesIn(fork.workspace).a).toBe('file two\n');
    const { conversation } = await home.replay(id, { workspace: join(box.root, 'replayed') });
    await conversation.run().finally(() => conversation.close());
    expect(await text(home.diff(conversation.id))).toBe(await text(home.diff(id)));

    await home.rewind(id, first);
    await again();
    expect(results().at(-1)).toMatch(/^two\ntest.*\ny\n/m);
    expect(filesIn(box.workspace)).toEqual(before);
  });

  test.for(['sub', '../linked'])('from %s, commits leave the repository as it was', async (path, context) => {
    const box = scratchFor(way, { 'sub/a': 'one\n', 'sub/kept.log': '1', top: 'top\n' }, context);
    box.sh(`${COMMIT}; echo '*.log' > sub/.gitignore; ${COMMIT}; git worktree add -q ../linked; rm -r .git/hooks`);
    const before = filesIn(box.workspace);
    const script =
      'cd "$(git rev-parse --show-toplevel)"; echo two > sub/a; echo 2 > sub/kept.log; git commit -qam mine';
    const { home, id, results } = await worked(box, [sh(`${script}; git log --format=%s`)], box.path(path));
    expect(results()[0]).toContain('mine\nwork\nwork');
    expect([filesIn(box.workspace), box.has('.git/hooks'), box.text('../linked/sub/a')]).toEqual([
      before,
      false,
      'one\n',
    ]);

    const { commits, changes } = await home.apply(id);
    expect([commits.count, changes.length, box.text(path === 'sub' ? 'sub/a' : '../linked/sub/a')]).toEqual([
      1,
      2,
      'two\n',
    ]);
    expect(
      box.sh(`git fetch -q ${commits.bundle} 'refs/heads/*:refs/remotes/agent/*'; git log --all --format=%s`),
    ).toContain('mine');
  });
});

test('a copy stays a copy, and an overlay is refused by a back end that cannot show it', async (context) => {
  const copied = specFor(scratchFor('overlay', { a: '' }, context));
  const { mounts } = await workspaceMounts(copied, { canOverlay: false });
  expect(mounts.at(-1)).toEqual({
    kind: 'writable',
    path: copied.workspace,
    source: expect.stringContaining('layers'),
  });
  expect((await workspaceMounts(copied, { canOverlay: true })).mounts).toEqual(mounts);

  const overlaid = specFor(scratchFor('overlay', { a: '' }, context));
  await workspaceMounts(overlaid, { canOverlay: true });
  await expect(workspaceMounts(overlaid, { canOverlay: false })).rejects.toThrow('only bubblewrap can show');
});

test('a bubblewrap that has no overlay gets a copy', async (context) => {
  const box = scratchFor('overlay', { a: 'one' }, context);
  const real = box.sh('command -v bwrap').trim();
  mkdirSync(join(box.root, 'old'));
  const old = `#!/bin/sh\ngrep -qa -e --overlay-src /dev/fd/$2 && echo 'bwrap: Unknown option' >&2 && exit 1\nexec ${real} "$@"\n`;
  writeFileSync(join(box.root, 'old', 'bwrap'), old, { mode: 0o755 });
  box.env.PATH = `${box.root}/old:${box.env.PATH}`;
  const { stdout } = await openSandbox(box, { mode: 'overlay' }).exec(['sh', '-c', 'cat a; rm a']);
  expect([stdout, box.has('a'), isOverlay(box, 'test')]).toEqual(['one', true, false]);
});

test('a copy that was cut short is made anew, under a named stage', async (context) => {
  const box = scratchFor('copy', { a: 'one', gone: '' }, context);
  const stopper = new AbortController();
  const stopped = specFor(box, { signal: stopper.signal, stage: () => stopper.abort(new Error('Stopped.')) });
  await expect(workspaceMounts(stopped, { canOverlay: false })).rejects.toThrow('Stopped.');
  const { source } = (await workspaceMounts(specFor(box), { canOverlay: false })).mounts.at(-1);
  // What a kill leaves just before the end.
  rmSync(join(source, '..', 'made.json'));
  box.sh('rm gone');
  const stages = [];
  await workspaceMounts(specFor(box, { stage: (stage) => stages.push(stage) }), { canOverlay: false });
  expect([stages, filesIn(source)]).toEqual([[`Copying ${box.workspace}`], { a: 'file one' }]);
});

test('a clone lacks uncommitted work and says so, and apply keeps that work', async (context) => {
  const box = scratchFor('clone', { a: '1\n2\n3\n4\n' }, context);
  box.sh(`${COMMIT}; sed -i s/1/mine/ a; touch .env`);
  const { home, id, results, warnings } = await worked(box, [sh('ls -A | xargs; cat a; sed -i s/4/theirs/ a')]);
  expect(results()[0]).toMatch(/^\.git a\n1\n/);
  expect(warnings()).toEqual([expect.stringContaining('not your uncommitted work')]);
  await home.apply(id);
  expect(box.text('a')).toBe('mine\n2\n3\ntheirs\n');
});

test('what cannot be done is refused with its cause', async () => {
  const box = scratch();
  const start = (workspace, more = {}) =>
    converse(box, [say('Done.')], { workspace: { path: box.workspace, ...workspace }, ...more });
  await expect(start({ mode: 'clone' })).rejects.toThrow('needs a git repository');
  await expect(start({ mode: 'overlay', sandbox: 'local' })).rejects.toThrow('needs a sandbox');
  await expect(start({ mode: 'overlay' }, { checkpoints: null })).rejects.toThrow('needs checkpoints');
  box.sh('git init -q');
  const scene = await start({ mode: 'clone' });
  expect(await scene.run().catch((error) => error)).toMatchObject({
    message: expect.stringContaining('no commit to clone'),
  });
  box.sh(`touch a; ${COMMIT}`);
  await scene.run();
  expect(scene.ofType('checkpoint')).toHaveLength(1);
  await expect(openSandbox(box, { settings: { workdir: 'nope' } }).start()).rejects.toThrow(
    `${box.path('nope')} does not exist`,
  );
});
