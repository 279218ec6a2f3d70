// Calls run one after another, but for `delegate` calls that stand next to each other in a reply.
import { resolveName } from '../../model/repair.js';
import { delegate } from '../../tools/delegate.js';
import type { Outcome, PendingCall } from '../folds/story.js';
import { perform } from '../gate.js';
import type { Run } from '../run.js';

/** For each agent. Further calls wait for a place. */
const AT_ONCE = 5;

/** Returns an outcome only if the run cannot go on. */
export async function performNext(run: Run): Promise<Outcome | undefined> {
  const { pending, isOvertaken } = run.log.state;
  if (isOvertaken) return void (await (await import('../delegation/child.js')).abandonChildren(run));
  const calls = nextCalls(pending, run);
  // Hooks take their turns before and after these calls, and never in their midst.
  for (const call of calls.some(({ isDelegation }) => isDelegation) ? [] : calls) {
    const turn = await run.repository.takeTurn(run, call);
    if (turn) return turn.outcome;
  }
  return sideBySide(calls, run);
}

function nextCalls(pending: PendingCall[], { tools }: Run): PendingCall[] {
  const names = tools.map(({ name }) => name);
  const isDelegation = ({ call }: PendingCall) =>
    tools.includes(delegate) && resolveName(call.name, names) === delegate.name;
  const end = pending.findIndex((each) => !isDelegation(each));
  return pending.slice(0, end < 0 ? undefined : Math.max(end, 1));
}

/** Once one ends the run, no more start. Those under way go on as far as they can, and none is left running. */
async function sideBySide(queue: PendingCall[], run: Run): Promise<Outcome | undefined> {
  const outcomes: Outcome[] = [];
  const errors: unknown[] = [];
  const work = async () => {
    for (let next = queue.shift(); next && outcomes.length + errors.length === 0; next = queue.shift()) {
      // A refusal of one call answers the others too.
      if (!run.log.state.pending.includes(next)) continue;
      const outcome = await perform(next, run).catch((error: unknown) => void errors.push(error));
      if (outcome) outcomes.push(outcome);
    }
  };
  await Promise.all(Array.from({ length: Math.min(queue.length, AT_ONCE) }, work));
  if (errors.length > 0) throw errors[0];
  return outcomes.find(({ status }) => status === 'waiting') ?? outcomes[0];
}
