// Whether a long run stays as quick and as small as a short one, and how soon a huge log is resumed.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdirSync, mkdtempSync, rmSync } from 'node:fs';
import { createServer } from 'node:http';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { root } from '../scripts/dependencies.js';
import { glovebox, measure, median } from './harness.js';

const STEPS = 5000;
const EVENTS = 100_000;
const ROUNDS = 3;

/** @param {number[]} values */
const mean = (values) => values.reduce((sum, value) => sum + value, 0) / values.length;

const commands = Array.from({ length: STEPS }, (_, step) => `echo step ${step}; seq 100`);
const steps = await measure(glovebox(['--max-iterations', 'none']), commands, 0);
console.table(
  [1, 500, 1000, 2000, 3000, 4000, STEPS - 99].map((first) => {
    const hundred = steps.slice(first, first + 100);
    const times = hundred.map(({ waitedMs }) => waitedMs);
    return {
      steps: `${first} to ${first + 99}`,
      'mean ms': Number(mean(times).toFixed(2)),
      'median ms': Number(median(times).toFixed(2)),
      'memory MiB': Math.round(median(hundred.map(({ memoryMiB }) => memoryMiB))),
    };
  }),
);
const breaks = steps.filter(({ extendsLast }) => !extendsLast);
const unexplained = breaks.filter(({ followsSummary }) => !followsSummary).length;
console.log(`The prefix changed ${breaks.length} times, ${unexplained} of them with no condensation.`);
console.log(`A log of ${EVENTS} events: ${(await timeResume()).toFixed(0)} ms from the start to the first request.`);

/** @returns {Promise<number>} */
async function timeResume() {
  const folder = mkdtempSync(join(tmpdir(), 'glovebox-bench-'));
  const workspace = join(folder, 'project');
  const env = { PATH: process.env.PATH, HOME: join(folder, 'home') };
  mkdirSync(workspace);
  const id = await writeLog(workspace, env);

  let onRequest = () => {};
  const server = createServer(() => onRequest());
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const address = server.address();
  const url = `http://127.0.0.1:${typeof address === 'object' && address?.port}/v1`;
  const args = [join(root, 'bin', 'glovebox.js'), 'resume', id, '--json', '--model', 'openai/m', '--base-url', url];
  const times = [];
  for (let round = 0; round < ROUNDS; round++) {
    const startedAt = performance.now();
    const child = spawn(process.execPath, args, { env, stdio: ['ignore', 'ignore', 'inherit'] });
    await new Promise((resolve, reject) => {
      onRequest = () => resolve(undefined);
      child.on('exit', (code) => reject(new Error(`Exit ${code} before a request.`)));
    });
    times.push(performance.now() - startedAt);
    child.kill('SIGKILL');
    await once(child, 'exit');
  }
  server.close();
  rmSync(folder, { recursive: true });
  return median(times);
}

/**
 * Through the SDK, with an agent that needs no model. A step is three events, and a kilobyte each way.
 * @param {string} workspace
 * @param {Record<string, string | undefined>} env
 * @returns {Promise<string>}
 */
async function writeLog(workspace, env) {
  const { Conversation, callTool, defineTool } = await import(pathToFileURL(join(root, 'dist', 'index.js')).href);
  const input = (await import('zod')).object({});
  const text = 'A line of text, as a file or a command would give it.\n'.repeat(20);
  const tools = [defineTool({ name: 'read', description: 'Reads.', input, run: () => text })];
  const conversation = await Conversation.start({
    agent: { name: 'codeact', tools, step: () => callTool('read', { text }) },
    condenser: { name: 'summary', maxSize: 240, keepFirst: 2, condense: () => text },
    limits: { iterations: Math.ceil(EVENTS / 3) },
    stuckDetection: false,
    checkpoints: null,
    workspace,
    env,
  });
  await conversation.send('Do the task.');
  await conversation.run();
  await conversation.close();
  return conversation.id;
}
