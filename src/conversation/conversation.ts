// The SDK's main object: it owns one conversation's lease and sandbox. The behaviour is in the files around it.
import type { ConfirmationPolicy } from '../events/confirmation.js';
import type { BodyOf, ChildDelta, Delta, Event, Status } from '../events/events.js';
import type { Settings } from '../events/settings.js';
import { UsageError } from '../host/errors.js';
import { checkKeys } from '../host/options.js';
import { takeAnswer, takeMessages, takePolicy } from './between-steps/inbox.js';
import type { Answer, ApprovalRequest, Approve } from './calls/approval.js';
import { type AnyAgent, checkShown } from './driver.js';
import type { Metrics } from './folds/metrics.js';
import { openApproval } from './folds/story.js';
import type { MessageOptions } from './home.js';
import type { Log } from './log.js';
import { type Opened, openNew, openStored } from './open.js';
import { checkAgent } from './parts.js';
import { checkEnforceable, checkPlan, noticeOfSwitch } from './plan.js';
import { recover } from './recovery.js';
import { Repository } from './repository/repository.js';
import { type Report, runToEnd } from './run.js';
import type { ConversationOptions } from './settings.js';

export interface RunOptions {
  /** Stops the run at once. It ends as `interrupted` and can be run again. */
  signal?: AbortSignal;
  /** Answers when the policy asks. Without it, the run ends as `waiting`. */
  approve?: Approve;
  /** End the sandbox's processes with the run. By default a server that the agent started lives until `close`. */
  stopSandbox?: boolean;
  /** @internal Goes on with the run before, which took this many seconds, and shares its limits. */
  sequelAfter?: number;
}

export interface RunResult extends Report {
  /** Of this run alone. */
  metrics: Metrics;
  /** The action that waits for `approve` or `reject`, if one does. */
  request?: ApprovalRequest;
}

interface Listeners {
  /** Each event, once it is durable. */
  event: (event: Event) => void;
  /** Each event of a sub-agent's log, at any depth. Its `conversation` says whose. */
  child: (event: Event) => void;
  /** Text and command output as they stream. */
  delta: (delta: Delta) => void;
  /** What a sub-agent streams. Its `conversation` says which. */
  childDelta: (delta: ChildDelta) => void;
}

export class Conversation implements AsyncDisposable {
  readonly id: string;
  #opened: Opened;
  #agent: AnyAgent;
  #listeners: { [Name in keyof Listeners]: Set<Listeners[Name]> } = {
    event: new Set(),
    child: new Set(),
    delta: new Set(),
    childDelta: new Set(),
  };
  #hasBegun = false;
  #running: { stop: AbortController; result: Promise<unknown> } | undefined;
  #closing: Promise<void> | undefined;

  private constructor(opened: Opened) {
    this.id = opened.log.id;
    this.#opened = opened;
    this.#agent = opened.parts.agent;
    // A copy, so that no listener can change what is about to run or what the model is shown.
    opened.log.onDurable = (event) => notify(this.#listeners.event, structuredClone(event));
  }

  static async start(options: ConversationOptions): Promise<Conversation> {
    return new Conversation(await openNew(options));
  }

  /** @internal */
  static async startWith(options: ConversationOptions, onId: (id: string) => unknown): Promise<Conversation> {
    return new Conversation(await openNew(options, onId));
  }

  /** Takes over a stored conversation. Its earlier settings hold unless `options` changes them. */
  static async resume(id: string, options: ConversationOptions): Promise<Conversation> {
    return new Conversation(await openStored(id, options));
  }

  get settings(): Settings {
    return this.#hasBegun ? this.#opened.log.settings : this.#opened.settings;
  }

  get status(): Status {
    return this.#opened.log.state.status;
  }

  /** Of all runs together. */
  get metrics(): Metrics {
    return this.#opened.log.state.total;
  }

  /** The action that waits for `approve` or `reject`, if one does. */
  get request(): ApprovalRequest | undefined {
    return structuredClone(openApproval(this.#opened.log.state)?.request);
  }

  /** @internal The action that waits was judged by an earlier policy, so the next run judges it again. */
  get isRequestStale(): boolean {
    return openApproval(this.#opened.log.state)?.isStale === true;
  }

  /** @internal A write has failed, or the lease has passed on. It can only be closed. */
  get isBroken(): boolean {
    return this.#opened.log.broken.aborted;
  }

  /** @internal */
  get sandbox(): Opened['sandbox'] {
    return this.#begin().sandbox;
  }

  /** @internal Resolves when all that has been recorded is durable, the opening events included. */
  settle(): Promise<void> {
    return this.#begin().log.flush();
  }

  /** Returns a function that removes the listener. */
  on<Name extends keyof Listeners>(name: Name, listener: Listeners[Name]): () => void {
    if (!Object.hasOwn(this.#listeners, name))
      throw new UsageError(`There is no "${name}" to listen to. Use event, child, delta or childDelta.`);
    this.#listeners[name].add(listener);
    return () => this.#listeners[name].delete(listener);
  }

  /** During a run, the agent gets the message before its next step. It is durable when this returns. */
  async send(text: string, options?: MessageOptions): Promise<void> {
    const { home, log } = this.#begin();
    await home.send(this.id, typeof text === 'string' ? log.secrets.mask(text) : text, options);
    if (!this.#running) await takeMessages(log);
  }

  /** Runs until the agent ends its turn or something stops it. A failure of the model or sandbox is a result too. */
  async run(options: RunOptions = {}): Promise<RunResult> {
    checkKeys(options, ['signal', 'approve', 'stopSandbox', 'sequelAfter'], 'The options of run()');
    if (this.#running) throw new UsageError('This conversation is running already. Wait for that run to end.');
    const { signal, approve, stopSandbox = false } = options;
    const { parts, log, sandbox, checkpointer } = this.#begin();
    const stop = new AbortController();
    const run = {
      ...parts,
      agent: this.#agent,
      tools: this.#agent.tools,
      log,
      sandbox,
      checkpointer,
      mcp: this.#opened.mcp,
      repository: new Repository(),
      env: this.#opened.home.env,
      approve,
      home: this.#opened.home,
      onChildEvent: (event: Event) => notify(this.#listeners.child, structuredClone(event)),
      onChildDelta: (delta: ChildDelta) => notify(this.#listeners.childDelta, delta),
      signal: signal ? AbortSignal.any([signal, stop.signal]) : stop.signal,
      onDelta: (delta: Delta) => notify(this.#listeners.delta, delta),
    };
    const result = runToEnd(run, stopSandbox, options.sequelAfter);
    this.#running = { stop, result };
    try {
      return { ...(await result), metrics: log.state.thisRun, request: this.request };
    } finally {
      this.#running = undefined;
    }
  }

  /** The run ends as `paused` once its current step is done. */
  async pause(): Promise<void> {
    await this.#begin().home.pause(this.id);
  }

  /** The waiting action runs in the run that is under way, or in the next. With `request`, only if it is still that one. */
  approve(request?: Pick<ApprovalRequest, 'seq'>): Promise<void> {
    return this.#answer({ approved: true }, request);
  }

  reject(reason?: string, request?: Pick<ApprovalRequest, 'seq'>): Promise<void> {
    return this.#answer({ approved: false, reason }, request);
  }

  /** Holds from the next action on, also during a run. */
  async setConfirmation(policy: ConfirmationPolicy): Promise<void> {
    const { home, log } = this.#begin();
    await home.setConfirmation(this.id, policy);
    if (!this.#running) await takePolicy(log);
  }

  /** Between runs: another agent, or the same one with another model. */
  setAgent(agent: AnyAgent): void {
    if (this.#running) throw new UsageError('The agent cannot change during a run. Pause it first.');
    const { log, sandbox } = this.#begin();
    checkShown(checkAgent(agent), sandbox);
    this.#agent = agent;
    log.record({ type: 'settings', settings: { ...log.settings, agent: agent.name, model: agent.model?.settings } });
  }

  /** Between runs: turns plan mode on or off. The sandbox starts again, so its processes end. */
  async setPlan(plan: boolean): Promise<void> {
    if (this.#running) throw new UsageError('Plan mode cannot change during a run. Pause it first.');
    const { log, sandbox } = this.#begin();
    checkEnforceable(checkPlan(plan), sandbox.backend);
    if (plan === sandbox.isReadOnly) return;
    recordSettings(log, { ...log.settings, plan: checkPlan(plan) });
    await sandbox.setReadOnly(Boolean(plan));
    await log.flush();
  }

  /** @internal */
  joinAttempts(set: Omit<BodyOf<'attempts'>, 'type'>): void {
    this.#begin().log.record({ type: 'attempts', ...set });
  }

  /** @internal What `spentBeside` gives counts against the budget of each run. */
  shareBudget(spentBeside: (() => number) | undefined): void {
    this.#opened.log.spentBeside = spentBeside;
  }

  /** The log so far. */
  events(options: { after?: number } = {}): AsyncIterable<Event> {
    return this.#opened.home.events(this.id, options);
  }

  /** Interrupts a run, ends the sandbox and lets another process take the conversation. */
  close(): Promise<void> {
    // A new conversation is never left without its settings.
    if (!this.#closing && this.#opened.log.state.seq === 0) this.#begin();
    this.#closing ??= this.#close();
    return this.#closing;
  }

  [Symbol.asyncDispose](): Promise<void> {
    return this.close();
  }

  async #answer(answer: Answer, request: Pick<ApprovalRequest, 'seq'> | undefined): Promise<void> {
    const { home, log } = this.#begin();
    await log.flush();
    await home.answer(this.id, { ...answer, reason: answer.reason && log.secrets.mask(answer.reason) }, request);
    if (!this.#running) await takeAnswer(log);
  }

  /** The opening events wait for the first use, so that a listener added before then sees them all. */
  #begin(): Opened {
    if (this.#closing) throw new UsageError('This conversation is closed. Open it again with Conversation.resume().');
    if (this.#hasBegun) return this.#opened;
    this.#hasBegun = true;
    const { log, settings, reportTo } = this.#opened;
    recover(log);
    if (JSON.stringify(settings) !== JSON.stringify(log.state.settings)) recordSettings(log, settings);
    reportTo(log, (text) => notify(this.#listeners.delta, { type: 'progress', text }));
    return this.#opened;
  }

  async #close(): Promise<void> {
    const { sandbox, checkpointer, log, home } = this.#opened;
    this.#running?.stop.abort();
    await this.#running?.result.catch(() => {});
    try {
      await this.#opened.mcp.close();
      await Promise.all([sandbox.stop(), checkpointer.close()]);
    } finally {
      await log.close().finally(() => home.close());
    }
  }
}

function recordSettings(log: Log, settings: Settings): void {
  const notice = log.state.history.messages.length > 0 && noticeOfSwitch(log.state.settings, settings);
  log.record({ type: 'settings', settings });
  if (notice) log.record(notice);
}

/** A listener's fault must not break the run. It surfaces as an uncaught exception, as with an EventTarget. */
function notify<Value>(listeners: Set<(value: Value) => void>, value: Value): void {
  for (const listener of listeners) {
    try {
      listener(value);
    } catch (error) {
      queueMicrotask(() => {
        throw error;
      });
    }
  }
}
