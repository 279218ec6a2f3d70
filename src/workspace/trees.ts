// A checkpoint is a git tree. This compares trees and makes new ones; it never looks at the workspace.
import { UsageError } from '../host/errors.js';
import { shown } from './paths.js';
import type { Shell } from './shell.js';

/** The checkpoint of an empty folder. */
export const EMPTY = '4b825dc642cb6eb9a060e54bf8d69288fbee4904';
export const LINK = '120000';
export const EXECUTABLE = '100755';
const ABSENT = '000000';
const ROW = /:(\d+) (\d+) (\w+) (\w+) (?:R\d+\0([^\0]+)|\w)\0([^\0]+)\0/g;
/** Git's own default. Beyond it, only files that moved unchanged count as renamed. */
export const FIND_RENAMES = '-M -l1000';

export interface Entry {
  mode: string;
  blob: string;
}

export interface Difference {
  path: string;
  oldPath?: string;
  before?: Entry;
  after?: Entry;
}

export interface Change {
  path: string;
  oldPath?: string;
  kind: 'added' | 'deleted' | 'modified' | 'renamed';
}

/** An id may come from an imported log, and goes into a command. */
export function checked(id: string): string {
  if (/^[0-9a-f]{40}$/.test(id)) return id;
  throw new UsageError(`${JSON.stringify(id.slice(0, 60))} is not a checkpoint's id, which has 40 hexadecimal digits.`);
}

export async function compare(shell: Shell, from: string, to: string, options = ''): Promise<Difference[]> {
  return differencesIn(await shell.run(`git diff-tree -r -z ${options} ${checked(from)} ${checked(to)}`));
}

/** The differences between each tree and the next, oldest first. */
export async function stepsThrough(shell: Shell, trees: string[]): Promise<Difference[]> {
  const pairs = trees.slice(1).map((to, index) => `${checked(trees[index] ?? to)} ${checked(to)}\n`);
  return differencesIn(await shell.run('git diff-tree -r -z --stdin', pairs.join('')));
}

function differencesIn(output: string): Difference[] {
  const entry = (mode = ABSENT, blob = ''): Entry | undefined => (mode === ABSENT ? undefined : { mode, blob });
  return Array.from(output.matchAll(ROW), ([, oldMode, mode, oldBlob, blob, oldPath, path = '']) => ({
    path,
    oldPath,
    before: entry(oldMode, oldBlob),
    after: entry(mode, blob),
  }));
}

export async function changesBetween(shell: Shell, from: string, to: string): Promise<Change[]> {
  const differences = await compare(shell, from, to, FIND_RENAMES);
  return differences.map(({ path, oldPath, before, after }): Change => {
    if (oldPath) return { path: shown(path), oldPath: shown(oldPath), kind: 'renamed' };
    if (!before) return { path: shown(path), kind: 'added' };
    return { path: shown(path), kind: after ? 'modified' : 'deleted' };
  });
}

/** A path with no entry is removed. */
export type Edit = [path: string, entry: Entry | undefined];

/** The input of `git update-index -z --index-info`. */
export function indexInfo(edits: Iterable<Edit>): string {
  const row = ([path, entry]: Edit): string => `${entry?.mode ?? 0} ${entry?.blob ?? EMPTY}\t${path}\0`;
  return Array.from(edits, row).join('');
}

/** Also leaves the result in the spare index. */
export async function edited(shell: Shell, tree: string, edits: Iterable<Edit>): Promise<string> {
  const command = `aside read-tree ${checked(tree)} && aside update-index -z --index-info && aside write-tree`;
  return (await shell.run(command, indexInfo(edits))).trim();
}

/** Gives the size in bytes of any file among these differences, and 0 for none. */
export async function sizesIn(shell: Shell, differences: Difference[]): Promise<(entry?: Entry) => number> {
  const blobs = differences.flatMap(({ before, after }) => [before?.blob ?? [], after?.blob ?? []].flat());
  const output = await shell.run('git cat-file --batch-check --buffer', blobs.map((blob) => `${blob}\n`).join(''));
  const sizes = new Map(Array.from(output.matchAll(/(\w+) blob (\d+)/g), ([, blob, size]) => [blob, Number(size)]));
  return (entry) => sizes.get(entry?.blob) ?? 0;
}
