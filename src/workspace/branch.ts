// Makes a branch of the agent's changes in the user's repository. The service sees the repository's git folder and no
// work tree, and writes only objects and the one new ref.
import { relative } from 'node:path';
import { asBytes } from '../host/byte-strings.js';
import { GloveboxError, UsageError } from '../host/errors.js';
import { posixQuote } from '../protocol/quote.js';
import type { Repository } from '../sandbox/git/repository.js';
import { gitAuthor } from '../sandbox/git/user-config.js';
import { foldersOf, isListed, shown } from './paths.js';
import type { Place } from './service.js';
import { Shell } from './shell.js';
import { type Change, changesBetween, compare, EMPTY, type Entry, edited, stepsThrough } from './trees.js';
import { isSame, leftOutOf, merge } from './undo.js';

const SUBMODULE = '160000';
/** New objects stay apart until the commit is made, and those of both stores can be read. */
const SETUP = [
  'mkdir "$TMPDIR/new" "$TMPDIR/new/info" && printf "%s\\n" "$STORE/objects" "$WORKSPACE/objects" >"$TMPDIR/new/info/alternates"',
  'export GIT_OBJECT_DIRECTORY="$TMPDIR/new" USERS="$WORKSPACE/$(cat)"',
  'users() (unset GIT_OBJECT_DIRECTORY; GIT_DIR="$USERS" git -c core.hooksPath=/dev/null -c core.fsmonitor=false "$@")',
].join(' && ');

export class BranchTaken extends UsageError {}

export interface Committed {
  /** Undefined, and no branch was made, if the agent changed nothing. */
  commit: string | undefined;
  changes: Change[];
  /** The agent's changes to these build on uncommitted work, so the commit has that work too. */
  mixed: string[];
  /** Changed, but in a submodule, or ignored until the agent changed the rules. */
  leftOut: string[];
}

interface Request {
  name: string;
  message: string;
  /** Each is a row of checkpoints, with no change of the user's between them. */
  stretches: string[][];
}

/** Throws if a branch of that name cannot be made. */
export function checkBranchIsFree(place: Place, repository: Repository, name: string): Promise<void> {
  return inRepository(place, repository, (shell) => checkFree(shell, name));
}

export function commitAsBranch(place: Place, repository: Repository, request: Request): Promise<Committed> {
  return inRepository(place, repository, async (shell) => {
    await checkFree(shell, request.name);
    const head = (await shell.attempt('users rev-parse -q --verify HEAD')).output.trim();
    const base = head ? (await shell.run(`users rev-parse ${head}^{tree}`)).trim() : EMPTY;
    const inner = asBytes(relative(repository.top, place.workspace));
    const { tree, isChanged, ...rest } = await withAgentsChanges(shell, base, inner && `${inner}/`, request.stretches);
    if (!isChanged) return { commit: undefined, changes: [], ...rest };

    const { name, email } = gitAuthor(place.hostEnv, repository);
    const author = [`user.name=${name}`, `user.email=${email}`].map((text) => `-c ${word(text)}`).join(' ');
    const write = `git ${author} commit-tree ${tree} ${head && `-p ${head}`}`;
    // The agent may have committed all its work by itself.
    const commit = tree === base && head ? head : (await shell.run(write, asBytes(request.message))).trim();
    const objects = await shell.run(`git rev-list --objects --no-object-names ${tree} ^${base}`);
    await shell.run('git pack-objects -q --stdout >"$TMPDIR/pack"', `${commit}\n${objects}`);
    const made = await shell.attempt(
      `users unpack-objects -q <"$TMPDIR/pack" && users update-ref "refs/heads/$(cat)" ${commit} ''`,
      request.name,
    );
    if (!made.ok) throw new GloveboxError(`The branch could not be made: ${shown(made.errors).trim()}`);
    return { commit, changes: await changesBetween(shell, base, tree), ...rest };
  });
}

async function inRepository<Value>(
  place: Place,
  { common, gitFolder }: Repository,
  work: (shell: Shell) => Promise<Value>,
): Promise<Value> {
  const shell = await Shell.start({ ...place, workspace: common }, 'writable');
  try {
    await shell.run(SETUP, asBytes(relative(common, gitFolder)));
    return await work(shell);
  } finally {
    await shell.stop();
  }
}

async function checkFree(shell: Shell, name: string): Promise<void> {
  if ((await shell.run('users rev-parse --show-object-format')).trim() !== 'sha1') {
    throw new UsageError('A branch cannot be made in a SHA-256 repository. Use `glovebox diff --patch`.');
  }
  const current = (await shell.attempt('users symbolic-ref -q HEAD')).output;
  const refs = `${current}${await shell.run('users for-each-ref --format="%(refname)" refs/heads')}`;
  const taken = refs
    .split('\n')
    .map((ref) => ref.slice('refs/heads/'.length))
    .find((other) => `${other}/`.startsWith(`${name}/`) || name.startsWith(`${other}/`));
  if (!taken) return;
  const text = `There is a branch ${shown(taken)} already. Choose another name than ${name}.`;
  throw taken === name ? new BranchTaken(text) : new UsageError(text);
}

/** `prefix` leads from the top of the repository to the workspace. */
async function withAgentsChanges(shell: Shell, base: string, prefix: string, stretches: string[][]) {
  const files = new Map((await compare(shell, EMPTY, base)).map(({ path, after }) => [path, after]));
  const edits = new Map<string, Entry | undefined>();
  const mixed = new Set<string>();
  const leftOut = new Set<string>();
  let isChanged = false;
  for (const versions of stretches) {
    const unseen = await leftOutOf(shell, [{ from: versions[0] ?? EMPTY, to: EMPTY }]);
    for (const [inner, history] of await historiesIn(shell, versions)) {
      const path = prefix + inner;
      const [before, after] = [history[0], history.at(-1)];
      const now = edits.has(path) ? edits.get(path) : files.get(path);
      const isKnown = history.some((version) => isSame(version, now));
      if (isSame(before, after) && !isKnown) continue;
      const isInSubmodule = foldersOf(path).some((folder) => files.get(folder)?.mode === SUBMODULE);
      if (isInSubmodule || (!before && after && isListed(inner, unseen))) {
        leftOut.add(shown(path));
        continue;
      }
      isChanged ||= !isSame(before, after);
      const merged = !isKnown && now && before && after ? await mergeText(shell, now, before, after) : undefined;
      if (!isKnown && !merged && after) mixed.add(shown(path));
      edits.set(path, merged ?? after);
    }
  }
  // Removals come first, since a file may take the place of a folder.
  const ordered = [...edits].sort(([, one], [, other]) => Number(Boolean(one)) - Number(Boolean(other)));
  return { tree: await edited(shell, base, ordered), isChanged, mixed: [...mixed], leftOut: [...leftOut] };
}

/** Every version of each file that changed, oldest first. */
async function historiesIn(shell: Shell, versions: string[]): Promise<Map<string, (Entry | undefined)[]>> {
  const histories = new Map<string, (Entry | undefined)[]>();
  for (const { path, before, after } of await stepsThrough(shell, versions)) {
    histories.set(path, [...(histories.get(path) ?? [before]), after]);
  }
  return histories;
}

/** A checkpoint holds the bytes on disk, which git may have checked out with CRLF. */
async function mergeText(shell: Shell, now: Entry, before: Entry, after: Entry): Promise<Entry | undefined> {
  const read = ({ blob }: Entry) => shell.run(`git cat-file blob ${blob}`);
  const withLf = async (entry: Entry): Promise<Entry> => {
    const text = (await read(entry)).replaceAll('\r\n', '\n');
    return { ...entry, blob: (await shell.run('git hash-object -w --stdin', text)).trim() };
  };
  const isConverted = !/\r\n|\0/.test(await read(now)) && (await read(before)).includes('\r\n');
  return isConverted ? merge(shell, now, await withLf(before), await withLf(after)) : merge(shell, now, before, after);
}

/** A command is one line. */
function word(text: string): string {
  return posixQuote(asBytes(text.replace(/\p{Cc}/gu, ' ')));
}
