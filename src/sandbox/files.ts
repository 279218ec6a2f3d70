// Files as the sandbox sees them. The guest resolves every path, so a link can lead nowhere that the agent cannot go.
import { posix } from 'node:path';
import * as z from 'zod';
import type { Guest } from './guest.js';

const FileKind = z.enum(['file', 'folder', 'link', 'other']);
const FileInfo = z.object({
  kind: FileKind,
  size: z.number(),
  mode: z.number().optional(),
  realPath: z.string().max(4096),
});
export type FileInfo = z.infer<typeof FileInfo>;

const Listing = z.object({
  entries: z.array(z.object({ name: z.string().max(1024), kind: FileKind })),
  /** How many entries the folder has, which may be more than were listed. */
  total: z.number(),
});
export type Listing = z.infer<typeof Listing>;

const DEFAULT_READ_BYTES = 16 * 1024 * 1024;
const DEFAULT_ENTRIES = 10_000;

/** A path is absolute, or relative to the workspace. A refusal by the system is thrown as a `GuestError`, with a `code` such as `EROFS`. */
export class Files {
  #guest: () => Promise<Guest>;
  #workspace: string;

  constructor(guest: () => Promise<Guest>, workspace: string) {
    this.#workspace = workspace;
    this.#guest = guest;
  }

  resolve(path: string): string {
    return path.startsWith('/') ? path : `${this.#workspace}/${path}`;
  }

  /** Follows links. Undefined if nothing is there. */
  async stat(path: string): Promise<FileInfo | undefined> {
    const guest = await this.#guest();
    const { value } = await guest.ask({ op: 'stat', path: this.resolve(path) }, FileInfo.nullable());
    return value ?? undefined;
  }

  /** @internal Resolves the links of the folders on the way, as far as those exist, and not that of the last name. */
  async placeOf(name: string): Promise<string> {
    const path = this.resolve(name);
    const folder = posix.dirname(path);
    const real = folder === '/' ? folder : ((await this.stat(folder))?.realPath ?? (await this.placeOf(folder)));
    return posix.join(real, posix.basename(path));
  }

  /** Up to `length` bytes of a regular file. A pipe or a device is refused, so this never blocks. */
  async read(
    path: string,
    { offset = 0, length = DEFAULT_READ_BYTES }: { offset?: number; length?: number } = {},
  ): Promise<Buffer> {
    const guest = await this.#guest();
    const { output } = await guest.ask({ op: 'read', path: this.resolve(path), offset, length }, z.null(), {
      maxOutputBytes: length,
    });
    return output;
  }

  /** All or nothing. Makes missing folders, writes through a link, and keeps the file's mode and owner. `mode` is for a new file. */
  async write(path: string, content: Uint8Array | string, { mode }: { mode?: number } = {}): Promise<void> {
    const bytes = typeof content === 'string' ? Buffer.from(content) : content;
    const guest = await this.#guest();
    await guest.ask({ op: 'write', path: this.resolve(path), size: bytes.length, mode }, z.null(), { input: bytes });
  }

  /** @internal Removes what a `write` of this path has left, if the sandbox ended in the middle of it. */
  async removeDrafts(path: string): Promise<void> {
    const guest = await this.#guest();
    await guest.ask({ op: 'remove_drafts', path: this.resolve(path) }, z.null());
  }

  /** The first `limit` entries by name. Links among them are not followed. */
  async list(path: string, limit = DEFAULT_ENTRIES): Promise<Listing> {
    const guest = await this.#guest();
    const { value } = await guest.ask({ op: 'list', path: this.resolve(path), limit }, Listing);
    return value;
  }

  /** Removes one file, if it is there. */
  async remove(path: string): Promise<void> {
    const guest = await this.#guest();
    await guest.ask({ op: 'remove', path: this.resolve(path) }, z.null());
  }
}
