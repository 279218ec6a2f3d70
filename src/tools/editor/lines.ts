// Lines and offsets in text whose line ends are LF. Lines count from 1, and a final line end starts no new line.

export function lineAt(text: string, offset: number): number {
  let line = 1;
  for (let at = text.indexOf('\n'); at !== -1 && at < offset; at = text.indexOf('\n', at + 1)) line++;
  return line;
}

export function countLines(text: string): number {
  return text === '' ? 0 : lineAt(text, text.length - 1);
}

/** The offset at which a line starts. Past the last line, that is the end of the text. */
export function startOfLine(text: string, line: number): number {
  let offset = 0;
  for (let passed = 1; passed < line && offset < text.length; passed++) offset = endOfLineAt(text, offset) + 1;
  return Math.min(offset, text.length);
}

/** The offset of the next line end, or the end of the text. */
export function endOfLineAt(text: string, offset: number): number {
  const end = text.indexOf('\n', offset);
  return end === -1 ? text.length : end;
}
