// Frees what a conversation's sandbox takes up, on whichever back ends it has used. Its work and history stay.
import { existsSync, readdirSync, rmSync, writeFileSync } from 'node:fs';
import { lstat, readdir } from 'node:fs/promises';
import { join } from 'node:path';
import type { Environment } from '../host/folders.js';
import type { Backend, DestroyOptions, Leftover, SandboxPlace } from './backend.js';
import { BACKEND_NAMES, backendFor } from './backends/backends.js';
import { removePrivateFolder } from './mounts/private-folder.js';
import { DEFAULT_SANDBOX } from './settings.js';

/** The folders that hold only what the agent installed or left lying about. */
const DISPOSABLE = /^(home|tmp|var-tmp|local-tmp|builds|shadow-.+)$/;
/** Besides those, what goes with them: a note that an image is in use, or that a container or a far copy exists. */
const TRACES = ['image-tags', 'apptainer-image', 'container'];
export const RECLAIMED_MARK = 'reclaimed';
const NOTICE =
  'The sandbox was cleared to free space. The workspace is as it was, but your home folder and /tmp are empty, and ' +
  'whatever you installed outside the workspace is gone.';

/** Of the names in a private folder. */
export function isReclaimable(name: string): boolean {
  return DISPOSABLE.test(name) || TRACES.includes(name);
}

export function everyBackend(hostEnv: Environment): Promise<Backend[]> {
  const names = BACKEND_NAMES.filter((name) => name !== 'auto');
  return Promise.all(names.map((name) => backendFor({ ...DEFAULT_SANDBOX, name }, hostEnv)));
}

/** Removes its containers, far copies and rented machines. A back end that it never used has nothing to do. */
export async function destroySandbox(place: SandboxPlace, options?: DestroyOptions): Promise<void> {
  for (const backend of await everyBackend(place.hostEnv)) await backend.destroy?.(place, options);
}

/** Undefined if it has been reclaimed, or has never run. None of its sandboxes may be running. */
export async function sandboxLeftover(place: SandboxPlace, description: string): Promise<Leftover | undefined> {
  const { privateFolder } = place;
  if (!existsSync(privateFolder) || existsSync(join(privateFolder, RECLAIMED_MARK))) return undefined;
  const names = readdirSync(privateFolder).filter(isReclaimable);
  if (names.length === 0 && !existsSync(join(privateFolder, 'remote'))) return undefined;
  let bytes = 0;
  for (const name of names) bytes += await sizeOf(join(privateFolder, name));
  const remove = async () => {
    await destroySandbox(place);
    for (const name of names) await removePrivateFolder(join(privateFolder, name));
    writeFileSync(join(privateFolder, RECLAIMED_MARK), '');
  };
  return { description, bytes, remove };
}

/** What the model must be told at the first start after that, once. */
export function takeReclaimNotice(privateFolder: string): string[] {
  const mark = join(privateFolder, RECLAIMED_MARK);
  if (!existsSync(mark)) return [];
  rmSync(mark);
  return [NOTICE];
}

/** Follows no link, and passes over what cannot be read. */
export async function sizeOf(path: string): Promise<number> {
  const info = await lstat(path).catch(() => undefined);
  if (!info?.isDirectory()) return info?.size ?? 0;
  let bytes = 0;
  for (const name of await readdir(path).catch(() => [])) bytes += await sizeOf(join(path, name));
  return bytes;
}
