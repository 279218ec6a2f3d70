// Brings the index up to date with the workspace, and writes it as a tree.
import { randomUUID } from 'node:crypto';
import type { Found } from './inspect.js';
import { joined, shown, split } from './paths.js';
import { Scanner } from './scanner.js';
import { gitFailed, type Place } from './service.js';
import type { Shell } from './shell.js';
import { Stillness } from './stillness.js';
import { type Edit, indexInfo } from './trees.js';
import { type Limits, sizeOf, storeIsFull } from './unavailable.js';

/** With more files than this, one pack is quicker than a sync for each. */
const MAX_LOOSE_FILES = 8;
/** Git's time to write a pack grows with the square of its files. */
const MAX_BATCH_FILES = 4000;
/** A store this small has next to nothing that a new file could share. */
const EMPTY_STORE_BYTES = 2 ** 20;
/** Keeps each command well within the shell's time limit. */
const MAX_BATCH_BYTES = 64 * 2 ** 20;
/** A loose file takes a block, and brings a few trees with it. */
const LOOSE_FILE_BYTES = 4 * 4096;
/** Git compares whole seconds, and some disks round to two. */
const UNSETTLED_SECONDS = 2;
/** The size of trees is not known beforehand, so the store is measured again after this many files. */
const MEASURE_EVERY = 50;
const MAX_FAILED_FILES = 100;

/** Lives as long as its shell, which holds the index. */
export class Recorder {
  /** What the last record passed over, and why. A recorded file that is here keeps its older content. */
  skipped = new Map<string, string>();
  #shell: Shell;
  #limits: Limits;
  #scanner: Scanner;
  #stillness: Stillness;
  #isLoaded = false;
  #id: string | undefined;
  #ledgerLine = '';
  #usedBytes = 0;
  #unmeasuredFiles = MEASURE_EVERY;
  #failedFiles = 0;

  constructor(shell: Shell, place: Place, limits: Limits) {
    this.#shell = shell;
    this.#limits = limits;
    this.#scanner = new Scanner(shell);
    this.#stillness = new Stillness(place);
  }

  /** What the last record found to be ignored. Folders end in a slash. */
  get ignored(): ReadonlySet<string> {
    return this.#scanner.ignored;
  }

  async record(): Promise<string> {
    if (this.#id && this.#stillness.holds()) return this.#id;
    await this.#load();
    const began = this.#stillness.reset();
    const settled = settledSecond();
    const { gone, changed, added, unreadable, ignored, found } = await this.#scanner.scan();
    this.skipped = new Map(unreadable.map((folder) => [folder, 'it cannot be read']));
    this.#failedFiles = 0;
    const files = new Map<string, Found>();
    for (const path of [...changed, ...added]) {
      const file = found.get(path);
      const reason = file && this.#whyNot(file);
      if (reason) this.skipped.set(path, reason);
      else if (file && file.kind !== 'folder') files.set(path, file);
    }
    const lost = [...gone, ...changed.filter((path) => !['file', 'link'].includes(found.get(path)?.kind ?? ''))];
    await this.#scanner.want(lost);
    if (lost.length > 0) await this.#shell.run('git update-index -z --force-remove --stdin', joined(lost));
    await this.#addInBatches(files);
    await this.#distrustBackdated(files, settled);
    if (files.size > MAX_BATCH_FILES) await this.#shell.attempt('pack_trees');
    if (!this.#id || lost.length + files.size > 0) this.#id = await this.#save(settled);
    await this.#enterInLedger(`${this.#id} ${ignored}`);
    if (this.#failedFiles === 0) this.#stillness.remember(began, this.#scanner.reach());
    return this.#id;
  }

  /** Takes note of what a restore wrote, so that it is recorded even if it is ignored. */
  async adopt(edits: Edit[]): Promise<void> {
    this.#stillness.reset();
    await this.#load();
    await this.#scanner.want(edits.filter(([, entry]) => !entry).map(([path]) => path));
    await this.#shell.run('git update-index -z --index-info', indexInfo(edits));
    this.#id = await this.#save(settledSecond());
  }

  async #load(): Promise<void> {
    if (!this.#isLoaded) await this.#shell.run('load_index');
    this.#isLoaded = true;
  }

  /** Git reads again any file that is no older than its index, so the index is dated `settled`. */
  async #save(settled: number): Promise<string> {
    const date = new Date(settled * 1000).toISOString().replace(/[-T:]|\..*/g, '');
    return (await this.#shell.run(`save_index ${randomUUID()} ${date.slice(0, -2)}.${date.slice(-2)}`)).trim();
  }

  /**
   * A new file with an old date, as `cp -p` and `mv` make, is not read again by that rule, and could change
   * unseen within its second. Entered anew, it has no times in the index, and the next scan finds it.
   */
  async #distrustBackdated(files: Map<string, Found>, settled: number): Promise<void> {
    const isBackdated = (file?: Found): boolean => !!file && file.ctime >= settled && file.mtime < settled;
    if (![...files.values()].some(isBackdated)) return;
    const rows = split(await this.#shell.run('git ls-files -z --stage'));
    const backdated = rows.filter((row) => isBackdated(files.get(row.slice(row.indexOf('\t') + 1))));
    await this.#shell.run('git update-index -z --index-info', joined(backdated));
  }

  #whyNot({ kind, size, isDenied }: Found): string | undefined {
    const { maxFileBytes } = this.#limits;
    if (kind === 'special') return 'it is a pipe, a socket or a device';
    if (kind !== 'file') return undefined;
    if (size > maxFileBytes) return `it is larger than ${sizeOf(maxFileBytes)}`;
    return isDenied ? 'it cannot be read' : undefined;
  }

  async #addInBatches(files: Map<string, Found>): Promise<void> {
    const total = [...files.values()].reduce((sum, { size }) => sum + size, 0);
    if (total > this.#limits.maxBytes) throw storeIsFull(this.#limits);
    const isApart = files.size > MAX_BATCH_FILES && (await storedBytes(this.#shell)) < EMPTY_STORE_BYTES;
    let left = files.size;
    let batch: string[] = [];
    let bytes = 0;
    for (const [path, { size }] of files) {
      batch.push(path);
      bytes += size;
      left -= 1;
      if (left > 0 && bytes < MAX_BATCH_BYTES && batch.length < MAX_BATCH_FILES) continue;
      await this.#reserve(bytes + Math.min(batch.length, MAX_LOOSE_FILES) * LOOSE_FILE_BYTES, batch.length);
      await this.#add(batch, isApart ? 'add_apart' : 'add_many');
      batch = [];
      bytes = 0;
    }
  }

  async #reserve(bytes: number, files: number): Promise<void> {
    const fits = (): boolean => this.#usedBytes + bytes <= this.#limits.maxBytes;
    if (this.#unmeasuredFiles >= MEASURE_EVERY || !fits()) {
      this.#usedBytes = await storedBytes(this.#shell);
      this.#unmeasuredFiles = 0;
    }
    if (!fits()) throw storeIsFull(this.#limits);
    this.#usedBytes += bytes;
    this.#unmeasuredFiles += files;
  }

  /** One file that changes under git's hands fails the whole command, so halving finds it. */
  async #add(paths: string[], forMany: 'add_many' | 'add_apart', triesLeft = 2): Promise<void> {
    const command = paths.length > MAX_LOOSE_FILES ? forMany : 'add';
    const { ok, errors } = await this.#shell.attempt(command, joined(paths));
    if (ok) {
      const refused = errors ? paths.filter((path) => errors.includes(`Ignoring path ${path}\n`)) : [];
      for (const path of refused) this.skipped.set(path, 'git reserves its name');
      return;
    }
    if (/No space left|quota exceeded/.test(errors) || this.#failedFiles > MAX_FAILED_FILES) {
      throw gitFailed(shown(errors));
    }
    const [first = ''] = paths;
    if (paths.length > 1) {
      await this.#add(paths.slice(0, paths.length >> 1), forMany);
      await this.#add(paths.slice(paths.length >> 1), forMany);
    } else if (triesLeft > 0) {
      await this.#add(paths, forMany, triesLeft - 1);
    } else {
      this.#failedFiles += 1;
      this.skipped.set(first, `git could not read it (${shown(errors.split('\n')[0] || 'it kept changing')})`);
    }
  }

  /** Notes what exists and is not in the checkpoint, so that an undo does not take it for the agent's work. */
  async #enterInLedger(ids: string): Promise<void> {
    const skipped = joined(this.skipped.keys());
    if (ids + skipped === this.#ledgerLine) return;
    const list = skipped ? '$(git hash-object -w --stdin)' : '';
    await this.#shell.run(`echo ${ids} ${list} >>"$STORE/ledger"`, skipped);
    this.#ledgerLine = ids + skipped;
  }
}

/** A file that was last changed before this second cannot change again and keep its times. */
function settledSecond(): number {
  return Math.floor(Date.now() / 1000) - UNSETTLED_SECONDS;
}

export async function storedBytes(shell: Shell): Promise<number> {
  // It fails, but still gives the sum, if another process renames a file meanwhile.
  const { output } = await shell.attempt('du -sk "$STORE/objects"');
  return Number.parseInt(output, 10) * 1024;
}
