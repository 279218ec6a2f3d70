// Paths are joined as text and never tidied: only the kernel knows where `link/..` leads.
import { constants, type Dirent, type Stats } from 'node:fs';
import * as fs from 'node:fs/promises';
import { basename, dirname, isAbsolute } from 'node:path';
import type { Channel } from '../protocol/channel.js';
import type { RequestOf } from '../protocol/requests.js';

const MAX_LINKS = 40;

function failure(code: string, message: string): Error {
  return Object.assign(new Error(`${code}: ${message}`), { code });
}

function hasCode(error: unknown, ...codes: string[]): boolean {
  return error instanceof Error && 'code' in error && codes.includes(String(error.code));
}

function undefinedIfMissing(error: unknown): undefined {
  if (hasCode(error, 'ENOENT')) return undefined;
  throw error;
}

function kindOf(entry: Stats | Dirent): string {
  if (entry.isFile()) return 'file';
  if (entry.isDirectory()) return 'folder';
  return entry.isSymbolicLink() ? 'link' : 'other';
}

function requireFile(info: Stats, path: string): void {
  if (!info.isFile()) throw failure(info.isDirectory() ? 'EISDIR' : 'EINVAL', `${path} is not a regular file`);
}

export async function stat({ path }: RequestOf<'stat'>): Promise<unknown> {
  const info = await fs.stat(path).catch(undefinedIfMissing);
  return info && { kind: kindOf(info), size: info.size, mode: info.mode & 0o777, realPath: await fs.realpath(path) };
}

export async function read({ path, offset, length }: RequestOf<'read'>, channel: Channel): Promise<void> {
  // Without O_NONBLOCK, opening a pipe waits for a writer.
  const file = await fs.open(path, constants.O_RDONLY | constants.O_NONBLOCK | constants.O_NOCTTY);
  try {
    requireFile(await file.stat(), path);
    if (length === 0) return;
    for await (const chunk of file.createReadStream({ start: offset, end: offset + length - 1, autoClose: false })) {
      await new Promise((sent) => channel.write(chunk, sent));
    }
  } finally {
    await file.close();
  }
}

export async function list({ path, limit }: RequestOf<'list'>): Promise<unknown> {
  const all = await fs.readdir(path, { withFileTypes: true });
  all.sort((a, b) => (a.name < b.name ? -1 : 1));
  const entries = all.slice(0, limit).map((entry) => ({ name: entry.name, kind: kindOf(entry) }));
  return { entries, total: all.length };
}

export async function remove({ path }: RequestOf<'remove'>): Promise<void> {
  await fs.unlink(path).catch(undefinedIfMissing);
}

export async function removeDrafts({ path }: RequestOf<'remove_drafts'>): Promise<void> {
  const target = await followLinks(path);
  const folder = dirname(target);
  const drafts = (await fs.readdir(folder)).filter((name) => name.startsWith(draftPrefix(target)));
  for (const name of drafts) await fs.unlink(`${folder}/${name}`);
}

/** It names the file, so that the draft of a write to another is left alone, and is short enough for any name. */
function draftPrefix(target: string): string {
  return `.glovebox-draft-${[...basename(target)].slice(0, 40).join('')}-`;
}

export async function write({ path, size, mode }: RequestOf<'write'>, channel: Channel): Promise<void> {
  const bytes = Buffer.concat(await channel.toArray());
  if (bytes.length !== size) throw failure('EIO', 'the content did not arrive whole');
  const target = await followLinks(path);
  const old = await fs.stat(target).catch(undefinedIfMissing);
  if (!old) {
    await fs.mkdir(dirname(target), { recursive: true });
    return replace(target, bytes, undefined, mode);
  }
  requireFile(old, path);
  // A rename would get round the file's own permissions.
  await fs.access(target, constants.W_OK);
  if (old.nlink > 1) return overwrite(target, bytes);
  try {
    await replace(target, bytes, old);
  } catch (error) {
    // The file is a mount point, has an owner that we cannot give, or lies in a folder that we cannot change.
    if (!hasCode(error, 'EBUSY', 'EPERM', 'EINVAL', 'EACCES', 'EROFS')) throw error;
    await overwrite(target, bytes);
  }
}

/** Unlike realpath, this also follows a link whose target does not exist yet. */
async function followLinks(path: string): Promise<string> {
  let current = path;
  for (let links = 0; links < MAX_LINKS; links++) {
    const info = await fs.lstat(current).catch(undefinedIfMissing);
    if (!info?.isSymbolicLink()) return current;
    const target = await fs.readlink(current);
    current = isAbsolute(target) ? target : `${dirname(current)}/${target}`;
  }
  throw failure('ELOOP', `${path} is a loop of links`);
}

async function replace(target: string, bytes: Buffer, old?: Stats, mode = old?.mode): Promise<void> {
  const temporary = `${dirname(target)}/${draftPrefix(target)}${Math.random().toString(36).slice(2)}`;
  const file = await fs.open(temporary, 'wx', mode === undefined ? 0o666 : 0o600);
  try {
    await file.writeFile(bytes);
    if (old) await file.chown(old.uid, old.gid);
    if (mode !== undefined) await file.chmod(mode);
    await file.datasync();
    await fs.rename(temporary, target);
  } catch (error) {
    await fs.rm(temporary, { force: true });
    throw error;
  } finally {
    await file.close();
  }
}

/** Keeps the file's identity. It cannot be atomic, so a failure puts the old bytes back. */
async function overwrite(target: string, bytes: Buffer): Promise<void> {
  const put = async (content: Buffer) => {
    await fs.writeFile(target, content, { flag: 'r+' });
    await fs.truncate(target, content.length);
  };
  const old = await fs.readFile(target);
  try {
    await put(bytes);
  } catch (error) {
    await put(old);
    throw error;
  }
}
