// Where a path leads, going by its text alone: the host follows no link that the agent could have made.
import { posix } from 'node:path';
import type { Word } from './shell/words.js';

const MAX_PATH_CHARACTERS = 4096;
/** Stands for the sandbox's home, whose path depends on the back end. */
export const HOME = '/~';
const HOME_PREFIX = /^(?:~|\$HOME|\$\{HOME\})(?=\/|$)/;
const SCRATCH = /^\/(?:tmp|var\/tmp|dev\/shm)\/[^*]/;
const STREAM = /^\/dev\/(?:null|zero|stdout|stderr|tty|fd\/\d+)$/;

/** Absolute, or undefined if it is only known when the command runs. */
export function resolvePath({ value, isComputed }: Word, directory: string | undefined): string | undefined {
  const path = value.replace(HOME_PREFIX, HOME);
  if (path.length > MAX_PATH_CHARACTERS || path.startsWith('~') || (isComputed && /[$`{]/.test(path))) return undefined;
  if (path.startsWith('/')) return posix.resolve(path);
  const resolved = directory && posix.resolve(directory, path);
  return resolved && resolved.length <= MAX_PATH_CHARACTERS ? resolved : undefined;
}

export function isStream(path: string | undefined): boolean {
  return STREAM.test(path ?? '');
}

/** The part below the workspace, or undefined for a path outside it. */
export function inWorkspace(path: string, workspace: string): string | undefined {
  return `${path}/`.startsWith(`${workspace}/`) ? path.slice(workspace.length + 1) : undefined;
}

/** A workspace may itself be in /tmp. Then neither it nor what could hold it is scratch. */
export function isScratch(path: string, workspace: string): boolean {
  const [fixedStart = ''] = path.split(/[*?[]/, 1);
  const holdsWorkspace = `${workspace}/`.startsWith(fixedStart === path ? `${path}/` : fixedStart);
  return SCRATCH.test(path) && !holdsWorkspace && inWorkspace(path, workspace) === undefined;
}

/** `*` stands for any text. It never backtracks, so no input makes it slow. */
export function matchesWildcard(pattern: string, text: string): boolean {
  const [first = '', ...rest] = pattern.split('*');
  const last = rest.pop();
  if (last === undefined) return pattern === text;
  if (!text.startsWith(first)) return false;
  let position = first.length;
  for (const piece of rest) {
    const found = text.indexOf(piece, position);
    if (found < 0) return false;
    position = found + piece.length;
  }
  return text.length - last.length >= position && text.endsWith(last);
}

/** As in .gitignore: a bare name matches at any depth of the workspace, and a folder matches all that is in it. */
export function matchesPath(glob: string, path: string, workspace: string): boolean {
  const anchored = /\/.|^~/.test(glob) ? glob.replace(HOME_PREFIX, HOME) : `**/${glob}`;
  const names = path.split('/');
  // How many names of the path the glob so far can have used up, in rising order.
  let used = [0];
  for (const part of posix.resolve(workspace, anchored).split('/')) {
    const [fewest] = used;
    if (fewest === undefined) return false;
    if (part === '**') used = Array.from({ length: names.length - fewest + 1 }, (_, more) => fewest + more);
    else used = used.filter((at) => at < names.length && matchesWildcard(part, names[at] ?? '')).map((at) => at + 1);
  }
  return used.length > 0;
}
