// Reads the files that users write, as people really save them.
import { createReadStream } from 'node:fs';
import { faultInImages, MAX_IMAGE_BYTES } from '../conversation/calls/pictures.js';
import { checkMessage, MAX_MESSAGE_CHARACTERS } from '../conversation/message.js';
import { codeOf, messageOf, UsageError } from '../host/errors.js';
import { decodeText, encodingFault, withCommas } from '../host/text.js';

const CAUSES: Record<string, string> = {
  ENOENT: 'it does not exist',
  EISDIR: 'it is a folder',
  EACCES: 'you may not read it',
};

export interface UserMessage {
  text: string;
  images?: Uint8Array[];
}

export function unusable(name: string, error: unknown): UsageError {
  return new UsageError(`${name} cannot be used: ${CAUSES[codeOf(error) ?? ''] ?? messageOf(error)}. Check the path.`);
}

/** `-` is standard input. */
async function readBytes(path: string, maxBytes: number): Promise<Buffer> {
  const chunks: Buffer[] = [];
  let size = 0;
  try {
    for await (const chunk of path === '-' ? process.stdin : createReadStream(path)) {
      chunks.push(chunk);
      size += chunk.length;
      if (size > maxBytes) throw new Error(`it is over the limit of ${withCommas(maxBytes)} bytes`);
    }
  } catch (error) {
    throw unusable(nameOf(path), error);
  }
  return Buffer.concat(chunks);
}

export async function readTextFile(path: string, maxBytes: number): Promise<string> {
  const bytes = await readBytes(path, maxBytes);
  const text = decodeText(bytes);
  const fault = encodingFault(text, bytes);
  if (fault) throw new UsageError(`${nameOf(path)} ${fault}`);
  return text;
}

/** The user's message, from an argument, from a file, or from both in that order. */
export async function readMessage(
  argument: string | undefined,
  { file, attach = [] }: { file?: string; attach?: string[] },
): Promise<UserMessage | undefined> {
  const content = file === undefined ? undefined : (await readTextFile(file, MAX_MESSAGE_CHARACTERS)).trim();
  if (file !== undefined && content === '') throw new UsageError(`${nameOf(file)} is empty. Write the task in it.`);
  const text = argument && content ? `${argument}\n\n${content}` : (content ?? argument);
  if (text === undefined && attach.length === 0) return undefined;
  const images: Buffer[] = [];
  for (const path of attach) {
    images.push(await readBytes(path, MAX_IMAGE_BYTES));
    const fault = faultInImages(images);
    if (fault) throw new UsageError(`${nameOf(path)} cannot be attached. ${fault}`);
  }
  return { text: checkMessage(text ?? ''), images };
}

function nameOf(path: string): string {
  return path === '-' ? 'Standard input' : path;
}
