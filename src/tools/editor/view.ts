// Numbered lines for the model. A number is always the line's own, and whatever is left out is said to be.
import { counted, firstCharacters, lastCharacters } from '../../host/text.js';
import { ToolError } from '../tool.js';
import { countLines, endOfLineAt, lineAt, startOfLine } from './lines.js';
import type { Span } from './text-file.js';

/** With the heading and the closing notes, a view stays within 30,000 characters. */
export const VIEW_CHARACTERS = 29_000;
const LINE_CHARACTERS = 2000;
const CONTEXT_LINES = 3;

export function viewLines(text: string, startLine = 1, endLine = Number.POSITIVE_INFINITY): string {
  const total = countLines(text);
  if (total === 0) return '[The file is empty.]';
  if (startLine < 0 || startLine > total || endLine < Math.max(startLine, 1)) {
    throw new ToolError(
      `The file has ${counted(total, 'line')}. ` +
        `view_range is [first, last], with first from 1 to ${total}, and last either -1 or at least first.`,
    );
  }
  const last = Math.min(endLine, total);
  const { rows, next } = numberLines(text, Math.max(startLine, 1), last, VIEW_CHARACTERS);
  if (next <= last) rows.push(`[Cut short. Continue with view_range [${next}, ${last}].]`);
  return rows.join('\n');
}

/** The lines of a span and a few around it. Of a long span, the start and the end. */
export function excerpt(text: string, { start, end }: Span, characters: number): string {
  const first = Math.max(1, lineAt(text, start) - CONTEXT_LINES);
  const last = Math.min(countLines(text), lineAt(text, Math.max(start, end - 1)) + CONTEXT_LINES);
  // The budget starts at the span, so that long lines before it cannot crowd it out.
  const lead = numberLines(text, first, lineAt(text, start) - 1, Number.POSITIVE_INFINITY);
  const body = numberLines(text, lead.next, last, characters, start);
  const resume = Math.max(body.next, last - CONTEXT_LINES - 1);
  const gap = resume > body.next ? [`[Lines ${body.next} to ${resume - 1} are not shown.]`] : [];
  const close = numberLines(text, resume, last, Number.POSITIVE_INFINITY);
  return [...lead.rows, ...body.rows, ...gap, ...close.rows].join('\n');
}

/** At least one line, and then as many as fit. Of a long line that holds `focus`, the part around that offset. */
function numberLines(text: string, first: number, last: number, characters: number, focus = -1) {
  const rows: string[] = [];
  let room = characters;
  let start = startOfLine(text, first);
  let next = first;
  for (; next <= last; next++) {
    const end = endOfLineAt(text, start);
    const row = `${String(next).padStart(6)}\t${clip(text.slice(start, end), focus <= end ? focus - start : 0)}`;
    room -= row.length + 1;
    if (room < 0 && rows.length > 0) break;
    rows.push(row);
    start = end + 1;
  }
  return { rows, next };
}

function clip(line: string, column: number): string {
  if (line.length <= LINE_CHARACTERS) return line;
  const rest = lastCharacters(line, line.length - Math.max(0, column - LINE_CHARACTERS / 2));
  const shown = firstCharacters(rest, LINE_CHARACTERS);
  const omitted = (count: number) => (count > 0 ? `[… ${counted(count, 'character')} left out; use the terminal]` : '');
  return omitted(line.length - rest.length) + shown + omitted(rest.length - shown.length);
}
