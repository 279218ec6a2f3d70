// This server's part among the replicas that share a PostgreSQL. The lease decides who runs a conversation, the job's
// record says what it is owed, and the tickets whose turn it is. Nothing here has to be right for the log to be safe.
import { setTimeout as sleep } from 'node:timers/promises';
import * as z from 'zod';
import type { Home } from '../../conversation/home.js';
import { GloveboxError } from '../../host/errors.js';
import { Collection } from '../../store/records.js';
import type { Shared } from '../../store/store.js';
import type { ServerOptions } from '../options.js';
import type { Feeds } from '../service/feeds/feed.js';
import { canReopen, type Held } from '../service/runs/held.js';
import { type Job, type Jobs, parseJob } from '../service/runs/jobs.js';
import type { Peers, Runs } from '../service/runs/runs.js';
import { CommonGround, Probe, Verdict } from './common-ground.js';
import { FarDelta, FarDeltas, Watching } from './far-deltas.js';
import { BEATS_IN_LEASE, Roster } from './roster.js';
import { Tickets } from './tickets.js';

const DEFAULT_DRAIN_SECONDS = 25;
const HOUR = 3600;

const Changed = z.object({ changed: z.array(z.string()) });
const Hint = z.object({ see: z.enum(['roster', 'tickets']) });
const Notice = z.union([Changed, FarDelta, Hint, Watching, Probe, Verdict]);

interface Parts {
  options: ServerOptions;
  home: Home;
  shared: Shared;
  held: Held;
  runs: Runs;
  jobs: Jobs;
  feeds: Feeds;
  projects: string;
  token: string;
  /** Another process has changed that conversation. */
  onChange(id: string): void;
  /** Notices of that may have been missed. */
  onGap(): Promise<void>;
  onFault(error: unknown): void;
}

export class Replica implements Peers {
  readonly address: string;
  readonly roster: Roster;
  /** By a preview's label, the replica that holds its passes. */
  readonly previews: Collection<string>;
  readonly deltas: FarDeltas;
  waiting = 0;
  readonly #parts: Parts;
  readonly #tickets: Tickets;
  readonly #ground: CommonGround;
  readonly #left = new AbortController();
  #beating: Promise<void> = Promise.resolve();
  #taking: Promise<void> | undefined;
  #mayHaveTickets = true;
  #hasJoined = false;
  #isDraining = false;
  #hasToldOfTwin = false;

  private constructor(parts: Parts, address: string, tickets: Tickets) {
    const { options, home, shared, projects, token } = parts;
    this.address = address;
    this.roster = new Roster(home.store.records, address, options.role ?? 'all');
    this.previews = new Collection(home.store.records, 'preview-replica', z.string());
    this.deltas = new FarDeltas(shared);
    this.#parts = parts;
    this.#tickets = tickets;
    this.#ground = new CommonGround(shared, { state: home.folder, projects, token });
  }

  /** Throws if it does not share what it must with those that are there. */
  static async join(parts: Parts, address: string): Promise<Replica> {
    parts.shared.address = address;
    const replica = new Replica(parts, address, await Tickets.open(parts.shared, parts.onFault));
    try {
      await replica.#join();
      return replica;
    } catch (error) {
      await replica.leave();
      throw error;
    }
  }

  /** From now on it takes work. */
  async begin(): Promise<void> {
    this.#hasJoined = true;
    await this.roster.setWorking(true);
    await this.#parts.shared.publish({ see: 'roster' });
    await this.#chores();
  }

  get workers(): number {
    return this.roster.workers.length;
  }

  get isDraining(): boolean {
    return this.#isDraining;
  }

  get isWorking(): boolean {
    return this.#parts.options.role !== 'server' && !this.#isDraining;
  }

  /** A run waits for this replica only if moving would end something: a terminal, or the sandbox's processes. */
  async keeps(id: string, hasRoom: boolean): Promise<boolean> {
    const { held } = this.#parts;
    const conversation = held.get(id);
    if (!conversation || !canReopen(conversation)) return conversation !== undefined;
    if (!this.isWorking) return false;
    if (hasRoom || held.isInUse(id)) return true;
    return conversation.status !== 'idle' && (await conversation.sandbox.runningGuest()) !== undefined;
  }

  async handOver(job: Job): Promise<void> {
    const { held, jobs, onFault } = this.#parts;
    const isSaved = await jobs.save({ ...job, runner: undefined });
    jobs.forget(job.id);
    await held.close(job.id).catch(onFault);
    if (isSaved) await this.#send([{ id: job.id, hasBegun: job.runner !== undefined }]);
  }

  /** Takes as many tickets as there is room for. */
  fill = (): void => {
    if (!this.#hasJoined || !this.#mayHaveTickets || !this.isWorking || this.#parts.runs.room === 0) return;
    this.#taking ??= this.#take()
      .catch(this.#parts.onFault)
      .finally(() => {
        this.#taking = undefined;
        this.fill();
      });
  };

  /** Lets each run finish its step, for as long as the operator allows, and passes it on. */
  async drain(): Promise<void> {
    const { options, runs, shared, onFault } = this.#parts;
    const over = new AbortController();
    const passOn = async () => {
      await this.roster.setWorking(false);
      await shared.publish({ see: 'roster' });
      await this.#taking;
      await runs.drain();
    };
    this.#isDraining = true;
    const ms = (options.drainSeconds ?? DEFAULT_DRAIN_SECONDS) * 1000;
    await Promise.race([passOn().catch(onFault), sleep(ms, undefined, { signal: over.signal })]);
    over.abort();
    shared.stopWaiting();
  }

  /** After its conversations are closed, so that the others can take what was cut off. */
  async leave(): Promise<void> {
    this.#isDraining = true;
    this.#left.abort();
    try {
      await this.#beating;
      await this.roster.leave();
      await this.#parts.shared.publish({ see: 'roster' });
      if (this.#hasJoined) await this.#reap();
    } catch (error) {
      this.#parts.onFault(error);
    }
    await this.#tickets.close();
  }

  get #beatMs(): number {
    return (this.#parts.shared.leaseSeconds * 1000) / BEATS_IN_LEASE;
  }

  async #join(): Promise<void> {
    const { shared, onGap, onFault } = this.#parts;
    const listener = {
      onNotice: (notice: unknown) => this.#hear(Notice.safeParse(notice).data).catch(onFault),
      onGap: () => onGap().catch(onFault),
    };
    await shared.listen(listener, this.#left.signal);
    await this.roster.beat();
    this.#beating = this.#keepBeating();
    const isAnybodyLeft = () => sleep(100).then(() => this.roster.peers.length > 0);
    if (this.roster.peers.length > 0) await this.#ground.prove(isAnybodyLeft);
  }

  async #keepBeating(): Promise<void> {
    const { signal } = this.#left;
    while (await sleep(this.#beatMs, true, { signal }).catch(() => false)) {
      await this.#beat().catch(this.#parts.onFault);
    }
  }

  async #beat(): Promise<void> {
    // Containers on two machines often have one address. Each would take itself to be alone, and check nothing.
    if (!this.#hasToldOfTwin && (await this.roster.hasTwin())) {
      this.#hasToldOfTwin = true;
      const text = `Another replica has the address ${this.address} too. Give each its own, with --replica-url.`;
      this.#parts.onFault(new GloveboxError(text));
    }
    await this.roster.beat();
    if (this.#hasJoined) await this.#chores();
  }

  async #chores(): Promise<void> {
    const { feeds, held, onGap } = this.#parts;
    if (await this.#tickets.isMyTurn('reap', Math.ceil(this.#beatMs / 1000))) await this.#reap();
    this.waiting = await this.#tickets.waiting();
    this.#mayHaveTickets ||= this.waiting > 0;
    this.fill();
    this.deltas.forgetOld();
    await this.deltas.askFor(feeds.watched.filter((id) => !held.get(id)));
    // A process can die between a write and its notice.
    await onGap();
    if (!(await this.#tickets.isMyTurn('previews', HOUR))) return;
    for await (const { key, value } of this.previews.all()) {
      if (value !== this.address && !this.roster.whileThere(value)) await this.previews.delete(key);
    }
  }

  /** Sends a ticket for each run that is owed and has no owner: its worker died, fell silent, or lost the ticket. */
  async #reap(): Promise<void> {
    const unattended = await this.#parts.shared.unattended();
    await this.#send(unattended.map(({ id, run }) => ({ id, hasBegun: parseJob(run)?.runner !== undefined })));
  }

  async #send(runs: { id: string; hasBegun: boolean }[]): Promise<void> {
    if (runs.length === 0) return;
    await this.#tickets.send(runs);
    await this.#parts.shared.publish({ see: 'tickets' });
    this.#mayHaveTickets = true;
    this.fill();
  }

  async #take(): Promise<void> {
    const { held, runs, onFault } = this.#parts;
    const { room } = runs;
    this.#mayHaveTickets = false;
    const ids = await this.#tickets.take(room);
    this.#mayHaveTickets ||= ids.length === room;
    await Promise.all(ids.map((id) => held.inTurn(id, () => runs.takeUp(id)).catch(onFault)));
  }

  async #hear(notice: z.infer<typeof Notice> | undefined): Promise<void> {
    const { feeds, runs, onChange } = this.#parts;
    if (!notice) return;
    if ('delta' in notice) return feeds.farDelta(notice.of, notice.since, notice.delta);
    if ('watching' in notice) return this.deltas.hear(notice);
    if ('probe' in notice) return this.#ground.answer(notice);
    if ('probed' in notice) return this.#ground.hear(notice);
    if ('changed' in notice) {
      for (const id of notice.changed) onChange(id);
      await Promise.all(notice.changed.map((id) => runs.giveUpIfNotOurs(id)));
    } else if (notice.see === 'roster') await this.roster.refresh();
    else {
      this.#mayHaveTickets = true;
      this.fill();
    }
  }
}
