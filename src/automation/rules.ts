// Whether a trigger makes a run, when that run has its turn, and when an automation switches itself off.
import { DEFAULT_LIMITS } from '../conversation/settings.js';
import { counted, dollars, shorten } from '../host/text.js';
import type { Definition } from './definition/file.js';
import { localDay } from './intake/schedule.js';
import type { Open, Outcome, Standing } from './record.js';

const MAX_OPEN = 200;
const MAX_SIDE_BY_SIDE = 10;
const MAX_SKIPS = 20;
/** Less than this buys no reply, and may be only rounding. */
export const LEAST_DOLLARS = 1e-6;

export function spentToday({ spent }: Standing, { timezone }: Definition, now: number): number {
  return spent.day === localDay(now, timezone) ? spent.dollars : 0;
}

function overBudget(standing: Standing, file: Definition, now: number): string | undefined {
  const spent = spentToday(standing, file, now);
  if (file.dailyBudget === null || file.dailyBudget - spent > LEAST_DOLLARS) return undefined;
  return `It has spent ${dollars(spent)} of its ${dollars(file.dailyBudget)} for today.`;
}

/** Why this trigger makes no run, if it makes none. */
export function whySkipped(
  standing: Standing,
  file: Definition,
  trigger: Open['trigger'],
  now: number,
): string | undefined {
  const { state, open } = standing;
  if (state !== 'active' && trigger !== 'manual') return `It is ${state}.`;
  if (file.overlap === 'skip' && open.length > 0) return 'An earlier run has not ended, and overlap is "skip".';
  if (open.length >= MAX_OPEN) return `${MAX_OPEN} runs are queued already.`;
  if (trigger === 'schedule' && open.some((each) => each.trigger === 'schedule' && !each.hasStarted)) {
    return 'The run of an earlier tick is still queued.';
  }
  // An event does not come again as a tick does, so its run waits for the next day.
  return trigger === 'schedule' || trigger === 'manual' ? overBudget(standing, file, now) : undefined;
}

export function noteSkip(standing: Standing, cause: string, reason: string, now: number): void {
  const time = new Date(now).toISOString();
  if (standing.skips.some((skip) => skip.time === time && skip.cause === cause)) return;
  standing.skips = [{ time, cause, reason }, ...standing.skips].slice(0, MAX_SKIPS);
}

/** Why a queued run cannot start yet, if it cannot. */
export function whyQueued(standing: Standing, file: Definition, run: Open, now: number): string | undefined {
  if (run.isCancelled) return undefined;
  const isHeld = (each: Open) => standing.state !== 'active' && each.trigger !== 'manual';
  if (isHeld(run)) return `The automation is ${standing.state}.`;
  const over = overBudget(standing, file, now);
  if (over) return `${over} This run starts tomorrow.`;
  const ahead = standing.open.filter((each) => each.hasStarted || (each.id < run.id && !isHeld(each)));
  const isFull = ahead.length >= (file.overlap === 'allow' ? MAX_SIDE_BY_SIDE : 1);
  const hasNoMoney = (allowanceFor(standing, file, now) ?? 1) <= LEAST_DOLLARS;
  return isFull || hasNoMoney ? 'An earlier run has not ended.' : undefined;
}

/** The most that the next run may spend, so that runs side by side stay within the day's budget. */
export function allowanceFor(standing: Standing, file: Definition, now: number): number | undefined {
  if (file.dailyBudget === null) return undefined;
  const setAside = standing.open.reduce((sum, { allowance = 0 }) => sum + allowance, 0);
  const left = file.dailyBudget - spentToday(standing, file, now) - setAside;
  const { budget = DEFAULT_LIMITS.budget } = file.choices;
  return Math.min(left, budget ?? left);
}

/** True if this ending has switched the automation off. */
export function noteEnd(standing: Standing, file: Definition, outcome: Outcome, now: number): boolean {
  standing.spent = { day: localDay(now, file.timezone), dollars: spentToday(standing, file, now) + outcome.dollars };
  if (outcome.isPassing || outcome.status === 'interrupted') return false;
  // Any other ending, such as a limit, shows that the key, the sandbox and the forge all work.
  standing.failures = outcome.status === 'failed' ? standing.failures + 1 : 0;
  if (file.maxFailures === null || standing.failures < file.maxFailures || standing.state !== 'active') return false;
  standing.state = 'disabled';
  standing.reason = `${counted(standing.failures, 'run')} in a row failed. The last: ${shorten(outcome.message, 1000)}`;
  return true;
}
