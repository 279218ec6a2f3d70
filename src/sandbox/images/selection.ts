// Which files a build may have: those that its Dockerfile copies, less those that .dockerignore names.
// To misread a line here can only leave out a file or take one from the same folder.
import { posix } from 'node:path';

export interface Selection {
  /** Paths are relative to the Dockerfile's folder. */
  takes(path: string): boolean;
  mayTakeBelow(folder: string): boolean;
}

type Pattern = string[];

export function selectionOf(dockerfile: string, ignoreFile: string): Selection {
  const sources = sourcesIn(dockerfile).map(patternOf);
  const lines = ignoreFile.split('\n').map((line) => line.trim());
  const rules = lines
    .filter((line) => line !== '' && !line.startsWith('#'))
    .map((line) => ({ isException: line.startsWith('!'), pattern: patternOf(line.replace(/^!\s*/, '')) }))
    .filter(({ pattern }) => pattern.length > 0);
  // Git's folder holds the whole history, and often a token.
  const isGit = (names: string[]) => names.includes('.git');
  const isIgnored = (names: string[]) => rules.findLast((rule) => covers(rule.pattern, names))?.isException === false;
  return {
    takes(path) {
      const names = path.split('/');
      return !isGit(names) && !isIgnored(names) && sources.some((source) => covers(source, names));
    },
    mayTakeBelow(folder) {
      const names = folder.split('/');
      const isOpen = !isIgnored(names) || rules.some((rule) => rule.isException && covers(rule.pattern, names, true));
      return !isGit(names) && isOpen && sources.some((source) => covers(source, names, true));
    },
  };
}

function sourcesIn(dockerfile: string): string[] {
  const joined = dockerfile.replace(/^[ \t]*#.*\n/gm, '').replace(/\\[ \t]*\r?\n/g, '');
  return [...joined.matchAll(/^[ \t]*(?:COPY|ADD)[ \t]+((?:--\S+[ \t]+)*)(.*)/gim)].flatMap(
    ([, flags = '', rest = '']) => {
      if (flags.includes('--from=')) return [];
      const words = [...rest.matchAll(rest.startsWith('["') ? /"([^"]*)"/g : /"([^"]*)"|\S+/g)];
      // A variable may stand for any name.
      return words.slice(0, -1).map(([word, quoted]) => (quoted ?? word).replace(/\$(\{[^}]{0,1000}\}|\w+)/g, '*'));
    },
  );
}

function patternOf(text: string): Pattern {
  return posix.normalize(`/${text}`).split('/').filter(Boolean);
}

/** Whether the pattern matches this path or a folder above it; with `orBelow`, or could match something in it. */
function covers(pattern: Pattern, names: string[], orBelow = false): boolean {
  let reached = [0];
  for (const part of pattern) {
    const [first] = reached;
    if (first === undefined) return false;
    if (orBelow && reached.includes(names.length)) return true;
    if (part === '**') reached = Array.from({ length: names.length - first + 1 }, (_, more) => first + more);
    else reached = reached.filter((at) => at < names.length && fits(part, names[at] ?? '')).map((at) => at + 1);
  }
  return reached.length > 0;
}

/** Not one regular expression, which a pattern with many stars could keep busy for hours. */
function fits(part: string, name: string): boolean {
  const letters = [...name];
  let reached = [0];
  for (const token of part.match(/\[\^?[^\]]+\]|\\.|./gsu) ?? []) {
    const [first] = reached;
    if (first === undefined) return false;
    if (token === '*') reached = Array.from({ length: letters.length - first + 1 }, (_, more) => first + more);
    else
      reached = reached.filter((at) => at < letters.length && isLetter(token, letters[at] ?? '')).map((at) => at + 1);
  }
  return reached.includes(letters.length);
}

function isLetter(token: string, letter: string): boolean {
  const [, not, set] = /^\[(\^?)(.+)\]$/su.exec(token) ?? [];
  if (!set) return token === '?' || token.replace(/^\\/, '') === letter;
  const ranges = [...set.matchAll(/(.)(?:-(.))?/gsu)];
  return ranges.some(([, from = '', to = from]) => from <= letter && letter <= to) !== (not === '^');
}
