// A place where the manual's examples can run as they are written.
import { execFile } from 'node:child_process';
import { mkdirSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { transform } from 'esbuild';
import { expect } from 'vitest';
import { Home } from '../../../src/index.js';
import { ROOT, start } from '../cli.js';
import { scratch } from '../scratch.js';
import { startServer } from '../server.js';
import { wireModel } from '../wire-model.js';
import { wholeProgram } from './programs.js';

/** Two projects whose tests pass, and a model that takes `turns` and from then on says that it is done. */
export async function setUp(turns = []) {
  const box = scratch({ 'package.json': '{ "scripts": { "test": "true" } }', 'cart.txt': 'broken\n' });
  box.sh('git init -q; git add .; git -c user.name=A -c user.email=a@example.com commit -qm Start');
  box.sh('cp -r . ../shop; cp -r . ../my-project');
  const model = await wireModel(turns);
  // Should an example name another host, its request ends here.
  Object.assign(box.env, { LLM_MODEL: 'anthropic/claude-sonnet-4-5', LLM_BASE_URL: model.url, https_proxy: model.url });
  return { box, model };
}

export async function conversationsIn({ env }) {
  const home = await Home.open({ env });
  return home.list().finally(() => home.close());
}

export function link(box, ...packages) {
  mkdirSync(join(box.root, 'node_modules'), { recursive: true });
  for (const name of packages) symlinkSync(join(ROOT, 'node_modules', name), join(box.root, 'node_modules', name));
}

/** It must end without a fault, and each conversation that it runs must finish. */
export async function runExample(code) {
  const { box, model } = await setUp();
  const program = wholeProgram(code);
  if (/const id =|home\.list/.test(program)) await start(box, ['run', 'Look around.']).done;
  if (program.includes('SERVER_URL')) {
    const { url, token, client } = await startServer(null, { box, env: box.env });
    await client.team.addUser({ name: 'ada', role: 'member' });
    Object.assign(box.env, { SERVER_URL: url, GLOVEBOX_TOKEN: token });
  }
  link(box, 'zod');
  symlinkSync(ROOT, join(box.root, 'node_modules/glovebox'));
  writeFileSync(join(box.root, 'example.mjs'), (await transform(program, { loader: 'ts', target: 'node20' })).code);
  const cwd = /'\.\/(?:shop|my-project)'/.test(code) ? box.root : box.workspace;
  const running = promisify(execFile)(process.execPath, [join(box.root, 'example.mjs')], { cwd, env: box.env });
  running.child.stdin.end();
  expect((await running).stderr).toBe('');
  expect(model.strays).toEqual([]);
  if (!/\.run\(|runAttempts/.test(code)) return;
  expect(new Set((await conversationsIn(box)).map(({ status }) => status))).toEqual(new Set(['finished']));
}
