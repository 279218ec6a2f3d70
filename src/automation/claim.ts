// One process's hold on a run. Every change is made only if the hold is still its own.
import { BLANK_RECEIPT } from '../conversation/receipts.js';
import { GloveboxError } from '../host/errors.js';
import { LEASE_MS, liveOwner, thisProcess } from '../store/owner.js';
import type { RecordChange } from '../store/records.js';
import type { Book } from './book.js';
import { definitionOf } from './definition/file.js';
import { type Notice, type Open, type Outcome, type Run, receiptKey, type Standing, shownRun } from './record.js';
import { allowanceFor, noteEnd, whyQueued } from './rules.js';

export class ClaimLost extends GloveboxError {}

export function isClaimed({ claim }: Open): boolean {
  return claim !== undefined && liveOwner(claim.process, claim.expires) !== undefined;
}

/** `engine` is the caller, who knows which of its own claims it still carries. */
export function isFree(open: Open, engine: string, now: number): boolean {
  return (open.notBefore ?? 0) <= now && (open.claim?.engine === engine || !isClaimed(open));
}

interface Parts {
  book: Book;
  engine: string;
  now(): number;
  /** Somebody has asked, so a run that was put off need not wait. */
  isImpatient?: boolean;
}

export class Claim {
  run: Run;
  /** The most that the run may spend, if the day's budget sets a limit. */
  readonly allowance: number | undefined;
  readonly owner: string | undefined;
  readonly #parts: Parts;

  /** Undefined if another has it, or it is not yet its turn. */
  static take(parts: Parts, name: string, id: string): Promise<Claim | undefined> {
    const { book, engine } = parts;
    return book.change(name, async (standing, changes) => {
      const now = parts.now();
      const open = standing.open.find((each) => each.id === id);
      const run = await book.run(name, id);
      if (!open || !run || !isFree(open, engine, parts.isImpatient ? Number.POSITIVE_INFINITY : now)) return undefined;
      if (!open.hasStarted) {
        const file = definitionOf(standing);
        if (whyQueued(standing, file, open, now)) return undefined;
        open.allowance = allowanceFor(standing, file, now);
        open.hasStarted = true;
        run.status = 'running';
        run.message = '';
        run.started ??= new Date(now).toISOString();
        changes.push(book.saving(run));
      }
      open.claim = freshClaim(engine);
      return new Claim(parts, run, open.allowance, standing.owner);
    });
  }

  private constructor(parts: Parts, run: Run, allowance: number | undefined, owner: string | undefined) {
    this.#parts = parts;
    this.run = run;
    this.allowance = allowance;
    this.owner = owner;
  }

  async isCancelled(): Promise<boolean> {
    const { open } = await this.#parts.book.standing(this.run.automation);
    return open.some(({ id, isCancelled }) => id === this.run.id && isCancelled);
  }

  renew(): Promise<void> {
    return this.#change((open) => {
      open.claim = freshClaim(this.#parts.engine);
    });
  }

  /** With `event`, the `notify` address is told. */
  async save(fields: Partial<Run>, event?: Notice['event']): Promise<void> {
    const run = { ...this.run, ...fields };
    const { receipts } = this.#parts.book;
    const receipt = fields.conversation ? [receipts.change(receiptKey(run, fields.conversation), BLANK_RECEIPT)] : [];
    await this.#change((_, standing, changes) => {
      changes.push(this.#parts.book.saving(run), ...(event ? this.#notice(standing, run, event) : []), ...receipt);
    });
    this.run = run;
  }

  /** Anyone may take it after `waitMs`. With `isQueued`, it also gives up its turn. */
  release({ waitMs = 0, isQueued = false } = {}): Promise<void> {
    return this.#change((open) => {
      open.claim = undefined;
      open.notBefore = waitMs > 0 ? this.#parts.now() + waitMs : undefined;
      if (isQueued) Object.assign(open, { hasStarted: undefined, allowance: undefined });
    });
  }

  /** The ending, the day's spending, the count of failures and the notices are stored together. */
  async end(outcome: Outcome): Promise<void> {
    const now = this.#parts.now();
    const { status, message, cost, url } = outcome;
    const run = { ...shownRun(this.run), status, message, cost, url, ended: new Date(now).toISOString() };
    await this.#change((open, standing, changes) => {
      standing.open = standing.open.filter((each) => each !== open);
      const isDisabled = noteEnd(standing, definitionOf(standing), outcome, now);
      changes.push(
        this.#parts.book.saving(run),
        ...this.#notice(standing, run, 'run_ended'),
        ...this.#withoutReceipts(),
      );
      if (isDisabled) changes.push(...this.#notice(standing, run, 'disabled'));
    });
    this.run = run;
  }

  #withoutReceipts(): RecordChange[] {
    const { run } = this;
    const ids = new Set([run, ...(run.attempts ?? [])].flatMap(({ conversation }) => conversation ?? []));
    return [...ids].map((id) => this.#parts.book.receipts.change(receiptKey(run, id), undefined));
  }

  #notice(standing: Standing, run: Run, event: Notice['event']): RecordChange[] {
    if (!definitionOf(standing).notify) return [];
    // The keys sort in the order in which things happened.
    const request = [run.attempts?.length, run.announced].filter((part) => part !== undefined).join('-');
    const place = { approval_needed: `1-${request}`, run_ended: '2', disabled: '3' }[event];
    const reason = event === 'disabled' ? standing.reason : undefined;
    const notice = { event, run: shownRun(run), reason, tries: 0, notBefore: 0 };
    return [this.#parts.book.notices.change(`${run.automation}/${run.id}/${place}`, notice)];
  }

  #change(work: (open: Open, standing: Standing, changes: RecordChange[]) => void): Promise<void> {
    const { book, engine } = this.#parts;
    return book.change(this.run.automation, (standing, changes) => {
      const open = standing.open.find(({ id }) => id === this.run.id);
      if (open?.claim?.engine !== engine) throw new ClaimLost('Another process has taken this run over.');
      work(open, standing, changes);
    });
  }
}

function freshClaim(engine: string): Open['claim'] {
  return { engine, process: JSON.stringify(thisProcess()), expires: Date.now() + LEASE_MS };
}
