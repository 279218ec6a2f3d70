// The files as a patch would leave them. They are held in memory until every part of it has fitted, and then written.
import { dirname } from 'node:path/posix';
import type { Files } from '../../sandbox/files.js';
import { GuestError } from '../../sandbox/guest.js';
import type { Sandbox } from '../../sandbox/sandbox.js';
import { loadBytes } from '../editor/load.js';
import { ToolError } from '../tool.js';

const MAX_LOADED_BYTES = 100 * 1024 * 1024;

/** Bytes are undefined where there is no file. */
export interface Entry {
  /** With links resolved, so that two names of one file meet here. */
  path: string;
  before: Buffer | undefined;
  after: Buffer | undefined;
  modeBefore: number | undefined;
  /** For a file that does not exist yet. */
  modeAfter?: number;
}

export class WriteFailure extends Error {
  /** `stuck` are the files that were changed and could not be put back. */
  constructor(
    readonly path: string,
    readonly refusal: GuestError,
    readonly stuck: string[],
  ) {
    super(refusal.message);
  }
}

export class Draft {
  #sandbox: Sandbox;
  #files: Files;
  /** Outermost first. */
  #newFolders: string[] = [];
  #entries = new Map<string, Entry>();
  #loadedBytes = 0;

  constructor(sandbox: Sandbox) {
    this.#sandbox = sandbox;
    this.#files = sandbox.files;
  }

  get changed(): Entry[] {
    const isSame = ({ before, after }: Entry) => (before && after ? before.equals(after) : before === after);
    return [...this.#entries.values()].filter((entry) => !isSame(entry));
  }

  async open(name: string): Promise<Entry> {
    const info = await this.#files.stat(name);
    const path = info?.realPath ?? (await this.#files.placeOf(name));
    const known = this.#entries.get(path);
    if (known) return known;
    const before = info && (await loadBytes(this.#files, info));
    this.#loadedBytes += before?.length ?? 0;
    if (this.#loadedBytes > MAX_LOADED_BYTES) throw new ToolError('These files pass 100 MB. Use several patches.');
    const entry = { path, before, after: before, modeBefore: info?.mode };
    this.#entries.set(path, entry);
    return entry;
  }

  async isLink(name: string, { path }: Entry): Promise<boolean> {
    return (await this.#files.placeOf(name)) !== path;
  }

  /** If the system refuses one file, the others are put back. Removals come last, so a crash loses no content. */
  async write(): Promise<void> {
    const { changed } = this;
    const done: Entry[] = [];
    for (const entry of [...changed.filter(({ after }) => after), ...changed.filter(({ after }) => !after)]) {
      try {
        if (!entry.before) await this.#noteNewFolders(dirname(entry.path));
        await this.#put(entry.path, entry.after, entry.modeAfter);
        done.push(entry);
        // A link that led nowhere has a target only now.
        if (!entry.before) entry.path = (await this.#files.stat(entry.path))?.realPath ?? entry.path;
      } catch (error) {
        if (!(error instanceof GuestError)) throw error;
        throw new WriteFailure(entry.path, error, await this.#putBack(done));
      }
    }
  }

  async #putBack(done: Entry[]): Promise<string[]> {
    const stuck: string[] = [];
    for (const { path, before, modeBefore } of done.reverse()) {
      await this.#put(path, before, modeBefore).catch(() => stuck.push(path));
    }
    if (this.#newFolders.length > 0) await this.#sandbox.exec(['rmdir', ...this.#newFolders.reverse()]).catch(() => {});
    return stuck;
  }

  async #noteNewFolders(folder: string): Promise<void> {
    if (await this.#files.stat(folder)) return;
    await this.#noteNewFolders(dirname(folder));
    this.#newFolders.push(folder);
  }

  #put(path: string, bytes: Buffer | undefined, mode: number | undefined): Promise<void> {
    return bytes ? this.#files.write(path, bytes, { mode }) : this.#files.remove(path);
  }
}
