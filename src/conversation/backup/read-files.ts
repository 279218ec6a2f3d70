// Reads the state folder while agents write in it. Each name is opened from its folder's handle and never through a
// link, so an agent that swaps a folder for a link cannot lead the backup to another file.
import { constants, type Stats } from 'node:fs';
import { type FileHandle, lstat, open, readdir, readlink, realpath } from 'node:fs/promises';
import { join } from 'node:path';
import { asBytes } from '../../host/byte-strings.js';
import { codeOf, GloveboxError } from '../../host/errors.js';
import type { Environment } from '../../host/folders.js';
import { readLayer } from '../../sandbox/modes/layer.js';
import { isReclaimable, RECLAIMED_MARK } from '../../sandbox/reclaim.js';
import type { Entry } from './format.js';
import { isOpaque } from './overlays.js';

const HAS_PROC = process.platform === 'linux';
/** macOS has no path from a handle, but has O_NOFOLLOW_ANY, which refuses a link anywhere on the way. */
const NO_LINKS = process.platform === 'darwin' ? 0x20000000 : constants.O_NOFOLLOW;
const FLAGS = constants.O_RDONLY | constants.O_NONBLOCK | NO_LINKS;
const PIECE_BYTES = 2 ** 20;
/** A longer path could not be written again below another state folder. */
const MAX_PATH_BYTES = 3000;
const MAX_DEPTH = 200;
/** A file of holes costs an agent nothing, and would keep a backup reading for days. */
const MAX_HOLE_BYTES = 2 ** 30;
/** It has gone or changed its kind since its folder was listed. */
const CHANGED = ['ENOENT', 'ELOOP', 'ENOTDIR', 'EINVAL', 'ENXIO'];
const FOLDER = { mode: 0o700, modified: 0 };

export interface Walk {
  env: Environment;
  onMissed(what: string): void;
}

/** Paths and names have one character for each byte. */
interface Place {
  /** How the folder that holds it is reached. */
  via: string;
  /** From the state folder. */
  path: string[];
  /** Inside an overlay's upper folder: the user's folder below the one that holds it. */
  lower?: string;
  /** An opaque folder above hides all of that. */
  isHidden?: boolean;
}

/** All that those conversations need from the state folder. */
export async function* stateEntries(given: string, ids: readonly string[], walk: Walk): AsyncGenerator<Entry> {
  const folder = await realpath(given).catch(() => given);
  yield { is: 'folder', name: 'sandboxes', ...FOLDER };
  const sandboxes = asBytes(await realpath(join(folder, 'sandboxes')).catch(() => folder));
  for (const id of ids) yield* entriesOf({ via: sandboxes, path: ['sandboxes', id] }, walk);
  yield { is: 'up' };
  for (const name of ['server', 'openhands']) yield { is: 'folder', name, ...FOLDER };
  const cards = ['server', 'openhands', 'conversations'];
  yield* entriesOf({ via: asBytes(join(folder, 'server', 'openhands')), path: cards }, walk);
  yield* [{ is: 'up' }, { is: 'up' }] as const;
}

async function* entriesOf(place: Place, walk: Walk): AsyncGenerator<Entry> {
  const { via, path } = place;
  const name = path.at(-1) ?? '';
  const at = raw(`${via}/${name}`);
  const miss = (reason: string) => walk.onMissed(`${raw(path.join('/'))}: ${reason}`);
  const passOver = (error: unknown) => {
    if (codeOf(error) === 'EACCES') return void miss('it cannot be read');
    if (!CHANGED.includes(codeOf(error) ?? '')) throw error;
  };
  if (path.length > MAX_DEPTH || path.join('/').length > MAX_PATH_BYTES) return miss('its path is too long');
  const seen = await lstat(at).catch(passOver);
  if (seen?.isSymbolicLink()) {
    const target = await readlink(at, 'latin1').catch(passOver);
    if (target) yield { is: 'link', name, target };
  }
  if (seen?.isCharacterDevice() && seen.rdev === 0) yield { is: 'whiteout', name };
  if (!seen?.isFile() && !seen?.isDirectory()) return;
  const handle = await open(at, FLAGS).catch(passOver);
  if (!handle) return;
  try {
    const info = await handle.stat();
    const stamp = { name, mode: info.mode & 0o777, modified: info.mtimeMs };
    if (info.isDirectory()) {
      yield { is: 'folder', ...stamp };
      yield* contentsOf(handle, place, walk);
      yield { is: 'up' };
    } else if (info.size - info.blocks * 512 > MAX_HOLE_BYTES) miss('it has over 1 GB of holes');
    else if (info.isFile()) {
      yield { is: 'file', ...stamp };
      yield* dataOf(handle, info);
    }
  } finally {
    await handle.close();
  }
}

async function* contentsOf(handle: FileHandle, place: Place, walk: Walk): AsyncGenerator<Entry> {
  const { path } = place;
  const via = HAS_PROC ? `/proc/self/fd/${handle.fd}` : `${place.via}/${path.at(-1)}`;
  const listed = await readdir(raw(via), { withFileTypes: true, encoding: 'latin1' }).catch((error: unknown) => {
    return CHANGED.includes(codeOf(error) ?? '') ? [] : Promise.reject(error);
  });
  // Files first: the ledger of checkpoints must name no object that is made after the objects were read.
  const all = listed
    .sort((one, other) => Number(one.isDirectory()) - Number(other.isDirectory()))
    .map(({ name }) => name);
  const isPrivateFolder = path.length === 2;
  const names = all.filter((name) => !(isPrivateFolder && isReclaimable(name)) && !isKernels([...path, name]));
  // The agent is told that its home is empty, as after `gc`.
  if (isPrivateFolder && names.length < all.length && !all.includes(RECLAIMED_MARK)) {
    yield { is: 'file', name: RECLAIMED_MARK, mode: 0o600, modified: 0 };
  }
  const lower = lowerOf(place);
  const below = lower === undefined ? [] : await readdir(raw(lower), 'latin1').catch(() => []);
  const isHidden = below.length > 0 && (place.isHidden || (await hides(handle, path, walk)));
  // Node cannot set the attribute that makes a folder opaque. A whiteout for each name has the same effect.
  const own = new Set(all);
  for (const name of isHidden ? below.filter((each) => !own.has(each)) : []) yield { is: 'whiteout', name };
  const inner = { via, lower: below.length > 0 ? lower : undefined, isHidden };
  for (const name of names) yield* entriesOf({ ...inner, path: [...path, name] }, walk);
}

function hides(handle: FileHandle, path: string[], { env, onMissed }: Walk): Promise<boolean> {
  return isOpaque(handle, env).catch(() => {
    onMissed(`${raw(path.join('/'))}: without GNU tar, it is not known whether the agent replaced this folder`);
    return false;
  });
}

/** Paths here look like sandboxes/ID/layers/NAME/upper. */
function lowerOf({ via, path, lower }: Place): string | undefined {
  if (lower !== undefined) return `${lower}/${path.at(-1)}`;
  if (path.length !== 5 || path[2] !== 'layers' || path[4] !== 'upper') return undefined;
  try {
    const layer = readLayer(raw(via).toString());
    return layer && asBytes(layer.source);
  } catch (error) {
    // One damaged layer must not cost everybody the backup.
    if (error instanceof GloveboxError) return undefined;
    throw error;
  }
}

/** What the kernel keeps in an overlay's work folder, and makes again. */
function isKernels(path: string[]): boolean {
  return path.length === 6 && path[2] === 'layers' && path[4] === 'work';
}

/** No more than it had when it was opened, so one that keeps growing ends too. */
async function* dataOf(handle: FileHandle, { size }: Stats): AsyncGenerator<Entry> {
  for (let left = size; left > 0; ) {
    const { buffer, bytesRead } = await handle.read(Buffer.alloc(Math.min(left, PIECE_BYTES)));
    if (bytesRead === 0) return;
    left -= bytesRead;
    yield { is: 'data', bytes: buffer.subarray(0, bytesRead) };
  }
}

export function raw(path: string): Buffer {
  return Buffer.from(path, 'latin1');
}
