// Turns mounts into binds of host paths. Each mount point in a folder of the host is made here, since the engine
// would make it as root, and the user could not remove it.
import { chmodSync, lstatSync, mkdirSync, renameSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { dirname, join, relative } from 'node:path';
import { GloveboxError } from '../../../host/errors.js';
import { contains } from '../../../host/folders.js';
import type { SandboxSpec } from '../../backend.js';
import type { Mount } from '../../mounts/mounts.js';
import { HOME } from '../../mounts/private-home.js';
import type { Bind } from './options.js';
import { containerFolder, digest } from './owned.js';

/** Folders of programs built for one platform, and the files that show that a project will have one. */
const PLATFORM_FOLDERS = {
  node_modules: ['package.json'],
  '.venv': ['pyproject.toml', 'requirements.txt', 'setup.py'],
};

/** Adds the private home and /tmp. Of two mounts at one path, the later wins. */
export function bindsFor(given: Mount[], spec: SandboxSpec): Bind[] {
  const made = join(containerFolder(spec), 'mounts');
  rmSync(made, { recursive: true, force: true });
  mkdirSync(made, { recursive: true, mode: 0o700 });
  const home = makePrivate(spec.privateFolder, 'home', 0o700);
  // Package managers work there under ids of their own.
  const tmp = makePrivate(spec.privateFolder, 'tmp', 0o1777);
  const inTmp = new Set(given.flatMap(({ path }) => /^\/tmp\/[^/]+/.exec(path) ?? []));
  const all: Mount[] = [
    { kind: 'writable', path: HOME, source: home },
    { kind: 'writable', path: '/tmp', source: tmp },
    // A mount point cannot be renamed, so the agent cannot put a link on the way to what lies below these.
    ...[...inTmp].map((path): Mount => ({ kind: 'empty', path })),
    ...given,
  ];
  const mounts = [...new Map(all.map((mount) => [mount.path, mount])).values()];
  const binds = mounts.sort((one, other) => one.path.length - other.path.length).map((mount) => bindOf(mount, made));
  for (const bind of binds) {
    const outer = binds.findLast((other) => other !== bind && contains(other.path, bind.path));
    if (outer) makeMountPoint(outer.source, relative(outer.path, bind.path), bind, outer.source === tmp);
  }
  return binds;
}

function bindOf(mount: Mount, made: string): Bind {
  const { path } = mount;
  const own = join(made, digest(path));
  switch (mount.kind) {
    case 'read-only':
    case 'writable':
      return { source: mount.source ?? path, path, isWritable: mount.kind === 'writable' };
    case 'text':
      writeFileSync(own, mount.text);
      chmodSync(own, 0o644);
      return { source: own, path, isWritable: false };
    case 'empty':
      mkdirSync(own);
      return { source: own, path, isWritable: false };
    default:
      throw new GloveboxError(`A container cannot have a ${mount.kind} at ${path}. Use --sandbox bubblewrap.`);
  }
}

function makePrivate(privateFolder: string, name: string, mode: number): string {
  const folder = join(privateFolder, name);
  mkdirSync(folder, { recursive: true, mode: 0o700 });
  // The agent can change this folder's mode, and as root its owner, though not replace it.
  if (statSync(folder).uid === process.getuid?.()) chmodSync(folder, mode);
  return folder;
}

/** Goes one name at a time and follows no link. In the private /tmp, what is in the way is moved aside. */
function makeMountPoint(folder: string, route: string, bind: Bind, mayClear: boolean): void {
  const names = route.split('/');
  const isFile = statSync(bind.source, { throwIfNoEntry: false })?.isDirectory() === false;
  let place = folder;
  for (const [index, name] of names.entries()) {
    place = join(place, name);
    const wantsFile = isFile && index === names.length - 1;
    const found = lstatSync(place, { throwIfNoEntry: false });
    if (found && !found.isSymbolicLink() && found.isDirectory() !== wantsFile) continue;
    if (found && !mayClear) throw new GloveboxError(`${place} is in the way of the mount at ${bind.path}. Move it.`);
    if (found) renameSync(place, join(dirname(place), `moved-${Date.now()}-${name.slice(0, 50)}`));
    if (wantsFile) writeFileSync(place, '', { flag: 'wx' });
    else mkdirSync(place);
  }
}

/** Private folders over the user's, so that builds for the engine's platform do not replace those for the host's. */
export function shadows(mounts: Mount[], spec: SandboxSpec): Mount[] {
  const top = mounts.findLast(({ path }) => path === spec.workspace);
  const folder = (top && 'source' in top && top.source) || spec.workspace;
  const look = (name: string) => lstatSync(join(folder, name), { throwIfNoEntry: false });
  return Object.entries(PLATFORM_FOLDERS).flatMap(([name, signs]): Mount[] => {
    if (!(look(name)?.isDirectory() ?? signs.some(look))) return [];
    const source = makePrivate(spec.privateFolder, `shadow-${name}`, 0o755);
    return [{ kind: spec.readOnly ? 'read-only' : 'writable', path: join(spec.workspace, name), source }];
  });
}
