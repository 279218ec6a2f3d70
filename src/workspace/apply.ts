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
  stepsThrough,
} from './trees.js';
import type { Limits } from './unavailable.js';
import { isSame, merge } from './undo.js';
import { unsafeForGit } from './unsafe-for-git.js';

export interface AgentsWork {
  /** Checkpoints of the agent's files, from when they last agreed with the user's to now. */
  versions: string[];
  /** The index among them of the last rewind's, or 0. What came before it is no ancestor of the agent's files. */
  rewoundAt: number;
  /** Paths whose content the last of them does not have. */
  stale: ReadonlySet<string>;
  /** Whether the user's own edits showed among them, as they do through an overlay. */
  showsUsers: boolean;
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
  const { versions, rewoundAt, stale, showsUsers } = work;
  const [base = EMPTY, last = EMPTY] = [versions[0], versions.at(-1)];
  const changed = await compare(shell, base, last);
  const steps = await stepsThrough(shell, versions.slice(rewoundAt));
  const all = showsUsers ? [...changed, ...takenBack(steps, changed)] : changed;
  const { current, files, unread } = await usersFiles(shell, all, limits);
  const history = new Set(steps.flatMap(({ path, after }) => (after ? [versionOf(path, after)] : [])));
  /** Whether the agent's version comes from the very one that the user has. */
  const isAncestor = (path: string, now?: Entry): boolean => now !== undefined && history.has(versionOf(path, now));
  const pending = all.filter(({ path, before, after }) => {
    const now = files.get(path);
    if (isSame(before, after) && !isAncestor(path, now)) return false;
    return unread.has(path) || !isSame(now, after);
  });
  const unsafe = await unsafeForGit(shell, place, pending);
  const isLeftOut = ({ path }: Difference): boolean => unsafe.has(path) || isListed(path, stale);

  const edits: Edit[] = [];
  const conflicts: string[] = [];
  for (const { path, before, after } of pending.filter((each) => !isLeftOut(each))) {
    const now = files.get(path);
    if (!unread.has(path) && (isSame(now, before) || isAncestor(path, now))) {
      edits.push([path, after]);
      continue;
    }
    const merged = now && before && after && (await merge(shell, now, before, after));
    if (merged) edits.push([path, merged]);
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

/** The paths that changed on the way and are now as they were. */
function takenBack(steps: Difference[], changed: Difference[]): Difference[] {
  const last = new Map(steps.map(({ path, after }) => [path, after]));
  for (const { path } of changed) last.delete(path);
  return [...last].map(([path, entry]) => ({ path, before: entry, after: entry }));
}

function versionOf(path: string, { mode, blob }: Entry): string {
  return `${mode} ${blob} ${path}`;
}
