import { closeSync, constants, existsSync, fstatSync, openSync, readFileSync } from 'node:fs';

/** No file of settings comes near this. */
const MAX_BYTES = 1024 * 1024;

/** The text of a regular file of up to 1 MiB. Undefined for all else: a link is not followed, a pipe not waited for. */
export function readSmallFile(path: string | Buffer): string | undefined {
  // Cheaper than the error of a failed open.
  if (!existsSync(path)) return undefined;
  let file: number;
  try {
    file = openSync(path, constants.O_RDONLY | constants.O_NOFOLLOW | constants.O_NONBLOCK);
  } catch {
    return undefined;
  }
  try {
    const info = fstatSync(file);
    return info.isFile() && info.size <= MAX_BYTES ? readFileSync(file, 'utf8').replace(/^\ufeff/, '') : undefined;
  } finally {
    closeSync(file);
  }
}
