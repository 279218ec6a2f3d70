// What is at a path, as a short string. Two copies of a workspace are compared by these alone.
// Paths are relative and Latin-1, one character a byte, so that a name that is not UTF-8 arrives as it is.
import * as z from 'zod';

export const MAX_ENTRIES = 500_000;
export const MAX_FILE_BYTES = 2 * 2 ** 30;

export const FOLDER = 'folder';
/** A socket, a pipe or a device. */
export const SPECIAL = 'special';
/** Too large, too deep or closed to us. What is below it is unknown, not gone. */
export const UNREADABLE = 'unreadable';

export const Entry = z
  .string()
  .regex(/^(folder|special|unreadable|link [\x01-\xff]{1,4096}|file [0-7]{1,3} \d{1,10} [0-9a-f]{64})$/);

export const Path = z
  .string()
  .regex(/^[\x01-\xff]{1,4096}$/)
  .refine((path) => path.split('/').every((name) => name !== '' && name !== '.' && name !== '..'));

export type Entries = Map<string, string>;

/** Undefined stands for nothing at the path. */
export interface Change {
  path: string;
  from?: string | undefined;
  to?: string | undefined;
}

/** One of the two copies. */
export interface Side {
  scan(): Promise<Entries>;
  /** The first `size` bytes of a file, or fewer. */
  read(path: string, size: number): AsyncIterable<Buffer>;
  /** Throws, and changes nothing, unless the path still holds `from` and the content is that of `to`. */
  put(change: Change, content: AsyncIterable<Buffer> | Buffer[]): Promise<void>;
}

export function fileIn(entry: string | undefined): { mode: number; size: number; hash: string } | undefined {
  const [kind, mode = '', size, hash = ''] = entry?.split(' ') ?? [];
  return kind === 'file' ? { mode: Number.parseInt(mode, 8), size: Number(size), hash } : undefined;
}

export function linkIn(entry: string | undefined): Buffer | undefined {
  return entry?.startsWith('link ') ? Buffer.from(entry.slice('link '.length), 'latin1') : undefined;
}

/** The path itself, and each folder above it. */
export function lineageOf(path: string): string[] {
  const lineage = [path];
  for (let at = path.indexOf('/'); at >= 0; at = path.indexOf('/', at + 1)) lineage.push(path.slice(0, at));
  return lineage;
}
