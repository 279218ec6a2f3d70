// Mounts protect the files that exist when a sandbox starts. This finds what the agent added since,
// which the user's own git would obey, and renames it. Nothing is deleted, and no link is followed.
import { randomBytes } from 'node:crypto';
import type { Stats } from 'node:fs';
import { isAbsolute, relative, resolve } from 'node:path';
import { codeOf, messageOf } from '../../host/errors.js';
import { contains, type Environment } from '../../host/folders.js';
import { routeTo } from '../../host/programs.js';
import { shorten } from '../../host/text.js';
import { Baseline, COMMAND_FOLDERS, fileFact, settingFact } from './baseline.js';
import { formatSettings, keyOf, parseSettings } from './config-file.js';
import { isAboutSigning, isHarmless } from './harmless.js';
import type { OpenFolder } from './open-folder.js';
import { type Pins, readPins } from './pins.js';
import { gitFileTarget } from './repository.js';
import { type Entry, isGitFolder, walkTree } from './walk.js';

/** The kernel stamps files from a clock that lags by up to one tick, which is at most 10 ms. */
const CLOCK_MARGIN_MS = 20;
const MAX_REPORTS = 50;
const FOLDERS_PER_BREATH = 500;
const SET_ASIDE = '.set-aside-';
const UNKNOWN_BEFORE =
  ' What it held before the run is not known, so this may be your own. Nothing is lost: if it is, rename it back.';

export interface AuditOptions {
  workspace: string;
  /** When the agent could first write, in milliseconds since the epoch. */
  since: number;
  /** After a crash, when it could last write. */
  until?: number;
  /** The file that the survey wrote. */
  baseline?: string;
  env: Environment;
}

/** Returns a warning for each thing that it set aside, or could not check or judge. */
export async function auditGit(options: AuditOptions): Promise<string[]> {
  const audit = new Audit(options);
  await audit.run();
  const more = audit.reports.splice(MAX_REPORTS).length;
  if (more > 0) audit.reports.push(`There are ${more} more like these: look for names with "${SET_ASIDE}" in them.`);
  return audit.reports;
}

class Audit {
  readonly reports: string[] = [];
  #workspace: string;
  #since: number;
  #until: number;
  #pins: Pins;
  #baseline: Baseline;

  constructor({ workspace, since, until = Number.POSITIVE_INFINITY, baseline, env }: AuditOptions) {
    this.#workspace = workspace;
    this.#since = since;
    this.#until = until;
    this.#pins = readPins(workspace, env);
    this.#baseline = new Baseline(baseline);
  }

  async run(): Promise<void> {
    for (const root of this.#pins.writable) {
      await walkTree(root, {
        foldersPerBreath: FOLDERS_PER_BREATH,
        skips: (path) => this.#isPinned(path),
        onCandidate: (folder) => {
          this.#checkDotGit(folder);
          if (isGitFolder(folder)) this.#checkGitFolder(folder);
        },
        onError: (path, error, entry) => this.#reportUnchecked(path, error, entry),
      });
    }
  }

  /** A `.git` file or link must lead to a folder that this audit visits. */
  #checkDotGit(folder: OpenFolder): void {
    const info = folder.inspect('.git');
    if (!info || info.isDirectory() || this.#isPinned(folder.pathOf('.git'))) return;
    const target = info.isSymbolicLink() ? '.git' : gitFileTarget(folder.read('.git'));
    if (target !== undefined && this.#isOwn(folder, target)) return;
    const isDiverted = info.isFile() && target && this.#leavesByLink(folder, target);
    const reason = 'leads git to another place';
    if (isDiverted && !this.#isLate(folder, '.git')) this.#setAside(folder, '.git', reason);
    else this.#checkWhole(folder, '.git', reason);
  }

  #checkGitFolder(folder: OpenFolder): void {
    // `git worktree add` writes this, and it leads to the repository two folders up.
    const isWorktree = /\/worktrees\/[^/]+$/.test(folder.path) && folder.read('commondir') === '../..\n';
    const isOrdinary = isWorktree && this.#isOwn(folder, '../../HEAD') && this.#isOwn(folder, '../../objects');
    if (!isOrdinary) this.#checkWhole(folder, 'commondir', 'makes git take its settings and hooks from another place');
    this.#checkSettings(folder, 'config');
    this.#checkSettings(folder, 'config.worktree');
    for (const [name, commandsIn] of Object.entries(COMMAND_FOLDERS)) this.#checkInside(folder, name, commandsIn);
  }

  /** For a file that is suspect unless it is just as it was. */
  #checkWhole(folder: OpenFolder, name: string, reason: string): void {
    if (!this.#hasChanged(folder, name) || this.#baseline.has(folder, name, fileFact(folder, name))) return;
    if (!this.#isLate(folder, name)) this.#setAside(folder, name, reason, this.#isUnknown(folder, name));
    else if (this.#wasInReach(folder.inspect(name))) this.#reportLeft(folder, name, reason);
  }

  #checkSettings(folder: OpenFolder, name: string): void {
    if (!this.#hasChanged(folder, name)) return;
    const text = folder.read(name);
    const settings = text === undefined ? undefined : parseSettings(text);
    if (!settings) {
      this.#checkWhole(folder, name, 'is not a plain file of git settings');
      return;
    }
    const isUnknown = this.#isUnknown(folder, name);
    const kept = settings.filter(
      (setting) =>
        isHarmless(setting, (written) => this.#isOwn(folder, written)) ||
        (isUnknown ? isAboutSigning(setting) : this.#baseline.has(folder, name, settingFact(setting))),
    );
    if (kept.length === settings.length) return;
    const keptSet = new Set(kept);
    const keys = new Set(settings.filter((setting) => !keptSet.has(setting)).map(keyOf));
    const reason = `sets ${shorten([...keys].join(', '), 200)}, which could make git run a program`;
    if (this.#isLate(folder, name)) {
      // Git carries every setting over to a new file, so only the folder's age can clear them.
      if (this.#wasInReach(folder.stats())) this.#reportLeft(folder, name, reason);
      return;
    }
    // The file may hold a token, so its successor is no more readable.
    const mode = (folder.inspect(name)?.mode ?? 0) & 0o666;
    const isSetAside = this.#setAside(folder, name, reason, isUnknown);
    if (isSetAside && kept.length > 0) folder.create(name, formatSettings(kept), mode | 0o600);
  }

  /** Judges the files in a subfolder that hold new commands, or the subfolder itself if it is a link. */
  #checkInside(parent: OpenFolder, name: string, commandsIn: (folder: OpenFolder, name: string) => string[]): void {
    const info = parent.inspect(name);
    if (!info || this.#isPinned(parent.pathOf(name))) return;
    if (!info.isDirectory() || (info.mode & 0o500) !== 0o500) {
      this.#checkWhole(parent, name, 'could hold commands that git would run');
      return;
    }
    // Moving a folder into place stamps the folder, and not the files in it.
    const mayHaveMoved = this.#hasChanged(parent, name);
    const reason = 'holds commands that git would run';
    const folder = parent.open(name);
    try {
      for (const { name: file } of folder.entries()) {
        const hasChanged = this.#hasChanged(folder, file);
        if (file.includes(SET_ASIDE) || !(hasChanged || mayHaveMoved)) continue;
        if (commandsIn(folder, file).every((fact) => this.#baseline.has(parent, name, fact))) continue;
        const isLate = hasChanged ? this.#isLate(folder, file) : this.#isLate(parent, name);
        // As with settings, git carries a rebase's commands over to a new file.
        const origin = name === 'hooks' ? folder.inspect(file) : info;
        if (!isLate) this.#setAside(folder, file, reason, this.#isUnknown(parent, name));
        else if (this.#wasInReach(origin)) this.#reportLeft(folder, file, reason);
      }
    } finally {
      folder.close();
    }
  }

  #setAside(folder: OpenFolder, name: string, reason: string, isUnknown = false): boolean {
    const newName = `${name.slice(0, 200)}${SET_ASIDE}${randomBytes(4).toString('hex')}`;
    const subject = `${this.#show(folder.pathOf(name))} changed during the run and ${reason}`;
    try {
      folder.rename(name, newName);
      const doubt = isUnknown ? UNKNOWN_BEFORE : '';
      this.reports.push(`${subject}, so it was set aside as ${this.#show(folder.pathOf(newName))}.${doubt}`);
      return true;
    } catch (error) {
      this.reports.push(
        `${subject}, but could not be set aside (${codeOf(error)}): check it before you run git there.`,
      );
      return false;
    }
  }

  #reportLeft(folder: OpenFolder, name: string, reason: string): void {
    this.reports.push(
      `${this.#show(folder.pathOf(name))} ${reason}. It last changed after the run had died, so your changes ` +
        "cannot be told from the agent's. It was left as it is: check it before you run git there.",
    );
  }

  #reportUnchecked(path: string, error: unknown, entry: Entry | undefined): void {
    // A folder that was closed to us before the run, such as a database's, is not the agent's doing.
    const isOld = codeOf(error) === 'EACCES' && entry && !this.#hasChanged(...entry);
    if (isOld || codeOf(error) === 'ENOENT') return;
    const cause = codeOf(error) ?? messageOf(error);
    this.reports.push(`${this.#show(path)} could not be checked (${cause}): look at it before you run git there.`);
  }

  #hasChanged(folder: OpenFolder, name: string): boolean {
    if (this.#isPinned(folder.pathOf(name))) return false;
    return (folder.inspect(name)?.ctimeMs ?? Number.NEGATIVE_INFINITY) >= this.#since - CLOCK_MARGIN_MS;
  }

  /** Last changed when the sandbox was already dead. */
  #isLate(folder: OpenFolder, name: string): boolean {
    return (folder.inspect(name)?.ctimeMs ?? 0) > this.#until;
  }

  /** Made before the sandbox died. A file system that keeps no time of birth gives zero. */
  #wasInReach(info: Stats | undefined): boolean {
    return info !== undefined && info.birthtimeMs <= this.#until;
  }

  /** The folder is older than the run, and `name` changed before the survey came to it. */
  #isUnknown(folder: OpenFolder, name: string): boolean {
    return folder.stats().birthtimeMs <= this.#since && !this.#baseline.hasSeen(folder, name);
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
