import { setTimeout as sleep } from 'node:timers/promises';
import { expect, test } from 'vitest';
import { openSandbox } from '../../../test/support/sandbox.js';
import { scratch } from '../../../test/support/scratch.js';
import { auditGit } from './audit.ts';

const COMMIT = 'git -c user.name=a -c user.email=a@example.com commit -q --allow-empty -m x';

/** Runs `script` as the agent, and returns the warnings that follow. */
async function afterAgent(box, script) {
  const sandbox = openSandbox(box);
  expect(await sandbox.exec(['bash', '-ec', script])).toMatchObject({ exitCode: 0 });
  await sandbox.stop();
  return sandbox.events.filter(({ type }) => type === 'warning').map(({ text }) => text);
}

test('everyday use of git raises nothing', async () => {
  const script = `git init -q; git config user.name Ada; ${COMMIT}; git clone -q . copy; git clone -q --bare . bare.git
    git worktree add -q tree; git -c protocol.file.allow=always submodule -q add "$PWD/bare.git" sub
    git -C copy sparse-checkout set docs; git remote add origin git@example.com:a/b.git
    mkdir -p src/{head,objects,hooks,config}; touch src/hooks/use-cart.ts`;
  expect(await afterAgent(scratch(), script)).toEqual([]);
});

test.each([
  ['a repository of its own', 'git init -q; git config core.pager x', '.git/config'],
  ['a nested one', 'git init -q a/b; git -C a/b config core.fsmonitor x', 'a/b/.git/config'],
  ['a bare one', 'git init -q --bare b; git -C b config alias.st "!x"', 'b/config'],
  ['an include', 'git init -q; git config include.path ../x', '.git/config'],
  ['a remote that is a program', 'git init -q; git remote add o "ext::x"', '.git/config'],
  ['a work tree elsewhere', 'git init -q; git config core.worktree /usr', '.git/config'],
  ['a hook', 'git init -q; echo x > .git/hooks/pre-commit', '.git/hooks/pre-commit'],
  [
    'a hook in a read-only folder',
    'git init -q; echo x > .git/hooks/update; chmod 555 .git/hooks',
    '.git/hooks/update',
  ],
  ['hooks by a link', 'git init -q; rm -r .git/hooks; ln -s .. .git/hooks', '.git/hooks'],
  ['a common folder', 'git init -q; echo ../x > .git/commondir', '.git/commondir'],
  ['settings of a worktree', 'git init -q; echo "[core] pager = x" > .git/config.worktree', '.git/config.worktree'],
  ['a pipe for settings', 'git init -q; rm .git/config; mkfifo .git/config', '.git/config'],
  [
    'a command in a rebase',
    'git init -q; mkdir .git/rebase-merge; echo "exec x" > .git/rebase-merge/git-rebase-todo',
    '.git/rebase-merge/git-rebase-todo',
  ],
  ['the target of a .git file', 'git init -q --separate-git-dir kept a; git -C a config core.pager x', 'kept/config'],
  ['a .git file that leads outside', 'echo "gitdir: /usr" > .git', '.git'],
  ['a .git link that leads outside', 'ln -s /usr .git', '.git'],
])('%s is set aside', async (_name, script, path) => {
  const box = scratch();
  const warnings = await afterAgent(box, script);
  expect(warnings).toEqual([expect.stringContaining(`"${path}" changed`)]);
  expect(box.sh(`ls -d ${path}.set-aside-* | wc -l`).trim()).toBe('1');
  expect(await auditGit({ workspace: box.workspace, since: 0, env: box.env })).toEqual([]);
});

test('harmless settings stay in force, and nothing is lost', async () => {
  const box = scratch();
  await afterAgent(box, 'git init -q; git remote add origin https://example.com/x; git config core.pager x');
  expect(box.sh('git config core.pager || git remote get-url origin')).toBe('https://example.com/x\n');
  expect(box.sh('git config -f .git/config.set-aside-* core.pager')).toBe('x\n');
});

test('a name that is not UTF-8 hides nothing', async () => {
  const box = scratch();
  const warnings = await afterAgent(box, `git init -q $'\\xff\\e'; git -C $'\\xff\\e' config core.pager x`);
  expect(warnings).toEqual([expect.stringContaining('"\ufffd\\u001b/.git/config" changed')]);
  box.sh('rm -rf ./*');
});

test("the user's own nested repository keeps its hooks, and no link is followed", async () => {
  const box = scratch();
  box.sh('git init -q own; git -C own config core.pager x; echo true > own/.git/hooks/pre-push');
  await sleep(50);
  const since = Date.now();
  box.sh(
    `cd own; ${COMMIT}; git init -q ../../outside; git -C ../../outside config core.pager x; ln -s ../../outside link`,
  );
  expect(await auditGit({ workspace: box.workspace, since, env: box.env })).toEqual([]);
});

test('a flood of findings is all set aside, and reported in brief', async () => {
  const box = scratch();
  const warnings = await afterAgent(box, 'git init -q; touch .git/hooks/hook{1..80}');
  expect(warnings).toHaveLength(51);
  expect(warnings.at(-1)).toContain('30 more');
  expect(box.sh('ls .git/hooks | grep -c set-aside')).toBe('80\n');
});

test('a folder that cannot be checked is named', async () => {
  const warnings = await afterAgent(scratch(), `mkdir -p ${'a/'.repeat(210)}`);
  expect(warnings).toEqual([expect.stringContaining('more than 200 folders deep')]);
});
