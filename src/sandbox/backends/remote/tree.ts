// A copy of the workspace on this machine's disk. Each folder on the way to a path is held open and none may be a
// link, so nothing outside the root is read or written, whatever an agent does meanwhile.
import { createHash, randomBytes } from 'node:crypto';
import fs, { constants } from 'node:fs';
import { setImmediate as breathe } from 'node:timers/promises';
import * as z from 'zod';
import { asBytes } from '../../../host/byte-strings.js';
import { codeOf, GloveboxError } from '../../../host/errors.js';
import { sha256 } from '../../../host/hash.js';
import {
  type Change,
  type Entries,
  FOLDER,
  fileIn,
  linkIn,
  MAX_ENTRIES,
  MAX_FILE_BYTES,
  type Side,
  SPECIAL,
  UNREADABLE,
} from './entries.js';
import { readRecord, writeRecord } from './record.js';

const PIECE_BYTES = 256 * 1024;
const BREATHE_AFTER_MS = 20;
/** A file as young as this could change again and keep its times. */
const SETTLED_MS = 2000;
const MAX_FOLDER_PATH = 3800;
const PART = '.glovebox-part-';

const Known = z.array(z.tuple([z.string(), z.tuple([z.string(), z.string()])]));

class Folder {
  #descriptor: number;
  #handle: string;

  constructor(location: Buffer) {
    this.#descriptor = fs.openSync(location, constants.O_RDONLY | constants.O_DIRECTORY | constants.O_NOFOLLOW);
    this.#handle = process.platform === 'linux' ? `/proc/self/fd/${this.#descriptor}` : location.toString('latin1');
  }

  at(name: string): Buffer {
    return Buffer.from(`${this.#handle}/${name}`, 'latin1');
  }

  close(): void {
    fs.closeSync(this.#descriptor);
  }
}

export class Tree implements Side {
  #root: string;
  #knownFile: string;
  /** By path, the stats that a file had and its entry then, so that it is not read again. */
  #known: Map<string, [stats: string, entry: string]>;
  #hasLearned = false;
  /** Starts the names of files on their way in. Other conversations may share the workspace, and have their own. */
  #part: string;

  constructor(root: string, knownFile: string) {
    this.#root = asBytes(root);
    this.#knownFile = knownFile;
    this.#known = new Map(readRecord(knownFile, Known));
    this.#part = PART + sha256(knownFile).slice(0, 8);
  }

  async scan(): Promise<Entries> {
    const entries: Entries = new Map();
    let breathedAt = performance.now();
    const visit = async (location: Buffer, prefix: string): Promise<void> => {
      const folder = new Folder(location);
      try {
        for (const name of fs.readdirSync(folder.at('.'), 'latin1')) {
          if (entries.size > MAX_ENTRIES) return;
          if (performance.now() - breathedAt > BREATHE_AFTER_MS)
            breathedAt = await breathe().then(() => performance.now());
          const path = prefix + name;
          try {
            if (name.startsWith(this.#part)) fs.unlinkSync(folder.at(name));
            const entry = name.startsWith(PART) ? undefined : this.#inspect(folder.at(name), path);
            if (entry) entries.set(path, entry);
            if (entry === FOLDER) await visit(folder.at(name), `${path}/`);
          } catch (error) {
            if (codeOf(error) !== 'ENOENT') entries.set(path, UNREADABLE);
          }
        }
      } finally {
        folder.close();
      }
    };
    await visit(Buffer.from(this.#root, 'latin1'), '');
    if (entries.size > MAX_ENTRIES) {
      throw new GloveboxError(`The workspace has more than ${MAX_ENTRIES} files. Remove some, or choose a subfolder.`);
    }
    if (this.#hasLearned)
      writeRecord(
        this.#knownFile,
        [...this.#known].filter(([path]) => entries.has(path)),
      );
    this.#hasLearned = false;
    return entries;
  }

  async *read(path: string, size: number): AsyncIterable<Buffer> {
    const [folder, name] = this.#openParent(path, false);
    try {
      yield* piecesOf(folder.at(name), size);
    } finally {
      folder.close();
    }
  }

  async put({ path, from, to }: Change, content: AsyncIterable<Buffer> | Buffer[]): Promise<void> {
    const [folder, name] = this.#openParent(path, to !== undefined);
    const place = folder.at(name);
    const part = folder.at(this.#part + randomBytes(6).toString('hex'));
    const [file, link] = [fileIn(to), linkIn(to)];
    try {
      if (file) await receive(part, file, content);
      if (link) fs.symlinkSync(link, part);
      // Nothing waits between this look and the change.
      const now = this.#inspect(place, path);
      if (now === to) return;
      if (now !== from) throw new Error('it changed meanwhile');
      if (now === FOLDER) fs.rmdirSync(place);
      else if (now && !file && !link) fs.unlinkSync(place);
      if (file || link) fs.renameSync(part, place);
      else if (to === FOLDER) fs.mkdirSync(place);
    } finally {
      if (fs.lstatSync(part, { throwIfNoEntry: false })) fs.unlinkSync(part);
      folder.close();
    }
  }

  #openParent(path: string, makesMissing: boolean): [Folder, name: string] {
    const names = path.split('/');
    let folder = new Folder(Buffer.from(this.#root, 'latin1'));
    for (const name of names.slice(0, -1)) {
      const outer = folder;
      try {
        if (makesMissing && !fs.lstatSync(outer.at(name), { throwIfNoEntry: false })) fs.mkdirSync(outer.at(name));
        folder = new Folder(outer.at(name));
      } finally {
        outer.close();
      }
    }
    return [folder, names.at(-1) ?? ''];
  }

  #inspect(place: Buffer, path: string): string | undefined {
    const info = fs.lstatSync(place, { throwIfNoEntry: false });
    if (!info) return undefined;
    if (info.isDirectory()) return path.length > MAX_FOLDER_PATH ? UNREADABLE : FOLDER;
    if (info.isSymbolicLink()) return `link ${fs.readlinkSync(place, 'latin1')}`;
    if (!info.isFile()) return SPECIAL;
    if (info.size > MAX_FILE_BYTES) return UNREADABLE;
    const stats = `${info.ino} ${info.size} ${info.mtimeMs} ${info.ctimeMs}`;
    const known = this.#known.get(path);
    if (known?.[0] === stats) return known[1];
    const isSettled = Date.now() - info.ctimeMs > SETTLED_MS;
    const hash = createHash('sha256');
    for (const piece of piecesOf(place, info.size)) hash.update(piece);
    const entry = `file ${(info.mode & 0o777).toString(8)} ${info.size} ${hash.digest('hex')}`;
    if (isSettled) this.#known.set(path, [stats, entry]);
    this.#hasLearned ||= isSettled;
    return entry;
  }
}

function* piecesOf(place: Buffer, size: number): Generator<Buffer> {
  const file = fs.openSync(place, constants.O_RDONLY | constants.O_NOFOLLOW | constants.O_NONBLOCK);
  try {
    for (let at = 0; at < size; ) {
      const piece = Buffer.allocUnsafe(Math.min(PIECE_BYTES, size - at));
      const length = fs.readSync(file, piece, 0, piece.length, at);
      if (length === 0) return;
      at += length;
      yield piece.subarray(0, length);
    }
  } finally {
    fs.closeSync(file);
  }
}

async function receive(
  place: Buffer,
  expected: { mode: number; size: number; hash: string },
  content: AsyncIterable<Buffer> | Buffer[],
): Promise<void> {
  const file = fs.openSync(place, 'wx', 0o600);
  try {
    const hash = createHash('sha256');
    let size = 0;
    for await (const piece of content) {
      size += piece.length;
      if (size > Math.min(expected.size, MAX_FILE_BYTES)) throw new Error('it is larger than was said');
      hash.update(piece);
      fs.writeFileSync(file, piece);
    }
    if (hash.digest('hex') !== expected.hash) throw new Error('it changed while it was read');
    fs.fchmodSync(file, expected.mode);
  } finally {
    fs.closeSync(file);
  }
}
