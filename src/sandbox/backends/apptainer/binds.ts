// Mounts as Apptainer's options. It can only bind, so texts, links and empty folders are made in a scratch folder.
import { lstatSync, mkdirSync, renameSync, rmSync, statSync, symlinkSync, writeFileSync } from 'node:fs';
import { dirname, join, relative } from 'node:path';
import { contains } from '../../../host/folders.js';
import type { Mount } from '../../mounts/mounts.js';

interface Bind {
  path: string;
  source: string;
  isWritable: boolean;
  /** Made just now, so that mount points can be made in it with no fear of links. */
  isOurs: boolean;
}

/** `root`, if given, is an empty folder that stands in for an image. Of two mounts at one path, the later wins. */
export function bindOptions(mounts: Mount[], scratch: string, root?: string): string[] {
  const byPath = new Map(mounts.map((mount) => [mount.path, mount]));
  const ordered = [...byPath.values()].sort((one, other) => one.path.length - other.path.length);
  const binds: Bind[] = [];
  for (const mount of ordered) {
    const outer = binds.findLast((bind) => contains(bind.path, mount.path));
    const folder = outer ? outer.isOurs && outer.source : root;
    const point = folder && join(folder, relative(outer?.path ?? '/', mount.path));
    if (point) mkdirSync(dirname(point), { recursive: true });
    if (mount.kind === 'link') {
      if (point) symlinkSync(mount.target, point);
      continue;
    }
    const bind = bindOf(mount, join(scratch, `mount-${binds.length}`));
    if (point) makePoint(point, statSync(bind.source).isDirectory());
    binds.push(bind);
  }
  // Each field is quoted as in CSV, so that a comma in a path stays in the path.
  const field = (text: string) => `"${text.replaceAll('"', '""')}"`;
  return binds.flatMap(({ source, path, isWritable }) => [
    '--mount',
    ['type=bind', field(`source=${source}`), field(`destination=${path}`), ...(isWritable ? [] : ['ro'])].join(),
  ]);
}

function bindOf(mount: Exclude<Mount, { kind: 'link' }>, spare: string): Bind {
  const { path } = mount;
  if (mount.kind === 'read-only' || mount.kind === 'writable') {
    return { path, source: mount.source ?? path, isWritable: mount.kind === 'writable', isOurs: false };
  }
  if (mount.kind === 'text') writeFileSync(spare, mount.text);
  else if (mount.kind === 'empty') mkdirSync(spare);
  else throw new Error(`Apptainer cannot make the mount at ${path}.`);
  return { path, source: spare, isWritable: false, isOurs: true };
}

function makePoint(path: string, isFolder: boolean): void {
  if (isFolder) mkdirSync(path, { recursive: true });
  else writeFileSync(path, '');
}

/**
 * `folder` is the agent's to rearrange, and appears at `inside`. Each name in it that has mounts below it becomes a
 * mount of its own, which cannot be renamed, and whatever the agent left at that name is moved out of the way.
 */
export function anchorsIn(folder: string, inside: string, mounts: Mount[]): Mount[] {
  const below = mounts.filter(({ path }) => path !== inside && contains(inside, path));
  const names = new Set(below.map(({ path }) => relative(inside, path).split('/', 1).join('')));
  return [...names].flatMap((name): Mount[] => {
    const path = join(inside, name);
    const direct = below.findLast((mount) => mount.path === path);
    const isBind = direct?.kind === 'read-only' || direct?.kind === 'writable';
    const isFolder = isBind ? statSync(direct.source ?? path).isDirectory() : direct?.kind !== 'text';
    const point = join(folder, name);
    const found = lstatSync(point, { throwIfNoEntry: false });
    if (found && !(isFolder && found.isDirectory())) {
      if (found.isSymbolicLink() || (found.isFile() && found.size === 0)) rmSync(point);
      else renameSync(point, join(folder, `moved-${Date.now()}-${name.slice(0, 50)}`));
    }
    makePoint(point, isFolder);
    return direct ? [] : [{ kind: 'empty', path }];
  });
}
