// The SDK's and the command line's way to the automations in the store. A server on that store runs them by itself.
import { randomUUID } from 'node:crypto';
import { dirname, resolve } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import type * as Api from '../api/automations.js';
import { MAX_AUTOMATION_BYTES } from '../api/automations.js';
import { readTextFile } from '../choices/text-file.js';
import type { Conversation } from '../conversation/conversation.js';
import type { Home } from '../conversation/home.js';
import { AutomationConflict, Book } from './book.js';
import { carry } from './carry.js';
import { Claim, isClaimed } from './claim.js';
import { definitionOf, parseAutomation } from './definition/file.js';
import { LocalRunner } from './local-runner.js';
import { sendNotices } from './notify.js';
import { Registry } from './registry.js';

const LOOK_EVERY_MS = 250;

export interface AutomationsOptions {
  /** Called with each conversation that this process opens, before anything happens in it. */
  onConversation?(conversation: Conversation): void;
  /** For what goes wrong beside a run, such as a notice that cannot be sent. */
  onFault?(error: unknown): void;
}

export interface RunAutomationOptions extends Api.RunNow {
  /** Stops the run, which ends as `interrupted`. */
  signal?: AbortSignal;
}

export class Automations {
  readonly #book: Book;
  readonly #runner: LocalRunner;
  readonly #registry: Registry;

  constructor(home: Home, options: AutomationsOptions = {}) {
    this.#book = new Book(home.store.records);
    this.#runner = new LocalRunner(home, options);
    this.#registry = new Registry(this.#book, this.#runner);
  }

  /** Stores a copy of the file. One of the same name is replaced, and keeps its history. */
  async add(path: string): Promise<Api.Automation> {
    const source = await readTextFile(path, MAX_AUTOMATION_BYTES);
    const folder = path === '-' ? process.cwd() : dirname(resolve(path));
    const { name } = parseAutomation(source, { path, folder });
    if (await this.#book.standings.get(name)) await this.#registry.edit(name, source, folder, path);
    else await this.#registry.add(source, { folder }, path);
    return this.get(name);
  }

  async get(name: string): Promise<Api.Automation> {
    return this.#registry.describe(await this.#book.standing(name));
  }

  async list(): Promise<Api.Automation[]> {
    const all: Api.Automation[] = [];
    for await (const { value } of this.#book.standings.all()) all.push(await this.#registry.describe(value));
    return all;
  }

  history(name: string, query?: Api.HistoryQuery): Promise<Api.History> {
    return this.#registry.history(name, query);
  }

  pause(name: string): Promise<void> {
    return this.#registry.pause(name);
  }

  resume(name: string): Promise<void> {
    return this.#registry.resume(name);
  }

  remove(name: string): Promise<void> {
    return this.#registry.remove(name);
  }

  /** Stops a run, and publishes nothing of it. If another process carries it, that one ends it in a moment. */
  async cancel(name: string, id: string): Promise<void> {
    await this.#registry.cancel(name, id);
    await this.#carry(name, id, new AbortController().signal);
  }

  /**
   * Runs it in this process, until it ends, waits for approval, or is put off. If an earlier run was left unfinished
   * and nobody carries it, that one is carried on instead.
   */
  async run(name: string, options: RunAutomationOptions = {}): Promise<Api.AutomationRun> {
    const { signal = new AbortController().signal, issue } = options;
    const standing = await this.#book.standing(name);
    await this.#runner.choices(definitionOf(standing), standing);
    let left: string | undefined;
    for (const { id, hasStarted, trigger } of standing.open) {
      if ((hasStarted || trigger === 'manual') && (await this.#carry(name, id, signal))) left = id;
      if (left) break;
    }
    const id = left ?? (await this.#runNew(name, issue, signal));
    await sendNotices(this.#book, this.#runner, new AbortController().signal, name);
    const run = await this.#book.run(name, id);
    if (!run) throw new AutomationConflict(`${name} was removed meanwhile.`);
    return this.#registry.shown(run, await this.#book.standing(name));
  }

  /** A server may take the run first, and then this waits for it. With none, the runs ahead of it are ours to do. */
  async #runNew(name: string, issue: number | undefined, signal: AbortSignal): Promise<string> {
    const { id } = await this.#registry.queue(name, { issue });
    const tried = new Set([id]);
    while (!(await this.#carry(name, id, signal))) {
      const { open } = await this.#book.standing(name);
      if (!open.some((each) => each.id === id)) break;
      if (signal.aborted) await this.#registry.cancel(name, id);
      const before = tried.size;
      let isMoving = signal.aborted;
      for (const each of open) {
        if (!tried.has(each.id) && !signal.aborted && (await this.#carry(name, each.id, signal))) tried.add(each.id);
        if (tried.size > before) break;
        const { status } = (await this.#book.run(name, each.id)) ?? {};
        isMoving ||= isClaimed(each) && status !== 'waiting' && status !== 'paused';
      }
      if (tried.size > before) continue;
      if (!isMoving) break;
      await sleep(LOOK_EVERY_MS);
    }
    return id;
  }

  /** False if it was not ours to take. */
  async #carry(name: string, id: string, signal: AbortSignal): Promise<boolean> {
    const claim = await Claim.take(
      { book: this.#book, engine: randomUUID(), now: Date.now, isImpatient: true },
      name,
      id,
    );
    if (!claim) return false;
    await carry(claim, this.#runner, signal, false).finally(() => this.#runner.closeAll());
    // Whoever stops a run during its clone does not want a server to carry it on.
    if (signal.aborted && !claim.run.ended && !claim.run.outcome) await this.cancel(name, id);
    return true;
  }
}
