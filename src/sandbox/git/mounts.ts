// Git in place: the agent can commit, but cannot change what the user's own git will later run.
// A mount point cannot be renamed or removed, so every folder on the way to a pinned file is made one.
import { mkdirSync, writeFileSync } from 'node:fs';
import { dirname, join, resolve } from 'node:path';
import { contains, type Environment, homeFolder, memberProjectOf } from '../../host/folders.js';
import { isForMember } from '../../host/private-hosts.js';
import { routeTo } from '../../host/programs.js';
import type { Mount } from '../mounts/mounts.js';
import { readSmallFile } from '../small-file.js';
import { isInclude, parseSettings, pathIn } from './config-file.js';
import { MAX_SETTINGS_FILES, maskFor } from './credentials.js';
import { readPins, recordPins } from './pins.js';
import { findRepository, foldersIn, inspect, type Repository, submodulesOf } from './repository.js';
import { userConfigFiles, userGitMounts } from './user-config.js';

/** Submodules beyond these are left to the audit, since each costs start-up time. */
const MAX_SUBMODULES = 100;

export interface GitMounts {
  mounts: Mount[];
  /** The kernel drops a mount when the host replaces the file beneath it, so the back end must watch these. */
  pinned: string[];
  warnings: string[];
}

/** Also makes the missing hooks folder or settings file that a mount needs, and records the pins for the audit. */
export function gitMounts(workspace: string, env: Environment): GitMounts {
  const found = findRepository(workspace, env);
  const repository = found && 'top' in found ? found : undefined;
  const writable = repository && !contains(workspace, repository.common) ? [workspace, repository.common] : [workspace];
  const plan = new Plan(writable, env);
  if (found && 'problem' in found) plan.warnings.push(`Git will not work in the sandbox: ${found.problem}.`);
  if (inspect(join(workspace, '.git'))?.isFile()) plan.pin(join(workspace, '.git'));
  if (repository) pinRepository(plan, repository, workspace);
  for (const file of userConfigFiles(env)) plan.pinSettings(file);
  recordPins(workspace, env, writable, plan.pinned);

  const mounts = [...userGitMounts(env, workspace, repository?.gitFolder ?? join(workspace, '.git')), ...plan.mounts];
  // Without the rest of the work tree, `git commit -a` would record it as deleted.
  if (repository && repository.top !== workspace) mounts.push({ kind: 'read-only', path: repository.top });
  return { mounts, pinned: plan.pinned, warnings: plan.warnings };
}

/** The same guard for a writable volume, at its host paths. Nothing outside the volume is shown. */
export function volumeGuard(host: string, workspace: string, env: Environment): GitMounts {
  const plan = new Plan([host], env);
  if (inspect(join(host, '.git'))?.isFile()) plan.pin(join(host, '.git'));
  for (const folder of new Set([host, workspace])) {
    const found = findRepository(folder, env);
    if (found && 'top' in found) pinRepository(plan, found, folder);
  }
  for (const file of userConfigFiles(env)) plan.pinSettings(file);
  if (host !== workspace) recordPins(host, env, readPins(host, env).writable, plan.pinned);
  return plan;
}

function pinRepository(plan: Plan, { gitFolder, common }: Repository, workspace: string): void {
  for (const folder of [common, ...submodulesOf(common).slice(0, MAX_SUBMODULES)]) {
    plan.pin(join(folder, 'hooks'), 'folder');
    plan.pinSettings(join(folder, 'config'), 'file');
    plan.pinSettings(join(folder, 'config.worktree'));
  }
  for (const folder of foldersIn(join(common, 'worktrees'))) {
    const workTree = resolve(folder, readSmallFile(join(folder, 'gitdir'))?.trim() ?? workspace);
    if (folder === gitFolder) {
      plan.pin(join(folder, 'commondir'));
      plan.pin(join(folder, 'gitdir'));
    } else if (!contains(workspace, workTree)) {
      // From inside, the user's other worktrees look deleted, and `git worktree prune` would forget them.
      plan.pin(folder);
      // Some people keep their worktrees inside a bare repository.
      if (!contains(dirname(workTree), workspace)) plan.pin(dirname(workTree));
    }
    plan.pinSettings(join(folder, 'config.worktree'));
  }
}

class Plan {
  readonly mounts: Mount[] = [];
  readonly pinned: string[] = [];
  readonly warnings: string[] = [];
  #seen = new Set<string>();
  #writable: string[];
  #home: string;
  /** A member's other sandbox could swap a file for a link just before it is mounted, and so choose any of the host's. */
  #isLeftToAudit: boolean;

  constructor(writable: string[], env: Environment) {
    this.#writable = writable;
    this.#home = homeFolder(env);
    this.#isLeftToAudit = isForMember(env) || writable.some(memberProjectOf);
  }

  /** Makes `path` read-only if the agent could write it. Returns its real path if it is now pinned, or is a member's. */
  pin(path: string, makeMissing?: 'file' | 'folder'): string | undefined {
    if (makeMissing && this.#rootOf(path) && !this.#isLeftToAudit) makeEmpty(path, makeMissing);
    const route = routeTo(path);
    if (this.#isLeftToAudit) return route && this.#rootOf(route.real) ? route.real : undefined;
    const link = route?.links.find((each) => this.#rootOf(each.path));
    if (link || (!route && makeMissing && this.#rootOf(path))) {
      const cause = link ? 'a link leads to it' : 'it cannot be made';
      this.warnings.push(`Git reads ${path}, which cannot be protected because ${cause}. Check it after the run.`);
    }
    const root = route && !link ? this.#rootOf(route.real) : undefined;
    if (!route || !root) return undefined;
    for (let folder = dirname(route.real); contains(root, folder); folder = dirname(folder)) {
      const isCovered = this.mounts.some((mount) => mount.path === folder);
      if (!isCovered) this.mounts.push({ kind: 'writable', path: folder });
    }
    this.mounts.push({ kind: 'read-only', path: route.real });
    this.pinned.push(route.real);
    return route.real;
  }

  /** Pins a file of settings and all that it includes. Where one holds credentials, the sandbox sees a copy. */
  pinSettings(file: string, makeMissing?: 'file'): void {
    if (this.#seen.has(file) || this.#seen.size > MAX_SETTINGS_FILES) return;
    this.#seen.add(file);
    const path = this.pin(file, makeMissing);
    const source = readSmallFile(routeTo(file)?.real ?? file) ?? '';
    const settings = parseSettings(source);
    const text = maskFor(settings);
    if (path && text !== undefined) this.mounts.push({ kind: 'text', path, text });
    for (const { value } of settings?.filter(isInclude) ?? [])
      this.pinSettings(pathIn(file, value, this.#home), 'file');
  }

  #rootOf(path: string): string | undefined {
    return this.#writable.find((root) => contains(root, path));
  }
}

function makeEmpty(path: string, kind: 'file' | 'folder'): void {
  if (inspect(path) || !inspect(dirname(path))) return;
  try {
    if (kind === 'folder') mkdirSync(path);
    else writeFileSync(path, '', { flag: 'wx' });
  } catch {
    // The caller finds it still missing, and warns.
  }
}
