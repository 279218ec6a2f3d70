import { dirname } from 'node:path';
import { contains } from '../../host/folders.js';
import type { SandboxSpec } from '../backend.js';
import type { Mount } from './mounts.js';

/**
 * The host loads parts of Glovebox as a run goes on, so where its bundle lies in the workspace it is read-only.
 * Each folder on the way is a mount point too, since those cannot be renamed.
 */
export function ownCode({ workspace, mode, readOnly, guestScript }: SandboxSpec): Mount[] {
  const bundle = dirname(guestScript);
  if (readOnly || mode !== 'mount' || !contains(workspace, bundle)) return [];
  const mounts: Mount[] = [{ kind: 'read-only', path: bundle }];
  for (let folder = dirname(bundle); contains(workspace, folder); folder = dirname(folder)) {
    mounts.push({ kind: 'writable', path: folder });
  }
  return mounts;
}
