import { createWriteStream } from 'node:fs';
import { rename, rm } from 'node:fs/promises';
import { pipeline } from 'node:stream/promises';
import { Home } from '../../conversation/home.js';
import { hasHadSecrets } from '../../conversation/past/archive.js';
import { GloveboxError, messageOf } from '../../host/errors.js';
import { EXIT } from '../exit-status.js';
import { complain, printBytes } from '../output.js';

export default async function exportCommand(
  given: string,
  flags: { output?: string; files?: boolean },
): Promise<number> {
  await using home = await Home.open();
  const { id } = await home.find(given);
  const path = flags.output ?? (process.stdout.isTTY ? `${id}.glovebox` : '-');
  const bytes = home.export(id, { files: flags.files });
  if (path === '-') await printBytes(bytes);
  else await save(bytes, path);
  if (flags.files === undefined && (await hasHadSecrets(home, id))) {
    complain('The files are left out, since the agent had secrets that they could hold. --files takes them along.');
  }
  return EXIT.finished;
}

/** A failure leaves an older file of that name as it was. */
async function save(bytes: AsyncIterable<Uint8Array>, path: string): Promise<void> {
  const partial = `${path}.${process.pid}.part`;
  try {
    await pipeline(bytes, createWriteStream(partial, { flags: 'wx', mode: 0o600, flush: true }));
    await rename(partial, path);
  } catch (error) {
    await rm(partial, { force: true }).catch(() => {});
    if (error instanceof GloveboxError) throw error;
    throw new GloveboxError(`${path} could not be written (${messageOf(error)}). Name another file with --output.`);
  }
  complain(`Wrote ${path}. On the other machine: glovebox import ${path}`);
}
