import { UsageError } from '../host/errors.js';
import type { Files } from './files.js';

/** Only the sandbox can tell, since the folder may be in its image, a volume or a clone. */
export async function checkWorkdir(files: Files, workdir: string): Promise<void> {
  const found = await files.stat(workdir).catch(() => undefined);
  if (found?.kind === 'folder') return;
  throw new UsageError(
    `The working folder ${files.resolve(workdir)} ${found ? 'is not a folder' : 'does not exist'} in the sandbox. ` +
      'Make it, or name another with --workdir.',
  );
}
