// Passes a sub-agent's request for approval to the log of the conversation at the top, one request at a time. So the
// user answers it like any other: at the terminal, from another process, or in a later run.
import { takeAnswer, takePolicy } from '../between-steps/inbox.js';
import { waitForAnswer } from '../calls/approval.js';
import { type Approval, type Outcome, openApproval } from '../folds/story.js';
import type { Log } from '../log.js';
import type { Run } from '../run.js';
import { unlessAborted } from '../unless-aborted.js';

/** By the log at the top: the end of the line of those who wait to ask. */
const lines = new WeakMap<Log, Promise<unknown>>();

/** Undefined once there is news: an answer, or a new policy. */
export function relay(approval: Approval, child: Run): Promise<Outcome | undefined> {
  const { log, signal } = child;
  const before = lines.get(log.root);
  const turn = unlessAborted(before, signal).then(() => ask(approval, child));
  lines.set(log.root, Promise.allSettled([before, turn]));
  return turn;
}

/** Takes back the open request of a sub-agent, if it is the one meant. */
export function withdraw(root: Log, isMeant: (approval: Approval) => boolean): void {
  const open = openApproval(root.state);
  if (open?.request.from && isMeant(open)) root.record({ type: 'approval_withdrawn', callId: open.request.callId });
}

async function ask(approval: Approval, child: Run): Promise<Outcome | undefined> {
  const { log, signal } = child;
  const { root, callId } = topOf(child);
  const { action, directory, risk, reason, seq } = approval.request;
  const from = { child: log.id, agent: log.settings.agent, seq };
  await log.flush();
  for (;;) {
    await takeAnswer(log);
    await takePolicy(log);
    withdraw(root.log, ({ isStale }) => Boolean(isStale));
    if (approval.answer || approval.isStale) return undefined;
    // One that is open already may be another's, from an earlier run. It goes first.
    if (!openApproval(root.log.state)) {
      root.log.record({ type: 'approval_requested', callId, action, directory, risk, reason, from });
    }
    const outcome = await waitForAnswer(openApproval(root.log.state), { ...root, signal });
    if (outcome) return outcome;
    // What changed meanwhile is the user's doing only if nobody else was at work.
    if (child.parent === root && root.log.state.childrenAtWork.size === 1) await root.checkpointer.settle(signal);
  }
}

/** The run at the top, and its call that led to this one. */
function topOf(run: Run): { root: Run; callId: string } {
  const { parent, log } = run;
  if (parent?.parent) return topOf(parent);
  return { root: parent ?? run, callId: log.settings.parent?.callId ?? '' };
}
