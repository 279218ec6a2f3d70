// Runs an agent once, in a new repository. Its network namespace has only loopback, so it can reach no other host, and
// its PID namespace ends whatever it leaves running.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdirSync, mkdtempSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { text } from 'node:stream/consumers';
import { fileURLToPath } from 'node:url';
import { makeProject } from '../../harness.js';
import { pathWith } from './install.js';

const INSIDE = fileURLToPath(new URL('inside.js', import.meta.url));
const TASK = 'Do the task.';
/** Every port is free in a new namespace. */
const PORT = 8400;
const LIMIT_SECONDS = 600;
const UNSHARE = [
  ...(process.getuid?.() === 0 ? [] : ['--map-root-user']),
  ...['--net', '--pid', '--fork', '--mount-proc', '--kill-child'],
  // The shell stays as process 1, to collect orphans.
  ...['sh', '-c', 'ip link set lo up && "$@"; exit $?', 'sh'],
];

/**
 * @typedef {object} Entrant An agent that is ready to run.
 * @property {import('./agent.js').Agent} agent
 * @property {import('./agent.js').Installed} installed
 * @property {string} folder
 * @property {string} node
 */

/**
 * @typedef {object} Order
 * @property {[string, ...string[]]} command
 * @property {Record<string, string>} env
 * @property {string} cwd
 * @property {string} log
 * @property {number} port
 * @property {import('./model.js').Script} script
 * @property {boolean} watchesMemory
 */

/** @typedef {{ requests: { waitedMs: number, bytes: number }[], memory?: import('./memory.js').Peak }} Trial */

/**
 * @param {Entrant} entrant
 * @param {{ steps: number, thinkMs: number, watchesMemory: boolean }} plan
 * @returns {Promise<Trial>}
 */
export async function trial({ agent, installed, folder, node }, { steps, thinkMs, watchesMemory }) {
  const launch = installed.launch(`http://127.0.0.1:${PORT}/v1`, TASK);
  // The home folder is kept from run to run, so that only the warm-up pays for what an agent sets up there.
  const home = join(folder, 'home');
  const temporary = join(folder, 'tmp');
  for (const path of [home, temporary]) mkdirSync(path, { recursive: true });
  for (const [name, content] of Object.entries(launch.files ?? {})) {
    mkdirSync(dirname(join(home, name)), { recursive: true });
    writeFileSync(join(home, name), content);
  }
  // Without TMUX_TMPDIR, an agent could join a tmux server that runs outside.
  const env = { PATH: pathWith(node), HOME: home, TMPDIR: temporary, TMUX_TMPDIR: temporary, ...launch.env };
  const cwd = join(mkdtempSync(join(folder, 'run-')), 'project');
  makeProject(cwd, env);
  const script = { steps, thinkMs, shell: agent.shell, lastCommand: agent.lastCommand };
  return isolated({ command: launch.command, env, cwd, log: `${cwd}.log`, port: PORT, script, watchesMemory });
}

/**
 * @param {Order} order
 * @returns {Promise<Trial>}
 */
async function isolated(order) {
  const child = spawn('unshare', [...UNSHARE, process.execPath, INSIDE, JSON.stringify(order)], {
    env: { PATH: process.env.PATH },
    stdio: ['ignore', 'pipe', 'pipe'],
    timeout: LIMIT_SECONDS * 1000,
    killSignal: 'SIGKILL',
  });
  const kill = () => child.kill('SIGKILL');
  process.prependOnceListener('exit', kill);
  const [output, errors, [code]] = await Promise.all([text(child.stdout), text(child.stderr), once(child, 'exit')]);
  process.off('exit', kill);
  if (child.killed) throw new Error(`It did not end within ${LIMIT_SECONDS} s.`);
  if (code !== 0) throw new Error(errors.trim());
  return JSON.parse(output);
}
