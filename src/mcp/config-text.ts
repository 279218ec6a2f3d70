// The text of an `mcp.json`. Editors allow comments and trailing commas in theirs, so it is read as JSON5.
import { isJsonObject } from '../events/json.js';
import { readLooseJson } from '../events/loose-json.js';
import { UsageError } from '../host/errors.js';
import { plainKey } from '../host/options.js';
import { decodeText, encodingFault, withCommas, withoutFence } from '../host/text.js';
import { type Definitions, readDefinitions } from './definition.js';

export const MAX_CONFIG_BYTES = 1024 * 1024;

export function readConfig(bytes: Buffer, path: string): Definitions {
  if (bytes.length > MAX_CONFIG_BYTES) {
    throw new UsageError(`${path} is over the limit of ${withCommas(MAX_CONFIG_BYTES)} bytes. Keep only the servers.`);
  }
  const text = decodeText(bytes);
  const fault = encodingFault(text, bytes);
  const read = fault ? { fault } : readLooseJson(withoutFence(text));
  if ('fault' in read) throw new UsageError(`${path} ${read.fault}`);
  const { value } = read;
  const fields = isJsonObject(value) ? Object.entries(value) : [];
  const wrapped = (name: string) => fields.find(([key]) => plainKey(key) === name)?.[1];
  return readDefinitions(wrapped('mcpservers') ?? wrapped('servers') ?? value, path);
}
