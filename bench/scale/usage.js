// What a process has used so far, as Linux tells it.
import { readFileSync } from 'node:fs';

const MS_A_TICK = 10;

/** @param {string} path */
function read(path) {
  try {
    return readFileSync(path, 'utf8');
  } catch {
    return '';
  }
}

/**
 * With its children's, living and dead.
 * @param {number | string} pid
 * @returns {number}
 */
function cpuMsOf(pid) {
  const ticks = read(`/proc/${pid}/stat`).replace(/.*\) /s, '').split(' ').slice(11, 15);
  const children = read(`/proc/${pid}/task/${pid}/children`).split(' ').filter(Boolean);
  return [...ticks.map((count) => Number(count) * MS_A_TICK), ...children.map(cpuMsOf)].reduce((a, b) => a + b, 0);
}

/**
 * The memory is of that one process.
 * @param {number} pid
 */
export function usageOf(pid) {
  return { cpuMs: cpuMsOf(pid), peakMiB: Number(/VmHWM:\s*(\d+)/.exec(read(`/proc/${pid}/status`))?.[1]) / 1024 };
}
