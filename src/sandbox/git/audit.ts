// Mounts protect the files that exist when a sandbox starts. This finds what the agent added since,
// which the user's own git would obey, and renames it. Nothing is deleted, and no link is followed.
import { randomBytes } from 'node:crypto';
import { isAbsolute, relative, resolve } from 'node:path';
import { setImmediate as breathe } from 'node:timers/promises';
import { codeOf, messageOf } from '../../host/errors.js';
import { contains, type Environment } from '../../host/folders.js';
import { routeTo } from '../../host/programs.js';
import { shorten } from '../../host/text.js';
import { formatSettings, keyOf, parseSettings } from './config-file.js';
import { isHarmless } from './harmless.js';
import { OpenFolder } from './open-folder.js';
import { type Pins, readPins } from './pins.js';
import { gitFileTarget } from './repository.js';

/** The kernel stamps files from a clock that lags by up to one tick, which is at most 10 ms. */
const CLOCK_MARGIN_MS = 20;
const MAX_DEPTH = 200;
const MAX_REPORTS = 50;
const FOLDERS_PER_BREATH = 500;
const SET_ASIDE = '.set-aside-';

export interface AuditOptions {
  workspace: string;
  /** When the agent could first write, in milliseconds since the epoch. */
  since: number;
  env: Environment;
}

/** Returns one sentence for each thing that it set aside or could not check. */
export async function auditGit({ workspace, since, env }: AuditOptions): Promise<string[]> {
  const pins = readPins(workspace, env);
  const audit = new Audit(workspace, since, pins);
  for (const root of pins.writable) await audit.visit(root, () => new OpenFolder(root), 0);
  const more = audit.reports.splice(MAX_REPORTS).length;
  if (more > 0) audit.reports.push(`There are ${more} more like these: look for names with "${SET_ASIDE}" in them.`);
  return audit.reports;
}

class Audit {
  readonly reports: string[] = [];
  #workspace: string;
  #since: number;
  #pins: Pins;
  #visited = 0;

  constructor(workspace: string, since: number, pins: Pins) {
    this.#workspace = workspace;
    this.#since = since;
    this.#pins = pins;
  }

  async visit(path: string, open: () => OpenFolder, depth: number, parent?: [OpenFolder, string]): Promise<void> {
    if (this.#isPinned(path)) return;
    if (++this.#visited % FOLDERS_PER_BREATH === 0) await breathe();
    let folder: OpenFolder | undefined;
    try {
      if (depth > MAX_DEPTH) throw new Error(`it is more than ${MAX_DEPTH} folders deep`);
      const opened = open();
      folder = opened;
      let entries = opened.entries();
      if (entries.some((entry) => /^(\.git|head)$/i.test(entry.name)) || path.endsWith('/.git')) {
        this.#checkDotGit(opened);
        if (isGitFolder(opened)) this.#checkGitFolder(opened);
        // What was set aside has a new name.
        entries = opened.entries();
      }
      for (const entry of entries.filter((each) => each.isDirectory())) {
        await this.visit(opened.pathOf(entry.name), () => opened.open(entry.name), depth + 1, [opened, entry.name]);
      }
    } catch (error) {
      // A folder that was closed to us before the run, such as a database's, is not the agent's doing.
      const isOld = codeOf(error) === 'EACCES' && parent && !this.#hasChanged(...parent);
      if (!isOld && codeOf(error) !== 'ENOENT') this.#reportUnchecked(path, error);
    } finally {
      folder?.close();
    }
  }

  /** A `.git` file or link must lead to a folder that this audit visits. */
  #checkDotGit(folder: OpenFolder): void {
    const info = folder.inspect('.git');
    if (!info || info.isDirectory() || this.#isPinned(folder.pathOf('.git'))) return;
    const target = info.isSymbolicLink() ? '.git' : gitFileTarget(folder.read('.git'));
    if (target !== undefined && this.#isOwn(folder, target)) return;
    const isDiverted = info.isFile() && target && this.#leavesByLink(folder, target);
    if (isDiverted || this.#hasChanged(folder, '.git')) this.#setAside(folder, '.git', 'leads git to another place');
  }

  #checkGitFolder(folder: OpenFolder): void {
    // `git worktree add` writes this, and it leads to the repository two folders up.
    const isWorktree = /\/worktrees\/[^/]+$/.test(folder.path) && folder.read('commondir') === '../..\n';
    const isOrdinary = isWorktree && this.#isOwn(folder, '../../HEAD') && this.#isOwn(folder, '../../objects');
    if (!isOrdinary && this.#hasChanged(folder, 'commondir')) {
      this.#setAside(folder, 'commondir', 'makes git take its settings and hooks from another place');
    }
    this.#checkSettings(folder, 'config');
    this.#checkSettings(folder, 'config.worktree');
    this.#checkInside(
      folder,
      'hooks',
      (hooks, name) => !name.endsWith('.sample') && !hooks.inspect(name)?.isDirectory(),
    );
    this.#checkInside(folder, 'rebase-merge', (rebase, name) => {
      return name.toLowerCase() === 'git-rebase-todo' && /^\s*(x|exec)\s/m.test(rebase.read(name) ?? 'exec ');
    });
  }

  #checkSettings(folder: OpenFolder, name: string): void {
    if (!this.#hasChanged(folder, name)) return;
    const text = folder.read(name);
    const settings = text === undefined ? undefined : parseSettings(text);
    if (!settings) {
      this.#setAside(folder, name, 'is not a plain file of git settings');
      return;
    }
    const kept = settings.filter((setting) => isHarmless(setting, (written) => this.#isOwn(folder, written)));
    if (kept.length === settings.length) return;
    const keptSet = new Set(kept);
    const keys = new Set(settings.filter((setting) => !keptSet.has(setting)).map(keyOf));
    const reason = `sets ${shorten([...keys].join(', '), 200)}, which could make git run a program`;
    // The repository keeps its remotes and branches.
    if (this.#setAside(folder, name, reason) && kept.length > 0) folder.create(name, formatSettings(kept));
  }

  /** Sets aside the changed files in a subfolder for which `runsCode` holds, or the subfolder if it is a link. */
  #checkInside(parent: OpenFolder, name: string, runsCode: (folder: OpenFolder, name: string) => boolean): void {
    const info = parent.inspect(name);
    if (!info || this.#isPinned(parent.pathOf(name))) return;
    // Moving a folder into place stamps the folder, and not the files in it.
    const isNew = this.#hasChanged(parent, name);
    if (!info.isDirectory() || (info.mode & 0o500) !== 0o500) {
      if (isNew) this.#setAside(parent, name, 'could hold commands that git would run');
      return;
    }
    const folder = parent.open(name);
    try {
      for (const { name: file } of folder.entries()) {
        const isSuspect = !file.includes(SET_ASIDE) && (isNew || this.#hasChanged(folder, file));
        if (isSuspect && runsCode(folder, file)) this.#setAside(folder, file, 'holds commands that git would run');
      }
    } finally {
      folder.close();
    }
  }

  #setAside(folder: OpenFolder, name: string, reason: string): boolean {
    const newName = `${name.slice(0, 200)}${SET_ASIDE}${randomBytes(4).toString('hex')}`;
    const subject = `${this.#show(folder.pathOf(name))} changed during the run and ${reason}`;
    try {
      folder.rename(name, newName);
      this.reports.push(`${subject}, so it was set aside as ${this.#show(folder.pathOf(newName))}.`);
      return true;
    } catch (error) {
      this.reports.push(
        `${subject}, but could not be set aside (${codeOf(error)}): check it before you run git there.`,
      );
      return false;
    }
  }

  #reportUnchecked(path: string, error: unknown): void {
    const cause = codeOf(error) ?? messageOf(error);
    this.reports.push(`${this.#show(path)} could not be checked (${cause}): look at it before you run git there.`);
  }

  #hasChanged(folder: OpenFolder, name: string): boolean {
    if (this.#isPinned(folder.pathOf(name))) return false;
    return (folder.inspect(name)?.ctimeMs ?? Number.NEGATIVE_INFINITY) >= this.#since - CLOCK_MARGIN_MS;
  }

  /** Pinned with content from before the agent could write. `since` is in whole milliseconds, and a ctime is not. */
  #isPinned(path: string): boolean {
    return Math.floor(this.#pins.pinned[path] ?? Number.POSITIVE_INFINITY) <= this.#since;
  }

  #isOwn(folder: OpenFolder, written: string): boolean {
    // Bytes that are not UTF-8 were lost in reading, so git would go somewhere other than where we look.
    const path = isAbsolute(written) ? written : `${folder.path}/${written}`;
    const real = path.includes('\ufffd') ? undefined : routeTo(path)?.real;
    return real !== undefined && this.#isWritable(real);
  }

  #leavesByLink(folder: OpenFolder, written: string): boolean {
    return routeTo(resolve(folder.path, written))?.links.some((link) => this.#isWritable(link.path)) ?? false;
  }

  #isWritable(path: string): boolean {
    return this.#pins.writable.some((root) => contains(root, path));
  }

  /** Quoted, since the agent chose the name. */
  #show(path: string): string {
    return JSON.stringify(
      shorten(contains(this.#workspace, path) ? relative(this.#workspace, path) || '.' : path, 400),
    );
  }
}

/** As git decides it, so that a project's own `hooks` and `config` are left alone. */
function isGitFolder(folder: OpenFolder): boolean {
  if (folder.path.endsWith('/.git')) return true;
  const has = (name: string): boolean => folder.inspect(name) !== undefined;
  return folder.inspect('HEAD')?.isDirectory() === false && (has('commondir') || (has('objects') && has('refs')));
}
