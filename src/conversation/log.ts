// The owner's handle on one conversation's log. An event is folded when it is recorded, and is written with its
// neighbours in one transaction as soon as the process is idle. Nothing may act on an event, and no listener sees it,
// until it is durable: `flush` waits for that.
import { type Event, type EventBody, sourceOf } from '../events/events.js';
import type { Observation } from '../events/observations.js';
import type { InboxItem, Lease, Store } from '../store/store.js';
import { digestOf, fold, type State } from './state.js';

const RENEW_EVERY_MS = 10_000;
const PAGE_SIZE = 100;

export class Log {
  readonly id: string;
  readonly state: State;
  /** Fires, with the error, when a write has failed. The state is then ahead of the store, and no use any more. */
  readonly broken: AbortSignal;
  onDurable: (event: Event) => void = () => {};

  #store: Store;
  #lease: Lease;
  #breaker = new AbortController();
  #renewal: NodeJS.Timeout;
  #writing: Promise<void> = Promise.resolve();
  #unwritten: Event[] = [];
  #taken: number[] = [];
  #everTaken = new Set<number>();

  constructor(id: string, state: State, store: Store, lease: Lease) {
    this.id = id;
    this.state = state;
    this.#store = store;
    this.#lease = lease;
    this.broken = this.#breaker.signal;
    this.#renewal = setInterval(() => lease.renew().catch((error) => this.#breaker.abort(error)), RENEW_EVERY_MS);
    this.#renewal.unref();
  }

  record(body: EventBody): void {
    const time = new Date().toISOString();
    const event = { conversation: this.id, seq: this.state.seq + 1, time, source: sourceOf(body), ...body };
    fold(this.state, event);
    // A failure is not lost here: it breaks the log, and the next `flush` throws it.
    if (this.#unwritten.push(event) === 1) setImmediate(() => this.flush().catch(() => {}));
  }

  warn(text: string): void {
    this.record({ type: 'warning', text });
  }

  flush(): Promise<void> {
    this.#writing = this.#writing.then(() => this.#write());
    return this.#writing;
  }

  /** Takes the items of one type out of the inbox, each exactly once. A message enters the log as it leaves. */
  async take(type: InboxItem['type']): Promise<number> {
    const waiting = await this.#store.inbox(this.id);
    const items = waiting.filter((item) => item.type === type && !this.#everTaken.has(item.id));
    for (const item of items) {
      this.#everTaken.add(item.id);
      this.#taken.push(item.id);
      if (item.type === 'message') this.record({ type: 'message', text: item.text });
    }
    if (items.length > 0) await this.flush();
    return items.length;
  }

  async *observationsNewestFirst(): AsyncGenerator<Observation> {
    await this.flush();
    for (let before: number | undefined = this.state.seq + 1; before !== undefined; ) {
      const page = await this.#store.read(this.id, {
        before,
        type: 'observation',
        newestFirst: true,
        limit: PAGE_SIZE,
      });
      for (const event of page) if (event.type === 'observation') yield event.observation;
      before = page.at(-1)?.seq;
    }
  }

  putBlob(bytes: Uint8Array): Promise<string> {
    return this.#lease.putBlob(bytes);
  }

  getBlob(hash: string): Promise<Uint8Array | undefined> {
    return this.#store.getBlob(this.id, hash);
  }

  async close(): Promise<void> {
    clearInterval(this.#renewal);
    // The run that broke the log has reported it. The lease passes on by itself when this process ends.
    if (this.broken.aborted) return this.#lease.release().catch(() => {});
    await this.flush();
    await this.#lease.release();
  }

  async #write(): Promise<void> {
    this.broken.throwIfAborted();
    const events = this.#unwritten.splice(0);
    const taken = this.#taken.splice(0);
    if (events.length === 0 && taken.length === 0) return;
    try {
      await this.#lease.append({ events, taken, digest: digestOf(this.state) });
    } catch (error) {
      this.#breaker.abort(error);
      throw error;
    }
    for (const event of events) this.onDurable(event);
  }
}
