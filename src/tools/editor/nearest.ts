// The text most like some old text that was not found: the window that shares the most trigrams with it.
import { endOfLineAt, lineAt, startOfLine } from './lines.js';
import { trimLines } from './match.js';
import type { Span } from './text-file.js';

const BUCKET_BITS = 18;
/** Below this share of trigrams, the likeness is chance. */
const MIN_LIKENESS = 0.3;

/** One pass over the text. Undefined if nothing is alike. */
export function nearestText(text: string, wanted: string): Span | undefined {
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
    start: startOfLine(text, firstLine) + start - startOfLine(trimmed, firstLine),
    end: endOfLineAt(text, startOfLine(text, lineAt(trimmed, best.end - 1))),
  };
}
