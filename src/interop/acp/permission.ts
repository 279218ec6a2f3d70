// An agent's request for permission passes the same policy as our own agent's actions.
import { isDeepStrictEqual } from 'node:util';
import { describeCall } from '../../agent/transcript.js';
import { clear, waitForAnswer } from '../../conversation/calls/approval.js';
import type { Outcome, PendingCall } from '../../conversation/folds/story.js';
import { failure, recordResult } from '../../conversation/gate.js';
import type { Run } from '../../conversation/run.js';
import type { Action } from '../../events/actions.js';
import type { ConfirmationPolicy } from '../../events/confirmation.js';
import { shorten } from '../../host/text.js';

export type Ruling = { kind: 'go' } | { kind: 'refused' } | { kind: 'stop'; outcome: Outcome };

/** Whether the policy may ask about an action, or refuse one. */
export function isGuarded({ mode, rules }: ConfirmationPolicy): boolean {
  return mode !== 'never' || rules.ask.length + rules.deny.length > 0;
}

export class Permissions {
  readonly #run: Run;
  /** Approved after the agent that asked had ended. It holds once, for the very same action. */
  #granted: { action: Action; directory: string } | undefined;

  constructor(run: Run) {
    this.#run = run;
  }

  /** A refusal is logged, with a notice for the agent: the protocol has no room for a reason. */
  async rule(pending: PendingCall, action: Action, directory: string): Promise<Ruling> {
    const run = this.#run;
    const { log } = run;
    for (;;) {
      const clearance = await clear(pending, action, run, directory);
      if (clearance.kind === 'refused') {
        await recordResult(log, pending.call.id, failure('refused', clearance.text));
        this.#tell(pending, clearance.text);
      }
      if (clearance.kind !== 'wait') return clearance;
      if (isDeepStrictEqual(this.#granted, { action, directory })) {
        this.#granted = undefined;
        log.record({ type: 'approval', callId: pending.call.id, approved: true });
        continue;
      }
      const outcome = await waitForAnswer(pending.approval, run);
      if (outcome) return { kind: 'stop', outcome };
    }
  }

  /** For a call that an earlier run left waiting. The agent's request went with that run, so it has to ask again. */
  async resume(pending: PendingCall): Promise<Outcome | undefined> {
    const { log } = this.#run;
    const { request } = pending.approval ?? {};
    if (!request || pending.isStarted) {
      const lost = failure('outcome_unknown', '[outcome unknown: the run ended during this action]');
      await recordResult(
        log,
        pending.call.id,
        pending.isStarted ? lost : failure('not_run', '[not run: the run ended]'),
      );
      return undefined;
    }
    const { action, directory } = request;
    const ruling = await this.rule(pending, action, directory);
    if (ruling.kind !== 'go') return ruling.kind === 'stop' ? ruling.outcome : undefined;
    this.#granted = { action, directory };
    await recordResult(log, pending.call.id, failure('not_run', '[approved: the agent is told to make it again]'));
    this.#tell(pending, 'The user has approved it. It has not run yet: make exactly the same call again, and go on.');
    return undefined;
  }

  #tell({ call }: PendingCall, text: string): void {
    const about = `About your call "${shorten(describeCall(call), 500)}": ${text}`;
    this.#run.log.record({ type: 'notice', reason: 'permission', text: about });
  }
}
