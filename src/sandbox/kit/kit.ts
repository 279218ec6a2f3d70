// The kit is all that the guest needs in an image: the host's Node, with its own loader and libraries, and the bundle.
// The host's `script` goes too, to make a terminal in an image that cannot, and so does ripgrep.
// A kit is named by its content and appears whole or not at all. A link named by the files' stats finds it quickly.
import { createHash } from 'node:crypto';
import { constants, createReadStream, existsSync, readlinkSync, statSync } from 'node:fs';
import {
  chmod,
  copyFile,
  lstat,
  mkdir,
  mkdtemp,
  readdir,
  readFile,
  rename,
  rm,
  symlink,
  writeFile,
} from 'node:fs/promises';
import { join } from 'node:path';
import { codeOf, GloveboxError, messageOf } from '../../host/errors.js';
import { type Environment, packageFile, stateFolder } from '../../host/folders.js';
import { sha256 } from '../../host/hash.js';
import type { Leftover, SandboxSpec } from '../backend.js';
import { findRipgrep } from '../mounts/ripgrep.js';
import { type Linking, linkingOf, redirectModules } from './linking.js';
import { inTurn, touch } from './turn.js';

export const MOUNT_POINT = '/run/glovebox/kit';
const SCRIPT = '/usr/bin/script';
/** A kit that was used since may be about to be mounted. */
const IN_USE_MS = 60 * 60 * 1000;

/** An image may set these, and they would change how Node starts. Give them to the guest's own process. */
export const GUEST_ENV = { LD_PRELOAD: '', LD_AUDIT: '', NODE_OPTIONS: '', OPENSSL_CONF: '/dev/null' };

export interface Kit {
  /** On the host. Mount it read-only at `mountPoint`. */
  folder: string;
  id: string;
  mountPoint: string;
  /** Starts the guest. No word of it says "node", so `pkill -f node` spares it. */
  command: string[];
  /** The kit's copy of `rg`, on the host. */
  ripgrep?: string;
}

type KitSpec = Pick<SandboxSpec, 'hostEnv' | 'guestScript' | 'signal' | 'stage' | 'progress'>;

export async function prepareKit(spec: KitSpec): Promise<Kit> {
  if (process.platform !== 'linux') {
    throw new GloveboxError(`This machine's Node is for ${process.platform}, so it cannot run in a Linux image.`);
  }
  const kits = kitsFolder(spec.hostEnv);
  try {
    const link = linkFor(kits, spec.guestScript);
    const waiting = { ...spec, text: 'Waiting for another process to copy Node for the sandbox' };
    const id = idAt(link) ?? (await inTurn(`${link}.lock`, waiting, async () => idAt(link) ?? make(kits, link, spec)));
    const folder = join(kits, id);
    touch(folder);
    const loader = existsSync(join(folder, 'loader')) ? [`${MOUNT_POINT}/loader`, '--library-path', MOUNT_POINT] : [];
    const command = [...loader, `${MOUNT_POINT}/runtime`, `${MOUNT_POINT}/guest.cjs`];
    const ripgrep = join(folder, 'rg');
    return { folder, id, mountPoint: MOUNT_POINT, command, ripgrep: existsSync(ripgrep) ? ripgrep : undefined };
  } catch (error) {
    if (!codeOf(error)) throw error;
    throw new GloveboxError(
      `Node could not be copied for the sandbox: ${messageOf(error)}. Check that ${kits} can be written and has room.`,
    );
  }
}

/** Kits of other versions, and what a killed process left half made. */
export async function kitLeftovers(hostEnv: Environment): Promise<Leftover[]> {
  const kits = kitsFolder(hostEnv);
  const current = idAt(linkFor(kits, packageFile('dist', 'guest.cjs')));
  const leftovers: Leftover[] = [];
  for (const entry of await readdir(kits, { withFileTypes: true }).catch(() => [])) {
    const folder = join(kits, entry.name);
    if (!entry.isDirectory() || entry.name === current) continue;
    if (Date.now() - (await lstat(folder)).mtimeMs < IN_USE_MS) continue;
    const files = await Promise.all((await readdir(folder)).map((name) => lstat(join(folder, name))));
    const bytes = files.reduce((sum, file) => sum + file.size, 0);
    leftovers.push({ description: `kit ${entry.name}`, bytes, remove: () => remove(kits, entry.name) });
  }
  return leftovers;
}

/** The links go first, so that nobody finds half a kit. */
async function remove(kits: string, id: string): Promise<void> {
  for (const name of await readdir(kits)) {
    if (idAt(join(kits, name)) === id) await rm(join(kits, name), { force: true });
  }
  const doomed = await mkdtemp(join(kits, 'partial-'));
  await rename(join(kits, id), doomed);
  await rm(doomed, { recursive: true, force: true });
}

function kitsFolder(hostEnv: Environment): string {
  return join(stateFolder(hostEnv), 'kits');
}

function linkFor(kits: string, guestScript: string): string {
  const stats = [process.execPath, guestScript, SCRIPT, findRipgrep() ?? '']
    .filter((path) => existsSync(path))
    .map((path) => statSync(path));
  const identity = stats.map(({ dev, ino, size, ctimeMs }) => [dev, ino, size, ctimeMs]).join();
  return join(kits, `for-${sha256(identity).slice(0, 16)}`);
}

function idAt(link: string): string | undefined {
  try {
    return existsSync(join(link, 'guest.cjs')) ? readlinkSync(link) : undefined;
  } catch {
    return undefined;
  }
}

/** None if it could not share Node's loader, or is BusyBox's, which takes other options. */
async function scriptFiles(node: Linking): Promise<[string, string][]> {
  const script = await linkingOf(SCRIPT, undefined).catch(() => undefined);
  if (!script?.loader || script.loader !== node.loader || (await lstat(SCRIPT)).isSymbolicLink()) return [];
  return [...script.libraries, ['script', SCRIPT]];
}

async function make(kits: string, link: string, { guestScript, stage, signal }: KitSpec): Promise<string> {
  stage('Copying Node for the sandbox');
  const node = await linkingOf(process.execPath, process.env.LD_LIBRARY_PATH);
  const files = new Map([...(await scriptFiles(node)), ...node.libraries]);
  files.set('runtime', process.execPath).set('guest.cjs', guestScript);
  const ripgrep = findRipgrep();
  if (ripgrep) files.set('rg', ripgrep);
  if (node.loader) files.set('loader', node.loader);
  await mkdir(kits, { recursive: true, mode: 0o700 });
  const partial = await mkdtemp(join(kits, 'partial-'));
  try {
    const hash = createHash('sha256');
    for (const [name, source] of files) {
      signal.throwIfAborted();
      const copy = join(partial, name);
      if (name.startsWith('libnode.')) {
        const library = await readFile(source);
        // This loop comes to them in their turn.
        for (const module of redirectModules(library, MOUNT_POINT)) files.set(...module);
        await writeFile(copy, library);
      } else {
        await copyFile(source, copy, constants.COPYFILE_FICLONE);
      }
      await chmod(copy, 0o555);
      hash.update(`\0${name}\0`);
      for await (const chunk of createReadStream(copy, { highWaterMark: 2 ** 20 })) hash.update(chunk);
    }
    const id = hash.digest('hex').slice(0, 16);
    // The image's user may be anyone.
    await chmod(partial, 0o755);
    await symlink(id, join(partial, 'link'));
    await rename(join(partial, 'link'), link);
    await rename(partial, join(kits, id)).catch((error: unknown) => {
      if (!existsSync(join(kits, id, 'guest.cjs'))) throw error;
    });
    return id;
  } finally {
    await rm(partial, { recursive: true, force: true });
  }
}
