import { compareRuns, verdictOf } from '../../eval/report/compare.js';
import { comparePage } from '../../eval/report/compare-page.js';
import { readRun, type StoredRun } from '../../eval/report/summary.js';
import { intervalOf, outcomeOf, percent, priceOf } from '../../eval/report/wording.js';
import { scoredOf } from '../../eval/results.js';
import { writeWhole } from '../../eval/run-folder.js';
import { messageOf, UsageError } from '../../host/errors.js';
import { EXIT } from '../exit-status.js';
import { print, printJson } from '../output.js';
import { printTable } from '../views/table.js';

export default async function evalCompare(
  first: string,
  second: string,
  flags: { html?: string; json?: boolean },
): Promise<number> {
  const [a, b] = [await readRun(first), await readRun(second)];
  const comparison = compareRuns(a, b);
  if (flags.html !== undefined) save(flags.html, comparePage(a, b, comparison));
  if (flags.json) {
    printJson(comparison);
    return EXIT.finished;
  }
  printTable(
    ['', 'RUN', 'RESOLVED', 'SCORE', '95% INTERVAL', 'ERRORS', 'COST', 'STEPS'],
    [row('A', a), row('B', b)],
    2,
  );
  const differing = comparison.instances.filter((each) => each.a !== each.b);
  if (differing.length > 0) {
    print('\n');
    printTable(
      ['INSTANCE', 'A', 'B'],
      differing.map(({ id }) => [id, outcomesOf(a, id), outcomesOf(b, id)]),
    );
  }
  print(`\n${verdictOf(comparison).join('\n')}\n`);
  return EXIT.finished;
}

function row(name: string, { report }: StoredRun): string[] {
  const { label, resolved, total, score, errors, cost, meanSteps } = report;
  const spent = priceOf(cost.total, cost.unpricedCalls);
  return [
    name,
    label,
    `${resolved}/${total}`,
    percent(score),
    intervalOf(report),
    `${errors}`,
    spent,
    meanSteps.toFixed(1),
  ];
}

function outcomesOf({ byId }: StoredRun, id: string): string {
  return (byId.get(id) ?? []).map((line) => outcomeOf(scoredOf(line))).join(', ');
}

function save(path: string, page: string): void {
  try {
    writeWhole(path, page);
  } catch (error) {
    throw new UsageError(`${path} cannot be written (${messageOf(error)}). Name another file with --html.`);
  }
}
