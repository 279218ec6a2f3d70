// Finds the paths that may differ from the index. Git does the walk; this covers what git alone would pass over.
import { randomUUID } from 'node:crypto';
import { type Found, inspect } from './inspect.js';
import { foldersOf, ignoredIn, isListed, joined, split } from './paths.js';
import { gitFailed } from './service.js';
import type { Shell } from './shell.js';
import type { Reach } from './stillness.js';
import { type Edit, EMPTY, indexInfo } from './trees.js';

const PLACEHOLDER = `placeholder-${randomUUID()}`;
/** Git's id for no bytes. */
const EMPTY_LIST = 'e69de29bb2d1d6434b8b29ae775ad8c2e48c5391';
const UNREADABLE_FOLDER = /could not open directory '(.*?\/)': Permission denied$/gms;

interface Scan {
  /** In the index, and no longer in the workspace. */
  gone: string[];
  /** In the index, and perhaps changed. */
  changed: string[];
  added: string[];
  /** Each ends in a slash. */
  unreadable: string[];
  /** The id of the list of ignored paths. */
  ignored: string;
}

export class Scanner {
  #shell: Shell;
  /** Changes whenever `#wanted` might. */
  #stamp = '';
  /** Ignored, not in the index, and to be recorded as soon as they exist. */
  #wanted: string[] = [];
  #ignored = new Set<string>();

  constructor(shell: Shell) {
    this.#shell = shell;
  }

  async scan(): Promise<Scan & { found: Map<string, Found> }> {
    const found = new Map<string, Found>();
    const opened = new Set<string>();
    for (;;) {
      const scan = await this.#list();
      const listed = [...scan.gone, ...scan.changed, ...scan.added];
      const unseen = [...listed, ...this.#wanted].filter((path) => !found.has(path));
      for (const [path, file] of await inspect(this.#shell, unseen)) found.set(path, file);
      const folders = listed.filter((path) => found.get(path)?.kind === 'folder' && !opened.has(path));
      for (const folder of folders) opened.add(folder);
      if (folders.length > 0) {
        await this.#open(folders);
        continue;
      }
      return { ...scan, added: [...scan.added, ...this.#wanted], found };
    }
  }

  /** As of the last scan. */
  get ignored(): ReadonlySet<string> {
    return this.#ignored;
  }

  /** As of the last scan. */
  reach(): Reach {
    const closed = new Set(this.#ignored);
    for (const folder of this.#wanted.flatMap(foldersOf)) closed.delete(`${folder}/`);
    return { closed, readsUserIndex: this.#ignored.size > 0 };
  }

  /** These paths are recorded whenever they exist, whatever pattern matches them. */
  async want(paths: string[]): Promise<void> {
    const real = paths.filter((path) => !path.endsWith(PLACEHOLDER));
    if (real.length > 0) await this.#shell.run('cat >>"$STORE/wanted"', joined(real));
  }

  async #list(): Promise<Scan> {
    const { ok, output, errors } = await this.#shell.attempt('scan');
    const [, stamp, ignored, changes, added] = /^((\w{40})\n.*?\n)((?:[A-Z]\0[^\0]+\0)*)\0(.*)$/s.exec(output) ?? [];
    if (!ok || !stamp || !ignored) throw gitFailed(errors);
    if (stamp !== this.#stamp) {
      this.#ignored = ignoredIn(ignored === EMPTY_LIST ? '' : await this.#shell.run(`git cat-file blob ${ignored}`));
      this.#wanted = await this.#findWanted();
    }
    this.#stamp = stamp;
    const scan: Scan = {
      gone: [],
      changed: [],
      added: split(added ?? '').map((path) => path.replace(/\/$/, '')),
      unreadable: Array.from(errors.matchAll(UNREADABLE_FOLDER), ([, folder = '']) => folder),
      ignored,
    };
    for (const [, status, path = ''] of (changes ?? '').matchAll(/(.)\0([^\0]+)\0/g)) {
      (status === 'D' ? scan.gone : scan.changed).push(path);
    }
    return scan;
  }

  async #findWanted(): Promise<string[]> {
    if (this.#ignored.size === 0) return [];
    // Either may be missing.
    const { output } = await this.#shell.attempt('tracked "$USER_GIT" "$USER_TOP" --ignored; cat "$STORE/wanted"');
    return [...new Set(split(output))].filter((path) => isListed(path, this.#ignored));
  }

  /** Git walks into a nested repository only if the index has a path in it. The next scan finds that path gone. */
  async #open(folders: string[]): Promise<void> {
    const placeholders = folders.map((folder): Edit => [`${folder}/${PLACEHOLDER}`, { mode: '100644', blob: EMPTY }]);
    await this.#shell.run('git update-index -z --index-info', indexInfo(placeholders));
    for (const folder of folders) {
      const { output } = await this.#shell.attempt('tracked_in_nested', folder);
      await this.want(split(output).map((path) => `${folder}/${path}`));
    }
    this.#stamp = '';
  }
}
