// From an agent's runs to its figures, and how each figure is written.
import { median } from '../../harness.js';

/**
 * @typedef {'startMs' | 'stepMs' | 'pssMiB' | 'rssMiB' | 'requestBytes' | 'installedMiB'} Figure
 *
 * @typedef {object} Measured
 * @property {string} name
 * @property {string} title
 * @property {string} version
 * @property {string} runtime
 * @property {boolean} isSandboxed
 * @property {Record<Figure, number>} figures
 * @property {{ startMs: number, stepMs: number, totalMs: number }[]} rounds The total shows work that is put off.
 * @property {number} firstRequestBytes
 * @property {import('./memory.js').Process[]} processes
 *
 * @typedef {{ name: string, title: string, failure: string }} Failed
 *
 * @typedef {object} Comparison
 * @property {string} machine
 * @property {{ steps: number, thinkMs: number, rounds: number, memoryRounds: number }} method
 * @property {Measured[]} measured
 * @property {Failed[]} failed
 * @property {string[]} cautions
 */

/** @type {{ key: Figure, heading: string, title: string, unit: string }[]} */
export const FIGURES = [
  { key: 'startMs', heading: 'Start', title: 'Start to first request', unit: 'ms' },
  { key: 'stepMs', heading: 'Step', title: 'Time a step', unit: 'ms' },
  { key: 'requestBytes', heading: 'Request', title: 'Size of a request', unit: 'bytes' },
  { key: 'pssMiB', heading: 'PSS', title: 'Peak memory (PSS)', unit: 'MiB' },
  { key: 'rssMiB', heading: 'RSS', title: 'Peak memory (RSS)', unit: 'MiB' },
  { key: 'installedMiB', heading: 'Installed', title: 'Installed size', unit: 'MiB' },
];

/** @param {number} value */
export function written(value) {
  const digits = value < 99.95 ? 1 : 0;
  return value.toLocaleString('en-US', { minimumFractionDigits: digits, maximumFractionDigits: digits });
}

/**
 * Times come only from the runs in which memory was not watched.
 * @param {import('./trial.js').Trial[]} trials
 * @param {number} installedBytes
 * @returns {Pick<Measured, 'figures' | 'rounds' | 'firstRequestBytes' | 'processes'>}
 */
export function figuresOf(trials, installedBytes) {
  const timed = trials.filter(({ memory }) => !memory).map(({ requests }) => requests);
  const peaks = trials.flatMap(({ memory }) => memory ?? []);
  const rounds = timed.map(([first, ...later]) => ({
    startMs: first?.waitedMs ?? Number.NaN,
    stepMs: median(later.map(({ waitedMs }) => waitedMs)),
    totalMs: later.reduce((sum, { waitedMs }) => sum + waitedMs, first?.waitedMs ?? 0),
  }));
  const meanBytes = timed.map((requests) => requests.reduce((sum, { bytes }) => sum + bytes, 0) / requests.length);
  const pssMiB = Math.max(...peaks.map((peak) => peak.pssMiB));
  return {
    figures: {
      startMs: median(rounds.map(({ startMs }) => startMs)),
      stepMs: median(rounds.map(({ stepMs }) => stepMs)),
      requestBytes: Math.round(median(meanBytes)),
      pssMiB,
      rssMiB: Math.max(...peaks.map((peak) => peak.rssMiB)),
      installedMiB: installedBytes / 2 ** 20,
    },
    rounds,
    firstRequestBytes: median(timed.map(([first]) => first?.bytes ?? Number.NaN)),
    processes: peaks.find((peak) => peak.pssMiB === pssMiB)?.processes ?? [],
  };
}
