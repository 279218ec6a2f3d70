// One turn of an outside agent, from a prompt to its answer. Whatever our own loop does between two steps, such as
// keeping a limit or taking a message, is done here by cancelling the turn.
import { resolve } from 'node:path';
import { isPauseAsked, takePolicy } from '../../conversation/between-steps/inbox.js';
import { limitReached, overBudget, PAUSED, stepsUsedUp } from '../../conversation/between-steps/limits.js';
import type { Outcome } from '../../conversation/folds/story.js';
import type { Run } from '../../conversation/run.js';
import { directoryOf } from './launch.js';
import type { PermissionRequest, TurnEnd, Update } from './messages.js';
import type { Permissions } from './permission.js';
import { Recorder } from './recorder.js';
import { actionOf, directoryIn } from './translate.js';

const STOPS = new Map<string, Outcome>([
  ['refusal', { status: 'blocked', message: 'The agent refused to go on.' }],
  ['max_tokens', { status: 'limit', message: 'The agent reached its own limit of tokens.' }],
  ['max_turn_requests', { status: 'limit', message: 'The agent reached its own limit of requests for one turn.' }],
]);

export class Turn {
  /** Set once it is being cancelled. Without an outcome the run goes on, with another prompt. */
  cut: { outcome?: Outcome } | undefined;
  readonly #cancelling = new AbortController();
  readonly #run: Run;
  readonly #permissions: Permissions;
  readonly #recorder: Recorder;
  readonly #isOutdated: () => boolean;

  /** `isOutdated` says that the agent must start again, with other settings. */
  constructor(run: Run, permissions: Permissions, isOutdated: () => boolean) {
    this.#isOutdated = isOutdated;
    this.#run = run;
    this.#permissions = permissions;
    this.#recorder = new Recorder(run);
  }

  get cancelled(): AbortSignal {
    return this.#cancelling.signal;
  }

  get hasOpenCalls(): boolean {
    return this.#recorder.hasOpenCalls;
  }

  cancel(outcome?: Outcome): void {
    this.cut ??= { outcome };
    this.#cancelling.abort();
  }

  async update(update: Update): Promise<void> {
    const recorder = this.#recorder;
    switch (update.sessionUpdate) {
      case 'agent_message_chunk':
      case 'agent_thought_chunk': {
        const type = update.sessionUpdate === 'agent_message_chunk' ? 'text' : 'reasoning';
        // What it says after that is about the cancelling, or about the gateway's refusal.
        if (!this.cut && update.content.text) recorder.say(type, update.content.text);
        break;
      }
      case 'plan':
        if (!this.cut) await recorder.plan(update);
        this.#keep(stepsUsedUp(this.#run.log));
        break;
      case 'tool_call':
      case 'tool_call_update': {
        const { sessionUpdate, ...call } = update;
        const hasEnded = await recorder.update(call, { isNew: sessionUpdate === 'tool_call' });
        if (hasEnded) await this.#afterCall();
      }
    }
  }

  /** An action is durable before the agent is told yes. It is never told "always": it would stop asking. */
  async permit({ toolCall, options }: PermissionRequest, answer: (result: unknown) => void): Promise<void> {
    const { log, checkpointer, signal } = this.#run;
    const recorder = this.#recorder;
    const choose = (wanted?: string) => {
      const optionId = options.find(({ kind }) => kind === wanted)?.optionId;
      answer({ outcome: optionId === undefined ? { outcome: 'cancelled' } : { outcome: 'selected', optionId } });
    };
    if (!options.some(({ kind }) => kind === 'allow_once')) {
      this.cancel({ status: 'blocked', message: 'The agent asks for a permission that it will not take just once.' });
    }
    if (!this.cut) this.#keep(stepsUsedUp(log));
    if (this.cut) {
      recorder.forget(toolCall.toolCallId);
      return choose();
    }

    const { call, pending } = await recorder.ask(toolCall);
    const action = actionOf(call);
    const directory = resolve(directoryOf(this.#run), directoryIn(call) ?? '.');
    const ruling = await this.#permissions.rule(pending, action, directory).catch((error: unknown) => {
      if (!signal.aborted) throw error;
      return undefined;
    });
    if (ruling?.kind === 'go') await checkpointer.settle(signal);
    if (ruling?.kind === 'go' && !signal.aborted) {
      recorder.start(call.toolCallId, pending.call.id, action);
      await log.flush();
      return choose('allow_once');
    }
    recorder.forget(call.toolCallId);
    if (ruling?.kind === 'refused') choose('reject_once');
    this.cancel(ruling?.kind === 'stop' ? ruling.outcome : undefined);
    choose();
  }

  /** For the gateway: why no more may be asked of the model, if that is so. */
  async whyNoRequest(): Promise<string | undefined> {
    this.#keep(overBudget(this.#run.log) ?? (this.hasOpenCalls ? undefined : stepsUsedUp(this.#run.log)));
    return this.cut && (this.cut.outcome?.message ?? 'This turn has been cancelled.');
  }

  /** `end` is absent if the agent did not answer. Undefined if the run goes on. */
  async close(end: TurnEnd | undefined): Promise<Outcome | undefined> {
    await this.#recorder.closeAll();
    const isComplete = !this.cut && end?.stopReason === 'end_turn';
    this.#recorder.end(isComplete ? 'complete' : 'length');
    if (this.cut || isComplete || !end) return this.cut?.outcome;
    const message = `The agent ended its turn as "${end.stopReason}", unasked. Resume to let it go on.`;
    return STOPS.get(end.stopReason) ?? { status: 'interrupted', message };
  }

  /** Only a limit cuts other calls short, since one of them may never end. */
  async #afterCall(): Promise<void> {
    const { log } = this.#run;
    this.#keep(limitReached(log));
    if (this.cut || this.hasOpenCalls) return;
    if (await isPauseAsked(log)) this.cancel(PAUSED);
    const circling = this.cut ? undefined : log.state.repetition?.verdict();
    if (circling?.kind === 'stop') this.cancel({ status: 'stuck', message: circling.cause });
    if (circling?.kind === 'nudge') log.record({ type: 'notice', reason: 'repetition', text: circling.nudge });
    await takePolicy(log);
    if (circling || this.#isOutdated() || (await log.holds('message'))) this.cancel();
  }

  #keep(limit: Outcome | undefined): void {
    if (limit) this.cancel(limit);
  }
}
