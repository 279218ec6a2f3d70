// The SDK's main object: it owns one conversation's lease and sandbox. The behaviour is in the files around it.
import type { Agent } from '../agent/agent.js';
import type { Delta, Event, Status } from '../events/events.js';
import type { Settings } from '../events/settings.js';
import { UsageError } from '../host/errors.js';
import type { Sandbox } from '../sandbox/sandbox.js';
import type { Home } from './home.js';
import type { Log } from './log.js';
import type { Metrics } from './metrics.js';
import { type Opened, openNew, openStored } from './open.js';
import { recover } from './recovery.js';
import { runToEnd } from './run.js';
import type { ConversationOptions } from './settings.js';
import type { Outcome } from './state.js';

export interface RunOptions {
  /** Stops the run at once. It ends as `interrupted` and can be run again. */
  signal?: AbortSignal;
  /** End the sandbox's processes with the run. By default a server that the agent started lives until `close`. */
  stopSandbox?: boolean;
}

export interface RunResult extends Outcome {
  /** Of this run alone. */
  metrics: Metrics;
  /** What made the status `failed`. */
  error?: unknown;
}

interface Listeners {
  /** Each event, once it is durable. */
  event: (event: Event) => void;
  /** Text and command output as they stream. */
  delta: (delta: Delta) => void;
}

export class Conversation implements AsyncDisposable {
  readonly id: string;
  readonly settings: Settings;
  #agent: Agent;
  #home: Home;
  #log: Log;
  #sandbox: Sandbox;
  #listeners: { [Name in keyof Listeners]: Set<Listeners[Name]> } = { event: new Set(), delta: new Set() };
  #reportTo: Opened['reportTo'];
  #hasBegun = false;
  #running: { stop: AbortController; result: Promise<unknown> } | undefined;
  #closing: Promise<void> | undefined;

  private constructor(agent: Agent, { settings, home, log, sandbox, reportTo }: Opened) {
    this.id = log.id;
    this.settings = settings;
    this.#agent = agent;
    this.#home = home;
    this.#log = log;
    this.#sandbox = sandbox;
    this.#reportTo = reportTo;
    log.onDurable = (event) => notify(this.#listeners.event, event);
  }

  static async start(options: ConversationOptions): Promise<Conversation> {
    return new Conversation(options.agent, await openNew(options));
  }

  /** Takes over a stored conversation. Its earlier workspace, sandbox and limits hold unless `options` changes them. */
  static async resume(id: string, options: ConversationOptions): Promise<Conversation> {
    return new Conversation(options.agent, await openStored(id, options));
  }

  get status(): Status {
    return this.#log.state.status;
  }

  /** Of all runs together. */
  get metrics(): Metrics {
    return this.#log.state.total;
  }

  /** Returns a function that removes the listener. */
  on<Name extends keyof Listeners>(name: Name, listener: Listeners[Name]): () => void {
    this.#listeners[name].add(listener);
    return () => this.#listeners[name].delete(listener);
  }

  /** During a run, the agent gets the message before its next step. It is durable when this returns. */
  async send(text: string): Promise<void> {
    this.#begin();
    await this.#home.send(this.id, text);
    if (!this.#running) await this.#log.take('message');
  }

  /** Runs until the agent ends its turn or something stops it. A failure of the model or sandbox is a result too. */
  async run({ signal, stopSandbox = false }: RunOptions = {}): Promise<RunResult> {
    if (this.#running) throw new UsageError('This conversation is running already. Wait for that run to end.');
    this.#begin();
    const stop = new AbortController();
    const run = {
      agent: this.#agent,
      log: this.#log,
      sandbox: this.#sandbox,
      settings: this.settings,
      signal: signal ? AbortSignal.any([signal, stop.signal]) : stop.signal,
      onDelta: (delta: Delta) => notify(this.#listeners.delta, delta),
    };
    const result = runToEnd(run, stopSandbox);
    this.#running = { stop, result };
    try {
      return { ...(await result), metrics: this.#log.state.thisRun };
    } finally {
      this.#running = undefined;
    }
  }

  /** The log so far. */
  events(options: { after?: number } = {}): AsyncIterable<Event> {
    return this.#home.events(this.id, options);
  }

  /** Interrupts a run, ends the sandbox and lets another process take the conversation. */
  close(): Promise<void> {
    // A new conversation is never left without its settings.
    if (!this.#closing && this.#log.state.seq === 0) this.#begin();
    this.#closing ??= this.#close();
    return this.#closing;
  }

  [Symbol.asyncDispose](): Promise<void> {
    return this.close();
  }

  /** The opening events wait for the first `send` or `run`, so that a listener added before then sees them all. */
  #begin(): void {
    if (this.#closing) throw new UsageError('This conversation is closed. Open it again with Conversation.resume().');
    if (this.#hasBegun) return;
    this.#hasBegun = true;
    recover(this.#log);
    const isChanged = JSON.stringify(this.settings) !== JSON.stringify(this.#log.state.settings);
    if (isChanged) this.#log.record({ type: 'settings', settings: this.settings });
    this.#reportTo(this.#log);
  }

  async #close(): Promise<void> {
    this.#running?.stop.abort();
    await this.#running?.result.catch(() => {});
    try {
      await this.#sandbox.stop();
    } finally {
      await this.#log.close().finally(() => this.#home.close());
    }
  }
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
