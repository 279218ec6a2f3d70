import { chmod, readdir, rm } from 'node:fs/promises';
import { join } from 'node:path';
import { GloveboxError, messageOf } from '../host/errors.js';

/** Call only when no sandbox uses the folder. It follows no link. */
export async function removePrivateFolder(folder: string): Promise<void> {
  const remove = () => rm(folder, { recursive: true, force: true });
  try {
    // Go's module cache, for one, leaves folders that their owner may not change.
    await remove().catch(() => makeWritable(folder).then(remove));
  } catch (error) {
    throw new GloveboxError(`${folder} could not be removed: ${messageOf(error)}. Remove it by hand and try again.`);
  }
}

async function makeWritable(folder: string): Promise<void> {
  await chmod(folder, 0o700);
  for (const entry of await readdir(folder, { withFileTypes: true })) {
    if (entry.isDirectory()) await makeWritable(join(folder, entry.name));
  }
}
