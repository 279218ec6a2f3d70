// Reads the files that users write, as people really save them.
import { createReadStream } from 'node:fs';
import { MAX_MESSAGE_CHARACTERS } from '../conversation/home.js';
import { codeOf, messageOf, UsageError } from '../host/errors.js';
import { decodeText, withCommas } from '../host/text.js';

const CAUSES: Record<string, string> = {
  ENOENT: 'it does not exist',
  EISDIR: 'it is a folder',
  EACCES: 'you may not read it',
};

/** `-` is standard input. */
export async function readTextFile(path: string, maxBytes: number): Promise<string> {
  const name = path === '-' ? 'Standard input' : path;
  const chunks: Buffer[] = [];
  let size = 0;
  try {
    for await (const chunk of path === '-' ? process.stdin : createReadStream(path)) {
      chunks.push(chunk);
      size += chunk.length;
      if (size > maxBytes) throw new Error(`it is over the limit of ${withCommas(maxBytes)} bytes`);
    }
  } catch (error) {
    throw new UsageError(`${name} cannot be used: ${CAUSES[codeOf(error) ?? ''] ?? messageOf(error)}. Check the path.`);
  }
  const text = decodeText(Buffer.concat(chunks));
  if (/[\0\ufffd]/.test(text) && !Buffer.concat(chunks).includes('\ufffd')) {
    throw new UsageError(`${name} is not UTF-8 text. Save it as UTF-8 and try again.`);
  }
  return text;
}

/** The user's message, from an argument, from a file, or from both in that order. */
export async function readMessage(argument: string | undefined, file: string | undefined): Promise<string | undefined> {
  if (file === undefined) return argument;
  const content = (await readTextFile(file, MAX_MESSAGE_CHARACTERS)).trim();
  if (content === '') throw new UsageError(`${file === '-' ? 'Standard input' : file} is empty. Write the task in it.`);
  return argument ? `${argument}\n\n${content}` : content;
}
