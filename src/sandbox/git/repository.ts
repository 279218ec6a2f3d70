// Finds the workspace's repository without running git, and without trusting what an earlier agent may have written.
import { lstatSync, readdirSync, type Stats } from 'node:fs';
import { basename, dirname, join, resolve } from 'node:path';
import { contains, type Environment, memberProjectOf } from '../../host/folders.js';
import { isForMember } from '../../host/private-hosts.js';
import { routeTo } from '../../host/programs.js';
import { whyNotShare } from '../mounts/workspace.js';
import { readSmallFile } from '../small-file.js';
import { parseSettings, settingValue } from './config-file.js';

/** All are real paths. */
export interface Repository {
  /** The top of the work tree: the workspace, or a folder above it. */
  top: string;
  gitFolder: string;
  /** Holds objects, settings and hooks. Differs from `gitFolder` in a linked worktree. */
  common: string;
}

/** The repository, or why it cannot be shared with a sandbox. Undefined if there is none. */
export function findRepository(workspace: string, env: Environment): Repository | { problem: string } | undefined {
  // A sandbox is shown the whole repository, so that of a server's member ends at the project.
  const ceiling = memberProjectOf(workspace) ?? (isForMember(env) ? workspace : '/');
  let top = workspace;
  while (!hasGit(top)) {
    if (top === ceiling) return undefined;
    top = dirname(top);
  }
  const dotGit = join(top, '.git');
  const repository = inspect(dotGit)?.isDirectory() ? { top, gitFolder: dotGit, common: dotGit } : followGitFile(top);
  if (!repository) return { problem: `${dotGit} leads to no repository that names this folder as its work tree` };
  if (!contains(ceiling, repository.common)) return { problem: `${dotGit} leads out of ${ceiling}` };
  for (const folder of [top, repository.common]) {
    const problem = whyNotShare(folder, env);
    if (problem) return { problem: `the repository at ${folder} ${problem}` };
  }
  return repository;
}

/** The path written in a `.git` file. */
export function gitFileTarget(text: string | undefined): string | undefined {
  return /^gitdir: (.*[^\r\n])[\r\n]*$/s.exec(text ?? '')?.[1];
}

/** What is at `path`, if no link leads there and it is not one. */
export function inspect(path: string): Stats | undefined {
  return routeTo(path)?.links.length === 0 ? lstatSync(path, { throwIfNoEntry: false }) : undefined;
}

export function submodulesOf(gitFolder: string): string[] {
  // A submodule's name may have slashes in it.
  const search = (folder: string): string[] =>
    inspect(join(folder, 'HEAD')) ? [folder, ...submodulesOf(folder)] : foldersIn(folder).flatMap(search);
  return foldersIn(join(gitFolder, 'modules')).flatMap(search);
}

export function foldersIn(folder: string): string[] {
  try {
    const entries = inspect(folder) ? readdirSync(folder, { withFileTypes: true }) : [];
    return entries.filter((entry) => entry.isDirectory()).map((entry) => join(folder, entry.name));
  } catch {
    return [];
  }
}

function hasGit(folder: string): boolean {
  const dotGit = join(folder, '.git');
  if (!routeTo(dotGit)) return false;
  return !inspect(dotGit)?.isDirectory() || ['HEAD', 'config'].some((name) => routeTo(join(dotGit, name)));
}

/** Anyone can write a `.git` file that names any repository. Only that repository can say that it is true. */
function followGitFile(top: string): Repository | undefined {
  const dotGit = join(top, '.git');
  const target = gitFileTarget(readSmallFile(dotGit));
  const gitFolder = target && routeTo(resolve(top, target))?.real;
  if (!gitFolder) return undefined;
  const leadsTo = (written: string | undefined, path: string): boolean =>
    written !== undefined && routeTo(resolve(gitFolder, written))?.real === path;

  // The common folder is known by its place: `commondir` is among the files that an agent can write.
  const common = dirname(dirname(gitFolder));
  const isWorktree = basename(dirname(gitFolder)) === 'worktrees' && inspect(join(common, 'HEAD'))?.isFile();
  if (isWorktree && leadsTo(readSmallFile(join(gitFolder, 'gitdir'))?.trim(), dotGit))
    return { top, gitFolder, common };
  const settings = parseSettings(readSmallFile(join(gitFolder, 'config')) ?? '') ?? [];
  return leadsTo(settingValue(settings, 'core.worktree'), top) ? { top, gitFolder, common: gitFolder } : undefined;
}
