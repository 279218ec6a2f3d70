// Drives the built command line from outside, as a user's script would.
import { spawn } from 'node:child_process';
import { fileURLToPath } from 'node:url';
import { expect, onTestFinished, vi } from 'vitest';
import { scriptedModel } from './scripted-model.js';

export const ROOT = fileURLToPath(new URL('../..', import.meta.url));
export const BIN = `${ROOT}bin/glovebox.js`;

/** Starts `glovebox ARGS` in the workspace of a `scratch()`. `done` gives its exit code and all that it printed. */
export function start(box, args, { env = {}, input } = {}) {
  // A box may name a command that sets the scene and then becomes the rest of its arguments.
  const [program, ...rest] = [...(box.prefix ?? []), process.execPath, BIN, ...args];
  const child = spawn(program, rest, { cwd: box.workspace, env: { ...box.env, ...env } });
  onTestFinished(() => void child.kill('SIGKILL'));
  child.stdin.end(input);
  const output = {
    stdout: '',
    stderr: '',
    events: () => output.stdout.split('\n').slice(0, -1).map(parse),
    id: () => /[0-9a-f]{12}/.exec(output.stdout)[0],
  };
  for (const name of ['stdout', 'stderr']) {
    child[name].setEncoding('utf8').on('data', (text) => {
      output[name] += text;
    });
  }
  const done = new Promise((resolve) =>
    child.on('close', (code, signal) => resolve({ ...output, code: code ?? signal })),
  );
  return { child, output, done };
}

const parse = (line) => JSON.parse(line);

export const glovebox = (box, ...args) => start(box, args).done;

export const modelFlags = (model, name = 'openai/gpt-4o') => ['--model', name, '--base-url', model.url];

/** Runs `turns` to their end, and checks the exit code and that every request was well formed. */
export async function runScript(box, turns, { args = ['--json'], code = 0, env, window, aside } = {}) {
  const model = await scriptedModel(turns, { window, aside });
  const result = await start(box, ['run', 'Do the task.', ...modelFlags(model), ...args], { env }).done;
  expect(model.violations).toEqual([]);
  expect(result.code, result.stderr).toBe(code);
  return { ...result, model };
}

export const until = (condition) => vi.waitUntil(condition, { timeout: 30_000, interval: 20 });
