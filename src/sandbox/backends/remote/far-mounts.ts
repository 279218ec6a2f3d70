// In the far program's bundle this stands in for workspace-mounts.ts. The host has decided the mounts already, where
// the user's repository and settings are, and the ordinary back end on the far machine carries them out.
import type { Mount } from '../../mounts/mounts.js';
import type { WorkspaceMounts } from '../../mounts/workspace-mounts.js';

let decided: Mount[] = [];

export function useMounts(mounts: Mount[]): void {
  decided = mounts;
}

export async function workspaceMounts(): Promise<WorkspaceMounts> {
  return { mounts: decided, pinned: [], warnings: [] };
}
