// Brings the index up to date with the workspace, and writes it as a tree.
import { randomUUID } from 'node:crypto';
import type { Found } from './inspect.js';
import { joined, shown } from './paths.js';
import { Scanner } from './scanner.js';
import { gitFailed } from './service.js';
import type { Shell } from './shell.js';
import { type Edit, indexInfo } from './trees.js';
import { type Limits, sizeOf, storeIsFull } from './unavailable.js';

/** With more files than this, one pack is quicker than a sync for each. */
const MAX_LOOSE_FILES = 30;
/** A batch waits in the scratch folder, which may be memory. A file takes at least one block there. */
const MAX_BATCH_BYTES = 64 * 2 ** 20;
const BLOCK_BYTES = 4096;
/** The size of trees is not known beforehand, so the store is measured again after this many changes. */
const MEASURE_EVERY = 50;
const MAX_FAILED_FILES = 100;

/** Lives as long as its shell, which holds the index. */
export class Recorder {
  /** What the last record passed over, and why. A recorded file that is here keeps its older content. */
  skipped = new Map<string, string>();
  #shell: Shell;
  #limits: Limits;
  #scanner: Scanner;
  #isLoaded = false;
  #id: string | undefined;
  #ledgerLine = '';
  #suspects: string[] = [];
  #usedBytes = 0;
  #batches = 0;
  #failedFiles = 0;

  constructor(shell: Shell, limits: Limits) {
    this.#shell = shell;
    this.#limits = limits;
    this.#scanner = new Scanner(shell);
  }

  async record(): Promise<string> {
    await this.#load();
    const began = Math.floor(Date.now() / 1000);
    const { gone, changed, added, unreadable, ignored, found } = await this.#scanner.scan(this.#suspects);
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
    // With no entry to compare it with, git reads a file again.
    const removed = [...lost, ...this.#suspects.filter((path) => files.has(path))];
    if (removed.length > 0) await this.#shell.run('git update-index -z --force-remove --stdin', joined(removed));
    if (files.size > 0) await this.#addInBatches(files);
    if (!this.#id || removed.length + files.size > 0) this.#id = await this.#save();

    // Git would miss a second change within this second to a file whose date was set back, as `cp -p` does.
    const isSuspect = ({ mtime, ctime }: Found): boolean => ctime >= began - 1 && mtime < ctime;
    this.#suspects = [...files].filter(([, file]) => isSuspect(file)).map(([path]) => path);
    await this.#enterInLedger(`${this.#id} ${ignored}`);
    return this.#id;
  }

  /** Takes note of what a restore wrote, so that it is recorded even if it is ignored. */
  async adopt(edits: Edit[]): Promise<void> {
    await this.#load();
    await this.#scanner.want(edits.filter(([, entry]) => !entry).map(([path]) => path));
    await this.#shell.run('git update-index -z --index-info', indexInfo(edits));
    this.#id = await this.#save();
  }

  async #load(): Promise<void> {
    if (!this.#isLoaded) await this.#shell.run('load_index');
    this.#isLoaded = true;
  }

  async #save(): Promise<string> {
    return (await this.#shell.run(`save_index ${randomUUID()}`)).trim();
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
    let left = files.size;
    let batch: string[] = [];
    let bytes = 0;
    for (const [path, { size }] of files) {
      batch.push(path);
      bytes += size;
      left -= 1;
      if (left > 0 && bytes + batch.length * BLOCK_BYTES < MAX_BATCH_BYTES) continue;
      const isMany = batch.length > MAX_LOOSE_FILES;
      // Each loose file brings a few trees with it.
      await this.#reserve(isMany ? bytes : bytes + batch.length * 4 * BLOCK_BYTES);
      if (isMany) await this.#shell.run('gather');
      await this.#add(batch);
      if (isMany) await this.#shell.run('keep_gathered');
      batch = [];
      bytes = 0;
    }
  }

  async #reserve(bytes: number): Promise<void> {
    const fits = (): boolean => this.#usedBytes + bytes <= this.#limits.maxBytes;
    if (this.#batches++ % MEASURE_EVERY === 0 || !fits()) this.#usedBytes = await storedBytes(this.#shell);
    if (!fits()) throw storeIsFull(this.#limits);
    this.#usedBytes += bytes;
  }

  /** One file that changes under git's hands fails the whole command, so halving finds it. */
  async #add(paths: string[], triesLeft = 2): Promise<void> {
    const command = 'git update-index -z --add --remove --replace --stdin';
    const { ok, errors } = await this.#shell.attempt(command, joined(paths));
    if (ok) {
      const refused = errors ? paths.filter((path) => errors.includes(`Ignoring path ${path}\n`)) : [];
      for (const path of refused) this.skipped.set(path, 'git reserves its name');
      return;
    }
    if (/No space left|quota exceeded/.test(errors) || this.#failedFiles > MAX_FAILED_FILES) {
      throw gitFailed(shown(errors));
    }
    // A file that shrinks while it is mapped kills git, which leaves its lock. Only this shell uses that index.
    await this.#shell.run('rm -f "$TMPDIR/index.lock"');
    const [first = ''] = paths;
    if (paths.length > 1) {
      await this.#add(paths.slice(0, paths.length >> 1));
      await this.#add(paths.slice(paths.length >> 1));
    } else if (triesLeft > 0) {
      await this.#add(paths, triesLeft - 1);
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

export async function storedBytes(shell: Shell): Promise<number> {
  // It fails, but still gives the sum, if another process renames a file meanwhile.
  const { output } = await shell.attempt('du -sk "$STORE/objects"');
  return Number.parseInt(output, 10) * 1024;
}
