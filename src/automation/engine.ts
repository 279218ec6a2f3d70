// What a server does for automations by itself: fires ticks, polls forges, carries runs and sends notices.
// Any number of engines may share one database.
import { randomUUID } from 'node:crypto';
import { GloveboxError, messageOf } from '../host/errors.js';
import { type Book, NoSuchAutomation } from './book.js';
import { carry } from './carry.js';
import { Claim, isFree } from './claim.js';
import { definitionOf } from './definition/file.js';
import { hasWebhooksDue, readWebhooks } from './intake/forge-webhooks.js';
import { tick } from './intake/intake.js';
import { isPollDue, poll } from './intake/polling.js';
import { ticksAfter } from './intake/schedule.js';
import { sendNotices } from './notify.js';
import type { Standing } from './record.js';
import { whyQueued } from './rules.js';
import type { Runner } from './runner.js';

const SWEEP_EVERY_MS = 1000;
const PRUNE_EVERY_MS = 6 * 3_600_000;

export class Engine {
  readonly #id = randomUUID();
  readonly #book: Book;
  readonly #runner: Runner;
  readonly #stop = new AbortController();
  /** By what they are for, so that nothing is begun twice. */
  readonly #tasks = new Map<string, Promise<void>>();
  /** A fault that comes again at each sweep is reported once. */
  readonly #faults = new Map<string, string>();
  /** Finding a schedule's next tick is too slow for every sweep. */
  readonly #ticks = new Map<string, { basis: string; next: number }>();
  #timer: NodeJS.Timeout | undefined;
  #prunedAt = 0;

  constructor(book: Book, runner: Runner) {
    this.#book = book;
    this.#runner = runner;
  }

  start(): void {
    this.#timer = setInterval(() => this.wake(), SWEEP_EVERY_MS);
    this.wake();
  }

  wake(): void {
    if (this.#timer) this.#begin('sweep', () => this.sweep());
  }

  /** Begins whatever is due. */
  async sweep(): Promise<void> {
    const now = this.#runner.now();
    const isPruning = now - this.#prunedAt > PRUNE_EVERY_MS;
    if (isPruning) this.#prunedAt = now;
    for await (const { key, value } of this.#book.standings.all()) {
      await this.#guarded(key, () => this.#look(value, now));
      if (isPruning) this.#begin(`${key}, pruning`, () => this.#book.prune(value, now));
    }
    this.#begin('notices', () => sendNotices(this.#book, this.#runner, this.#stop.signal));
  }

  /** Resolves when nothing is under way. */
  async settle(): Promise<void> {
    while (this.#tasks.size > 0) await Promise.all(this.#tasks.values());
  }

  /** Its runs are left for the next engine. */
  async close(): Promise<void> {
    clearInterval(this.#timer);
    this.#stop.abort();
    await this.settle();
  }

  async #look(stored: Standing, now: number): Promise<void> {
    const book = this.#book;
    const runner = this.#runner;
    const { signal } = this.#stop;
    const { name } = stored;
    const isDue = stored.state === 'active' && this.#nextTick(stored) <= now;
    if (isDue) await tick(book, name, now);
    const standing = isDue ? await book.standing(name) : stored;
    const file = definitionOf(standing);
    if (isPollDue(standing, file, now)) this.#begin(`${name}, polling`, () => poll(book, runner, name, signal));
    if (hasWebhooksDue(standing, now)) this.#begin(`${name}, webhooks`, () => readWebhooks(book, runner, name, signal));
    for (const open of standing.open) {
      if (!isFree(open, this.#id, now) || (!open.hasStarted && whyQueued(standing, file, open, now))) continue;
      this.#begin(`${name}, run ${open.id}`, async () => {
        const claim = await Claim.take({ book, engine: this.#id, now: runner.now }, name, open.id);
        if (!claim) return;
        await carry(claim, runner, signal, true);
        if (claim.run.ended) this.wake();
      });
    }
  }

  #nextTick(standing: Standing): number {
    const { schedule } = definitionOf(standing);
    if (!schedule) return Number.POSITIVE_INFINITY;
    const basis = JSON.stringify([schedule, standing.tickedAt]);
    const known = this.#ticks.get(standing.name);
    if (known?.basis === basis) return known.next;
    const [next = Number.POSITIVE_INFINITY] = ticksAfter(schedule, standing.tickedAt, 1);
    this.#ticks.set(standing.name, { basis, next });
    return next;
  }

  #begin(what: string, work: () => Promise<void>): void {
    if (this.#stop.signal.aborted || this.#tasks.has(what)) return;
    const task = this.#guarded(what, work).finally(() => this.#tasks.delete(what));
    this.#tasks.set(what, task);
  }

  async #guarded(what: string, work: () => Promise<void>): Promise<void> {
    try {
      await work();
      this.#faults.delete(what);
    } catch (error) {
      if (error instanceof NoSuchAutomation || this.#faults.get(what) === messageOf(error)) return;
      this.#faults.set(what, messageOf(error));
      this.#runner.report(new GloveboxError(`Automations (${what}): ${messageOf(error)}`));
    }
  }
}
