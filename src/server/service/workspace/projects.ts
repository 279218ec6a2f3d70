// The folder that bounds every workspace and volume. A path is judged with its links resolved.
import { randomBytes } from 'node:crypto';
import { existsSync, lstatSync, mkdirSync, readdirSync, realpathSync, statSync } from 'node:fs';
import { basename, dirname, join, relative, resolve } from 'node:path';
import type { Folders } from '../../../api/setup.js';
import type { Level } from '../../../api/team.js';
import { UsageError } from '../../../host/errors.js';
import { contains, type Environment, homeFolder, stateFolder, USERS_FOLDER } from '../../../host/folders.js';
import { shorten } from '../../../host/text.js';
import { placesOf } from '../../../sandbox/mounts/workspace.js';
import { ApiError } from '../../errors.js';
import { OPERATOR } from '../../team/users.js';

const MAX_FOLDERS = 1000;
const MAX_DEPTH = 100;

export class Projects {
  /** With links resolved. */
  readonly top: string;
  /** The server's top, where `top` is a member's. */
  readonly whole: string;
  readonly env: Environment;
  readonly #home: string;
  readonly #state: string;

  static at(path: string, env: Environment): Projects {
    if (statSync(path, { throwIfNoEntry: false })?.isDirectory()) return new Projects(realpathSync.native(path), env);
    throw new UsageError(`The projects folder ${resolve(path)} does not exist. Make it, or name another.`);
  }

  protected constructor(top: string, env: Environment, whole = top) {
    this.top = top;
    this.whole = whole;
    this.env = env;
    this.#home = realPathOf(homeFolder(env));
    this.#state = realPathOf(stateFolder(env));
  }

  /** The workspace of a conversation that names none. */
  get usual(): string {
    return this.top;
  }

  folderOf(member: string): string {
    return join(this.whole, USERS_FOLDER, member);
  }

  /** Undefined unless that real path is a project: a folder directly in the top, or in a member's. */
  ownerOf(real: string): string | undefined {
    const parent = dirname(real);
    if (parent === this.folderOf(basename(parent))) return basename(parent);
    return parent === this.whole && basename(real) !== USERS_FOLDER ? OPERATOR.name : undefined;
  }

  /** The smallest folder that holds the path, and that may be mounted. */
  projectAround(path: string, need?: Level): string {
    return this.resolve(path, need);
  }

  /** The real path of one that is absolute or relative to the top, and need not exist yet. Default: to write in it. */
  resolve(path: string, _need?: Level): string {
    const real = this.realPathOf(path);
    if (this.#allows(real)) return real;
    throw new ApiError(
      'forbidden',
      `${shorten(path, 200)} is not among this server's projects, which are in ${this.top}. ` +
        'Choose a folder there, or start the server with another --projects.',
    );
  }

  /** A path that is not taken, beside `folder` if that is allowed. */
  freshBeside(folder: string): string {
    const suffix = `-${randomBytes(3).toString('hex')}`;
    const beside = folder + suffix;
    return this.#allows(realPathOf(beside)) ? beside : join(this.top, `${folder.split('/').at(-1)}${suffix}`);
  }

  makeFolder(given: string): string {
    const path = this.resolve(given);
    if (lstatSync(path, { throwIfNoEntry: false })) {
      throw new ApiError('conflict', `${path} exists already. Choose another name.`);
    }
    mkdirSync(path, { recursive: true });
    return path;
  }

  list(given = '.'): Folders {
    const path = this.resolve(given);
    if (!existsSync(path)) throw new ApiError('not_found', `There is no folder ${path}.`);
    return { path, parent: path === this.top ? null : dirname(path), ...this.foldersIn(path) };
  }

  protected realPathOf(path: string): string {
    if (path.includes('\0') || path.split('/').length > MAX_DEPTH) throw new UsageError('That is not a usable path.');
    return realPathOf(resolve(this.top, path));
  }

  protected foldersIn(path: string): Pick<Folders, 'folders' | 'isCut'> {
    const names = readdirSync(path, { withFileTypes: true })
      .filter((entry) => !entry.name.startsWith('.') && (entry.isDirectory() || entry.isSymbolicLink()))
      .map(({ name }) => name)
      .sort((one, other) => one.localeCompare(other));
    const folders = names.slice(0, MAX_FOLDERS).flatMap((name) => {
      const real = realPathOf(join(path, name));
      if (!existsSync(`${real}/.`) || !this.#allows(real)) return [];
      return [{ name, path: real, isRepository: existsSync(join(real, '.git')) }];
    });
    return { folders, isCut: names.length > MAX_FOLDERS };
  }

  /** Where the projects take in the home folder, its hidden folders stay out: they hold credentials. */
  #allows(real: string): boolean {
    const isHidden = contains(this.top, this.#home) && /^\.(?!\.(\/|$))/.test(relative(this.#home, real));
    return contains(this.top, real) && !isHidden && !contains(this.#state, real);
  }
}

export function realPathOf(path: string): string {
  return placesOf(path)[0] ?? path;
}
