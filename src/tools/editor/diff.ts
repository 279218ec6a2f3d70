// The hunks of a unified diff, for people. Only the changed region is compared, and both work and size are bounded.
import { type StructuredPatchHunk, structuredPatch } from 'diff';
import { shorten } from '../../host/text.js';
import { countLines, lineAt, startOfLine } from './lines.js';
import { sharedEnds } from './shared-ends.js';

const CONTEXT_LINES = 3;
const MAX_LINES = 200;
const MAX_BYTES = 16_000;
const LINE_CHARACTERS = 1000;
const MAX_COMPARED_LINES = 10_000;
const MAX_EDIT_LENGTH = 1000;

export function diffOf(before: string, after: string): string {
  if (before === after) return '';
  const { head, tail } = sharedEnds(before, after);
  const firstLine = Math.max(1, lineAt(before, head) - CONTEXT_LINES);
  const start = startOfLine(before, firstLine);
  const skipped = before.length - startOfLine(before, lineAt(before, before.length - tail) + CONTEXT_LINES + 1);
  const hunks = compare(before.slice(start, before.length - skipped), after.slice(start, after.length - skipped));

  // By convention, an empty range is numbered by the line before it.
  const range = (line: number, count: number) => `${firstLine - 1 + line - (count === 0 ? 1 : 0)},${count}`;
  const rows = hunks.flatMap((hunk) => [
    `@@ -${range(hunk.oldStart, hunk.oldLines)} +${range(hunk.newStart, hunk.newLines)} @@`,
    ...hunk.lines,
  ]);
  let diff = '';
  for (const [index, row] of rows.entries()) {
    const longer = `${diff}${shorten(row, LINE_CHARACTERS)}\n`;
    if (index === MAX_LINES || Buffer.byteLength(longer) > MAX_BYTES) return `${diff}\\ The rest is not shown\n`;
    diff = longer;
  }
  return diff;
}

function compare(before: string, after: string): StructuredPatchHunk[] {
  const oldLines = countLines(before);
  const newLines = countLines(after);
  if (oldLines + newLines <= MAX_COMPARED_LINES) {
    const options = { context: CONTEXT_LINES, maxEditLength: MAX_EDIT_LENGTH };
    const patch = structuredPatch('', '', before, after, undefined, undefined, options);
    if (patch) return patch.hunks;
  }
  // Too much to compare: all of the old lines go, and all of the new ones come.
  const marked = (sign: string, text: string, count: number) =>
    text.split('\n', Math.min(count, MAX_LINES)).map((line) => sign + line);
  const lines = [...marked('-', before, oldLines), ...marked('+', after, newLines)];
  return [{ oldStart: 1, oldLines, newStart: 1, newLines, lines }];
}
