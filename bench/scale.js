// Time and memory at the usual size and at ten times that. Linux only.
// node bench/scale.js [files] [conversations] [events] [output]
import { Installation } from './installation.js';
import { conversations, events, files, output } from './scale/parts.js';

const PARTS = new Map([
  ['files', { measure: files, usual: 20_000, unit: 'files in the workspace' }],
  ['conversations', { measure: conversations, usual: 1000, unit: 'conversations in the store' }],
  ['events', { measure: events, usual: 10_000, unit: 'events in one conversation' }],
  ['output', { measure: output, usual: 100, unit: 'MB of output' }],
]);
const COLUMNS = /** @type {const} */ ([
  ['ms', 'ms'],
  ['cpuMs', 'CPU ms'],
  ['peakMiB', 'peak MiB'],
]);

/**
 * @param {import('./scale/parts.js').Part} measure
 * @param {number} size
 */
async function measureAt(measure, size) {
  const installation = await Installation.make();
  try {
    return await measure(installation, size);
  } finally {
    installation.remove();
  }
}

/** @param {number} value */
const shown = (value) => value.toLocaleString('en', { maximumFractionDigits: value < 20 ? 1 : 0 });

const names = process.argv.length > 2 ? process.argv.slice(2) : [...PARTS.keys()];
const chosen = names.map((name) => {
  const part = PARTS.get(name);
  if (!part) throw new Error(`There is no part "${name}". Choose from ${[...PARTS.keys()].join(', ')}.`);
  return part;
});
for (const { measure, usual, unit } of chosen) {
  const small = await measureAt(measure, usual);
  const large = await measureAt(measure, usual * 10);
  const rows = Object.entries(small).map(([what, figure]) => {
    const cells = COLUMNS.map(([key, heading]) => {
      const [before, after] = [figure[key], large[what]?.[key] ?? Number.NaN];
      return [heading, `${shown(before)} → ${shown(after)} (×${before > 0 ? (after / before).toFixed(1) : '?'})`];
    });
    return [what, Object.fromEntries(cells)];
  });
  console.log(`${shown(usual)} → ${shown(usual * 10)} ${unit}`);
  console.table(Object.fromEntries(rows));
}
