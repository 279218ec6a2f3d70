// Runs conversations with nobody watching: up to a cap at once, and the rest in a queue. A run that waits for approval
// gives up its place. The methods that take an id are called in that conversation's turn.
import { randomUUID } from 'node:crypto';
import type { Flags } from '../../../api/setup.js';
import { withCommas } from '../../../host/text.js';
import { ApiError } from '../../errors.js';
import { canReopen } from './held.js';
import { type Job, wasCalledOff } from './jobs.js';
import { type Active, carryOut, giveUp, isStillOwed, type RunParts, waitsUnderOldPolicy, wrapUp } from './one-run.js';

const MAX_QUEUED = 1000;

/** The other replicas, and the queue that they share. */
export interface Peers {
  readonly workers: number;
  /** How many runs are in that queue. */
  readonly waiting: number;
  /** Whether a run is to be made here. If not, it is handed over. */
  keeps(id: string, hasRoom: boolean): Promise<boolean>;
  handOver(job: Job): Promise<void>;
  /** There may be room here. */
  fill(): void;
}

export class Runs {
  peers: Peers | undefined;
  readonly #parts: RunParts;
  readonly #queue = new Map<string, Job>();
  readonly #active = new Map<string, Active>();
  /** From before a restart. Each waits until its lease is free, which from another container takes half a minute. */
  readonly #inherited = new Map<string, Job>();
  readonly #runner = randomUUID();
  #lastOrder = 0;
  #isClosed = false;

  constructor(parts: RunParts) {
    this.#parts = parts;
  }

  /** For a server that is alone. Among replicas, a run that nobody has goes to the shared queue. */
  async inherit(): Promise<void> {
    for (const job of await this.#parts.jobs.all()) this.#inherited.set(job.id, job);
  }

  get isClosed(): boolean {
    return this.#isClosed;
  }

  get load(): { running: number; queued: number } {
    return { running: this.#active.size, queued: this.#queue.size + this.#inherited.size };
  }

  get room(): number {
    return this.#isClosed ? 0 : Math.max(0, this.#parts.concurrency - this.#active.size - this.#queue.size);
  }

  /** Here, or at any replica. */
  async isOwed(id: string): Promise<boolean> {
    return this.stateOf(id) !== undefined || (this.peers !== undefined && (await this.#parts.jobs.exists(id)));
  }

  /** In this process. */
  stateOf(id: string): 'queued' | 'running' | undefined {
    if (this.#active.has(id)) return 'running';
    return this.#queue.has(id) || this.#inherited.has(id) ? 'queued' : undefined;
  }

  changesOf(id: string): readonly Flags[] {
    return this.#active.get(id)?.job.changes ?? [];
  }

  checkRoom(): void {
    if (this.#isClosed) throw new ApiError('unavailable', 'The server is stopping. Try again when it is back.');
    const { waiting = 0, workers = 1 } = this.peers ?? {};
    const limit = MAX_QUEUED * Math.max(1, workers);
    if (this.#queue.size + waiting < limit) return;
    throw new ApiError(
      'rate_limited',
      `The queue is full, with ${withCommas(limit)} conversations. Wait, or stop some.`,
    );
  }

  /** It is durable when this returns. */
  async request(id: string, { isSequel = false, stopSandbox = false } = {}): Promise<void> {
    const { held, jobs } = this.#parts;
    const active = this.#active.get(id);
    if (active) {
      active.isWantedAgain = true;
      // A stop or a pause may have struck it out.
      active.job.isPaused = undefined;
      await jobs.save(active.job);
    }
    if (this.stateOf(id)) return;
    this.checkRoom();
    const owed = this.peers && (await jobs.get(id));
    await this.#place(owed ? { ...owed, isPaused: undefined } : await this.#newJob(id, isSequel, stopSandbox));
    if (this.peers) return;
    // One that has to wait needs no sandbox yet.
    const waiting = this.#queue.has(id) ? held.get(id) : undefined;
    if (waiting?.status === 'idle' && canReopen(waiting)) await held.release(id);
  }

  /** Of the replica that has the conversation, or of the one that takes it over. */
  async requestElsewhere(id: string, { isSequel = false, stopSandbox = false } = {}): Promise<void> {
    const [summary] = await this.#parts.home.store.list({ idPrefix: id, withRuns: true, limit: 1 });
    const isForReplica = this.peers && (!summary?.isOwned || summary.address);
    if (isForReplica) await this.#parts.jobs.add(await this.#newJob(id, isSequel, stopSandbox));
  }

  /** Takes on what a conversation is owed, from the shared queue or from a replica that is gone. */
  async takeUp(id: string): Promise<void> {
    const { home, held, jobs } = this.#parts;
    const job = this.stateOf(id) || this.#isClosed ? undefined : await jobs.get(id);
    if (!job) return;
    const isOwed = await isStillOwed(this.#parts, job);
    if (isOwed === undefined) jobs.forget(id);
    else if (!isOwed || (await wasCalledOff(home, job))) await this.#drop(id);
    else if (held.get(id)) await this.#place(job);
    else await this.#enqueue(job);
  }

  /** Another replica may have stopped the run, or taken it over. */
  async giveUpIfNotOurs(id: string): Promise<void> {
    const { held, jobs, onChange } = this.#parts;
    if (!this.stateOf(id)) return;
    await held.inTurn(id, async () => {
      if (!this.stateOf(id) || (await jobs.isOurs(id))) return;
      jobs.forget(id);
      this.#queue.delete(id);
      this.#active.get(id)?.stop.abort();
      onChange(id);
    });
  }

  /** The run pauses after its step, takes the change, and goes on. False if none is under way. */
  async changeLater(id: string, flags: Flags): Promise<boolean> {
    const job = this.#active.get(id)?.job;
    if (!job) return false;
    job.changes.push(flags);
    await this.#parts.jobs.save(job);
    await this.#parts.home.pause(id);
    return true;
  }

  /** After a change of policy. A local run that waits for an answer looks at its action again, and so does this. */
  async judgeAgain(id: string): Promise<void> {
    const active = this.#active.get(id);
    if (active) active.hasNewPolicy = true;
    else if (await waitsUnderOldPolicy(this.#parts, id)) await this.request(id, { isSequel: true });
  }

  async pause(id: string): Promise<void> {
    const active = this.#active.get(id);
    if (!active) return this.#cancel(id);
    Object.assign(active, { isPausing: true, isWantedAgain: false });
    active.job.isPaused = true;
    await this.#parts.jobs.save(active.job);
    await this.#parts.home.pause(id);
  }

  /** `ended` needs the conversation's turn, so wait for it after yours. */
  stop(id: string): { ended: Promise<unknown> } {
    const active = this.#active.get(id);
    const cancelled = this.#cancel(id);
    if (active) active.isWantedAgain = false;
    active?.stop.abort();
    return { ended: Promise.all([cancelled, active?.ended]) };
  }

  /** Takes up the runs from before a restart, as their leases come free. */
  async sweep(): Promise<void> {
    for (const [id, job] of this.#inherited) {
      const look = () => isStillOwed(this.#parts, job);
      const isOwed = await (job.isPaused ? this.#parts.held.inTurn(id, look) : look());
      if (isOwed === false) await this.#drop(id);
      else if (isOwed && this.#inherited.delete(id)) this.#queue.set(id, job);
    }
    this.#startNext();
  }

  /** Each run pauses after its step, and is handed over, as are those that wait here. */
  async drain(): Promise<void> {
    const { home, held, jobs } = this.#parts;
    const move = async (id: string) => {
      const [queued, active] = [this.#queue.get(id), this.#active.get(id)];
      if (queued && this.#queue.delete(id)) await this.#place(queued);
      const open = held.get(id);
      if (!active || (open && !canReopen(open))) return;
      active.job.isMoving = true;
      await jobs.save(active.job);
      await home.pause(id);
    };
    await Promise.all([...this.#queue.keys(), ...this.#active.keys()].map((id) => held.inTurn(id, () => move(id))));
    while (this.#active.size > 0) await Promise.all([...this.#active.values()].map(({ ended }) => ended));
  }

  /** Their jobs stay, so the next start carries them on. */
  async close(): Promise<void> {
    this.#isClosed = true;
    const active = [...this.#active.values()];
    for (const { stop } of active) stop.abort();
    await Promise.all(active.map(({ ended }) => ended));
  }

  async #newJob(id: string, isSequel: boolean, stopSandbox: boolean): Promise<Job> {
    const after = (await this.#parts.home.find(id)).lastSeq;
    this.#lastOrder = Math.max(Date.now(), this.#lastOrder + 1);
    return { id, order: this.#lastOrder, after, isSequel, stopSandbox, changes: [] };
  }

  async #place(job: Job): Promise<void> {
    if (!this.peers || (await this.peers.keeps(job.id, this.room > 0))) return this.#enqueue(job);
    await this.peers.handOver(job);
    this.#parts.onChange(job.id);
  }

  async #enqueue(given: Job): Promise<void> {
    const job = { ...given, isMoving: undefined, runner: this.peers && this.#runner };
    const saved = this.#parts.jobs.save(job);
    this.#queue.set(job.id, job);
    this.#startNext();
    this.#parts.onChange(job.id);
    await saved;
  }

  async #drop(id: string): Promise<void> {
    this.#inherited.delete(id);
    await this.#parts.jobs.remove(id);
    this.#parts.onChange(id);
  }

  async #cancel(id: string): Promise<void> {
    this.#queue.delete(id);
    this.#inherited.delete(id);
    await this.#parts.jobs.cancel(id);
    this.#parts.onChange(id);
  }

  #startNext(): void {
    for (const [id, job] of this.#queue) {
      if (this.#isClosed || this.#active.size >= this.#parts.concurrency) return;
      // The run before it is still being struck out.
      if (this.#active.has(id)) continue;
      this.#queue.delete(id);
      const active = { job, stop: new AbortController(), isPausing: false, isWantedAgain: false };
      const entry: Active = { ...active, ended: Promise.resolve() };
      this.#active.set(id, entry);
      entry.ended = this.#see(entry).catch(this.#parts.onFault);
      this.#parts.onChange(id);
    }
  }

  async #see(active: Active): Promise<void> {
    const { held, jobs, onChange } = this.#parts;
    const { id } = active.job;
    const outcome = await carryOut(this.#parts, active).catch((error: unknown) => ({ error }));
    await held.inTurn(id, async () => {
      let next: Job | undefined;
      // Among replicas, a job stays until its ending is in the log, so that another can take it over.
      let isOver = !this.peers;
      try {
        if (typeof outcome === 'object') isOver = await giveUp(this.#parts, id, outcome.error, this.#isClosed);
        else if (!this.#isClosed) [next, isOver] = [await wrapUp(this.#parts, active, outcome), true];
      } finally {
        // A stop takes no turn, so it may have come just now.
        if (active.stop.signal.aborted && !active.isWantedAgain) next = undefined;
        try {
          if (next) await this.#carryOn(next);
          else if (isOver && !this.#isClosed) await jobs.remove(id);
          else jobs.forget(id);
        } finally {
          this.#active.delete(id);
          onChange(id);
          this.#startNext();
          this.peers?.fill();
        }
      }
    });
  }

  async #carryOn(job: Job): Promise<void> {
    if (this.peers && !(await this.peers.keeps(job.id, true))) return this.peers.handOver(job);
    const saved = this.#parts.jobs.save(job);
    this.#resume(job);
    await saved;
  }

  /** Ahead of the queue, since it has had its wait. */
  #resume(job: Job): void {
    const waiting = [...this.#queue];
    this.#queue.clear();
    for (const [id, each] of [[job.id, job] as const, ...waiting]) this.#queue.set(id, each);
  }
}
