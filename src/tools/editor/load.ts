// Brings a file out of the sandbox, or says why the editor cannot work on it and what can.
import { withCommas } from '../../host/text.js';
import { describeImage } from '../../model/images.js';
import type { FileInfo, Files } from '../../sandbox/files.js';
import { ToolError } from '../tool.js';
import { decodeFile, type TextFile } from './text-file.js';

export const MAX_FILE_BYTES = 10 * 1024 * 1024;

export async function loadBytes(files: Files, { kind, size, realPath }: FileInfo): Promise<Buffer> {
  if (kind === 'folder') throw new ToolError('It is a folder. Give the path of a file.');
  if (kind !== 'file') throw new ToolError('It is a pipe, a socket or a device, not a file. Use the terminal.');
  if (size > MAX_FILE_BYTES) throw tooLarge(size);
  // The size is not to be trusted: a log grows, and a file under /proc claims to be empty.
  const bytes = await files.read(realPath, { length: MAX_FILE_BYTES + 1 });
  if (bytes.length > MAX_FILE_BYTES) throw tooLarge(bytes.length);
  return bytes;
}

function tooLarge(size: number): ToolError {
  return new ToolError(
    `It has ${withCommas(size)} bytes, and the limit is 10 MB. ` +
      "In the terminal, look at it with `grep -n` or `sed -n '1,100p'`, and change it with `sed -i` or a script.",
  );
}

export function requireText(bytes: Buffer): TextFile {
  if (describeImage(bytes)) {
    throw new ToolError('It is an image, and this tool edits only text. Change it with a script.');
  }
  const file = decodeFile(bytes);
  if (file) return file;
  throw new ToolError(
    'It is a binary file, and this tool handles only text. In the terminal, inspect it with `file` or `od -c`. ' +
      'If it is UTF-32, or UTF-16 without a byte order mark, convert it with `iconv`.',
  );
}
