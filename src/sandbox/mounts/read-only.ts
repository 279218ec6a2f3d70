// A sandbox that cannot change the user's files. The back end is asked for read-only mounts, and then the kernel is
// asked what it made of them: some engines leave writable whatever is mounted below a read-only folder.
import { GloveboxError } from '../../host/errors.js';
import { contains } from '../../host/folders.js';
import { shorten } from '../../host/text.js';
import type { Files } from '../files.js';
import { findRepository } from '../git/repository.js';
import type { SandboxOptions } from '../sandbox.js';
import { parseVolume } from './volumes.js';

type Place = Pick<SandboxOptions, 'workspace' | 'settings' | 'hostEnv'>;

/** Call before anything of the agent's has run. */
export async function checkReadOnly(files: Files, { workspace, settings, hostEnv }: Place): Promise<void> {
  const found = findRepository(workspace, hostEnv);
  const git = found && 'top' in found ? [found.top, found.common] : [];
  const volumes = settings.volumes.map((volume) => parseVolume(volume).guest);
  const table = await files.read('/proc/self/mountinfo').then(String, () => '');
  const fault = faultIn(table, workspace, [...git, ...volumes]);
  if (!fault) return;
  throw new GloveboxError(`Plan mode cannot be enforced here, since ${fault}. Use --sandbox bubblewrap, or --no-plan.`);
}

/** `table` is in the form of /proc/self/mountinfo. */
export function faultIn(table: string, workspace: string, others: string[]): string | undefined {
  const isWritable = new Map<string, boolean>();
  for (const line of table.split('\n')) {
    const [, , , , point, ofMount, ...rest] = line.split(' ');
    // An overlay with no upper layer is read-only as a file system, and not as a mount.
    const isReadOnly = [ofMount, rest.at(-1)].some((options) => /^ro(,|$)/.test(options ?? ''));
    // Of two mounts at one path, the later is on top.
    if (point) isWritable.set(unescaped(point), !isReadOnly);
  }
  if (!isWritable.has(workspace)) return 'the sandbox does not say how the workspace is mounted';
  for (const [point, writable] of isWritable) {
    const isUsers = [workspace, ...others].some((folder) => contains(folder, point));
    if (writable && isUsers) return `${shorten(point, 500)} is still writable in the sandbox`;
  }
  return undefined;
}

function unescaped(path: string): string {
  return path.replace(/\\([0-7]{3})/g, (_, octal: string) => String.fromCharCode(Number.parseInt(octal, 8)));
}
