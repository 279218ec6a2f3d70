// An edit writes a draft beside its file and then renames it. One that was cut off in between has left that draft.
import { type Action, pathsOf } from '../../events/actions.js';
import type { Run } from '../run.js';
import { unlessAborted } from '../unless-aborted.js';

export async function removeHalfWritten(action: Action, { sandbox, signal }: Run): Promise<void> {
  // A draft that stays is only litter, and no reason to end the run.
  for (const path of writtenBy(action)) await unlessAborted(sandbox.files.removeDrafts(path), signal).catch(() => {});
}

function writtenBy(action: Action): string[] {
  if (action.kind === 'edit_file') return [action.path];
  return action.kind === 'apply_patch' ? action.files.flatMap(pathsOf) : [];
}
