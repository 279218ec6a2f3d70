// The open tabs, and what happens in them by itself: requests, errors, dialogs, downloads and new windows.
import { existsSync, mkdirSync, statSync, writeFileSync } from 'node:fs';
import { basename, dirname, join, parse } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import type { BrowserContext, Dialog, Download, Page, Request } from 'playwright-core';
import { type CallArguments, LOAD_MS, MAX_TABS } from '../protocol/browser.js';
import { Fatal, neverLoaded, reasonOf } from './failures.js';

const DOWNLOADS = join(dirname(process.argv[1] ?? ''), 'downloads');
const POLL_MS = 20;
const QUIET_MS = 100;
/** A page that polls or streams is never quiet. */
const SETTLE_MS = 3000;
const MAX_NOTES = 20;
/** The host masks secrets in a note before it shortens it. */
const MAX_NOTE_CHARACTERS = 20_000;

export class Tabs {
  /** For the next dialog only. */
  answer: CallArguments['answer_dialog'] | undefined;
  isUploading = false;
  readonly #context: BrowserContext;
  #active: Page;
  /** Each with the time of its start. */
  readonly #requests = new Map<Request, number>();
  readonly #downloads = new Set<Download>();
  #lastActivity = 0;
  /** Apart, so that a flood of errors cannot hide a download. */
  #happenings = new Notes('dialogs, downloads and tabs');
  #errors = new Notes('errors');

  static async open(context: BrowserContext, onLoss: (error: Fatal) => void): Promise<Tabs> {
    return new Tabs(context, await context.newPage(), onLoss);
  }

  private constructor(context: BrowserContext, first: Page, onLoss: (error: Fatal) => void) {
    this.#context = context;
    this.#active = first;
    const watch = (page: Page) => {
      page.on('crash', () => onLoss(new Fatal('The page crashed. It may have run out of memory.')));
      page.on('download', (download) => void this.#save(download));
      // Chromium reports a chooser only some time after it is first asked to, so an upload's own listener comes too late.
      page.on('filechooser', () => {
        if (!this.isUploading) this.#happenings.add('That asks for a file. Use upload_file on it.');
      });
      page.on('framenavigated', () => this.#stir());
      page.on('close', () => this.#forgetRequestsOf(page));
    };
    watch(first);
    context.on('close', () => onLoss(new Fatal('The browser crashed, or was killed.')));
    context.on('page', (page) => {
      watch(page);
      this.#adopt(page);
    });
    context.on('dialog', (dialog) => this.#answerDialog(dialog));
    context.on('weberror', (thrown) => this.#errors.add(`Uncaught ${describe(thrown.error())}`));
    context.on('console', (message) => {
      const { url } = message.location();
      if (message.type() !== 'error' || url.endsWith('/favicon.ico')) return;
      this.#errors.add(`Console error: ${message.text()}${url.startsWith('data:') || !url ? '' : ` (${url})`}`);
    });
    context.on('request', (request) => this.#requests.set(request, this.#stir()));
    context.on('requestfinished', (request) => this.#finish(request));
    context.on('requestfailed', (request) => this.#finish(request));
  }

  get page(): Page {
    return this.#active;
  }

  get all(): Page[] {
    return this.#context.pages();
  }

  async add(): Promise<void> {
    if (this.all.length >= MAX_TABS) throw new Error(`There can be ${MAX_TABS} tabs at most. Close one first.`);
    this.#active = await this.#context.newPage();
  }

  async focus(index: number): Promise<void> {
    const page = this.all.at(index);
    if (!page) throw new Error(`There is no tab ${index}. They are numbered from 0 to ${this.all.length - 1}.`);
    this.#active = page;
    await page.bringToFront();
  }

  /** Waits for what the last call set off, and leaves a tab active that is open. */
  async settle(): Promise<void> {
    const start = this.#stir();
    const isBusy = (now: number) =>
      now - this.#lastActivity < QUIET_MS ||
      this.#downloads.size > 0 ||
      [...this.#requests.values()].some((began) => now - began < SETTLE_MS);
    for (let now = start; ; now = performance.now()) {
      const awaited = this.#awaitedPage();
      if (!awaited && (!isBusy(now) || now - start > SETTLE_MS)) break;
      if (awaited && now - start > LOAD_MS) throw neverLoaded(awaited.url(), LOAD_MS);
      await sleep(POLL_MS);
    }
    if (this.#active.isClosed()) this.#active = this.all.at(-1) ?? (await this.#context.newPage());
  }

  takeNotes(): string[] {
    const running = [...this.#downloads].map((download) => `Still downloading ${download.suggestedFilename()}.`);
    return [...this.#happenings.take(), ...running.slice(0, MAX_NOTES), ...this.#errors.take()];
  }

  /** Until the server answers, Chromium lets nobody look at the tab. */
  #awaitedPage(): Request | undefined {
    return [...this.#requests.keys()].find(
      (request) =>
        request.isNavigationRequest() && !request.existingResponse() && frameOf(request) === this.#active.mainFrame(),
    );
  }

  #stir(): number {
    this.#lastActivity = performance.now();
    return this.#lastActivity;
  }

  #finish(request: Request): void {
    this.#requests.delete(request);
    this.#stir();
  }

  #forgetRequestsOf(page: Page): void {
    for (const request of this.#requests.keys()) if (frameOf(request)?.page() === page) this.#finish(request);
  }

  #adopt(page: Page): void {
    this.#stir();
    if (this.all.length <= MAX_TABS) {
      this.#active = page;
      return;
    }
    this.#happenings.add(`A new tab was closed, since there can be ${MAX_TABS} at most.`);
    page.close().catch(() => {});
  }

  /** An open dialog freezes its page, so it cannot wait for the model. */
  #answerDialog(dialog: Dialog): void {
    const { accept, text = dialog.defaultValue() } = this.answer ?? { accept: true };
    this.answer = undefined;
    const given = dialog.type() === 'prompt' ? ` with ${JSON.stringify(text)}` : '';
    this.#happenings.add(
      `Dialog (${dialog.type()}), ${accept ? `accepted${given}` : 'dismissed'}: ${dialog.message()}`,
    );
    (accept ? dialog.accept(text) : dialog.dismiss()).catch(() => {});
  }

  async #save(download: Download): Promise<void> {
    this.#downloads.add(download);
    try {
      await download.path();
      const path = claimPath(download.suggestedFilename());
      await download.saveAs(path);
      await download.delete();
      this.#happenings.add(`Downloaded ${path} (${statSync(path).size} bytes).`);
    } catch (error) {
      this.#happenings.add(`The download of ${download.suggestedFilename()} failed: ${reasonOf(error)}`);
    }
    this.#downloads.delete(download);
  }
}

class Notes {
  readonly #subject: string;
  readonly #counts = new Map<string, number>();
  #dropped = 0;

  constructor(subject: string) {
    this.#subject = subject;
  }

  add(whole: string): void {
    const note = whole.slice(0, MAX_NOTE_CHARACTERS);
    const count = this.#counts.get(note) ?? 0;
    if (count > 0 || this.#counts.size < MAX_NOTES) this.#counts.set(note, count + 1);
    else this.#dropped += 1;
  }

  take(): string[] {
    const notes = [...this.#counts].map(([note, count]) => (count > 1 ? `(${count} times) ${note}` : note));
    if (this.#dropped > 0) notes.push(`${this.#dropped} more ${this.#subject} are left out.`);
    this.#counts.clear();
    this.#dropped = 0;
    return notes;
  }
}

/** A worker's request has none, nor has the first one of a new window. */
function frameOf(request: Request): ReturnType<Request['frame']> | undefined {
  try {
    return request.frame();
  } catch {
    return undefined;
  }
}

function describe({ name, message, stack = '' }: Error): string {
  const place = /^[ \t]+at (.*)/m.exec(stack)?.[1];
  return `${name || 'error'}: ${message}${place ? ` at ${place}` : ''}`;
}

/** Makes the file, so that a second download of the same name gets another. */
function claimPath(suggested: string): string {
  const { name, ext } = parse(basename(suggested) || 'download');
  mkdirSync(DOWNLOADS, { recursive: true });
  let path = join(DOWNLOADS, name + ext);
  for (let copy = 2; existsSync(path); copy += 1) path = join(DOWNLOADS, `${name}-${copy}${ext}`);
  writeFileSync(path, '');
  return path;
}
