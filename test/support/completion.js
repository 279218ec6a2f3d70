// Presses Tab in a real shell, on a terminal of its own, and gives the words that the command then gets.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished } from 'vitest';
import { BIN, until } from './cli.js';
import { scratch } from './scratch.js';

const SHELLS = {
  bash: { start: 'bash --norc --noprofile', load: 'eval "$(glovebox completion bash)"' },
  zsh: { start: 'zsh -f', load: 'autoload compinit; compinit -u; eval "$(glovebox completion zsh)"' },
  fish: { start: 'fish --no-config', load: 'glovebox completion fish | source' },
};

/** What is typed before Tab, and the arguments that it must come to. */
const CASES = [
  ['rew', ['rewind']],
  ['eval comp', ['eval', 'compare']],
  ['run "a task" --max-b', ['run', 'a task', '--max-budget']],
  ['run --volume a:b --mode ov', ['run', '--volume', 'a:b', '--mode', 'overlay']],
  ['run --mode=cl', ['run', '--mode=clone']],
  ['run -f my', ['run', '-f', 'my task.md']],
  ['run --workspace=sh', ['run', expect.stringMatching(/^--workspace=shop\/?$/)]],
  ['run --model my', ['run', '--model', 'my']],
];

export async function checkCompletion(shell) {
  const box = scratch({ 'my task.md': '', 'shop/a': '', 'shopping.txt': '' });
  const bin = join(box.root, 'bin');
  const got = join(box.root, 'got');
  const recorder = [
    '#!/bin/sh',
    `[ "$1" != completion ] || exec '${process.execPath}' '${BIN}' "$@"`,
    `printf '%s\\n' "$(printf '%s|' "$@")" >>'${got}'`,
  ];
  mkdirSync(bin);
  writeFileSync(join(bin, 'glovebox'), recorder.join('\n'), { mode: 0o755 });
  const env = { ...box.env, PATH: `${bin}:${box.env.PATH}`, TERM: 'xterm', SHELL: '/bin/sh' };
  const child = spawn('script', ['-qec', SHELLS[shell].start, '/dev/null'], { cwd: box.workspace, env });
  onTestFinished(() => void child.kill('SIGKILL'));
  child.stdout.resume();
  const lines = () => (existsSync(got) ? readFileSync(got, 'utf8').split('\n').slice(0, -1) : []);

  // A shell may drop what is typed while it starts, so the line is typed until it has run.
  const typing = setInterval(() => child.stdin.write('glovebox ready\n'), 200);
  await until(() => lines().length > 0).finally(() => clearInterval(typing));
  child.stdin.write(`${SHELLS[shell].load}; glovebox loaded\n`);
  await until(() => lines().includes('loaded|'));
  for (const [typed, expected] of CASES) {
    const before = lines().length;
    child.stdin.write(`glovebox ${typed}\t\n`);
    const line = await until(() => lines()[before]);
    expect(line.split('|').slice(0, -1), typed).toEqual(expected);
  }
  child.stdin.end('exit\n');
  await once(child, 'close');
}
