// What Glovebox adds to a run.
import { join } from 'node:path';
import { root } from '../scripts/dependencies.js';
import { glovebox, measure, median } from './harness.js';

const ROUNDS = 7;
/** A real model takes a while, and work that overlaps that wait costs nothing. */
const THINK_MS = 60;
const ECHOES = Array.from({ length: 30 }, (_, step) => `echo ${'x'.repeat(step + 1)}`);

const programs = { glovebox: glovebox(), floor: (/** @type {string} */ url) => [join(root, 'bench', 'floor.js'), url] };
/** @type {Record<string, import('./harness.js').Step[][]>} */
const runs = {};
for (let round = 0; round < ROUNDS; round++) {
  for (const [name, program] of Object.entries(programs)) {
    runs[name] = [...(runs[name] ?? []), await measure(program, ECHOES, THINK_MS)];
  }
}

/** @type {Record<string, (steps: import('./harness.js').Step[]) => number>} */
const FIGURES = {
  'start to first request, ms': (steps) => steps[0]?.waitedMs ?? Number.NaN,
  'step, ms': (steps) => median(steps.slice(1).map(({ waitedMs }) => waitedMs)),
  'first request, bytes': (steps) => steps[0]?.bytes ?? Number.NaN,
  'peak memory, MiB': (steps) => steps.at(-1)?.peakMiB ?? Number.NaN,
};
console.table(
  Object.entries(FIGURES).map(([figure, of]) => {
    const medians = Object.entries(runs).map(([name, rounds]) => [name, Number(median(rounds.map(of)).toFixed(1))]);
    return { figure, ...Object.fromEntries(medians) };
  }),
);
