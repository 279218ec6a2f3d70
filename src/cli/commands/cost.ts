import { addCharge, type Metrics, NO_METRICS, type Spending } from '../../conversation/folds/metrics.js';
import { Home } from '../../conversation/home.js';
import { withCommas } from '../../host/text.js';
import { EXIT } from '../exit-status.js';
import { printJson } from '../output.js';
import { costOf } from '../views/closing.js';
import { printTable } from '../views/table.js';

const COUNTS = ['PROMPT', 'CACHE READ', 'CACHE WRITE', 'COMPLETION', 'REASONING', 'COST'];

export default async function cost(id: string, flags: { steps?: boolean; json?: boolean }): Promise<number> {
  await using home = await Home.open();
  if (flags.steps) await printSteps(home, id, flags.json);
  else if (flags.json) printJson(await home.metrics(id));
  else printMetrics(await home.metrics(id));
  return EXIT.finished;
}

export function printMetrics(metrics: Metrics): void {
  const rows = [...Object.entries(metrics.byModel), ['total', metrics] as const];
  const cells = rows.map(([name, spending]) => [name, withCommas(spending.calls), ...countsOf(spending)]);
  printTable(['MODEL', 'CALLS', ...COUNTS], cells, 1);
}

async function printSteps(home: Home, id: string, json = false): Promise<void> {
  const rows: string[][] = [];
  for await (const event of home.events(id)) {
    if (event.type !== 'reply' && event.type !== 'model_call') continue;
    const { seq, model, usage, cost = null } = event;
    const purpose = event.type === 'reply' ? 'agent' : event.purpose;
    const child = event.type === 'reply' ? undefined : event.child;
    if (json) printJson({ seq, purpose, child, model, usage, cost });
    else
      rows.push([
        `#${seq}`,
        child ? `sub-agent ${child}` : purpose,
        model ?? '',
        ...countsOf(addCharge(NO_METRICS, event)),
      ]);
  }
  if (!json) printTable(['EVENT', 'FOR', 'MODEL', ...COUNTS], rows, 3);
}

function countsOf(spending: Spending): string[] {
  const { prompt, cacheRead, cacheWrite, completion, reasoning } = spending.tokens;
  return [...[prompt, cacheRead, cacheWrite, completion, reasoning].map(withCommas), costOf(spending)];
}
