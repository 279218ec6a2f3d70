import { describe, expect, test } from 'vitest';
import { COMMIT, filesIn } from '../../../test/support/checkpoints.js';
import { glovebox } from '../../../test/support/cli.js';
import { scratchFor, WAYS, worked } from '../../../test/support/modes.js';
import { scratch } from '../../../test/support/scratch.js';
import { say, sh } from '../../../test/support/scripted-model.js';

const withoutGit = (box) =>
  Object.fromEntries(Object.entries(filesIn(box.workspace)).filter(([path]) => !path.startsWith('.git/')));

describe.for(WAYS)('%s', (way) => {
  test('every kind of change arrives, what is left out is named, and it can be repeated', async (context) => {
    const files = { '.gitignore': '*.log\n', a: '1\n2\n3\n4\n', gone: 'g', 'old/x': 'moved', run: 'true', swap: 's' };
    const box = scratchFor(way, files, context);
    box.sh(`${COMMIT}; touch users.log`);
    const { home, id, again } = await worked(box, [
      sh(String.raw`sed -i s/1/one/ a; rm gone swap; mv old new; chmod +x run; ln -s /etc/passwd link
        mkdir swap; printf '\0\377' > swap/$'b\377'; git add -A; git commit -qm work; touch new.log; truncate -s 21M big`),
      say('Done.'),
      sh('sed -i s/one/uno/ a; rm link'),
    ]);
    box.sh('sed -i s/4/mine/ a');
    const before = filesIn(box.workspace);
    const { stdout } = await glovebox(box, 'apply', id, '--dry-run');
    expect(stdout).toMatch(
      /rename +old\/x → new\/x[\s\S]*big \(it is larger.*\n {2}new.log \(it is ignored\)\nYour.* 1 commit/,
    );
    expect(filesIn(box.workspace)).toEqual(before);

    await home.apply(id);
    expect(withoutGit(box)).toEqual({
      '.gitignore': 'file *.log\n',
      a: 'file one\n2\n3\nmine\n',
      link: 'link /etc/passwd',
      'new/x': 'file moved',
      run: 'program true',
      'swap/b\xff': 'file \0\xff',
      'users.log': 'file ',
    });
    expect(box.sh(`${/git fetch.*/.exec(stdout)[0]}; git rev-list --count HEAD; git rev-list --count --all`)).toBe(
      '1\n2\n',
    );
    box.sh('echo later > new/x');
    expect((await home.apply(id)).changes).toEqual([]);
    await again();
    await home.apply(id);
    expect([box.text('a'), box.has('link'), box.text('new/x')]).toEqual(['uno\n2\n3\nmine\n', false, 'later\n']);
    await home.rewind(id, 1);
    await expect(home.apply(id)).rejects.toThrow('"new/x"');
    box.sh('printf moved > new/x');
    await home.apply(id);
    expect([box.text('a'), box.text('old/x'), box.text('swap')]).toEqual(['1\n2\n3\nmine\n', 'moved', 's']);
  });
});

test('a conflict, or a link in the way, changes nothing', async (context) => {
  const box = scratchFor('copy', { a: 'one\n', b: 'one\n', c: 'one\n', 'd/x': '', '../outside/x': '' }, context);
  const { home, id } = await worked(box, [sh('echo two | tee a b d/new added; rm c')]);
  box.sh('echo mine | tee a c added');
  const before = filesIn(box.workspace);
  expect((await home.apply(id, { dryRun: true })).conflicts).toEqual(['a', 'added', 'c']);
  await expect(home.apply(id)).rejects.toThrow('"a", "added", "c"');
  expect(filesIn(box.workspace)).toEqual(before);

  box.sh('echo one | tee a c; rm -r added d; ln -s ../outside d');
  await expect(home.apply(id)).rejects.toThrow(/Nothing was applied.*in the way.*"d"/);
  expect([box.text('b'), box.has('../outside/new')]).toEqual(['one\n', false]);
});

test("the user's edits that showed through an overlay are not taken for the agent's", async (context) => {
  const box = scratchFor('overlay', { a: 'one\n', b: 'one\n' }, context);
  const { home, id, again } = await worked(box, [sh('touch c'), say('Done.'), sh('sed -i s/mine/ours/ a; rm notes')]);
  box.sh('echo mine | tee a b notes');
  await again();
  box.sh('echo later > b');
  await home.apply(id);
  expect([box.text('a'), box.text('b'), box.has('c'), box.has('notes')]).toEqual(['ours\n', 'later\n', true, false]);
});

test.for([false, true])(
  'a rewind and an apply keep what the user did during the run (applied before: %s)',
  async (wasApplied, context) => {
    const box = scratchFor('overlay', { c: 'one\n', d: '1\n2\n3\n4\n5\n' }, context);
    const meanwhile = () => box.sh('echo mine | tee -a c > mine; sed -i s/1/one/ d') ?? '';
    const turns = [sh('echo agent > b'), () => meanwhile() || sh('cat d'), sh(wasApplied ? 'true' : 'echo 6 >> d')];
    const { home, id } = await worked(box, turns);
    if (wasApplied) await home.apply(id);
    await home.rewind(id, 1);
    await home.apply(id);
    expect([box.has('b'), ...['mine', 'c', 'd'].map(box.text)]).toEqual([
      false,
      'mine\n',
      'one\nmine\n',
      'one\n2\n3\n4\n5\n',
    ]);
  },
);

test('unapplied work is deleted only by force', async (context) => {
  const { home, id } = await worked(scratchFor('copy', {}, context), [sh('touch made')]);
  await expect(home.delete(id)).rejects.toThrow('not been applied');
  await home.delete(id, { force: true });
  expect(await home.list()).toEqual([]);
});

test('what git would obey is left out, and named each time', async (context) => {
  const box = scratchFor('copy', { 'inner/a': '' }, context);
  box.sh(`git init -q; git config include.path ../shared.config; git config filter.x.clean 'sh scripts/clean -q'
    ln -s ../../scripts/check .git/hooks/pre-push; git init -q inner; git -C inner config core.hooksPath .husky/_`);
  const unsafe = ['bare/HEAD', 'bare/config', 'bare/objects/x', 'bare/refs/x', 'inner/.husky/pre-commit'];
  unsafe.push('scripts/check', 'scripts/clean', 'shared.config');
  const script = `for f in ${unsafe.join(' ')} scripts/other config; do mkdir -p $(dirname $f); echo '#' > $f; done`;
  const { home, id } = await worked(box, [sh(`${script}; echo '#' > .git/hooks/pre-commit`)]);
  expect((await home.apply(id)).changes.map(({ path }) => path)).toEqual(['config', 'scripts/other']);
  expect((await home.apply(id)).leftOut.map(({ path }) => path)).toEqual(unsafe);
  expect([box.has('scripts/check'), box.has('bare'), box.has('.git/hooks/pre-commit')]).toEqual([false, false, false]);
});

test('once applied, a layer can be removed, and the next one starts from what the user has', async (context) => {
  const box = scratchFor('clone', { a: '1\n2\n3\n' }, context);
  box.sh(COMMIT);
  const { home, id, again } = await worked(box, [sh('sed -i s/1/one/ a'), say('Done.'), sh('sed -i s/3/three/ a')]);
  await home.apply(id);
  box.sh(`rm -rf "$GLOVEBOX_HOME/sandboxes/${id}/layers"`);
  await again();
  await home.apply(id);
  expect(box.text('a')).toBe('one\n2\nthree\n');
});

test('in place there is nothing to apply', async () => {
  const box = scratch();
  const { id } = await worked(box, [sh('touch a')]);
  expect(await glovebox(box, 'apply', id)).toMatchObject({
    code: 0,
    stdout: expect.stringContaining('nothing to apply'),
  });
});
