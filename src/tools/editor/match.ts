// Finds old text, exactly if it can and ever more loosely if not. The first way that finds anything decides.
// Every step is linear in the sizes of the file and the old text.
import { endOfLineAt, lineAt, startOfLine } from './lines.js';
import type { Span } from './text-file.js';

interface Match extends Span {
  /** Line ends before and after the old text that the file does not have there. */
  absentBefore: number;
  absentAfter: number;
}

export interface Matches {
  /** What had to be overlooked. Absent if the match is exact. */
  ignoring?: string;
  /** Overlapping occurrences count. */
  count: number;
  /** The first few. */
  matches: Match[];
}

interface Looseness {
  ignoring: string;
  /** Whether indentation and surrounding blank lines are overlooked, beside trailing space. */
  outer: boolean;
  /** Maps one character to one, so that offsets stay true. */
  plain(text: string): string;
}

export const LOOSENESS: Looseness[] = [
  { ignoring: 'trailing space', outer: false, plain: (text) => text },
  { ignoring: 'indentation and surrounding space', outer: true, plain: (text) => text },
  { ignoring: 'surrounding space and the style of quotes, dashes and spaces', outer: true, plain: plainPunctuation },
];

const MAX_MATCHES = 10;

export function findText(text: string, wanted: string): Matches {
  const exact = tally(occurrences(text, wanted), () => true);
  if (exact.count > 0) {
    const matches = exact.starts.map((start) => ({
      start,
      end: start + wanted.length,
      absentBefore: 0,
      absentAfter: 0,
    }));
    return { count: exact.count, matches };
  }
  for (const { ignoring, outer, plain } of LOOSENESS) {
    const found = findLoosely(plain(text), plain(wanted), outer);
    if (found.count > 0) return { ignoring, ...found };
  }
  return { count: 0, matches: [] };
}

function plainPunctuation(text: string): string {
  return text
    .replace(/[\u2018-\u201b]/g, "'")
    .replace(/[\u201c-\u201f]/g, '"')
    .replace(/[\u2010-\u2015\u2212]/g, '-')
    .replace(/[\u00a0\u2000-\u200a\u202f\u205f\u3000]/g, ' ');
}

/** Drops the space at the end of each line and, if `outer`, at its start. Every line stays. */
export function trimLines(text: string, outer: boolean): string {
  // The look-behind tries each run of spaces once. Without it a long run takes quadratic time.
  const trimmed = text.replace(/(?<![ \t\r])[ \t\r]+(?![^\n])/g, '');
  return outer ? trimmed.replace(/(?<![^\n])[ \t]+/g, '') : trimmed;
}

function findLoosely(text: string, wanted: string, outer: boolean): Matches {
  const trimmed = trimLines(text, outer);
  const whole = trimLines(wanted, outer);
  if (!/[^\n]/.test(whole)) return { count: 0, matches: [] };
  const before = outer ? countLineEnds(whole, 0, 1) : 0;
  const after = outer ? countLineEnds(whole, whole.length - 1, -1) : 0;
  const core = whole.slice(before, whole.length - after);
  const indented = /^[ \t]/.test(wanted);
  const padded = /[ \t\r]$/.test(wanted);

  // Space that was dropped from an edge must be the edge of a line, or `x = 1 ` would match in `x = 12`.
  const isBreak = (offset: number) => (trimmed[offset] ?? '\n') === '\n';
  const mustStartLine = before > 0 || (outer && indented);
  const mustEndLine = after > 0 || padded;
  const { count, starts } = tally(
    occurrences(trimmed, core),
    (start) => (!mustStartLine || isBreak(start - 1)) && (!mustEndLine || isBreak(start + core.length)),
  );

  /** Trimming leaves a choice at the edge of a line: the outermost offset or the innermost. */
  function untrimmed(offset: number, side: 'line start' | 'line end' | 'inside'): number {
    const line = lineAt(trimmed, offset);
    const column = offset - startOfLine(trimmed, line);
    const lineStart = startOfLine(text, line);
    if (side === 'line start' && column === 0) return lineStart;
    const lineEnd = endOfLineAt(text, lineStart);
    if (side === 'line end' && isBreak(offset)) return lineEnd;
    const indent = outer ? text.slice(lineStart, lineEnd).search(/[^ \t]|$/) : 0;
    return lineStart + indent + column;
  }

  const matches = starts.map((start) => {
    const foundBefore = Math.min(before, countLineEnds(trimmed, start - 1, -1));
    const foundAfter = Math.min(after, countLineEnds(trimmed, start + core.length, 1));
    const absentBefore = before - foundBefore;
    const absentAfter = after - foundAfter;
    const startSide = indented || absentBefore > 0 ? 'line start' : 'inside';
    const endSide = padded || absentAfter > 0 ? 'line end' : wanted.endsWith('\n') ? 'line start' : 'inside';
    return {
      start: untrimmed(start - foundBefore, startSide),
      end: untrimmed(start + core.length + foundAfter, endSide),
      absentBefore,
      absentAfter,
    };
  });
  return { count, matches };
}

/** How many line ends follow one another from `offset`, forwards or backwards. */
export function countLineEnds(text: string, offset: number, step: 1 | -1): number {
  let count = 0;
  while (text[offset + count * step] === '\n') count++;
  return count;
}

function tally(found: Iterable<number>, accept: (start: number) => boolean): { count: number; starts: number[] } {
  const starts: number[] = [];
  let count = 0;
  for (const start of found) {
    if (!accept(start)) continue;
    count++;
    if (starts.length < MAX_MATCHES) starts.push(start);
  }
  return { count, starts };
}

/** Knuth-Morris-Pratt, because `indexOf` takes quadratic time on repetitive text. */
export function* occurrences(text: string, wanted: string): Generator<number> {
  if (wanted.length > text.length) return;
  const fallback = new Int32Array(wanted.length + 1);
  function advance(matched: number, code: number): number {
    let length = matched;
    while (length > 0 && wanted.charCodeAt(length) !== code) length = fallback[length] ?? 0;
    return wanted.charCodeAt(length) === code ? length + 1 : 0;
  }

  for (let at = 1; at < wanted.length; at++) fallback[at + 1] = advance(fallback[at] ?? 0, wanted.charCodeAt(at));
  // With so short a text to seek, `indexOf` is linear too, and far quicker.
  const opening = wanted.slice(0, 32);
  let matched = 0;
  for (let at = 0; at < text.length; at++) {
    if (matched === 0) at = text.indexOf(opening, at);
    if (at < 0) return;
    matched = advance(matched, text.charCodeAt(at));
    if (matched === wanted.length) yield at + 1 - matched;
  }
}
