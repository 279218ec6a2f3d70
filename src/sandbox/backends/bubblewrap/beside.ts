// Fits the host's programs together with the folders that are not the host's own at their path: volumes and layers.
import { statSync } from 'node:fs';
import { contains } from '../../../host/folders.js';
import type { SandboxSpec } from '../../backend.js';
import { clearWayTo } from '../../modes/mount-point.js';
import type { Mount } from '../../mounts/mounts.js';
import { parseVolume, refusal } from '../../mounts/volumes.js';

/** Those of `programs` that can still be shown. None may have its mount point where the agent can make a link. */
export function beside(programs: Mount[], folders: Mount[], { settings }: SandboxSpec): Mount[] {
  const replaced = folders.filter((mount) => 'source' in mount);
  const kept = programs.filter(({ path }) => !replaced.some((folder) => contains(folder.path, path)));
  for (const volume of settings.volumes.map(parseVolume)) {
    const { host, guest } = volume;
    const covered = host !== guest && programs.find(({ path }) => contains(guest, path));
    if (covered) throw refusal(volume, `would cover ${covered.path}`, 'Choose another path inside.');
    clearWayTo(guest, [...kept, ...folders], statSync(host).isFile() ? 'file' : 'folder');
  }
  return kept;
}
