// What the rest of a run needs to know of sub-agents, whether or not there are any.
import type { Subagent } from '../../agent/subagents.js';
import type { Settings } from '../../events/settings.js';
import { UsageError } from '../../host/errors.js';
import { delegate } from '../../tools/delegate.js';
import type { Outcome } from '../folds/story.js';
import type { Run } from '../run.js';

export const DEFAULT_DEPTH = 2;
const MAX_DEPTH = 4;

/** A sub-agent's run has ended in a way that ends its parent's too. The call stays open, for the next run to carry on. */
export class Suspended extends Error {
  readonly outcome: Outcome;

  constructor(outcome: Outcome) {
    super(outcome.message);
    this.outcome = outcome;
  }
}

export function checkDepth(depth: number | undefined): number | undefined {
  if (depth === undefined || (Number.isInteger(depth) && depth >= 0 && depth <= MAX_DEPTH)) return depth;
  throw new UsageError(`The depth of delegation must be a whole number from 0 to ${MAX_DEPTH}; not ${depth}.`);
}

export function mayDelegate({ delegationDepth = DEFAULT_DEPTH, disabledTools }: Settings): boolean {
  return delegationDepth > 0 && !disabledTools?.includes(delegate.name);
}

/** Those besides the built-in ones: the caller's, then those in files. Of two with one name, the first counts. */
export async function gatherSubagents(run: Run): Promise<readonly Subagent[]> {
  const { agent, log } = run;
  if (!agent.tools.includes(delegate) || !mayDelegate(log.settings)) return [];
  const all = [...run.subagents, ...(await run.repository.subagents(run))];
  return all.filter((one, index) => all.findIndex(({ name }) => name === one.name) === index);
}

/** A sub-agent has no life apart from the conversation that it works for. */
export function refuseChild({ id, parent }: { id: string; parent?: string }, verb: string): void {
  if (parent) throw new UsageError(`${id} is a sub-agent of ${parent}. ${verb} that one instead.`);
}
