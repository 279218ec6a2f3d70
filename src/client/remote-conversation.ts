// A conversation on a server, with the interface of a local one. Its settings are flags, since no code can be sent.
import type { Detail, Metrics } from '../api/conversations.js';
import type { Flags } from '../api/setup.js';
import { NO_METRICS } from '../conversation/folds/metrics.js';
import type { ConfirmationPolicy } from '../events/confirmation.js';
import type { BodyOf, Event, EventOf, Status } from '../events/events.js';
import type { Settings } from '../events/settings.js';
import { Client } from './client.js';
import type { Conversations, Message } from './conversations.js';
import { pause } from './follow.js';
import { type Listeners, Mirror } from './mirror.js';
import { type ClientOptions, ServerError } from './transport.js';

type Request = EventOf<'approval_requested'>;
type Answer = boolean | { approved: boolean; reason?: string };

export interface RemoteOptions extends ClientOptions {
  settings?: Flags;
}

export interface RunOptions {
  signal?: AbortSignal;
  /** Its signal fires if the question is settled some other way. Without it, the run ends as `waiting`. */
  approve?(request: Request, options: { signal: AbortSignal }): Answer | Promise<Answer>;
  stopSandbox?: boolean;
}

export interface RunResult extends Omit<BodyOf<'run_ended'>, 'type'> {
  metrics: Metrics;
  request?: Request;
  error?: unknown;
}

const RETRY_MS = 500;
const INTERRUPTED = { status: 'interrupted', message: 'The run was interrupted.' } as const;
const PAUSED = { status: 'paused', message: 'The run was paused on request.' } as const;
const NEVER_STARTED = { status: 'interrupted', message: 'The run was stopped before it began.' } as const;

export class Conversation implements AsyncDisposable {
  readonly id: string;
  readonly #api: Conversations;
  readonly #mirror: Mirror;
  #isPaused = false;
  #running: { stop: AbortController; result: Promise<unknown> } | undefined;
  #closing: Promise<void> | undefined;

  private constructor(api: Conversations, state: Detail, seq: number) {
    this.id = state.id;
    this.#api = api;
    this.#mirror = new Mirror(api, state, seq, () => this.#isClosed);
  }

  static async start({ settings, ...server }: RemoteOptions): Promise<Conversation> {
    const api = new Client(server).conversations;
    return new Conversation(api, await api.create({ settings }), 0);
  }

  /** Its earlier settings hold unless `settings` changes them. Others may watch and steer it at the same time. */
  static async resume(id: string, { settings, ...server }: RemoteOptions): Promise<Conversation> {
    const api = new Client(server).conversations;
    const state = await (settings ? api.configure(id, settings, { run: false }) : api.get(id));
    const conversation = new Conversation(api, state, state.lastSeq);
    conversation.#mirror.countFrom(await api.metrics(id));
    return conversation;
  }

  get settings(): Settings {
    if (this.#mirror.state.settings) return this.#mirror.state.settings;
    throw new ServerError('conflict', `The settings of ${this.id} cannot be read.`);
  }

  /** One that waits in the server's queue counts as running. */
  get status(): Status {
    return this.#mirror.state.status === 'queued' ? 'running' : this.#mirror.state.status;
  }

  get metrics(): Metrics {
    return this.#mirror.total;
  }

  get request(): Request | undefined {
    return this.#mirror.state.request;
  }

  on<Name extends keyof Listeners>(name: Name, listener: Listeners[Name]): () => void {
    return this.#mirror.on(name, listener);
  }

  send(text: string, options: Omit<Message, 'text'> = {}): Promise<void> {
    return this.#do(() => this.#api.send(this.id, { text, ...options, run: false }));
  }

  /** It outlasts a dropped link and a restart of the server. */
  async run(options: RunOptions = {}): Promise<RunResult> {
    if (this.#running) throw new ServerError('conflict', 'This conversation is running already. Wait for that run.');
    const stop = new AbortController();
    const result = this.#run(options, AbortSignal.any([stop.signal, ...(options.signal ? [options.signal] : [])]));
    this.#running = { stop, result };
    try {
      return await result;
    } finally {
      this.#running = undefined;
    }
  }

  pause(): Promise<void> {
    this.#isPaused = true;
    this.#mirror.recheck();
    return this.#do(() => this.#api.pause(this.id));
  }

  approve(request?: Pick<Request, 'seq'>): Promise<void> {
    return this.#answer({ approved: true }, request);
  }

  reject(reason?: string, request?: Pick<Request, 'seq'>): Promise<void> {
    return this.#answer({ approved: false, reason }, request);
  }

  setConfirmation({ mode, threshold, askWhenUnknown, rules }: ConfirmationPolicy): Promise<void> {
    const lists = Object.fromEntries(Object.entries(rules).map(([name, list]) => [name, ['none', ...list]]));
    return this.configure({
      confirm: mode,
      'confirm-threshold': threshold,
      'confirm-unknown': askWhenUnknown,
      ...lists,
    });
  }

  /** In place of `setAgent`: `configure({ model })`. */
  configure(settings: Flags): Promise<void> {
    // As with a local one, only `run` starts a run.
    return this.#do(() => this.#api.configure(this.id, settings, { run: this.#running !== undefined }));
  }

  async *events({ after = 0 }: { after?: number } = {}): AsyncGenerator<Event> {
    for (let seq = after, hasMore = true; hasMore; ) {
      const page = await this.#api.events(this.id, { after: seq, limit: 1000 });
      yield* page.events;
      seq = page.events.at(-1)?.seq ?? seq;
      hasMore = page.hasMore;
    }
  }

  /** Interrupts the run of this object, and ends the sandbox. A run that was started some other way goes on. */
  close(): Promise<void> {
    this.#closing ??= (async () => {
      this.#running?.stop.abort();
      await this.#running?.result.catch(() => {});
      this.#mirror.close();
      // If this fails, the server closes it once it is idle.
      await this.#api.close(this.id).catch(() => {});
    })();
    return this.#closing;
  }

  [Symbol.asyncDispose](): Promise<void> {
    return this.close();
  }

  get #isClosed(): boolean {
    return this.#closing !== undefined && !this.#running;
  }

  async #run({ approve, stopSandbox }: RunOptions, signal: AbortSignal): Promise<RunResult> {
    this.#mirror.thisRun = NO_METRICS;
    this.#isPaused = false;
    for (;;) {
      this.#mirror.ending = undefined;
      await this.#do(() => this.#api.run(this.id, { stopSandbox: stopSandbox && !approve }));
      await this.#untilEnded(signal);
      while (approve && this.#mirror.state.status === 'waiting' && this.request && !signal.aborted && !this.#isPaused) {
        if (await this.#ask(approve, this.request, signal)) break;
        await this.#untilEnded(signal);
      }
      if (!approve || this.#mirror.state.status !== 'waiting' || this.request || signal.aborted) break;
    }
    if (stopSandbox && approve) await this.#api.close(this.id).catch(() => {});
    const ending = this.#lastEnding();
    // The server's run ended when it asked. With `approve` this one went on, until it was stopped or paused.
    const isAsking = approve !== undefined && ending.status === 'waiting';
    const cutShort = signal.aborted ? INTERRUPTED : this.#isPaused && PAUSED;
    return { ...ending, ...(isAsking && cutShort), metrics: this.#mirror.thisRun, request: this.request };
  }

  #lastEnding(): Omit<RunResult, 'metrics'> {
    const ending = this.#mirror.ending ?? NEVER_STARTED;
    return ending.status === 'failed' ? { ...ending, error: new ServerError('failed', ending.message) } : ending;
  }

  async #untilEnded(signal: AbortSignal): Promise<void> {
    await this.#mirror.until(() => this.status !== 'running' && this.#mirror.seq >= this.#mirror.state.lastSeq, signal);
    if (!signal.aborted) return;
    await this.#do(() => this.#api.stop(this.id));
  }

  /** False if someone else answered first, or the run was stopped. */
  async #ask(approve: NonNullable<RunOptions['approve']>, request: Request, signal: AbortSignal): Promise<boolean> {
    const settled = new AbortController();
    const either = AbortSignal.any([signal, settled.signal]);
    try {
      const asked = (async () => approve(request, { signal: either }))();
      asked.catch(() => {});
      const isOver = () => this.request?.seq !== request.seq || this.#isPaused;
      const answer = await Promise.race([asked, this.#mirror.until(isOver, either)]);
      if (answer === undefined) return false;
      return await this.#deliver(typeof answer === 'boolean' ? { approved: answer } : answer, request, either);
    } finally {
      settled.abort();
    }
  }

  /** An answer is kept while the server is out of reach. False if the question is no longer open. */
  async #deliver(answer: Exclude<Answer, boolean>, request: Request, signal: AbortSignal): Promise<boolean> {
    while (!signal.aborted) {
      try {
        await this.#answer(answer, request);
        return true;
      } catch (error) {
        if (!(error instanceof ServerError)) throw error;
        if (error.code === 'conflict') await this.#do(() => this.#api.get(this.id));
        if (this.request?.seq !== request.seq) return false;
        if (!error.isPassing) throw error;
        await pause(RETRY_MS, signal);
      }
    }
    return false;
  }

  #answer({ approved, reason }: Exclude<Answer, boolean>, request?: Pick<Request, 'seq'>): Promise<void> {
    return this.#do(() => this.#api.answer(this.id, { approved, reason, request: request?.seq, run: false }));
  }

  /** As with a local one, the listeners have had its events when it returns. */
  async #do(call: () => Promise<Detail>): Promise<void> {
    if (this.#isClosed) throw new ServerError('conflict', 'This conversation is closed. Resume it.');
    this.#mirror.watch();
    const state = await call();
    this.#mirror.update(state);
    await this.#mirror.until(() => this.#mirror.seq >= state.lastSeq);
  }
}
