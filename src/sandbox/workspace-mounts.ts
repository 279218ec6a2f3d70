// The user's folders as a sandbox sees them, on any back end: the workspace, the guard on its git, and the volumes.
import { dirname } from 'node:path';
import { contains } from '../host/folders.js';
import type { SandboxSpec } from './backend.js';
import { gitMounts } from './git/mounts.js';
import type { Mount } from './mounts.js';

export interface WorkspaceMounts {
  /** Of two at one path, the later wins. */
  mounts: Mount[];
  /** Host paths that the back end must watch with `watchPins`. */
  pinned: string[];
  warnings: string[];
}

/** With `canOverlay` false, no mount needs the kernel's overlay. The first call may have to copy or clone. */
export async function workspaceMounts(
  spec: SandboxSpec,
  { canOverlay }: { canOverlay: boolean },
): Promise<WorkspaceMounts> {
  const own =
    spec.mode === 'mount'
      ? inPlace(spec)
      : await (await import('./modes/private-workspace.js')).privateWorkspace(spec, canOverlay);
  if (spec.settings.volumes.length === 0) return own;
  return (await import('./modes/volume-mounts.js')).withVolumes(spec, own, canOverlay);
}

function inPlace({ workspace, hostEnv }: SandboxSpec): WorkspaceMounts {
  const git = gitMounts(workspace, hostEnv);
  return { ...git, mounts: [{ kind: 'writable', path: workspace }, ...git.mounts] };
}

/**
 * The host loads parts of Glovebox as a run goes on, so where its bundle lies in the workspace it is read-only.
 * Each folder on the way is a mount point too, since those cannot be renamed.
 */
export function ownCode({ workspace, mode, guestScript }: SandboxSpec): Mount[] {
  const bundle = dirname(guestScript);
  if (mode !== 'mount' || !contains(workspace, bundle)) return [];
  const mounts: Mount[] = [{ kind: 'read-only', path: bundle }];
  for (let folder = dirname(bundle); contains(workspace, folder); folder = dirname(folder)) {
    mounts.push({ kind: 'writable', path: folder });
  }
  return mounts;
}
