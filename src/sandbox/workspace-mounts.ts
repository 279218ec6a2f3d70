// The user's folders as a sandbox sees them, on any back end: the workspace, the guard on its git, and the volumes.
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

/** With `canOverlay` false, no mount is of a kind that needs the kernel's overlay. */
export async function workspaceMounts(spec: SandboxSpec, _options: { canOverlay: boolean }): Promise<WorkspaceMounts> {
  const git = gitMounts(spec.workspace, spec.hostEnv);
  return { ...git, mounts: [{ kind: 'writable', path: spec.workspace }, ...git.mounts] };
}
