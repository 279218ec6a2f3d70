// Writes a backup's files below an empty folder. Each entry is new, and lies in a folder that was made here, so nothing
// is ever written through a link.
import { chmod, type FileHandle, mkdir, open, rename, symlink, utimes } from 'node:fs/promises';
import { join } from 'node:path';
import { asBytes } from '../../host/byte-strings.js';
import type { Environment } from '../../host/folders.js';
import type { Entry } from './format.js';
import { makeWhiteout } from './overlays.js';
import { raw } from './read-files.js';

type Made = { path: string; mode: number; modified: number };

export class FileWriter {
  readonly #top: string;
  readonly #env: Environment;
  readonly #folders: Made[] = [];
  #file: (Made & { handle: FileHandle }) | undefined;

  constructor(top: string, env: Environment) {
    this.#top = top;
    this.#env = env;
  }

  async write(entry: Entry): Promise<void> {
    if (entry.is === 'data') return this.#file?.handle.writeFile(entry.bytes);
    await this.closeFile();
    // A folder gets its mode last, since that may forbid writing.
    if (entry.is === 'up') return stamp(this.#folders.pop());
    const path = `${this.#folders.at(-1)?.path ?? asBytes(this.#top)}/${entry.name}`;
    switch (entry.is) {
      case 'folder':
        await mkdir(raw(path), 0o700);
        this.#folders.push({ ...entry, path });
        break;
      case 'file':
        this.#file = { ...entry, path, handle: await open(raw(path), 'wx', 0o600) };
        break;
      case 'link':
        await symlink(raw(entry.target), raw(path));
        break;
      case 'whiteout':
        // An argument must be UTF-8, and the name need not be.
        await makeWhiteout(join(this.#top, 'whiteout'), this.#env);
        await rename(join(this.#top, 'whiteout'), raw(path));
    }
  }

  async closeFile(): Promise<void> {
    const file = this.#file;
    this.#file = undefined;
    await file?.handle.close();
    await stamp(file);
  }
}

async function stamp(made: Made | undefined): Promise<void> {
  if (!made) return;
  if (made.modified > 0) await utimes(raw(made.path), made.modified / 1000, made.modified / 1000);
  await chmod(raw(made.path), made.mode & 0o777);
}
