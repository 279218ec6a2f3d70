// What of a git folder may come back from the sandbox: its history, but nothing that makes the user's git run code.
import { asText } from '../../../host/byte-strings.js';
import { FOLDER, fileIn, linkIn } from './entries.js';

const STEERS_GIT = /^(hooks|config|config\.worktree|commondir|gitdir|alternates|git-rebase-todo)$/;
/** macOS takes names for the same that differ only in these, or in case. */
const IGNORED_IN_NAMES = /[\u200c-\u200f\u202a-\u202e\u206a-\u206f\ufeff]/g;

export function folded(path: string): string {
  return /[\x80-\xff]/.test(path)
    ? asText(path).replace(IGNORED_IN_NAMES, '').normalize('NFKC').toUpperCase().toLowerCase()
    : path.toLowerCase();
}

/** The names below the outermost `.git`, or undefined if there is none on the way. */
export function withinGit(path: string): string[] | undefined {
  const names = folded(path).split('/');
  return names.includes('.git') ? names.slice(names.indexOf('.git') + 1) : undefined;
}

export function steersGit(path: string, entry: string): boolean {
  const names = withinGit(path);
  if (!names) return false;
  // A `.git` file, or a link, would lead git to a folder that these rules do not cover.
  if (names.length === 0) return entry !== FOLDER;
  if (linkIn(entry) || names.includes('.git')) return true;
  // A branch may have any name.
  if (names[0] === 'refs' || names[0] === 'logs') return false;
  return fileIn(entry) !== undefined && names.some((name) => STEERS_GIT.test(name));
}
