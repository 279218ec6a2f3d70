// What the far sandbox is given. The user's repository and settings are here, so it is decided here.
import { dirname, join, relative } from 'node:path';
import { asBytes } from '../../../host/byte-strings.js';
import { contains } from '../../../host/folders.js';
import type { SandboxSpec } from '../../backend.js';
import { asReadOnly, type Mount } from '../../mounts/mounts.js';
import { workspaceMounts } from '../../mounts/workspace-mounts.js';
import { userSettings } from '../../user-settings.js';

export interface Plan {
  /** The folder here that the far copy follows: the workspace, or in the other modes its stand-in. */
  source: string;
  /** Each `source` is relative to the far copy. */
  mounts: Mount[];
  /** As `SyncOptions` takes them. */
  pinned: string[];
  withheld: string[];
  env: Record<string, string>;
  registries: string[];
  warnings: string[];
}

export async function planFor(spec: SandboxSpec): Promise<Plan> {
  const { workspace, guestScript } = spec;
  // What an earlier run wrote there must still come back, so only the mounts are made read-only, at the end.
  const given = await workspaceMounts({ ...spec, readOnly: false }, { canOverlay: false });
  const user = userSettings(spec.hostEnv, workspace);
  const top = given.mounts.findLast((mount) => mount.path === workspace);
  const plan: Plan = {
    source: (top && 'source' in top && top.source) || workspace,
    mounts: [...user.mounts],
    pinned: [],
    withheld: [],
    // The paths of certificates mean nothing there.
    env: Object.fromEntries(Object.entries(user.env).filter(([, value]) => !user.certificates.includes(value))),
    registries: user.registries,
    warnings: [...given.warnings],
  };
  const absent: string[] = [];
  for (const mount of new Map(given.mounts.map((each) => [each.path, each])).values()) {
    const below = contains(workspace, mount.path) ? relative(workspace, mount.path) : undefined;
    if (mount.kind !== 'read-only' && mount.kind !== 'writable') {
      plan.mounts.push(mount);
      if (below) plan.withheld.push(asBytes(below));
    } else if (below !== undefined && (mount.source ?? mount.path) === join(plan.source, below)) {
      plan.mounts.push({ ...mount, source: below });
      if (mount.kind === 'read-only') plan.pinned.push(asBytes(below));
    } else {
      absent.push(mount.path);
    }
  }
  // The host loads parts of Glovebox as a run goes on.
  if (contains(plan.source, guestScript)) plan.pinned.push(asBytes(relative(plan.source, dirname(guestScript))));
  const [outermost] = absent.sort((one, other) => one.length - other.length);
  if (outermost) {
    plan.warnings.push(
      `Only the workspace is sent to the other machine, and not ${outermost}, so git may not work there. ` +
        'Start from the top of an ordinary clone.',
    );
  }
  return spec.readOnly ? { ...plan, mounts: plan.mounts.map(asReadOnly) } : plan;
}
