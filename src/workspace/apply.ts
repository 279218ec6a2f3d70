// Works out what the agent's changes make of the user's workspace. Only the paths that the agent changed are read.
import { isListed, joined, shown } from './paths.js';
import { withFolders } from './restore.js';
import type { Place } from './service.js';
import type { Shell } from './shell.js';
import {
  type Change,
  changesBetween,
  compare,
  type Difference,
  type Edit,
  EMPTY,
  type Entry,
  edited,
} from './trees.js';
import type { Limits } from './unavailable.js';
import { isSame, merge } from './undo.js';
import { unsafeForGit } from './unsafe-for-git.js';

export interface AgentsWork {
  /** Checkpoints of the agent's files, from when they last agreed with the user's to now. */
  versions: string[];
  /** Paths whose content the last of them does not have. */
  stale: ReadonlySet<string>;
}

export interface Merged {
  /** Trees of only the paths in question: as the user has them, and as they are to be. */
  current: string;
  target: string;
  /** What the next apply starts from. All that is left out now is then still a change. */
  agreed: string;
  changes: Change[];
  conflicts: string[];
  unsafe: string[];
}

export async function planApply(shell: Shell, place: Place, work: AgentsWork, limits: Limits): Promise<Merged> {
  const { versions, stale } = work;
  const [base = EMPTY, last = EMPTY] = [versions[0], versions.at(-1)];
  const all = await compare(shell, base, last);
  const { current, files, unread } = await usersFiles(shell, all, limits);
  const pending = all.filter(({ path, after }) => unread.has(path) || !isSame(files.get(path), after));
  const unsafe = await unsafeForGit(shell, place, pending);
  const isLeftOut = ({ path }: Difference): boolean => unsafe.has(path) || isListed(path, stale);

  const edits: Edit[] = [];
  const conflicts: string[] = [];
  let history: Set<string> | undefined;
  for (const { path, before, after } of pending.filter((each) => !isLeftOut(each))) {
    const now = files.get(path);
    let wanted = after;
    let isClean = !unread.has(path);
    if (isClean && !isSame(now, before)) {
      // An overlay shows the user's edits to the agent, who may have built on them.
      history ??= await historyOf(shell, versions);
      if (!now || !history.has(versionOf(path, now))) {
        wanted = now && before && after && (await merge(shell, now, before, after));
        isClean = wanted !== undefined;
      }
    }
    if (isClean) edits.push([path, wanted]);
    else conflicts.push(shown(path));
  }
  const target = await edited(shell, current, edits);
  const held = pending.filter(isLeftOut).map(({ path, before }): Edit => [path, before]);
  return {
    current,
    target,
    agreed: await edited(shell, last, held),
    changes: await changesBetween(shell, current, target),
    conflicts,
    unsafe: [...unsafe].map(shown),
  };
}

/** What the user has at these paths, ignored or not. `unread` are those that are there and cannot be compared. */
async function usersFiles(shell: Shell, differences: Difference[], { maxFileBytes }: Limits) {
  const found = await withFolders(shell, differences);
  const readable: string[] = [];
  const unread = new Set<string>();
  for (const { path } of differences) {
    const file = found.get(path);
    if (!file || file.kind === 'folder') continue;
    if (file.kind === 'special' || file.isDenied || file.size > maxFileBytes) unread.add(path);
    else readable.push(path);
  }
  const command = 'aside read-tree --empty && aside update-index -z --add --stdin && aside write-tree';
  const current = (await shell.run(command, joined(readable))).trim();
  const files = new Map((await compare(shell, EMPTY, current)).map(({ path, after }) => [path, after]));
  return { current, files, unread };
}

async function historyOf(shell: Shell, versions: string[]): Promise<Set<string>> {
  const history = new Set<string>();
  for (const [index, to] of versions.slice(1).entries()) {
    for (const { path, after } of await compare(shell, versions[index] ?? to, to)) {
      if (after) history.add(versionOf(path, after));
    }
  }
  return history;
}

function versionOf(path: string, { mode, blob }: Entry): string {
  return `${mode} ${blob} ${path}`;
}
