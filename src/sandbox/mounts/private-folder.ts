import { chmodSync, mkdirSync } from 'node:fs';
import { chmod, lstat, readdir, rm } from 'node:fs/promises';
import { join } from 'node:path';
import { GloveboxError, messageOf } from '../../host/errors.js';

/** Call only when no sandbox uses the folder. It follows no link. */
export async function removePrivateFolder(folder: string): Promise<void> {
  try {
    // Go's module cache and the kernel's overlay leave folders that their owner may not change. They are opened
    // first, since a removal that has failed still goes on in the background.
    if ((await lstat(folder).catch(() => undefined))?.isDirectory()) await makeWritable(Buffer.from(folder));
    await rm(folder, { recursive: true, force: true });
  } catch (error) {
    throw new GloveboxError(`${folder} could not be removed: ${messageOf(error)}. Remove it by hand and try again.`);
  }
}

/** What fails here is left for the removal to report. */
async function makeWritable(folder: Buffer): Promise<void> {
  await chmod(folder, 0o700).catch(() => {});
  for (const entry of await readdir(folder, { withFileTypes: true, encoding: 'latin1' }).catch(() => [])) {
    if (entry.isDirectory()) await makeWritable(Buffer.concat([folder, Buffer.from(`/${entry.name}`, 'latin1')]));
  }
}

/** A folder in it that the agent is given, such as its home. */
export function makePrivate(privateFolder: string, name: string): string {
  const folder = join(privateFolder, name);
  mkdirSync(folder, { recursive: true, mode: 0o700 });
  // The agent can change this folder's mode, though not replace it.
  chmodSync(folder, 0o700);
  return folder;
}
