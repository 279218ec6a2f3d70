// Reads the records of a file: JSON, JSON Lines, CSV, TSV, Parquet or plain lines, perhaps gzipped.
import { readFile, stat } from 'node:fs/promises';
import { extname } from 'node:path';
import { gunzipSync } from 'node:zlib';
import { unusable } from '../../choices/text-file.js';
import { isDeeperThan, MAX_JSON_DEPTH, parseJson } from '../../events/json.js';
import { messageOf, UsageError } from '../../host/errors.js';
import { decodeText, withoutFence } from '../../host/text.js';

/** Near the longest string that Node can hold. */
export const MAX_FILE_BYTES = 500 * 2 ** 20;
const STRING_OR_NUMBER = /"[^"\\]*(?:\\.[^"\\]*)*"|(-?\d[\d.eE+-]*)/g;

export async function readRecords(path: string, { numbersAsText = false } = {}): Promise<unknown[]> {
  const bytes = await readBytes(path).catch((error: unknown) => {
    throw unusable(path, error);
  });
  try {
    if (bytes.toString('latin1', 0, 4) === 'PAR1') return await (await import('./parquet.js')).fromParquet(bytes);
    const text = withoutFence(decodeText(bytes));
    if (/[\0\ufffd]/.test(text) && !bytes.includes('\ufffd')) throw new Error('it is neither UTF-8 text nor Parquet');
    if (text.startsWith('version https://git-lfs')) throw new Error('it is a Git LFS pointer, so run `git lfs pull`');
    const extension = extname(path.toLowerCase().replace(/\.gz$/, ''));
    if (extension === '.csv' || extension === '.tsv') return (await import('./table.js')).fromTable(text);
    if (extension === '.txt' && !/^\s*[[{]/.test(text)) return fromPlainLines(text);
    return fromJson(text, numbersAsText);
  } catch (error) {
    throw new UsageError(
      `${path} cannot be read: ${messageOf(error).replaceAll('\n', ' ')}. Mend it, or check --data.`,
    );
  }
}

async function readBytes(path: string): Promise<Buffer> {
  if ((await stat(path)).size > MAX_FILE_BYTES) throw new Error('it is over the limit of 500 MiB');
  const bytes = await readFile(path);
  return bytes.toString('hex', 0, 2) === '1f8b' ? gunzipSync(bytes, { maxOutputLength: MAX_FILE_BYTES }) : bytes;
}

/** A list, or a record a line, whatever the file is called. */
function fromJson(text: string, numbersAsText: boolean): unknown[] {
  // Node 20 does not show a reviver the source of a number. Only valid JSON is rewritten, so the pattern cannot go astray.
  const parse = (json: string): unknown => {
    const value: unknown = JSON.parse(json);
    if (isDeeperThan(MAX_JSON_DEPTH, value)) throw new Error(`it is nested more than ${MAX_JSON_DEPTH} levels deep`);
    if (!numbersAsText) return value;
    return JSON.parse(json.replace(STRING_OR_NUMBER, (token, number) => (number ? `"${token}"` : token)));
  };
  const lines = text.split('\n');
  const first = lines.find((line) => line.trim()) ?? '{}';
  const isLines =
    first.trim().startsWith('{') &&
    (parseJson(first) !== undefined || (first.trim().length > 1 && parseJson(text) === undefined));
  if (!isLines) return [parse(text)].flat();
  return lines.flatMap((line, index) => {
    try {
      return line.trim() ? [parse(line)] : [];
    } catch (error) {
      throw new Error(`line ${index + 1} is not JSON (${messageOf(error)})`);
    }
  });
}

/** As Hugging Face reads a text file. */
function fromPlainLines(text: string): unknown[] {
  return text.split('\n').flatMap((line) => (line.trim() ? [{ text: line.trim() }] : []));
}
