import { createReadStream } from 'node:fs';
import { stat } from 'node:fs/promises';
import { type Flags, fromFlags } from '../../choices/choices.js';
import { unusable } from '../../choices/text-file.js';
import { Home } from '../../conversation/home.js';
import type { ImportOptions } from '../../conversation/past/archive.js';
import { UsageError } from '../../host/errors.js';
import { importOpenHands, type OpenHandsCopy } from '../../interop/openhands/import.js';
import { conversationsIn } from '../../interop/openhands/log/files.js';
import { EXIT } from '../exit-status.js';
import { complain } from '../output.js';
import { printCopy } from '../views/files.js';

/** The first byte of gzip, and so of an export. No text starts with it. */
const EXPORT_START = 0x1f;

export default async function importCommand(path: string, flags: Flags): Promise<number> {
  const { workspace, sandbox } = fromFlags(flags);
  const options = { workspace, sandbox };
  const info =
    path === '-' ? undefined : await stat(path).catch((error: unknown) => Promise.reject(unusable(path, error)));
  await using home = await Home.open();
  if (info?.isDirectory()) return await importFolder(home, path, options);

  const { first, bytes } = await peek(path === '-' ? process.stdin : createReadStream(path), path);
  if (first === EXPORT_START) printCopy(await home.import(bytes, options));
  else printImport(await importOpenHands(home, info?.isFile() ? path : bytes, options));
  return EXIT.finished;
}

/** Of a folder of conversations, one that is damaged does not hold up the rest. */
async function importFolder(home: Home, folder: string, options: ImportOptions): Promise<number> {
  const found = await conversationsIn(folder);
  let status: number = EXIT.finished;
  for (const path of found.length > 0 ? found : [folder]) {
    try {
      printImport(await importOpenHands(home, path, options));
    } catch (error) {
      if (!(error instanceof UsageError)) throw error;
      complain(error.message);
      status = EXIT.usage;
    }
  }
  return status;
}

function printImport(copy: OpenHandsCopy): void {
  for (const note of copy.notes) complain(note);
  printCopy(copy);
}

/** A pipe can be read only once. */
async function peek(
  stream: AsyncIterable<Buffer>,
  path: string,
): Promise<{ first?: number; bytes: AsyncIterable<Buffer> }> {
  const chunks = stream[Symbol.asyncIterator]();
  const opening = await chunks.next().catch((error: unknown) => Promise.reject(unusable(path, error)));
  async function* whole(): AsyncGenerator<Buffer> {
    for (let next = opening; !next.done; next = await chunks.next()) yield next.value;
  }
  return { first: opening.value?.[0], bytes: whole() };
}
