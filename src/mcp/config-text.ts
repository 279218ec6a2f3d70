// The text of an `mcp.json`. Editors allow comments and trailing commas in theirs, so it is read as JSON5.

import JSON5 from 'json5';
import { isJsonObject } from '../events/json.js';
import { messageOf, UsageError } from '../host/errors.js';
import { plainKey } from '../host/options.js';
import { decodeText, withCommas } from '../host/text.js';
import { type Definitions, readDefinitions } from './definition.js';

export const MAX_CONFIG_BYTES = 1024 * 1024;

export function readConfig(bytes: Buffer, path: string): Definitions {
  if (bytes.length > MAX_CONFIG_BYTES) {
    throw new UsageError(`${path} is over the limit of ${withCommas(MAX_CONFIG_BYTES)} bytes. Keep only the servers.`);
  }
  const text = decodeText(bytes);
  if (/[\0\ufffd]/.test(text)) throw new UsageError(`${path} is not UTF-8 text. Save it as UTF-8.`);
  const value = text.trim() === '' ? {} : parse(text, path);
  const fields = isJsonObject(value) ? Object.entries(value) : [];
  const wrapped = (name: string) => fields.find(([key]) => plainKey(key) === name)?.[1];
  return readDefinitions(wrapped('mcpservers') ?? wrapped('servers') ?? value, path);
}

function parse(text: string, path: string): unknown {
  try {
    return JSON5.parse(text);
  } catch (error) {
    const cause = messageOf(error)
      .replace('JSON5: ', '')
      .replace(/ at (\d+):(\d+)$/, ' in line $1, column $2');
    throw new UsageError(`${path} is not JSON: ${cause}. Correct it there.`);
  }
}
