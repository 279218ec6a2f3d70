// What git's files held before the agent could write, as facts: a setting, a rebase's command, a file's content.
// Only digests are stored, since settings can hold tokens. A fact that is missing makes the audit stricter.
import { createHash } from 'node:crypto';
import { appendFileSync, existsSync, readFileSync } from 'node:fs';
import type { Setting } from './config-file.js';
import type { OpenFolder } from './open-folder.js';

/** Recorded for every name that was read in time, even if nothing was there. */
const SEEN = 'seen';

export function recordFacts(file: string, folder: OpenFolder, name: string, facts: string[]): void {
  // Bytes that are not UTF-8 were lost in reading, so other bytes would give the same fact.
  const exact = [SEEN, ...facts.filter((fact) => !fact.includes('\ufffd'))];
  const lines = exact.flatMap((fact) => digestsOf(folder, name, fact)).map((digest) => `${digest}\n`);
  appendFileSync(file, lines.join(''), { mode: 0o600 });
}

export class Baseline {
  #digests: Set<string>;

  constructor(file: string | undefined) {
    this.#digests = new Set(file && existsSync(file) ? readFileSync(file, 'utf8').split('\n') : []);
  }

  has(folder: OpenFolder, name: string, fact: string): boolean {
    return digestsOf(folder, name, fact).some((digest) => this.#digests.has(digest));
  }

  hasSeen(folder: OpenFolder, name: string): boolean {
    return this.has(folder, name, SEEN);
  }
}

export function settingFact({ section, subsection, name, value }: Setting): string {
  return JSON.stringify([section, subsection, name, value]);
}

/** Stays the same when a file is only touched or written again, and differs once it is made executable. */
export function fileFact(folder: OpenFolder, name: string): string {
  const info = folder.inspect(name);
  const text = info?.isSymbolicLink() ? folder.readLink(name) : folder.read(name);
  const content = text === undefined || text.includes('\ufffd') ? [info?.ino, info?.ctimeMs] : text;
  const isExecutable = ((info?.mode ?? 0) & 0o100) !== 0;
  return JSON.stringify({ name, isLink: info?.isSymbolicLink(), isExecutable, size: info?.size, content });
}

/** The subfolders of a git folder that can hold commands, each with the facts for those in one of its files. */
export const COMMAND_FOLDERS: Record<string, (folder: OpenFolder, name: string) => string[]> = {
  hooks(folder, name) {
    return name.endsWith('.sample') || folder.inspect(name)?.isDirectory() ? [] : [fileFact(folder, name)];
  },
  'rebase-merge'(folder, name) {
    if (name.toLowerCase() !== 'git-rebase-todo') return [];
    const text = folder.read(name);
    if (text === undefined) return [fileFact(folder, name)];
    return text.split(/(?<=\n)/).filter((line) => /^[^\S\r\u2028\u2029]*(x|exec)\s/m.test(line));
  },
};

/** A repository is known by its path, and by its inode in case it is moved. */
function digestsOf(folder: OpenFolder, name: string, fact: string): string[] {
  return [folder.path, folder.stats().ino].map((place) =>
    createHash('sha256').update(`${place}\0${name}\0${fact}`).digest('base64'),
  );
}
