// What people do with automations, on a server or on the command line: add, change, look at, start and remove them.
import type * as Api from '../api/automations.js';
import { MAX_AUTOMATION_BYTES } from '../api/automations.js';
import { messageOf, UsageError } from '../host/errors.js';
import { withCommas } from '../host/text.js';
import { AutomationConflict, type Book } from './book.js';
import { type Definition, definitionOf, parseAutomation } from './definition/file.js';
import { describeTriggers } from './definition/triggers.js';
import { takeIn } from './intake/intake.js';
import { ticksAfter } from './intake/schedule.js';
import { forgeOf } from './publishing.js';
import { type Run, type Standing, type Subject, shownRun } from './record.js';
import { spentToday, whyQueued } from './rules.js';
import { type Author, type Runner, secretFor } from './runner.js';

const MAX_AUTOMATIONS = 500;
const NEXT_RUNS = 5;

export class Registry {
  readonly #book: Book;
  readonly #runner: Runner;

  constructor(book: Book, runner: Runner) {
    this.#book = book;
    this.#runner = runner;
  }

  /** Gives its name. `path` is for the errors. */
  async add(source: string, author: Author, path?: string): Promise<string> {
    const { name } = await this.#check(source, author, path);
    if ((await this.#book.standings.list({ limit: MAX_AUTOMATIONS })).length === MAX_AUTOMATIONS) {
      throw new AutomationConflict(`There are ${MAX_AUTOMATIONS} automations already. Remove one first.`);
    }
    const now = this.#runner.now();
    const time = new Date(now).toISOString();
    const isAdded = await this.#book.standings.add(name, {
      name,
      source,
      ...author,
      state: 'active',
      created: time,
      updated: time,
      tickedAt: now,
      failures: 0,
      spent: { day: '', dollars: 0 },
      lastId: '0',
      open: [],
      skips: [],
    });
    if (isAdded) return name;
    throw new AutomationConflict(`There is an automation "${name}" already. Edit that one, or choose another name.`);
  }

  /** Its owner, its state and its history stay. */
  async edit(name: string, source: string, folder?: string, path?: string): Promise<void> {
    const { owner } = await this.#book.standing(name);
    const file = await this.#check(source, { owner, folder }, path);
    if (file.name !== name)
      throw new UsageError(`${file.at('name')} the name must stay ${name}. Add a new one instead.`);
    await this.#book.change(name, (standing) => {
      const now = this.#runner.now();
      const before = readable(standing);
      // A new schedule owes nothing for the past, and a cursor is good only for what it was made for.
      if (JSON.stringify(before?.schedule) !== JSON.stringify(file.schedule)) standing.tickedAt = now;
      if (!before || watched(before) !== watched(file)) standing.poll = undefined;
      else if (standing.poll) standing.poll.next = 0;
      Object.assign(standing, { source, folder, updated: new Date(now).toISOString() });
    });
  }

  pause(name: string): Promise<void> {
    return this.#book.change(name, (standing) => {
      if (standing.state === 'active') standing.state = 'paused';
    });
  }

  /** What happened meanwhile starts nothing, unless it went unseen because polling had failed. */
  resume(name: string): Promise<void> {
    return this.#book.change(name, (standing) => {
      if (standing.state === 'active') return;
      const { failures, cursor } = standing.poll ?? {};
      const poll = standing.state === 'disabled' && failures ? { next: 0, cursor } : undefined;
      const fresh = { state: 'active', reason: undefined, failures: 0, tickedAt: this.#runner.now(), poll };
      Object.assign(standing, fresh);
    });
  }

  /** Queued runs go with it. One that is under way must end first, or its work would never be published. */
  remove(name: string): Promise<void> {
    return this.#book.remove(name, ({ open }) => {
      const started = open.find(({ hasStarted }) => hasStarted);
      if (!started) return;
      throw new AutomationConflict(`Its run ${started.id} has not ended. Wait for it, or cancel it first.`);
    });
  }

  async queue(name: string, { issue }: Api.RunNow = {}): Promise<Run> {
    const standing = await this.#book.standing(name);
    const subject = await this.#subjectOf(standing, issue);
    const cause = subject ? `By hand, for #${subject.number}` : 'By hand';
    const intake = await takeIn(this.#book, name, { trigger: 'manual', cause, subject }, this.#runner.now());
    if (intake.kind === 'queued') return intake.run;
    throw new AutomationConflict(`${name} was not started. ${intake.kind === 'skipped' ? intake.reason : ''}`);
  }

  /** Whoever carries the run, or takes it next, stops it and publishes nothing. */
  async cancel(name: string, id: string): Promise<void> {
    await this.#book.change(name, (standing) => {
      const open = standing.open.find((each) => each.id === id);
      if (!open) throw new AutomationConflict(`${name} has no such run under way or queued. Look at its history.`);
      Object.assign(open, { isCancelled: true, notBefore: undefined });
    });
    // Only to hasten it: the command line looks at no record while its agent works.
    const { conversation } = (await this.#book.run(name, id)) ?? {};
    if (conversation) await this.#runner.stop(conversation).catch(() => {});
  }

  async history(name: string, { cursor, limit = 50 }: Api.HistoryQuery = {}): Promise<Api.History> {
    const standing = await this.#book.standing(name);
    const runs = await this.#book.history(name, limit + 1, cursor);
    const next = runs.length > limit ? (runs[limit - 1]?.id ?? null) : null;
    return { runs: runs.slice(0, limit).map((run) => this.shown(run, standing)), next };
  }

  shown(run: Run, standing: Standing): Api.AutomationRun {
    const open = standing.open.find(({ id, hasStarted }) => id === run.id && !hasStarted);
    const file = readable(standing);
    const reason = open && file && whyQueued(standing, file, open, this.#runner.now());
    return { ...shownRun(run), message: reason ?? run.message };
  }

  async describe(standing: Standing): Promise<Api.Automation> {
    const { name, owner, source, state, reason, skips, created, updated } = standing;
    const now = this.#runner.now();
    const file = readable(standing);
    const [last] = await this.#book.history(name, 1);
    const ticks = file?.schedule && state === 'active' ? ticksAfter(file.schedule, now, NEXT_RUNS) : [];
    return {
      name,
      owner,
      source,
      state,
      reason,
      skips,
      created,
      updated,
      triggers: file ? describeTriggers(file) : [],
      place: file?.repository?.url ?? file?.choices.workspace,
      timezone: file?.timezone ?? 'UTC',
      nextRuns: ticks.map((tick) => new Date(tick).toISOString()),
      hook: file?.webhook && `/hooks/${name}`,
      fault: await this.#faultOf(standing),
      spentToday: file ? spentToday(standing, file, now) : 0,
      dailyBudget: file?.dailyBudget ?? null,
      lastRun: last && this.shown(last, standing),
    };
  }

  async #check(source: string, author: Author, path: string | undefined): Promise<Definition> {
    if (Buffer.byteLength(source) > MAX_AUTOMATION_BYTES) {
      throw new UsageError(
        `The file is over the limit of ${withCommas(MAX_AUTOMATION_BYTES)} bytes. Shorten its task.`,
      );
    }
    const file = parseAutomation(source, { path, folder: author.folder });
    await this.#runner.check(file, author);
    return file;
  }

  /** These can come and go after it was added, so they are shown and not refused. */
  async #faultOf(standing: Standing): Promise<string | undefined> {
    try {
      const file = definitionOf(standing);
      await this.#runner.check(file, standing);
      if (file.webhook) await secretFor(this.#runner, standing, file.webhook);
      if (file.repository) await forgeOf(file.repository, standing, this.#runner);
      const unread = standing.unread?.findLast(({ fault }) => fault);
      return standing.poll?.fault ?? (unread && `A webhook waits to be read: ${unread.fault}`);
    } catch (error) {
      return this.#runner.redact(messageOf(error));
    }
  }

  async #subjectOf(standing: Standing, number: number | undefined): Promise<Subject | undefined> {
    const { name, repository, forge, schedule } = definitionOf(standing);
    if (number !== undefined && !repository) throw new UsageError(`${name} has no repository, so it takes no issue.`);
    if (number !== undefined) return { kind: forge?.events.includes('pull-opened') ? 'pull' : 'issue', number };
    if (repository?.issue) return repository.issue;
    const isAboutOne = forge?.events.some((event) => event !== 'review' && event !== 'check-failed') && !schedule;
    if (!isAboutOne && repository?.output !== 'comment') return undefined;
    throw new UsageError(`${name} works on an issue or a pull request. Give its number, as with --issue 7.`);
  }
}

/** A file that an earlier Glovebox took may have a key that is gone. It can still be seen, mended and removed. */
function readable(standing: Standing): Definition | undefined {
  try {
    return definitionOf(standing);
  } catch (error) {
    if (error instanceof UsageError) return undefined;
    throw error;
  }
}

function watched({ repository, forge }: Definition): string {
  return JSON.stringify([repository?.url, forge?.events, forge?.pollSeconds !== undefined]);
}
