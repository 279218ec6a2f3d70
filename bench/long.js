// Whether a long run stays as quick and as small as a short one.
import { glovebox, measure, median } from './harness.js';

const STEPS = 5000;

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
