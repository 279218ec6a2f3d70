// Whether an action may start: by the policy, or by the user's answer. What the user approves is the logged action in
// the logged directory, and nothing else runs on that answer.
import { setTimeout as sleep } from 'node:timers/promises';
import type { Action } from '../../events/actions.js';
import type { EventOf } from '../../events/events.js';
import { UsageError } from '../../host/errors.js';
import type { AnalyzerContext } from '../../safety/analyzer.js';
import { decide } from '../../safety/decide.js';
import { isHarmless } from '../../safety/risk.js';
import { isPauseAsked, takeAnswer, takePolicy } from '../between-steps/inbox.js';
import { overBudget, PAUSED } from '../between-steps/limits.js';
import { type Approval, type Outcome, openApproval, type PendingCall } from '../folds/story.js';
import { askAside } from '../model-calls.js';
import type { Run } from '../run.js';
import { unlessAborted } from '../unless-aborted.js';

const CHECK_INBOX_EVERY_MS = 250;
const MAX_REASON_CHARACTERS = 10_000;

export type ApprovalRequest = EventOf<'approval_requested'>;

export interface Answer {
  approved: boolean;
  /** For the agent, on why not. */
  reason?: string;
}

/** The signal fires if the question is settled some other way, or the run is stopped. */
export type Approve = (
  request: ApprovalRequest,
  options: { signal: AbortSignal },
) => boolean | Answer | Promise<boolean | Answer>;

type Clearance =
  { kind: 'go' } | { kind: 'wait' } | { kind: 'refused'; text: string } | { kind: 'stop'; outcome: Outcome };

/** `where` is the directory of an action that does not run in our own shell. */
export async function clear(pending: PendingCall, action: Action, run: Run, where?: string): Promise<Clearance> {
  const { log, sandbox, analyzer, signal } = run;
  if (pending.approval) await takeAnswer(log);
  await takePolicy(log);
  const { request, answer, isStale } = pending.approval ?? {};
  if (answer && !answer.approved) {
    const why = answer.reason ? `The reason: ${answer.reason}` : 'Do not try to get the same effect another way.';
    return { kind: 'refused', text: `The user rejected this action, so it was not run. ${why}` };
  }

  const { workspace, confirmation } = log.settings;
  const isInShell = action.kind === 'run_python' || (action.kind === 'run_command' && !action.reset);
  const directory = where ?? pending.hook?.directory ?? (isInShell ? await directoryOf(run) : workspace);
  if (request && request.directory !== log.secrets.mask(directory)) {
    const text = `This was to run in ${request.directory}, but would now run in ${directory}, so it was not run. Call again.`;
    return { kind: 'refused', text };
  }
  if (request && !isStale) return { kind: answer ? 'go' : 'wait' };

  // Any analyzer but our own patterns may cost money.
  const mayCost = confirmation.mode !== 'never' && analyzer.name !== 'patterns' && !isHarmless(action);
  const outcome = mayCost ? overBudget(log) : undefined;
  if (outcome) return { kind: 'stop', outcome };
  const ask: AnalyzerContext['ask'] = (model, question) => askAside('analyzer', model, question, run);
  const deciding = decide(structuredClone(action), confirmation, analyzer, {
    workspace: sandbox.workspace,
    directory,
    signal,
    ask,
  });
  const { verdict, risk, reason } = await unlessAborted(deciding, signal);
  if (verdict === 'deny') {
    return {
      kind: 'refused',
      text: `The user's policy forbids this action. ${reason} Do not try to get the same effect another way.`,
    };
  }
  if (verdict === 'allow' || answer) return { kind: 'go' };
  log.record({ type: 'approval_requested', callId: pending.call.id, action, directory, risk, reason });
  return { kind: 'wait' };
}

/** If bash does not start, the action itself meets that and says so. */
function directoryOf({ sandbox, signal }: Run): Promise<string> {
  return unlessAborted(
    sandbox.shell.nextDirectory().catch(() => sandbox.workspace),
    signal,
  );
}

/** Undefined once there is news: an answer, from the caller or from another process, or a new policy. */
export async function waitForAnswer(approval: Approval | undefined, run: Run): Promise<Outcome | undefined> {
  const { log, approve, checkpointer } = run;
  if (run.parent && approval) return (await import('../delegation/relay.js')).relay(approval, run);
  if (!approve || !approval)
    return { status: 'waiting', message: `An action needs approval. ${approval?.request.reason}` };
  await checkpointer.settle(run.signal);
  await log.flush();
  // Whoever is asked may look around and change things.
  checkpointer.expectUsersChanges();

  const isOpen = () => openApproval(log.state) === approval;
  const settled = new AbortController();
  const signal = AbortSignal.any([run.signal, settled.signal]);
  try {
    const asked = (async () => checkAnswer(await approve(structuredClone(approval.request), { signal })))();
    // A failure after the question was settled is of no interest.
    asked.catch(() => {});
    for (;;) {
      const answer = await Promise.race([asked, sleep(CHECK_INBOX_EVERY_MS, undefined, { signal })]);
      if (answer && isOpen()) log.record({ type: 'approval', callId: approval.request.callId, ...answer });
      await takeAnswer(log);
      await takePolicy(log);
      if (!isOpen() || approval.isStale) return undefined;
      if (await isPauseAsked(log)) return PAUSED;
    }
  } finally {
    settled.abort();
  }
}

export function checkAnswer(given: boolean | Answer): Answer {
  const { approved, reason } = typeof given === 'boolean' ? { approved: given, reason: undefined } : (given ?? {});
  if (typeof approved !== 'boolean') throw new UsageError('An answer is true, false or { approved, reason }.');
  if (reason !== undefined && (typeof reason !== 'string' || reason.length > MAX_REASON_CHARACTERS)) {
    throw new UsageError('The reason must be text of at most 10,000 characters. Send the rest as a message.');
  }
  return { approved, reason: reason?.trim().toWellFormed() || undefined };
}
