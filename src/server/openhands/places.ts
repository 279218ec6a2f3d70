// Where a client's paths are. OpenHands' programs expect /workspace, which stands for one folder among the projects.
// They may also name a project by its real path.
import { existsSync, mkdirSync } from 'node:fs';
import { join, relative, resolve } from 'node:path';
import type { Flags } from '../../api/setup.js';
import { contains } from '../../host/folders.js';
import { shorten } from '../../host/text.js';
import { ApiError } from '../errors.js';
import { type Projects, realPathOf } from '../service/workspace/projects.js';

const SHOWN_AT = '/workspace';
const SHARED_FOLDER = 'openhands-workspace';

/** OpenHands' servers run in /, so `workspace/project` is a usual way to write /workspace/project. */
export function absolutePath(path: string, workingDir = SHOWN_AT): string {
  return resolve(/^(\.\/)?workspace(\/|$)/.test(path) ? '/' : workingDir, path);
}

/** For one user: each member has a /workspace of their own. */
export class Places {
  readonly #projects: Projects;

  constructor(projects: Projects) {
    this.#projects = projects;
  }

  /** It is made if it is missing. /tmp is the default of the TypeScript client, which then uses what we answer. */
  forConversation(given: string): { workingDir: string; flags: Flags } {
    const workingDir = absolutePath(given === '/tmp' ? '.' : given);
    const isShared = this.#isShared(workingDir);
    const folder = isShared ? this.#inShared(workingDir) : realPathOf(workingDir);
    // For a member it is the whole project.
    const workspace = this.#projects.projectAround(folder);
    mkdirSync(folder, { recursive: true });
    const volume = isShared && { volume: `${workspace}:${resolve(workingDir, relative(folder, workspace))}` };
    const workdir = (isShared || folder !== workspace) && { workdir: isShared ? workingDir : folder };
    return { workingDir, flags: { workspace, mode: 'mount', ...volume, ...workdir } };
  }

  /** The settings of the standing sandbox in which a path is looked for. */
  forSandbox(path: string): Flags & { workspace: string } {
    const { top, whole, usual } = this.#projects;
    const isInShared = contains(join(top, SHARED_FOLDER), path);
    if (contains(whole, path) && !isInShared) return { workspace: this.#projectOf(path), mode: 'mount' };
    if (contains(SHOWN_AT, whole)) {
      mkdirSync(usual, { recursive: true });
      return { workspace: usual, mode: 'mount' };
    }
    const shared = this.#inShared(SHOWN_AT);
    if (!existsSync(shared)) mkdirSync(join(shared, 'project'), { recursive: true });
    return { workspace: shared, mode: 'mount', volume: `${shared}:${SHOWN_AT}` };
  }

  /** The outermost repository on the way to it, or else the folder just below the top. */
  #projectOf(path: string): string {
    const { top, whole } = this.#projects;
    if (top !== whole) return this.#projects.projectAround(path);
    const names = relative(top, this.#projects.resolve(path)).split('/');
    const folders = names.map((_, depth) => join(top, ...names.slice(0, depth + 1)));
    const repository = [top, ...folders].find((folder) => existsSync(join(folder, '.git')));
    return repository ?? folders.slice(0, 1).find((folder) => existsSync(`${folder}/.`)) ?? top;
  }

  #isShared(path: string): boolean {
    const { whole } = this.#projects;
    return contains(SHOWN_AT, path) && !contains(whole, path) && !contains(SHOWN_AT, whole);
  }

  /** An agent can make links in there, and none may choose the folder of the next conversation. */
  #inShared(path: string): string {
    const folder = join(this.#projects.top, SHARED_FOLDER, relative(SHOWN_AT, path));
    this.#projects.projectAround(folder);
    if (realPathOf(folder) === folder) return folder;
    throw new ApiError('forbidden', `${shorten(path, 200)} passes through a link. Name the folder itself.`);
  }
}
