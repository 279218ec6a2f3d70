// The part of a file that is most like some old text that was not found.
import { endOfLineAt, lineAt, startOfLine } from './lines.js';
import { findText, trimLines } from './match.js';
import type { Span } from './text-file.js';

const BUCKET_BITS = 18;
/** Below this share of trigrams, the likeness is chance. */
const MIN_LIKENESS = 0.3;
/** Below this, a long stretch of any code in the same style would score as well. */
const CLOSE_LIKENESS = 0.8;

/** Undefined if nothing is alike. */
export function nearestText(text: string, wanted: string): Span | undefined {
  const window = likestWindow(text, wanted);
  if (window && window.likeness >= CLOSE_LIKENESS) return window;
  // A model that remembers an earlier version of a function still has its first line right.
  const opening = wanted.trim().split('\n', 1).join('').trim();
  if (opening === '') return window;
  const { count, matches } = findText(text, opening);
  const start = count === 1 ? matches[0]?.start : undefined;
  return start === undefined ? window : { start, end: Math.min(text.length, start + wanted.length) };
}

/** In one pass, the window that shares the most trigrams with the old text. */
function likestWindow(text: string, wanted: string): (Span & { likeness: number }) | undefined {
  // Indentation is left out, or any deeply nested code would look like any other.
  const trimmed = trimLines(text, true);
  const sought = trimLines(wanted, true);
  const width = sought.length - 2;
  if (width < 1) return undefined;

  /** How many more of each trigram the window needs. Negative if it has too many. */
  const needed = new Int32Array(2 ** BUCKET_BITS);
  function adjust(source: string, at: number, change: number): number {
    const mixed = source.charCodeAt(at) * 66_049 + source.charCodeAt(at + 1) * 257 + source.charCodeAt(at + 2);
    const bucket = Math.imul(mixed, 0x9e3779b1) >>> (32 - BUCKET_BITS);
    needed[bucket] = (needed[bucket] ?? 0) + change;
    return needed[bucket];
  }
  for (let at = 0; at < width; at++) adjust(sought, at, 1);

  let shared = 0;
  let best = { shared, end: 0 };
  for (let at = 0; at < trimmed.length - 2; at++) {
    if (at >= width && adjust(trimmed, at - width, 1) > 0) shared--;
    if (adjust(trimmed, at, -1) >= 0) shared++;
    if (shared > best.shared) best = { shared, end: at + 3 };
  }
  if (best.shared < width * MIN_LIKENESS) return undefined;

  const start = Math.max(0, best.end - sought.length);
  const firstLine = lineAt(trimmed, start);
  return {
    likeness: best.shared / width,
    start: startOfLine(text, firstLine) + start - startOfLine(trimmed, firstLine),
    end: endOfLineAt(text, startOfLine(text, lineAt(trimmed, best.end - 1))),
  };
}
