// Reads the server's own small files, in the state folder.
import { readFileSync } from 'node:fs';
import type * as z from 'zod';
import { parseJson } from '../../events/json.js';
import { codeOf, GloveboxError } from '../../host/errors.js';
import { decodeText } from '../../host/text.js';

export function readText(path: string): string | undefined {
  try {
    return decodeText(readFileSync(path));
  } catch (error) {
    if (codeOf(error) === 'ENOENT') return undefined;
    throw error;
  }
}

/** A damaged file is refused, since the next write would lose what it still holds. */
export function readState<Value>(path: string, schema: z.ZodType<Value>): Value | undefined {
  const text = readText(path);
  if (text === undefined) return undefined;
  const { data } = schema.safeParse(parseJson(text));
  if (data !== undefined) return data;
  throw new GloveboxError(`${path} is damaged, or from a newer Glovebox. Mend it, or move it away to start afresh.`);
}
