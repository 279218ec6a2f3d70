// What stops a run that has not ended by itself.
import { counted, dollars, duration } from '../../host/text.js';
import type { Outcome } from '../folds/story.js';
import type { Log } from '../log.js';

const MAX_WASTED_REPLIES = 5;
/** A sum of prices is not exact in floating point. */
const ROUNDING = 1e-9;

/** Checked before each step, so the reply that crosses the budget is paid for and its calls are run. */
export function limitReached(log: Log): Outcome | undefined {
  const { wasted } = log.state;
  if (wasted.replies >= MAX_WASTED_REPLIES) {
    return { status: 'stuck', message: `${wasted.replies} replies in a row led to no action. ${wasted.cause}` };
  }
  return stepsUsedUp(log) ?? overBudget(log);
}

export function stepsUsedUp({ state, settings }: Log): Outcome | undefined {
  const { iterations } = settings.limits;
  if (iterations === null || state.thisRun.steps < iterations) return undefined;
  return { status: 'limit', message: `The run reached its limit of ${counted(iterations, 'step')}.` };
}

/** A sub-agent is bound by the budget of each conversation above it too. */
export function overBudget({ state, settings, parent, spentBeside }: Log): Outcome | undefined {
  const cost = state.thisRun.cost + (spentBeside?.() ?? 0);
  const { budget } = settings.limits;
  if (budget === null || cost + ROUNDING < budget) return parent && overBudget(parent.log);
  const [who, whose] = spentBeside ? ['The attempts have', 'their'] : ['The run has', 'its'];
  return { status: 'limit', message: `${who} spent ${dollars(cost)} of ${whose} ${dollars(budget)} budget.` };
}

export function outOfTime(seconds: number): Outcome {
  return { status: 'limit', message: `The run reached its time limit of ${duration(seconds)}.` };
}

export const PAUSED: Outcome = { status: 'paused', message: 'The run was paused on request.' };
