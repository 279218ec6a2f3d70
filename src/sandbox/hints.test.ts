import { expect, test } from 'vitest';
import { openSandbox } from '../../test/support/sandbox.js';
import { scratch } from '../../test/support/scratch.js';
import { hintFor } from './hints.ts';

test('each wall of a real sandbox is explained', async () => {
  const box = scratch();
  box.sh('git init -q');
  const sandbox = openSandbox(box, { network: { mode: 'none', allowHosts: [] } });
  const walls = {
    'git config core.pager less': 'settings and hooks are read-only',
    'echo true > .git/hooks/pre-commit': 'settings and hooks are read-only',
    'mkdir /usr/local/made-up': 'install into the home folder',
    'sudo true': 'install into the home folder',
    'git -c http.proxy= ls-remote http://example.com/x': 'only through the HTTP proxy',
  };
  for (const [command, hint] of Object.entries(walls)) {
    const { stderr } = await sandbox.exec(['bash', '-c', command]);
    expect(hintFor(stderr), stderr).toContain(hint);
  }
});

test('an ordinary failure gets no hint', () => {
  for (const output of ['', 'AssertionError: expected 403', 'cat: /usr/x: No such file', 'E: unknown option']) {
    expect(hintFor(output)).toBeUndefined();
  }
});
