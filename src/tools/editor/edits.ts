// What each edit does to a file's bytes. Nothing here touches a disk.
import type { Edit } from '../../events/actions.js';
import { counted, shorten } from '../../host/text.js';
import { ToolError } from '../tool.js';
import { countLines, endOfLineAt, lineAt, startOfLine } from './lines.js';
import { countLineEnds, findText } from './match.js';
import { nearestText } from './nearest.js';
import { normalize, type Replacement, splice, type TextFile } from './text-file.js';
import { excerpt } from './view.js';

export type TextEdit = Exclude<Edit, { kind: 'undo' }>;

/** `ignoring` is what a loose match overlooked. */
type Plan = Replacement & { ignoring?: string };

const NEAREST_CHARACTERS = 6000;

export function applyEdit(file: TextFile, edit: TextEdit): { bytes: Buffer; ignoring?: string } {
  const planned = plan(file, edit);
  const bytes = splice(file, planned);
  if (edit.kind !== 'create' && bytes.equals(file.bytes)) {
    throw new ToolError('The file already has the new text there, so this edit would change nothing.');
  }
  return { bytes, ignoring: planned.ignoring };
}

function plan(file: TextFile, edit: TextEdit): Plan {
  const { text } = file;
  switch (edit.kind) {
    case 'create':
      return { start: 0, end: text.length, text: normalize(file, edit.text) };
    case 'replace':
      return replaceText(text, normalize(file, edit.oldText), normalize(file, edit.newText));
    case 'insert':
      return insertLines(text, edit.afterLine, normalize(file, edit.text));
    case 'replace_lines':
      return replaceLines(text, edit.startLine, edit.endLine, normalize(file, edit.text));
  }
}

function replaceText(text: string, oldText: string, newText: string): Plan {
  if (oldText === '') throw new ToolError('old_str is empty. Give the text to replace, or use insert or create.');
  if (oldText === newText) {
    throw new ToolError(
      'old_str and new_str are the same. Give the changed text; only the terminal converts line ends.',
    );
  }
  const { count, matches, ignoring } = findText(text, oldText);
  const [match] = matches;
  if (!match) throw notFound(text, oldText);
  if (count > 1) {
    const lines = [...new Set(matches.map(({ start }) => lineAt(text, start)))];
    throw new ToolError(
      `old_str occurs ${counted(count, 'time')}${ignoring ? `, ignoring ${ignoring}` : ''}: ` +
        `at line${lines.length > 1 ? 's' : ''} ${lines.join(', ')}${count > matches.length ? ' and later' : ''}. ` +
        'Add text around it until it is unique, or use replace_lines.',
    );
  }
  // Line ends that the model only believed to be around the old text are not added around the new.
  const opened = newText.slice(Math.min(match.absentBefore, countLineEnds(newText, 0, 1)));
  let closed = opened.slice(
    0,
    opened.length - Math.min(match.absentAfter, countLineEnds(opened, opened.length - 1, -1)),
  );
  // Half of a CRLF, copied from a command's output: the file still has the whole of it.
  if (ignoring && oldText.endsWith('\r')) closed = closed.replace(/\r$/, '');
  return { start: match.start, end: match.end, text: closed, ignoring };
}

function notFound(text: string, oldText: string): ToolError {
  const span = nearestText(text, oldText);
  if (!span) return new ToolError('old_str is not in the file, nor is anything like it. View the file again.');
  const near = text.slice(startOfLine(text, lineAt(text, span.start) - 3), endOfLineAt(text, span.end + 200));
  const gist = (line: string) => shorten(line.trim(), 200);
  const present = new Set(near.split('\n').map(gist));
  const lines = oldText.split('\n').map(gist);
  const absent = lines.length > 1 ? lines.find((line) => line !== '' && !present.has(line)) : undefined;
  return new ToolError(
    `old_str is not in the file. The nearest text is:\n${excerpt(text, span, NEAREST_CHARACTERS)}\n` +
      (absent ? `The first line of old_str that differs is: ${absent}\n` : '') +
      'Copy the text exactly, without the line numbers, or use replace_lines.',
  );
}

function insertLines(text: string, afterLine: number, lines: string): Plan {
  const total = countLines(text);
  if (afterLine < 0 || afterLine > total) {
    throw new ToolError(`The file has ${counted(total, 'line')}, so insert_line must be from 0 to ${total}.`);
  }
  if (lines === '') throw new ToolError('new_str is empty. To insert a blank line, give one line end.');
  const start = startOfLine(text, afterLine + 1);
  const followsOpenLine = start > 0 && text[start - 1] !== '\n';
  return { start, end: start, text: followsOpenLine ? `\n${lines}` : terminated(lines) };
}

function replaceLines(text: string, startLine: number, endLine: number, lines: string): Plan {
  const total = countLines(text);
  if (startLine < 1 || endLine < startLine || endLine > total) {
    throw new ToolError(
      `The file has ${counted(total, 'line')}. start_line and end_line must both be among them, in that order. ` +
        'To add lines, use insert.',
    );
  }
  const start = startOfLine(text, startLine);
  const end = startOfLine(text, endLine + 1);
  return { start, end, text: lines !== '' && text[end - 1] === '\n' ? terminated(lines) : lines };
}

function terminated(lines: string): string {
  return lines.endsWith('\n') ? lines : `${lines}\n`;
}
