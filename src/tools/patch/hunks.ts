// What hunks do to a file's bytes. Only added and removed lines are spliced, so context keeps its bytes even where it
// matched loosely. Nothing here touches a disk.
import type { Hunk } from '../../events/actions.js';
import { withCommas } from '../../host/text.js';
import { type Replacement, spliceAll, type TextFile } from '../editor/text-file.js';
import { ToolError } from '../tool.js';
import { locate, type Placed } from './locate.js';

/** Each costs a pass over the file. */
const MAX_CHANGES = 2000;
/** Of the passes over a file times its length: 50 over the largest file. Nothing else runs meanwhile. */
const MAX_WORK = 500 * 2 ** 20;

/** The lines from `from` up to `to` give way to `added`. */
interface Change {
  from: number;
  to: number;
  added: string[];
}

export function applyHunks(
  file: TextFile,
  hunks: Hunk[],
  mask: (text: string) => string,
): { bytes: Buffer; ignoring?: string } {
  const isOpen = file.text !== '' && !file.text.endsWith('\n');
  const text = isOpen ? `${file.text}\n` : file.text;
  const starts = [0];
  for (let at = text.indexOf('\n'); at !== -1; at = text.indexOf('\n', at + 1)) starts.push(at + 1);
  checkWork(
    text,
    hunks.reduce((sum, { anchors }) => sum + 1 + anchors.length, 0),
  );
  const placed = locate(text, starts.length - 1, hunks, mask);
  const changes = changesOf(placed);
  if (changes.length > MAX_CHANGES) throw new ToolError('It is changed in over 2,000 places. Use several patches.');
  checkWork(text, changes.length);

  const replacements = changes.map(({ from, to, added }): Replacement => {
    const [start = 0, end = 0] = [starts[from], starts[to]];
    if (!isOpen || end < text.length) return { start, end, text: added.map((line) => `${line}\n`).join('') };
    // The last line has no line end, and neither has one that takes its place or follows it.
    const last = file.text.length;
    return { start: Math.min(start, last), end: last, text: (start > last ? ['', ...added] : added).join('\n') };
  });
  return { bytes: spliceAll(file, replacements), ignoring: placed.find(({ ignoring }) => ignoring)?.ignoring };
}

function checkWork(text: string, passes: number): void {
  const most = Math.floor(MAX_WORK / text.length);
  if (passes <= most) return;
  throw new ToolError(`At its size, it can have ${withCommas(most)} hunks and changes at most. Use several patches.`);
}

function changesOf(placed: Placed[]): Change[] {
  const changes: Change[] = [];
  for (const { at, lines } of placed) {
    let index = at;
    for (const line of lines) {
      if (line.startsWith(' ')) {
        index++;
        continue;
      }
      let change = changes.at(-1);
      if (change?.to !== index) {
        change = { from: index, to: index, added: [] };
        changes.push(change);
      }
      if (line.startsWith('+')) change.added.push(line.slice(1));
      else change.to = ++index;
    }
  }
  return changes;
}
