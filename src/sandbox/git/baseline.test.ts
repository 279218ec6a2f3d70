import { statSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { until } from '../../../test/support/cli.js';
import { scratch } from '../../../test/support/scratch.js';
import { auditGit } from './audit.ts';
import { surveyGit } from './survey.ts';

const OWN = `git init -q own; cd own; git config user.signingkey KEY; git config commit.gpgsign true
  git config core.sshCommand 'ssh -i "my key"'; echo true > .git/hooks/pre-push`;
const OWN_SETTINGS = 'user.signingkey KEY\ncommit.gpgsign true\ncore.sshcommand ssh -i "my key"\n';
const SIGNING = 'user.signingkey KEY\ncommit.gpgsign true\n';

const settings = (box, path = 'own') => box.sh(`git -C ${path} config --get-regexp 'sign|sshcommand|pager'`);
const lines = (text) => text.split('\n').sort();
const hooks = (box) => box.sh('ls own/.git/hooks | grep -v -e sample -e set-aside || true');

/** A time that is clearly after every earlier change to a file, and before every later one. */
async function moment() {
  const time = Date.now() + 30;
  await until(() => Date.now() > time + 30);
  return time;
}

/** Runs each script in its period, and audits. With `late` there was a crash, and `early` outruns the survey. */
async function audited({ before = OWN, early = '', during = '', late = '' }) {
  const box = scratch();
  box.sh(before);
  const options = { workspace: box.workspace, env: box.env, since: await moment(), baseline: join(box.root, 'facts') };
  box.sh(early);
  await surveyGit({ ...options, signal: new AbortController().signal, pauseMs: 0 });
  box.sh(during);
  const died = late ? await moment() : undefined;
  box.sh(late);
  return { box, options, warnings: await auditGit({ ...options, until: died }) };
}

test.each([
  ['a harmless setting', 'git -C own config branch.x.remote origin', 'own'],
  ['touching everything', 'find . -exec touch {} +', 'own'],
  ['a move and a harmless setting', 'mv own moved; git -C moved config user.name Ada', 'moved'],
])('%s leaves existing settings and hooks alone', async (_name, during, path) => {
  const { box, warnings } = await audited({ during });
  expect(warnings).toEqual([]);
  expect(lines(settings(box, path))).toEqual(lines(OWN_SETTINGS));
});

test('a repository far down, among packages, is recorded too', async () => {
  const deep = 'node_modules/a/b/c/d';
  const { warnings } = await audited({
    before: `mkdir -p ${deep}; cd ${deep}; ${OWN}`,
    during: `git -C ${deep}/own config user.name Ada`,
  });
  expect(warnings).toEqual([]);
});

test('of old and new settings, only the new is taken out, and the file stays private', async () => {
  const { box, options, warnings } = await audited({
    before: `${OWN}; chmod 600 .git/config`,
    during: 'git -C own config core.pager x',
  });
  expect(warnings).toEqual([expect.stringMatching(/sets core.pager, which .*"\.$/)]);
  expect(lines(settings(box))).toEqual(lines(OWN_SETTINGS));
  expect(statSync(box.path('own/.git/config')).mode & 0o777).toBe(0o600);
  expect(await auditGit(options)).toEqual([]);
});

test.each([
  ['a new value for an old setting', 'git -C own config core.sshCommand x', 'own/.git/config'],
  ['a copy of the settings in another repository', 'git init -q new; cp own/.git/config new/.git', 'new/.git/config'],
  ['an edited hook', 'echo trux > own/.git/hooks/pre-push', 'own/.git/hooks/pre-push'],
  ['a hook that is switched on', 'chmod +x own/.git/hooks/pre-push', 'own/.git/hooks/pre-push'],
  ['an old hook under a new name', 'cd own/.git/hooks; mv pre-push update', 'own/.git/hooks/update'],
  ['an old folder moved in as hooks', 'rm -r own/.git/hooks; mv own/old own/.git/hooks', 'own/.git/hooks/update'],
])('%s is set aside', async (_name, during, path) => {
  const { warnings } = await audited({ before: `${OWN}; mkdir old; echo x > old/update`, during });
  expect(warnings).toEqual([expect.stringContaining(`"${path}" changed during the run`)]);
});

test('a new hook does not take the old ones with it', async () => {
  const { box, options, warnings } = await audited({ during: 'echo x > own/.git/hooks/update' });
  expect(warnings).toEqual([expect.stringContaining('hooks/update" changed')]);
  expect(await auditGit(options)).toEqual([]);
  expect(hooks(box)).toBe('pre-push\n');
});

test('links, a .git file and a rebase from before the run are left alone', async () => {
  const { warnings } = await audited({
    before: `${OWN}; rm -r .git/hooks; ln -s ../scripts .git/hooks; mkdir ../side .git/rebase-merge
      echo 'gitdir: /usr' > ../side/.git; printf 'exec a\\nexec b\\n' > .git/rebase-merge/git-rebase-todo`,
    during: 'touch -h side/.git own/.git/hooks; sed -i 1d own/.git/rebase-merge/git-rebase-todo',
  });
  expect(warnings).toEqual([]);
});

test('what is planted before the survey arrives is not taken for old, and the doubt is told', async () => {
  const { box, warnings } = await audited({
    early: 'git -C own config core.pager x; echo x > own/.git/hooks/pre-push',
  });
  expect(warnings).toEqual([expect.stringContaining('may be your own'), expect.stringContaining('hooks/pre-push')]);
  expect(settings(box)).toBe(SIGNING);
  expect(box.sh('git config -f own/.git/config.set-aside-* core.sshCommand')).toBe('ssh -i "my key"\n');
});

test("after a crash, the agent's hook is set aside and the user's later work is not", async () => {
  const { box, warnings } = await audited({
    during: 'echo x > own/.git/hooks/update',
    late: `echo true > own/.git/hooks/commit-msg; git -C own config user.name Ada; mkdir side
      echo 'gitdir: /usr' > side/.git; git init -q new; git -C new config core.sshCommand mine`,
  });
  expect(warnings).toEqual([expect.stringContaining('hooks/update" changed')]);
  expect(hooks(box)).toBe('commit-msg\npre-push\n');
  expect(settings(box, 'new')).toBe('core.sshcommand mine\n');
});

test("a change after a crash does not hide the agent's part in the same file", async () => {
  const { box, warnings } = await audited({
    during: 'git -C own config core.pager x; echo x > own/.git/hooks/update',
    late: 'git -C own config user.name Ada; chmod +x own/.git/hooks/update',
  });
  expect(warnings).toEqual([
    expect.stringMatching(/sets core.pager, which .* left as it is/),
    expect.stringMatching(/hooks\/update.* left as it is/),
  ]);
  expect(box.sh('find . -name "*set-aside*"')).toBe('');
});
