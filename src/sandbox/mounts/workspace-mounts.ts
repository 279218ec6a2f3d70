// The user's folders as a sandbox sees them, on any back end: the workspace, the guard on its git, and the volumes.
import type { SandboxSpec } from '../backend.js';
import { gitMounts } from '../git/mounts.js';
import { asReadOnly, type Mount } from './mounts.js';

export interface WorkspaceMounts {
  /** Of two at one path, the later wins. */
  mounts: Mount[];
  /** Host paths that the back end must watch with `watchPins`. */
  pinned: string[];
  warnings: string[];
}

/** With `canOverlay` false, no mount needs the kernel's overlay. The first call may have to copy or clone. */
export async function workspaceMounts(
  given: SandboxSpec,
  { canOverlay }: { canOverlay: boolean },
): Promise<WorkspaceMounts> {
  const spec = { ...given, privateFolder: given.layersIn ?? given.privateFolder };
  const own =
    spec.mode === 'mount'
      ? inPlace(spec)
      : await (await import('../modes/private-workspace.js')).privateWorkspace(spec, canOverlay);
  const all =
    spec.settings.volumes.length === 0
      ? own
      : await (await import('../modes/volume-mounts.js')).withVolumes(spec, own, canOverlay);
  return spec.readOnly ? { ...all, mounts: all.mounts.map(asReadOnly) } : all;
}

function inPlace({ workspace, hostEnv }: SandboxSpec): WorkspaceMounts {
  const git = gitMounts(workspace, hostEnv);
  return { ...git, mounts: [{ kind: 'writable', path: workspace }, ...git.mounts] };
}
