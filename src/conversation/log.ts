// The owner's handle on one conversation's log. An event is folded when it is recorded, and is written with its
// neighbours in one transaction as soon as the process is idle. Nothing may act on an event, and no listener sees it,
// until it is durable: `flush` waits for that. This is also the one point at which secrets are masked.
import type { Event, EventBody } from '../events/events.js';
import type { Settings } from '../events/settings.js';
import { sourceOf } from '../events/source.js';
import { sha256 } from '../host/hash.js';
import { Secrets } from '../safety/secrets.js';
import type { InboxItem, Lease, Page, Store } from '../store/store.js';
import { maskedEvent } from './masking.js';
import { digestOf, fold, type State } from './state.js';

const PAGE_SIZE = 200;

type Item<Type> = Extract<InboxItem, { type: Type }>;

export class Log {
  readonly id: string;
  readonly state: State;
  readonly secrets: Secrets;
  /** Fires, with the error, when a write has failed. The state is then ahead of the store, and no use any more. */
  readonly broken: AbortSignal;
  onDurable: (event: Event) => void = () => {};
  /** Set for a sub-agent: who pays for it, and how often it asks at least. */
  parent?: { log: Log; confirm?: 'risky' | 'always' };
  /** Set for one of several attempts: the dollars that the others have spent of the budget that they share. */
  spentBeside: (() => number) | undefined;

  #store: Store;
  #lease: Lease;
  #breaker = new AbortController();
  #renewal: NodeJS.Timeout;
  #writing: Promise<void> = Promise.resolve();
  #unwritten: Event[] = [];
  #taken: number[] = [];
  #everTaken = new Set<number>();
  /** Blobs that hold a secret. They are of no use masked, so they last only as long as this process. */
  #unstoredBlobs = new Map<string, Uint8Array>();

  constructor(id: string, state: State, store: Store, lease: Lease, secrets = new Secrets({})) {
    this.secrets = secrets;
    this.id = id;
    this.state = state;
    this.#store = store;
    this.#lease = lease;
    this.broken = this.#breaker.signal;
    this.#renewal = setInterval(() => lease.renew().catch((error) => this.#breaker.abort(error)), lease.renewEveryMs);
    this.#renewal.unref();
  }

  /** Those in force, which can change during a run. */
  get settings(): Settings {
    if (!this.state.settings) throw new Error('The settings have not been recorded yet.');
    return this.state.settings;
  }

  /** That of the conversation which the user started. */
  get root(): Log {
    return this.parent?.log.root ?? this;
  }

  record(given: EventBody, time = new Date().toISOString()): void {
    const body = maskedEvent(given, this.secrets);
    const event = { conversation: this.id, seq: this.state.seq + 1, time, source: sourceOf(body), ...body };
    fold(this.state, event);
    if (this.parent && (body.type === 'reply' || body.type === 'model_call')) {
      const { model, usage, cost } = body;
      this.parent.log.record({ type: 'model_call', purpose: 'delegate', child: this.id, model, usage, cost });
    }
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

  /** Among replicas a lease can pass on unseen. This rejects if it has, for work on what the log does not fence. */
  async checkLease(): Promise<void> {
    if (!this.#store.shared) return;
    this.broken.throwIfAborted();
    await this.#lease.renew().catch((error: unknown) => this.#breaker.abort(error));
    this.broken.throwIfAborted();
  }

  /** Takes the items of one type out of the inbox, each exactly once. What `toEvent` makes of one enters the log as it leaves. */
  async take<Type extends InboxItem['type']>(
    type: Type,
    toEvent?: (item: Item<Type>) => EventBody | undefined | Promise<EventBody>,
  ): Promise<number> {
    const isWanted = (item: InboxItem): item is Item<Type> => item.type === type && !this.#everTaken.has(item.id);
    const items = (await this.#store.inbox(this.id)).filter(isWanted);
    for (const item of items) this.#everTaken.add(item.id);
    for (const item of items) {
      const body = await toEvent?.(item);
      this.#taken.push(item.id);
      if (body) this.record(body);
    }
    if (items.length > 0) await this.flush();
    return items.length;
  }

  /** For frequent looks. Across a network it is cheaper than `holds`, and slower. */
  async mayHaveMail(): Promise<boolean> {
    return this.#store.shared?.hasMail(this.id) ?? true;
  }

  /** Looks into the inbox, and takes nothing. */
  async holds(wanted: InboxItem['type']): Promise<boolean> {
    return (await this.#store.inbox(this.id)).some(({ type }) => type === wanted);
  }

  async *newestFirst({ type, before: end }: Pick<Page, 'type' | 'before'> = {}): AsyncGenerator<Event> {
    await this.flush();
    for (let before: number | undefined = end ?? this.state.seq + 1; before !== undefined; ) {
      const page = await this.#store.read(this.id, { before, type, newestFirst: true, limit: PAGE_SIZE });
      yield* page;
      before = page.at(-1)?.seq;
    }
  }

  async putBlob(bytes: Uint8Array): Promise<string> {
    const text = this.secrets.names.length > 0 ? Buffer.from(bytes).toString() : '';
    if (this.secrets.mask(text) === text) return this.#lease.putBlob(bytes);
    const hash = sha256(bytes);
    this.#unstoredBlobs.set(hash, bytes);
    return hash;
  }

  async getBlob(hash: string): Promise<Uint8Array | undefined> {
    return this.#unstoredBlobs.get(hash) ?? this.#store.getBlob(this.id, hash);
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
    const digest = digestOf(this.state);
    try {
      // The charge first, so that no crash can hide from the budget what was spent.
      if (this.parent) await this.parent.log.flush();
      await this.#lease.append({ events, taken, digest });
    } catch (error) {
      this.#breaker.abort(error);
      throw error;
    }
    for (const event of events) this.onDurable(event);
  }
}
