// A comparison as text. Its tables are Markdown, to be pasted into the manual.
import { FIGURES, written } from './figures.js';

/** @param {import('./figures.js').Comparison} comparison */
export function report({ machine, method, measured, failed, cautions }) {
  const figures = table(
    ['Agent', 'Sandboxed'],
    FIGURES.map(({ heading, unit }) => `${heading}, ${unit}`),
    [
      ...measured.map((one) => [
        `${one.title} ${one.version}`,
        one.isSandboxed ? 'yes' : 'no',
        ...FIGURES.map(({ key }) => written(one.figures[key])),
      ]),
      ...failed.map(({ title }) => [title, '', ...FIGURES.map(() => 'failed')]),
    ],
  );
  const legend = [
    `${machine}. ${method.steps} echo commands, from a model that thinks for ${method.thinkMs} ms.`,
    `Start is up to the first request, and a step is from a reply to the next request: medians of ${method.rounds}.`,
    `Memory is the peak of the sum over all of an agent's processes, in other runs: the highest of ${method.memoryRounds}.`,
    'PSS counts once a page that they share, and RSS once for each. A request is the mean of a run.',
  ];
  const details = table(
    ['Agent', 'Runs on'],
    ['Start, ms', 'Step, ms', 'Start and all steps, ms', 'First request, bytes'],
    measured.map(({ title, runtime, rounds, firstRequestBytes }) => [
      title,
      runtime,
      range(rounds.map(({ startMs }) => startMs)),
      range(rounds.map(({ stepMs }) => stepMs)),
      range(rounds.map(({ totalMs }) => totalMs)),
      written(firstRequestBytes),
    ]),
  );
  const memory = table(
    ['Agent', 'Process, at the peak of PSS'],
    ['PSS, MiB', 'RSS, MiB'],
    measured.flatMap(({ title, processes }) =>
      processes.map(({ command, pssMiB, rssMiB }) => [title, command, written(pssMiB), written(rssMiB)]),
    ),
  );
  const failures = failed.map(({ title, failure }) => `${title} failed. ${failure}`);
  const parts = measured.length > 0 ? [figures, legend.join('\n'), details, memory] : [figures];
  return [...parts, ...cautions, ...failures].join('\n\n');
}

/** @param {number[]} values */
function range(values) {
  return `${written(Math.min(...values))} to ${written(Math.max(...values))}`;
}

/**
 * @param {string[]} labels The headings of the first columns, which are set to the left.
 * @param {string[]} numbers The headings of the others.
 * @param {string[][]} rows
 */
function table(labels, numbers, rows) {
  const headings = [...labels, ...numbers];
  const widths = headings.map(({ length }, column) => Math.max(length, ...rows.map((row) => row[column]?.length ?? 0)));
  const rule = widths.map((width, column) => (column < labels.length ? '' : ':').padStart(width, '-'));
  const lines = [headings, rule, ...rows].map((row) =>
    row.map((cell, column) => {
      const width = widths[column] ?? 0;
      return column < labels.length ? cell.padEnd(width) : cell.padStart(width);
    }),
  );
  return lines.map((cells) => `| ${cells.join(' | ')} |`).join('\n');
}
