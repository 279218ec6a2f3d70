// The folders of a user who is no admin: those directly in their own folder, and those that are shared with them.
// A project is only ever mounted whole, and the folder around it never. So no member's agent can put a link in place of
// any part of a path, between its check and its use.
import { existsSync, mkdirSync } from 'node:fs';
import { basename, dirname, join, resolve } from 'node:path';
import type { Folders } from '../../api/setup.js';
import type { Level } from '../../api/team.js';
import { contains } from '../../host/folders.js';
import { shorten } from '../../host/text.js';
import { ApiError } from '../errors.js';
import { Projects, realPathOf } from '../service/workspace/projects.js';
import { covers, type Right } from './owners.js';

export class MemberProjects extends Projects {
  readonly #shared: ReadonlyMap<string, Right>;

  /** `shared` is by real path. */
  constructor(whole: Projects, name: string, shared: ReadonlyMap<string, Right>) {
    super(whole.folderOf(name), whole.env, whole.whole);
    this.#shared = shared;
  }

  override get usual(): string {
    return join(this.top, 'workspace');
  }

  override resolve(path: string, need: Level = 'steer'): string {
    const real = this.realPathOf(path);
    const project = this.projectAround(path, need);
    if (project === real) return real;
    throw new ApiError('forbidden', `Name the whole project, ${project}. The setting workdir chooses a folder in it.`);
  }

  override projectAround(path: string, need: Level = 'steer'): string {
    for (let folder = this.realPathOf(path); contains(this.whole, folder); folder = dirname(folder)) {
      if (dirname(folder) === this.top) {
        mkdirSync(this.top, { recursive: true });
        return folder;
      }
      if (covers(this.#shared.get(folder), need)) return folder;
      if (this.#shared.has(folder)) {
        throw new ApiError('forbidden', `${folder} is shared with you only to read. Use the mode overlay or clone.`);
      }
      if (folder === this.whole) break;
    }
    throw new ApiError(
      'forbidden',
      `${shorten(path, 200)} is not among your projects. Choose a folder in ${this.top}, or have it shared with you.`,
    );
  }

  override freshBeside(folder: string): string {
    return super.freshBeside(join(this.top, basename(folder)));
  }

  /** A project has no folders to choose among. */
  override list(given = '.'): Folders {
    if (resolve(this.top, given) !== this.top) {
      const path = this.resolve(given, 'read');
      if (!existsSync(path)) throw new ApiError('not_found', `There is no folder ${path}.`);
      return { path, parent: this.top, folders: [], isCut: false };
    }
    const { folders = [], isCut = false } = existsSync(this.top) ? this.foldersIn(this.top) : {};
    const shared = [...this.#shared.keys()]
      .filter((path) => dirname(path) !== this.top && existsSync(path) && realPathOf(path) === path)
      .map((path) => ({ name: basename(path), path, isRepository: existsSync(join(path, '.git')) }));
    return { path: this.top, parent: null, folders: [...folders, ...shared], isCut };
  }
}
