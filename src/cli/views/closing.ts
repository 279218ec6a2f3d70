// The lines that close a run. They keep what was checked apart from what the agent says.
import type { Metrics, Spending } from '../../conversation/folds/metrics.js';
import type { Ending, EventOf } from '../../events/events.js';
import { counted, dollars, duration, withCommas } from '../../host/text.js';
import type { Style } from '../output.js';

const HEADLINES: Record<Ending, [string, Style]> = {
  finished: ['✔ Finished', 'green'],
  blocked: ['■ Blocked', 'yellow'],
  unverified: ['■ Not verified', 'red'],
  limit: ['■ Stopped at a limit', 'yellow'],
  stuck: ['■ Stuck', 'yellow'],
  waiting: ['■ Waiting for approval', 'yellow'],
  paused: ['■ Paused', 'yellow'],
  interrupted: ['■ Interrupted', 'yellow'],
  failed: ['✘ Failed', 'red'],
};

export function closingLine({ status, seconds, verifiedBy }: EventOf<'run_ended'>, metrics: Metrics): [string, Style] {
  const [headline, style] = HEADLINES[status];
  const proof = verifiedBy === undefined ? ', the agent says (not verified)' : ' and verified';
  const parts = [
    status === 'finished' ? headline + proof : headline,
    counted(metrics.steps, 'step'),
    seconds && duration(seconds),
    `${withCommas(metrics.tokens.prompt + metrics.tokens.completion)} tokens`,
    metrics.unpricedCalls > 0 && metrics.cost === 0 ? 'cost unknown' : costOf(metrics),
  ];
  return [parts.filter(Boolean).join(' · '), style];
}

export function costOf({ cost, unpricedCalls }: Spending): string {
  if (unpricedCalls === 0) return dollars(cost);
  return cost > 0 ? `over ${dollars(cost)}` : 'unknown';
}

export function testWarning({ weakenedTests = [] }: Pick<EventOf<'run_ended'>, 'weakenedTests'>): string | undefined {
  if (weakenedTests.length === 0) return undefined;
  return ['Check these changes to tests:', ...weakenedTests.map(({ path, finding }) => `${path}: ${finding}`)].join(
    '\n',
  );
}

export function nextStep(id: string, status: Ending, request?: number): string {
  if (status !== 'waiting') return `To carry on: glovebox resume ${id}`;
  return `To answer: glovebox resume ${id}${request ? ` --request ${request}` : ''} --approve, or --reject REASON`;
}
