// The step loop: ask the agent, carry out its calls, and again, until it ends its turn or a limit ends the run.
import { Reply } from '../events/reply.js';
import { UsageError } from '../host/errors.js';
import { perform } from './gate.js';
import { limitReached } from './limits.js';
import { faultOf } from './reply-faults.js';
import type { Run } from './run.js';
import type { Outcome, State } from './state.js';
import { unlessAborted } from './unless-aborted.js';

export async function loop(run: Run): Promise<Outcome> {
  const { log, settings, signal } = run;
  const { state } = log;
  for (;;) {
    signal.throwIfAborted();
    const [next] = state.pending;
    if (next) {
      await perform(next, run);
      continue;
    }
    // Only here, so that a message never comes between a call and its result.
    await log.take('message');
    const outcome = state.conclusion ?? limitReached(state, settings.limits);
    if (outcome) return outcome;
    await step(run);
  }
}

async function step({ agent, log, settings, signal, onDelta }: Run): Promise<void> {
  const { state } = log;
  const view = { system: state.instructions.text, tools: state.instructions.tools, messages: state.history.messages };
  const answer = agent.step(view, {
    signal,
    onDelta,
    onRetry: (retry) => log.record({ type: 'model_retry', ...retry }),
    onWarning: (text) => log.warn(text),
  });
  const reply = checked(await unlessAborted(answer, signal), agent.name);
  log.record(withUniqueIds(reply, state));

  const fault = faultOf(reply);
  if (fault) {
    log.warn(fault.cause);
    log.record({ type: 'notice', text: fault.nudge });
  }
  const isUnpriced = reply.model !== undefined && reply.cost === undefined;
  if (isUnpriced && state.thisRun.unpricedSteps === 1 && settings.limits.budget !== null) {
    log.warn(`The cost of ${reply.model} is unknown, so the budget cannot stop this run. The other limits can.`);
  }
}

/** An agent may be anyone's code, and what is written to the log must be readable again. */
function checked(reply: unknown, agentName: string): Reply {
  const result = Reply.safeParse(reply);
  if (result.success) return result.data;
  throw new UsageError(
    `The step() of agent "${agentName}" must return a reply: from Model.complete(), callTool() or say().`,
  );
}

/** Some servers leave ids out or use them again, and no provider accepts that in a history. */
function withUniqueIds(reply: Reply, { history, seq }: State): Reply {
  const used = new Set<string>();
  const parts = reply.parts.map((part, index) => {
    if (part.type !== 'call') return part;
    let id = part.id;
    for (let n = index; !id || used.has(id) || history.hasCall(id); n++) id = `call_${seq + 1}_${n}`;
    used.add(id);
    return { ...part, id };
  });
  return { ...reply, parts };
}
