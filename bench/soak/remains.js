// What an installation has on this machine at one moment, as the kernel and the engine tell it. Linux only.
import { execFile } from 'node:child_process';
import { existsSync, readdirSync, readFileSync, readlinkSync, rmSync } from 'node:fs';
import { basename, join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { promisify } from 'node:util';

/**
 * @typedef {import('../installation.js').Installation} Installation
 * @typedef {Awaited<ReturnType<Installation['serve']>>} Server
 */

/**
 * Processes and files come and go while they are looked at.
 * @template Value
 * @param {() => Value} look
 */
function unlessGone(look) {
  try {
    return look();
  } catch {
    return undefined;
  }
}

/** @param {string} path */
const read = (path) => unlessGone(() => readFileSync(path, 'utf8')) ?? '';
/** @param {string} path */
const target = (path) => unlessGone(() => readlinkSync(path)) ?? '';
/** @param {string} path */
const entries = (path) => unlessGone(() => readdirSync(path, { withFileTypes: true })) ?? [];

/**
 * The server's children, dead ones too, and any process that works in the installation or has a part of it mounted.
 * @param {Installation} installation
 * @param {number} serverPid
 */
export function processes({ folder }, serverPid) {
  const pids = readdirSync('/proc').filter((name) => /^\d+$/.test(name) && Number(name) !== serverPid);
  const isOurs = (/** @type {string} */ pid) =>
    read(`/proc/${pid}/status`).includes(`\nPPid:\t${serverPid}\n`) ||
    target(`/proc/${pid}/cwd`).startsWith(folder) ||
    read(`/proc/${pid}/mountinfo`).includes(`${basename(folder)}/`);
  return pids.filter(isOurs).map((pid) => `${pid} ${read(`/proc/${pid}/comm`).trim()}`);
}

/**
 * The connections that a client keeps alive are given apart. One that the client has closed is a descriptor.
 * @param {Server} server
 */
export function descriptors({ pid, url }) {
  const port = Number(new URL(url).port).toString(16).toUpperCase().padStart(4, '0');
  const rows = read(`/proc/${pid}/net/tcp`)
    .split('\n')
    .map((row) => row.trim().split(/\s+/));
  const established = rows.filter(([, local, , state]) => local?.endsWith(`:${port}`) && state === '01');
  const alive = new Set(established.map((row) => `socket:[${row[9]}]`));
  const open = entries(`/proc/${pid}/fd`).map(({ name }) => target(`/proc/${pid}/fd/${name}`));
  return { descriptors: open.filter((name) => name && !alive.has(name)), connections: [...alive] };
}

/**
 * Stopped ones too.
 * @param {Installation} installation
 */
export async function containers({ state }) {
  const { stdout } = await promisify(execFile)('docker', ['ps', '-aq', `--filter=label=glovebox.state=${state}`]);
  return stdout.split('\n').filter(Boolean);
}

/** @param {Installation} installation */
export function cgroups({ pids }) {
  const isOurs = (/** @type {string} */ path) => pids.has(Number(/\/glovebox-\d+-(\d+)-\w+$/.exec(path)?.[1]));
  /** @type {(folder: string) => string[]} */
  const below = (folder) =>
    entries(folder)
      .filter((entry) => entry.isDirectory())
      .map(({ name }) => join(folder, name))
      .flatMap((path) => (isOurs(path) ? [path] : below(path)));
  return below('/sys/fs/cgroup');
}

/**
 * Every file and folder, but for those with a name in `kept`.
 * @param {string} folder
 * @param {ReadonlySet<string>} [kept]
 * @returns {string[]}
 */
export function files(folder, kept) {
  return entries(folder).flatMap((entry) => {
    const path = join(folder, entry.name);
    if (kept?.has(entry.name)) return [];
    return entry.isDirectory() ? [path, ...files(path, kept)] : [path];
  });
}

/**
 * After a collection, in MiB. The heap's figure includes buffers, and leaves out the code that V8 compiles as it warms up.
 * @param {Installation} installation
 * @param {Server} server
 */
export async function memory({ folder }, { child }) {
  const file = join(folder, 'memory.json');
  child.stdin.write(`${file}\n`);
  while (!existsSync(file)) {
    if (child.exitCode !== null || child.signalCode) throw new Error('The server has died.');
    await sleep(50);
  }
  const { heapUsed, arrayBuffers, code, rss } = JSON.parse(read(file));
  rmSync(file);
  return { heap: (heapUsed + arrayBuffers - code) / 2 ** 20, rss: rss / 2 ** 20 };
}
