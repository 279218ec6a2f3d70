// What a client knows of one conversation, kept up to date from the server's stream, and who is to hear of it.
import type { Detail, Metrics } from '../api/conversations.js';
import { addCharge, NO_METRICS } from '../conversation/folds/metrics.js';
import type { BodyOf, ChildDelta, Delta, Event } from '../events/events.js';
import { Children } from './children.js';
import type { Conversations } from './conversations.js';
import { surfacing } from './follow.js';
import type { ServerError } from './transport.js';

export interface Listeners {
  event: (event: Event) => void;
  /** Each event of a sub-agent's log. They keep their own order, but may lag behind the parent's. */
  child: (event: Event) => void;
  delta: (delta: Delta) => void;
  /** What a sub-agent streams. Its `conversation` says which. */
  childDelta: (delta: ChildDelta) => void;
}

export class Mirror {
  state: Detail;
  /** The last event that the listeners have had. */
  seq: number;
  total = NO_METRICS;
  /** These two are for a run to clear when it begins. */
  thisRun = NO_METRICS;
  ending: Omit<BodyOf<'run_ended'>, 'type'> | undefined;
  readonly #api: Conversations;
  readonly #isClosed: () => boolean;
  readonly #listeners: { [Name in keyof Listeners]: Set<Listeners[Name]> } = {
    event: new Set(),
    child: new Set(),
    delta: new Set(),
    childDelta: new Set(),
  };
  readonly #children: Children;
  readonly #checks = new Set<() => void>();
  /** The last event that `total` counts. */
  #counted = 0;
  #fault: ServerError | undefined;
  #hasBeenOffline = false;
  #unwatch: (() => void) | undefined;

  constructor(api: Conversations, state: Detail, seq: number, isClosed: () => boolean) {
    this.#api = api;
    this.state = state;
    this.seq = seq;
    this.#isClosed = isClosed;
    this.#children = new Children(
      api,
      (event) => {
        for (const listener of this.#listeners.child) surfacing(() => listener(event));
      },
      (delta) => {
        for (const listener of this.#listeners.childDelta) surfacing(() => listener(delta));
      },
    );
  }

  on<Name extends keyof Listeners>(name: Name, listener: Listeners[Name]): () => void {
    this.#listeners[name].add(listener);
    this.watch();
    return () => this.#listeners[name].delete(listener);
  }

  /** Takes the server's sum, to which only later events are added. */
  countFrom({ total, charges }: { total: Metrics; charges: readonly { seq: number }[] }): void {
    this.total = total;
    this.#counted = charges.at(-1)?.seq ?? 0;
  }

  /** An answer and the stream can overtake each other, so an older state is passed over. */
  update(state: Detail): void {
    if (state.stamp > this.state.stamp) this.state = state;
  }

  /** Also resolves when the signal fires. */
  until(isDone: () => boolean, signal?: AbortSignal): Promise<undefined> {
    return new Promise((resolve, reject) => {
      const check = () => {
        if (!(isDone() || signal?.aborted || this.#fault)) return;
        this.#checks.delete(check);
        signal?.removeEventListener('abort', check);
        if (this.#fault) reject(this.#fault);
        else resolve(undefined);
      };
      this.#checks.add(check);
      signal?.addEventListener('abort', check);
      check();
    });
  }

  /** Has each `until` look again. */
  recheck(): void {
    for (const check of this.#checks) check();
  }

  /** Opens the stream, unless it is open. */
  watch(): void {
    if (this.#isClosed()) return;
    const fail = (error: ServerError) => {
      this.#fault = error;
      this.recheck();
    };
    this.#unwatch ??= this.#api.watch(this.state.id, {
      after: this.seq,
      onEvent: (event) => {
        this.#take(event);
        this.recheck();
      },
      onDelta: (delta) => {
        for (const listener of this.#listeners.delta) surfacing(() => listener(delta));
      },
      onLive: () => {
        // The server may have restarted, with its clock set back.
        if (this.#hasBeenOffline) this.state = { ...this.state, stamp: 0 };
        this.#hasBeenOffline = false;
      },
      onOffline: () => {
        this.#hasBeenOffline = true;
      },
      onState: (state) => {
        this.update(state);
        this.recheck();
      },
      onError: (error) => {
        if (error.code === 'conflict') this.#watchFromEnd().then(() => this.recheck(), fail);
        else fail(error);
      },
    });
  }

  close(): void {
    this.#unwatch?.();
    this.#children.close();
  }

  /** The log is shorter than it was, as when the server's state has been restored from a backup. */
  async #watchFromEnd(): Promise<void> {
    const metrics = await this.#api.metrics(this.state.id);
    this.state = await this.#api.get(this.state.id);
    this.seq = this.state.lastSeq;
    this.countFrom(metrics);
    this.#unwatch = undefined;
    this.watch();
  }

  #take(event: Event): void {
    this.seq = event.seq;
    if (this.#listeners.child.size + this.#listeners.childDelta.size > 0) this.#children.notice(event);
    if (event.type === 'reply' || event.type === 'model_call') {
      this.thisRun = addCharge(this.thisRun, event);
      if (event.seq > this.#counted) this.total = addCharge(this.total, event);
    }
    if (event.type === 'run_ended') {
      const { conversation, seq, time, source, type, ...ending } = event;
      this.ending = ending;
    }
    for (const listener of this.#listeners.event) surfacing(() => listener(event));
  }
}
