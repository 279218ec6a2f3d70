// A copy of a Dockerfile and of the files that it copies. The engine sees only the copy, which has no link in it.
import { constants, realpathSync } from 'node:fs';
import { lstat, mkdir, open, readdir, realpath, writeFile } from 'node:fs/promises';
import { basename, dirname, join } from 'node:path';
import { GloveboxError } from '../../host/errors.js';
import { configFile, contains, homeFolder, stateFolder } from '../../host/folders.js';
import { sha256 } from '../../host/hash.js';
import { routeTo } from '../../host/programs.js';
import { counted, shorten } from '../../host/text.js';
import type { SandboxSpec } from '../backend.js';
import { readSmallFile } from '../small-file.js';
import { tagOf } from './layers.js';
import { selectionOf } from './selection.js';

const MAX_BYTES = 256 * 2 ** 20;
const MAX_ENTRIES = 50_000;

type Spec = Pick<SandboxSpec, 'workspace' | 'hostEnv' | 'settings' | 'signal' | 'warn'>;

/** Undefined if it is missing, over 1 MiB, or reached by a link that the agent could have made. */
export function readDockerfile(path: string, spec: Spec): { text: string; folder: string } | undefined {
  const route = routeTo(path);
  const writable = [spec.workspace, ...spec.settings.volumes.map((volume) => volume.split(':', 1).join(''))];
  if (!route || route.links.some((link) => writable.some((folder) => contains(folder, link.path)))) return undefined;
  const text = readSmallFile(route.real);
  return text === undefined ? undefined : { text, folder: realpathSync(dirname(path)) };
}

/** Fills the empty folder `copy` with `Dockerfile` and `context/`, and returns the tag of that content. */
export async function copySource(path: string, copy: string, spec: Spec): Promise<string> {
  const dockerfile = readDockerfile(path, spec);
  if (!dockerfile) {
    throw new GloveboxError(
      `${path} cannot be built. Name a Dockerfile of up to 1 MiB, by a path that has no link inside the workspace.`,
    );
  }
  const { text, folder: top } = dockerfile;
  const selection = selectionOf(text, await ignoreFileIn(top, basename(path)));
  const ours = [homeFolder, stateFolder, configFile].flatMap((place) => routeTo(place(spec.hostEnv))?.real ?? []);
  const context = join(copy, 'context');
  const content: unknown[] = [text];
  const links: string[] = [];
  const room = { bytes: MAX_BYTES, entries: MAX_ENTRIES };
  const spend = (bytes: number) => {
    room.bytes -= bytes;
    room.entries -= 1;
    if (room.bytes >= 0 && room.entries >= 0) return;
    throw new GloveboxError(`${path} copies over 256 MB or 50,000 files. Copy fewer, or list some in .dockerignore.`);
  };

  async function copyFolder(folder: string): Promise<void> {
    if (ours.includes(join(top, folder)) && selection.takes(join(folder, '.any'))) refuseOwn(path, join(top, folder));
    const entries = await readdir(join(top, folder), { withFileTypes: true });
    for (const entry of entries.sort((one, other) => (one.name < other.name ? -1 : 1))) {
      spec.signal.throwIfAborted();
      const name = join(folder, entry.name);
      if (!selection.takes(name) && !(!entry.isFile() && selection.mayTakeBelow(name))) continue;
      if (ours.includes(join(top, name))) refuseOwn(path, join(top, name));
      if (entry.isSymbolicLink()) links.push(name);
      if (entry.isDirectory()) {
        spend(0);
        await mkdir(join(context, name));
        content.push(name);
        await copyFolder(name);
      }
      if (!entry.isFile()) continue;
      const { bytes, mode } = await readUnlinked(join(top, name), spend);
      await writeFile(join(context, name), bytes, { mode });
      content.push([name, mode, sha256(bytes)]);
    }
  }

  await writeFile(join(copy, 'Dockerfile'), text);
  await mkdir(context);
  await copyFolder('');
  if (links.length > 0) {
    spec.warn(`The build of ${path} is not given ${counted(links.length, 'link')}: ${shorten(links.join(', '), 200)}`);
  }
  return tagOf('source', content);
}

function refuseOwn(path: string, own: string): never {
  throw new GloveboxError(`${path} would copy ${own}, which no sandbox may see. Move it to a folder of its own.`);
}

/** One that cannot be read must not pass for one that hides nothing. */
async function ignoreFileIn(folder: string, dockerfileName: string): Promise<string> {
  for (const name of [`${dockerfileName}.dockerignore`, '.containerignore', '.dockerignore']) {
    const path = join(folder, name);
    if (!(await lstat(path).catch(() => undefined))) continue;
    const text = readSmallFile(path);
    if (text === undefined) throw new GloveboxError(`${path} cannot be read. Make it a plain file of up to 1 MiB.`);
    return text;
  }
  return '';
}

/** Another conversation's agent may be at work there, and swap a folder for a link at any moment. */
async function readUnlinked(path: string, spend: (bytes: number) => void): Promise<{ bytes: Buffer; mode: number }> {
  const file = await open(path, constants.O_RDONLY | constants.O_NOFOLLOW | constants.O_NONBLOCK);
  try {
    const info = await file.stat();
    const opened = await realpath(process.platform === 'linux' ? `/proc/self/fd/${file.fd}` : path);
    if (opened !== path || !info.isFile()) throw new GloveboxError(`${path} changed while it was read. Try again.`);
    spend(info.size);
    return { bytes: await file.readFile(), mode: info.mode & 0o100 ? 0o755 : 0o644 };
  } finally {
    await file.close();
  }
}
