import { existsSync, mkdirSync, symlinkSync } from 'node:fs';
import { describe } from 'vitest';
import { plainShellCases } from '../../../test/support/plain-shell.js';
import { openSandbox } from '../../../test/support/sandbox.js';
import { local } from '../local.js';

const PROGRAMS = ['cat', 'rm', 'sleep', 'stty', 'wc', 'touch'];

describe.each([
  ['on a terminal', ['script'], true],
  ['on pipes', [], false],
])('dash %s', (_name, more, hasTerminal) => {
  if (!existsSync('/bin/dash') && !process.env.CI) return describe.skip('there is no dash here', () => {});
  plainShellCases({ hasTerminal }, (box) => {
    const bin = `${box.root}/bin`;
    mkdirSync(bin);
    symlinkSync('/bin/dash', `${bin}/sh`);
    for (const name of [...PROGRAMS, ...more]) symlinkSync(box.sh(`type -P ${name}`).trim(), `${bin}/${name}`);
    return openSandbox(box, { backend: local(), hostEnv: { ...box.env, PATH: bin } });
  });
});
