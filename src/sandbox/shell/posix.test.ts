import { existsSync, mkdirSync, symlinkSync } from 'node:fs';
import { describe, expect, test } from 'vitest';
import { converse } from '../../../test/support/conversation.js';
import { plainShellCases } from '../../../test/support/plain-shell.js';
import { openSandbox } from '../../../test/support/sandbox.js';
import { scratch } from '../../../test/support/scratch.js';
import { sh } from '../../../test/support/scripted-model.js';
import { delegate, team, viewOf } from '../../../test/support/team.js';
import { local } from '../backends/local/local.js';

const PROGRAMS = ['cat', 'rm', 'sleep', 'stty', 'wc', 'touch'];

describe.each([
  ['on a terminal', ['script'], true],
  ['on pipes', [], false],
])('dash %s', (_name, more, hasTerminal) => {
  if (!existsSync('/bin/dash') && !process.env.CI) return describe.skip('there is no dash here', () => {});
  const onlyDash = (box) => {
    const bin = `${box.root}/bin`;
    mkdirSync(bin);
    symlinkSync('/bin/dash', `${bin}/sh`);
    for (const name of [...PROGRAMS, ...more]) symlinkSync(box.sh(`type -P ${name}`).trim(), `${bin}/${name}`);
    return { ...box.env, PATH: bin };
  };
  plainShellCases({ hasTerminal }, (box) => openSandbox(box, { backend: local(), hostEnv: onlyDash(box) }));

  test("the set-up script's exports reach the agent and a sub-agent, and its directory does not", async () => {
    const box = scratch({ '.openhands/setup.sh': `export A="it's \\$5"; cd /` });
    const show = sh('echo "$A $PWD"');
    const workspace = { path: box.workspace, sandbox: 'local' };
    const turns = team({ main: [show, delegate('Show.')], 'Show.': [show] });
    const scene = await converse(box, turns, { workspace, env: onlyDash(box) });
    await scene.run();
    const results = [viewOf(scene.model).results[0], viewOf(scene.model, 'Show.').results[0]];
    expect(results).toEqual(Array(2).fill(`it's $5 ${box.workspace}\n[exit code 0]`));
  });
});
