// The memory of every process in this PID namespace but the rig's own. Unlike a walk down from the agent's process, that
// also finds one that has left its parent, as tmux does.
import { readdirSync, readFileSync } from 'node:fs';
import { basename } from 'node:path';

const SAMPLE_MS = 10;
/** In /proc/PID/stat: the process was forked, and has not yet started another program. */
const PF_FORKNOEXEC = 0x40;
/** A fork on its way to another program shows all of its parent's memory. One that lasts this long is here to stay. */
const FORK_MS = 200;

/**
 * @typedef {{ command: string, pssMiB: number, rssMiB: number }} Process
 * @typedef {{ pssMiB: number, rssMiB: number, processes: Process[] }} Peak The processes are those at the peak of PSS.
 */

/** @returns {() => Peak} Stops the watch. */
export function watchMemory() {
  const own = new Set(pids());
  /** @type {Map<string, number>} */
  const firstSeen = new Map();
  /** @type {Peak} */
  const peak = { pssMiB: 0, rssMiB: 0, processes: [] };
  const timer = setInterval(() => {
    const now = performance.now();
    const processes = pids().flatMap((pid) => {
      if (!firstSeen.has(pid)) firstSeen.set(pid, now);
      return own.has(pid) ? [] : (look(pid, now - (firstSeen.get(pid) ?? now)) ?? []);
    });
    const pssMiB = processes.reduce((sum, one) => sum + one.pssMiB, 0);
    const rssMiB = processes.reduce((sum, one) => sum + one.rssMiB, 0);
    if (pssMiB > peak.pssMiB) Object.assign(peak, { pssMiB, processes });
    peak.rssMiB = Math.max(peak.rssMiB, rssMiB);
  }, SAMPLE_MS);
  return () => {
    clearInterval(timer);
    return peak;
  };
}

function pids() {
  return readdirSync('/proc').filter((name) => /^\d+$/.test(name));
}

/**
 * @param {string} pid
 * @param {number} ageMs
 * @returns {Process | undefined}
 */
function look(pid, ageMs) {
  const stat = read(pid, 'stat');
  const flags = Number(stat.slice(stat.lastIndexOf(')') + 2).split(' ')[6]);
  if (flags & PF_FORKNOEXEC && ageMs < FORK_MS) return undefined;
  const [, rss, pss] = /^Rss: +(\d+) kB\nPss: +(\d+)/m.exec(read(pid, 'smaps_rollup')) ?? [];
  if (!rss) return undefined;
  const [program = '', ...args] = read(pid, 'cmdline').split('\0');
  const script = /^(node|python[\d.]*)$/.test(basename(program)) && args.find((arg) => arg.startsWith('/'));
  const command = script
    ? `${basename(program)} ${basename(script)}`
    : stat.slice(stat.indexOf('(') + 1, stat.lastIndexOf(')'));
  return { command, pssMiB: Number(pss) / 1024, rssMiB: Number(rss) / 1024 };
}

/**
 * Empty if the process has just ended. Any other failure would make an agent look small, so it is thrown.
 * @param {string} pid
 * @param {string} file
 */
function read(pid, file) {
  try {
    return readFileSync(`/proc/${pid}/${file}`, 'utf8');
  } catch (error) {
    if (error instanceof Error && 'code' in error && (error.code === 'ENOENT' || error.code === 'ESRCH')) return '';
    throw error;
  }
}
