import { expect, test } from 'vitest';
import { openSandbox } from '../../../test/support/sandbox.js';
import { scratch } from '../../../test/support/scratch.js';

const SECRET = 'made-up-token-e81f';
const FIRST = 'git init -q -b main; git add .; git commit -q --allow-empty -m first';
const run = async (sandbox, script) => (await sandbox.exec(['bash', '-c', `exec 2>&1; ${script}`])).stdout;
const warnings = (sandbox) => sandbox.events.filter(({ type }) => type === 'warning').map(({ text }) => text);

function prepared(script, files = { a: '1' }) {
  const identity = '[user]\nname = Ada\nemail = ada@example.com\n[protocol "file"]\nallow = always\n';
  const box = scratch({ '../home/.gitconfig': identity, ...files });
  box.sh(script);
  return box;
}

test('the agent commits as the user, and can neither change nor replace settings and hooks', async () => {
  const box = prepared(`${FIRST}; rm -r .git/hooks; git config core.pager cat`);
  const settings = box.text('.git/config');
  const sandbox = openSandbox(box);
  await run(
    sandbox,
    `git switch -c side; echo 2 > a; git commit -am second; git config core.pager true; echo x >> .git/config
    mv .git/hooks .git/old; mkdir .git/hooks; touch .git/hooks/pre-commit; rm .git/config; mv -T .git moved`,
  );
  await sandbox.stop();
  expect(box.sh('git log -1 --format="%an %s" side; ls .git/hooks')).toBe('Ada second\n');
  expect(box.text('.git/config')).toBe(settings);
  expect(warnings(sandbox)).toEqual([]);
});

test("the user's identity and ignored files follow their includes", async () => {
  const box = prepared(
    `${FIRST}; git config --global "includeIf.gitdir:$PWD/.path" work; git config --global includeIf.gitdir:other/.path other`,
    {
      '../home/work': '[user]\nemail = work@example.com',
      '../home/other': '[user]\nname = Other',
      '../home/.config/git/ignore': '*.env\n',
    },
  );
  const script = 'touch my.env; git status -s; git config user.name; git config user.email';
  expect(await run(openSandbox(box), script)).toBe('Ada\nwork@example.com\n');
});

test('tokens in the settings stay outside, and signing does not stop a commit', async () => {
  const box =
    prepared(`${FIRST}; git remote add origin https://me:${SECRET}@example.com/x.git; git config commit.gpgsign true
    git config http.https://example.com/.extraheader "Authorization: ${SECRET}"; git config url.https://${SECRET}@example.com/.insteadOf ex:`);
  const seen = await run(openSandbox(box), 'git remote -v; cat .git/config; git commit --allow-empty -m second');
  expect(seen).toMatch(/origin\thttps:\/\/example.com\/x.git.*\] second/s);
  expect(seen).not.toContain(SECRET);
  expect(box.text('.git/config')).toContain(SECRET);
});

test('included settings are pinned, even those that do not exist yet', async () => {
  const includes = 'git config include.path ../conf/shared; git config --global include.path "$PWD/later"';
  const box = prepared(`${FIRST}; ${includes}`, { 'conf/shared': '[a]\nb = c\n' });
  await run(
    openSandbox(box),
    'touch conf/new; mv conf old; for file in conf/shared later; do echo "[core] pager = x" > $file; done',
  );
  expect(box.sh('git config core.pager || ls conf')).toBe('new\nshared\n');
});

test('from a subfolder, a commit leaves the rest of the work tree alone', async () => {
  const box = prepared(FIRST, { 'app/a': '1', b: '1' });
  await run(
    openSandbox(box, { workspace: box.path('app') }),
    'echo 2 | tee a ../b; git commit -am second; git config a.b c',
  );
  expect(box.sh('git show --name-status --format=%s; cat b; git config a.b || true')).toBe('second\n\nM\tapp/a\n1');
});

test('a repository around the home folder is not shared', async () => {
  const box = prepared('cd; git init -q; mkdir shop');
  const sandbox = openSandbox(box, { workspace: `${box.home}/shop` });
  expect(await run(sandbox, 'ls -A ..')).toBe('shop\n');
  expect(warnings(sandbox)).toEqual([expect.stringContaining('is your home folder')]);
});

test('a linked worktree can commit, and cannot be redirected or harm the others', async () => {
  const box = prepared(`${FIRST}; git worktree add -q ../side; git worktree add -q ../other`);
  const sandbox = openSandbox(box, { workspace: `${box.root}/side` });
  const redirect = `for file in .git ../project/.git/worktrees/side/{commondir,gitdir}; do echo x > $file; done`;
  await run(
    sandbox,
    `echo 2 > a; git commit -am second; git worktree prune; ${redirect}; echo x > ../project/.git/commondir`,
  );
  await sandbox.stop();
  expect(box.sh('git -C ../side log -1 --format=%s; git -C ../other log -1 --format=%s')).toBe('second\nfirst\n');
  expect(warnings(sandbox)).toEqual([expect.stringContaining('.git/commondir')]);
});

test("a .git file that names another of the user's repositories shows nothing of it", async () => {
  const box = prepared(`mkdir ../other; cd ../other; ${FIRST}; git worktree add -q ../side`);
  for (const target of ['../other/.git', '../other/.git/worktrees/side']) {
    box.write('.git', `gitdir: ${target}\n`);
    const sandbox = openSandbox(box);
    expect(await run(sandbox, 'ls ..')).toBe('project\n');
    await sandbox.stop();
    expect(warnings(sandbox)).toEqual([expect.stringContaining('Git will not work')]);
  }
});

test('a submodule is pinned, both within a workspace and as one', async () => {
  const box = prepared(`(mkdir ../lib; cd ../lib; ${FIRST}); ${FIRST}; git submodule -q add ../lib deps/lib`);
  for (const workspace of [box.workspace, box.path('deps/lib')]) {
    const sandbox = openSandbox(box, { workspace });
    const attempts = 'git config core.pager x; touch $(git rev-parse --git-path hooks)/x';
    await run(sandbox, `cd ${box.path('deps/lib')}; git commit --allow-empty -m more; ${attempts}`);
    await sandbox.stop();
    expect(warnings(sandbox)).toEqual([]);
  }
  expect(box.sh('cd deps/lib; git config core.pager || git log --format=%s')).toBe('more\nmore\nfirst\n');
  expect(box.has('.git/modules/deps/lib/hooks/x')).toBe(false);
});

test('when the user edits the settings during a run, the edit stands and the pin is renewed', async () => {
  const box = prepared(FIRST);
  const sandbox = openSandbox(box);
  await sandbox.start();
  const waiting = sandbox.exec(['sleep', '600']);
  box.sh('git config core.pager mine; echo true > .git/hooks/pre-push');
  await expect(waiting).rejects.toThrow('sandbox was lost');
  expect(await run(sandbox, 'git config core.pager; test -w .git/config || echo pinned')).toBe('mine\npinned\n');
  await sandbox.stop();
  expect(box.sh('git config core.pager; cat .git/hooks/pre-push')).toBe('mine\ntrue\n');
  expect(warnings(sandbox)).toEqual([expect.stringContaining('.git/config was replaced from outside')]);
});
