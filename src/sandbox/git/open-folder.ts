// A folder held open, so that an agent that is still running cannot swap a part of its path for a link.
// Names are Latin-1 strings, one character a byte: a name that is not UTF-8 must not hide what is below it.
import {
  closeSync,
  constants,
  type Dirent,
  fchmodSync,
  fstatSync,
  lstatSync,
  openSync,
  readdirSync,
  readlinkSync,
  renameSync,
  type Stats,
  writeFileSync,
} from 'node:fs';
import { readSmallFile } from '../small-file.js';

export class OpenFolder {
  /** For people, and for comparing with other paths. */
  readonly path: string;
  #descriptor: number;
  #handle: string;

  constructor(path: string, location: Buffer = Buffer.from(path)) {
    this.path = path;
    this.#descriptor = openSync(location, constants.O_RDONLY | constants.O_DIRECTORY | constants.O_NOFOLLOW);
    this.#handle = process.platform === 'linux' ? `/proc/self/fd/${this.#descriptor}` : location.toString('latin1');
  }

  entries(): Dirent[] {
    return readdirSync(this.#locate('.'), { withFileTypes: true, encoding: 'latin1' });
  }

  open(name: string): OpenFolder {
    return new OpenFolder(this.pathOf(name), this.#locate(name));
  }

  pathOf(name: string): string {
    return `${this.path}/${Buffer.from(name, 'latin1').toString()}`;
  }

  stats(): Stats {
    return fstatSync(this.#descriptor);
  }

  inspect(name: string): Stats | undefined {
    return lstatSync(this.#locate(name), { throwIfNoEntry: false });
  }

  read(name: string): string | undefined {
    return readSmallFile(this.#locate(name));
  }

  readLink(name: string): string {
    return readlinkSync(this.#locate(name));
  }

  create(name: string, text: string, mode: number): void {
    writeFileSync(this.#locate(name), text, { flag: 'wx', mode });
  }

  /** Works even if the folder was made read-only to prevent it. */
  rename(name: string, newName: string): void {
    const { mode } = this.stats();
    if (!(mode & constants.S_IWUSR)) fchmodSync(this.#descriptor, mode | constants.S_IWUSR);
    renameSync(this.#locate(name), this.#locate(newName));
  }

  close(): void {
    closeSync(this.#descriptor);
  }

  #locate(name: string): Buffer {
    return Buffer.from(`${this.#handle}/${name}`, 'latin1');
  }
}
