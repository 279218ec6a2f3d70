// Runs a program against a scripted model, and notes when each request came and how much memory the program used.
import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdirSync, mkdtempSync, readFileSync, rmSync } from 'node:fs';
import { createServer } from 'node:http';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';
import { root } from '../scripts/dependencies.js';

/**
 * @typedef {object} Step
 * @property {number} waitedMs From the last reply, or from the start, to this request.
 * @property {number} bytes
 * @property {number} memoryMiB
 * @property {number} peakMiB
 * @property {boolean} extendsLast Whether its messages start with those of the last request, byte for byte.
 * @property {boolean} followsSummary
 */

/**
 * @param {string[]} [flags]
 * @returns {(url: string) => string[]}
 */
export function glovebox(flags = []) {
  const bin = join(root, 'bin', 'glovebox.js');
  return (url) => [bin, 'run', 'Do the task.', '--json', '--model', 'openai/scripted', '--base-url', url, ...flags];
}

/**
 * @param {number[]} values
 * @returns {number}
 */
export function median(values) {
  return values.toSorted((a, b) => a - b)[values.length >> 1] ?? Number.NaN;
}

/**
 * Makes a git repository with one commit.
 * @param {string} cwd
 * @param {NodeJS.ProcessEnv} env
 * @returns {void}
 */
export function makeProject(cwd, env) {
  mkdirSync(cwd);
  const commit = 'git -c user.name=b -c user.email=b@example.invalid commit -qm first';
  execFileSync('sh', ['-c', `git init -q && echo a > a && git add a && ${commit}`], { cwd, env, stdio: 'ignore' });
}

/**
 * The model runs each of `commands` after thinking for `thinkMs`, in a new git repository with one commit.
 * @param {(url: string) => string[]} program
 * @param {string[]} commands
 * @param {number} thinkMs
 * @returns {Promise<Step[]>}
 */
export async function measure(program, commands, thinkMs) {
  const folder = mkdtempSync(join(tmpdir(), 'glovebox-bench-'));
  const cwd = join(folder, 'project');
  const env = { PATH: process.env.PATH, HOME: join(folder, 'home') };
  mkdirSync(env.HOME);
  makeProject(cwd, env);

  /** @type {Step[]} */
  const steps = [];
  let repliedAt = 0;
  let lastMessages = '';
  let followsSummary = false;
  const server = createServer(async (request, response) => {
    const raw = await text(request);
    const waitedMs = performance.now() - repliedAt;
    const { messages, tools, stream } = JSON.parse(raw);
    const command = tools ? commands[steps.length] : undefined;
    if (tools) {
      const sent = JSON.stringify(messages).slice(0, -1);
      steps.push({
        waitedMs,
        bytes: raw.length,
        ...memoryOf(child.pid),
        extendsLast: sent.startsWith(lastMessages),
        followsSummary,
      });
      lastMessages = sent;
    }
    followsSummary = !tools;
    if (thinkMs > 0) await sleep(thinkMs);
    response.end(replyWith(command, steps.length, raw.length, stream));
    repliedAt = performance.now();
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const address = server.address();
  const url = `http://127.0.0.1:${typeof address === 'object' && address?.port}/v1`;
  repliedAt = performance.now();
  const child = spawn(process.execPath, program(url), { cwd, env, stdio: 'ignore' });
  const [code] = await once(child, 'exit');
  server.close();
  rmSync(folder, { recursive: true });
  if (code !== 0 || steps.length <= commands.length) throw new Error(`Exit ${code} after ${steps.length} requests.`);
  return steps;
}

/**
 * @param {string | undefined} command
 * @param {number} index
 * @param {number} requestBytes
 * @param {boolean} isStream
 * @returns {string}
 */
export function replyWith(command, index, requestBytes, isStream) {
  const call = command ? { name: 'terminal', arguments: JSON.stringify({ command }) } : undefined;
  return chatReply(call, index, requestBytes, isStream);
}

/**
 * A chat completion that makes the call or, with none, ends the task.
 * @param {{ name: string, arguments: string } | undefined} call
 * @param {number} index
 * @param {number} requestBytes
 * @param {boolean} isStream
 * @returns {string}
 */
export function chatReply(call, index, requestBytes, isStream) {
  const message = call
    ? { role: 'assistant', tool_calls: [{ index: 0, id: `call_${index}`, type: 'function', function: call }] }
    : { role: 'assistant', content: 'All went well.' };
  const usage = { prompt_tokens: requestBytes >> 2, completion_tokens: 20 };
  const json = JSON.stringify({
    id: `reply_${index}`,
    choices: [{ index: 0, [isStream ? 'delta' : 'message']: message, finish_reason: call ? 'tool_calls' : 'stop' }],
    usage,
  });
  return isStream ? `data: ${json}\n\ndata: [DONE]\n\n` : json;
}

/**
 * @param {number | undefined} pid
 * @returns {{ memoryMiB: number, peakMiB: number }}
 */
function memoryOf(pid) {
  const status = readFileSync(`/proc/${pid}/status`, 'utf8');
  const [memoryMiB = 0, peakMiB = 0] = [/VmRSS:\s*(\d+)/, /VmHWM:\s*(\d+)/].map(
    (field) => Number(field.exec(status)?.[1]) / 1024,
  );
  return { memoryMiB, peakMiB };
}
