// The examples, run against the built package.
import { execFile } from 'node:child_process';
import { mkdirSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { transform } from 'esbuild';
import { expect, test } from 'vitest';
import { ROOT } from './support/cli.js';
import { scratch } from './support/scratch.js';
import { call, say, scriptedModel, sh } from './support/scripted-model.js';

const example = (name) => readFileSync(join(ROOT, 'examples', name), 'utf8');

async function runProgram(source, turns, ...args) {
  const box = scratch({ 'README.md': 'a\nb\nc\n' });
  const model = await scriptedModel(turns);
  mkdirSync(join(box.root, 'node_modules'));
  symlinkSync(ROOT, join(box.root, 'node_modules/glovebox'));
  symlinkSync(join(ROOT, 'node_modules/zod'), join(box.root, 'node_modules/zod'));
  const program = join(box.root, 'program.mjs');
  writeFileSync(program, (await transform(source, { loader: 'ts', target: 'node20' })).code);
  const env = { ...box.env, LLM_MODEL: 'openai/gpt-4o', LLM_BASE_URL: model.url };
  const { stdout } = await promisify(execFile)(process.execPath, [program, ...args], { cwd: box.workspace, env });
  return { stdout, model };
}

test('a first run', async () => {
  const { stdout } = await runProgram(example('first-run.ts'), [sh('ls'), say('It is a list.')]);
  expect(stdout).toBe('$ ls\nfinished after 2 steps: It is a list.\n');
});

test('a custom tool', async () => {
  const { model } = await runProgram(example('custom-tool.ts'), [call('count_lines', { path: 'README.md' })]);
  expect(model.results).toEqual(['{"lines":3}']);
});

test('a custom agent', async () => {
  const { stdout } = await runProgram(example('custom-agent.ts'), [], 'wc -l < README.md');
  expect(stdout).toBe('3\n[exit code 0]\nfinished\n');
});
