// Chooses what a patch shows, by making a tree that differs in those paths alone.
import { posix } from 'node:path';
import { shown } from './paths.js';
import type { Shell } from './shell.js';
import { compare, type Difference, type Edit, edited, FIND_RENAMES, sizesIn } from './trees.js';
import { sizeOf } from './unavailable.js';

const MAX_SHOWN_BYTES = 5 * 2 ** 20;

export interface DiffOptions {
  /** Files or folders, relative to the workspace. They are names, never patterns. */
  paths?: string[];
  /** The whole patch, with binary and large files, in place of the form for people. */
  binary?: boolean;
}

/** The script that prints the patch, and the rows that follow it. */
export async function planPatch(
  shell: Shell,
  from: string,
  to: string,
  options: DiffOptions,
): Promise<{ script: string; rows: string }> {
  const differences = await compare(shell, from, to);
  const names = (options.paths ?? []).map((path) => posix.normalize(`${path || '.'}/`));
  const isAsked = ({ path }: Difference): boolean =>
    names.length === 0 || names.some((name) => name === './' || `${shown(path)}/`.startsWith(name));
  const asked = differences.filter(isAsked);
  const sizeOfEntry = await sizesIn(shell, options.binary ? [] : asked);
  const edits: Edit[] = [];
  let rows = '';
  for (const { path, before, after } of asked) {
    const bytes = Math.max(sizeOfEntry(before), sizeOfEntry(after));
    if (bytes <= MAX_SHOWN_BYTES) edits.push([path, after]);
    else rows += `File ${JSON.stringify(shown(path))} is too large to show (${sizeOf(bytes)}).\n`;
  }
  const chosen = edits.length === differences.length ? to : await edited(shell, from, edits);
  // Unquoted, "ä" can be read; quoted, the patch has names that survive any change of encoding.
  const form = options.binary ? 'diff-tree --binary' : '-c core.quotePath=false diff-tree';
  return { script: `git ${form} -r -p ${FIND_RENAMES} ${from} ${chosen}`, rows };
}
