// A back end follows links as it makes a mount point, so one that lies in another mount is looked at first.
// No sandbox of the conversation runs meanwhile.
import { lstatSync, mkdirSync, writeFileSync } from 'node:fs';
import { dirname, join, relative } from 'node:path';
import { UsageError } from '../../host/errors.js';
import { contains } from '../../host/folders.js';
import type { Mount } from '../mounts/mounts.js';

/** Refuses a way with a link in it. Makes a missing point, which an engine would leave owned by root. */
export function clearWayTo(path: string, mounts: Mount[], kind: 'file' | 'folder'): void {
  const holder = mounts
    .filter((mount) => mount.path !== path && contains(mount.path, path))
    .sort((one, other) => one.path.length - other.path.length)
    .at(-1);
  if (holder?.kind !== 'read-only' && holder?.kind !== 'writable') return;
  const source = holder.source ?? holder.path;
  const way = relative(holder.path, path);
  const isThere = [source, holder.over?.lower ?? []].flat().map((root) => leadsThere(root, way, kind, path));
  if (isThere.includes(true) || holder.over) return;
  if (holder.kind === 'read-only') {
    throw new UsageError(`Nothing can be mounted at ${path}, since ${holder.path} is read-only. Choose another path.`);
  }
  const point = join(source, way);
  mkdirSync(kind === 'folder' ? point : dirname(point), { recursive: true });
  if (kind === 'file') writeFileSync(point, '', { flag: 'wx' });
}

function leadsThere(root: string, way: string, kind: 'file' | 'folder', path: string): boolean {
  let place = root;
  for (const name of way.split('/')) {
    place = join(place, name);
    const info = lstatSync(place, { throwIfNoEntry: false });
    if (!info) return false;
    const needed = place === join(root, way) ? kind : 'folder';
    if (needed === 'file' ? info.isFile() : info.isDirectory()) continue;
    const fault = info.isSymbolicLink() ? 'is a link' : `is not a ${needed}`;
    throw new UsageError(
      `Nothing can be mounted at ${path}, since ${place} ${fault}. Remove it, or choose another path.`,
    );
  }
  return true;
}
