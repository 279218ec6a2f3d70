// Writes the difference between two checkpoints into the workspace. Every check comes before the first write.
import { GloveboxError } from '../host/errors.js';
import { counted } from '../host/text.js';
import { type Found, inspect } from './inspect.js';
import { foldersOf, joined, shown, split } from './paths.js';
import type { Shell } from './shell.js';
import { compare, type Difference, type Edit, EMPTY, EXECUTABLE, edited, LINK, sizesIn } from './trees.js';
import { type Limits, sizeOf } from './unavailable.js';

const MAX_NAMED = 10;
/** Linux's limits, less room for the workspace's own path. */
const TOO_LONG = /[^/]{256}|^.{3500}/s;

interface Manner {
  /** For its errors. */
  verb?: 'restored' | 'applied';
  /** Makes the checks and stops. */
  dryRun?: boolean;
}

/** Needs a shell that can write in the workspace. Returns what it did. */
export async function restore(
  shell: Shell,
  current: string,
  target: string,
  limits: Limits,
  { verb = 'restored', dryRun }: Manner = {},
): Promise<Edit[]> {
  const refuse = refuser(verb);
  const differences = await compare(shell, current, target);
  const sizeOfEntry = await sizesIn(shell, differences);
  const bytes = differences.reduce((sum, { after }) => sum + sizeOfEntry(after), 0);
  if (bytes > limits.maxBytes) {
    throw new GloveboxError(
      `Nothing was ${verb}: the files come to ${sizeOf(bytes)}, and the limit is ${sizeOf(limits.maxBytes)}. ` +
        'Raise the limit on checkpoints if you trust this one.',
    );
  }
  const unfit = differences.filter(({ path, after }) => after && (TOO_LONG.test(path) || !/^1[02]/.test(after.mode)));
  refuse(unfit, 'cannot be written as files', 'The checkpoint is damaged: export it again.');

  const found = await withFolders(shell, differences);
  const differs = ({ path, before }: Difference): boolean => {
    const file = found.get(path);
    if (!before) return false;
    return !file || file.kind !== (before.mode === LINK ? 'link' : 'file') || file.size !== sizeOfEntry(before);
  };
  const again = 'Look at those changes, then try again.';
  // Sizes come first, so that a file which has grown huge is not read.
  refuse(differences.filter(differs), 'changed since the checkpoint', again);
  refuse(await obstacles(shell, differences, found), 'in the way, and in no checkpoint', 'Move them, then try again.');
  const isLocked = ({ path }: Difference): boolean =>
    ['.', ...foldersOf(path)].map((folder) => found.get(folder)).findLast((at) => at?.kind === 'folder')?.isDenied ??
    false;
  refuse(differences.filter(isLocked), 'in a folder that cannot be written', 'Allow writing there, then try again.');

  // Both trees hold only the paths that differ, so git has no other path to touch.
  const edits = differences.map(({ path, after }): Edit => [path, after]);
  const wanted = await edited(shell, EMPTY, edits);
  const expected = differences.map(({ path, before }): Edit => [path, before]);
  await edited(shell, EMPTY, expected);
  const changed = split(await shell.run('aside update-index -q --refresh; aside diff-files -z --name-only'));
  const changedFiles = changed.map((path) => ({ path }));
  refuse(changedFiles, 'changed since the checkpoint', again);
  if (dryRun) return [];

  const { ok, errors } = await shell.attempt(`aside read-tree --reset -u ${wanted}`);
  // Git only warns of a file that it could not remove.
  if (!ok || errors.includes('unable to unlink')) {
    throw new GloveboxError(
      `The changes were ${verb} only in part: ${shown(errors).trim().slice(-1000)}\n` +
        `Checkpoint ${current} has the files as they were. Remove the cause, then try again.`,
    );
  }
  await keepPermissions(shell, differences, found);
  return edits;
}

function refuser(verb: string): (files: { path: string }[], problem: string, advice: string) => void {
  return (files, problem, advice) => {
    if (files.length === 0) return;
    const names = files.slice(0, MAX_NAMED).map(({ path }) => JSON.stringify(shown(path)));
    if (files.length > MAX_NAMED) names.push(`and ${counted(files.length - MAX_NAMED, 'other')}`);
    throw new GloveboxError(`Nothing was ${verb}. These are ${problem}: ${names.join(', ')}. ${advice}`);
  };
}

/** What is at each path and at the folders above it. Whatever lies beyond a link counts as absent. */
export async function withFolders(shell: Shell, differences: Difference[]): Promise<Map<string, Found>> {
  const paths = new Set(differences.flatMap(({ path }) => [...foldersOf(path), path]));
  const found = await inspect(shell, ['.', ...paths]);
  const isReal = (path: string): boolean => foldersOf(path).every((folder) => found.get(folder)?.kind === 'folder');
  return new Map([...found].filter(([path]) => isReal(path)));
}

/** What git would destroy to make room, though `current` does not have it. */
async function obstacles(
  shell: Shell,
  differences: Difference[],
  found: Map<string, Found>,
): Promise<{ path: string }[]> {
  const recorded = new Set(differences.filter(({ before }) => before).map(({ path }) => path));
  const written = differences.filter(({ after }) => after).map(({ path }) => path);
  const needed = new Set(written.flatMap((path) => [...foldersOf(path), path]));
  const files = [...needed].filter((path) => found.has(path) && found.get(path)?.kind !== 'folder');
  const folders = written.filter((path) => found.get(path)?.kind === 'folder').map((path) => `./${path}`);
  const search = `xargs -0 sh -c 'find "$@" -name .git -prune -print0 -o ! -type d -print0' sh`;
  const within = folders.length > 0 ? split(await shell.run(search, joined(folders))) : [];
  return [...files, ...within.map((path) => path.slice(2))]
    .filter((path) => !recorded.has(path))
    .map((path) => ({ path }));
}

/** Git knows only whether a file is executable, and would open a private file to everyone. */
async function keepPermissions(shell: Shell, differences: Difference[], found: Map<string, Found>): Promise<void> {
  const groups = new Map<number, string[]>();
  for (const { path, before, after } of differences) {
    const file = found.get(path);
    if (file?.kind !== 'file' || !before || !after || after.mode === LINK) continue;
    const plain = file.permissions & 0o666;
    const flipped = after.mode === EXECUTABLE ? plain | ((plain & 0o444) >> 2) : plain;
    const permissions = before.mode === after.mode ? file.permissions : flipped;
    const group = groups.get(permissions) ?? [];
    group.push(`./${path}`);
    groups.set(permissions, group);
  }
  for (const [permissions, paths] of groups) {
    await shell.run(`xargs -0 chmod ${permissions.toString(8)}`, joined(paths));
  }
}
