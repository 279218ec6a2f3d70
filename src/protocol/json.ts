// The JSON in requests, notes and results.
import { ProtocolError } from './frames.js';

/** Fits a listing of 30,000 files. Parsed and checked, a value takes hundreds of times the two bytes that it can be. */
const MAX_VALUES = 100_000;
const [QUOTE, BACKSLASH, COMMA, BRACKET, BRACE] = new TextEncoder().encode('"\\,[{');

export function encodeJson(value: unknown): Buffer {
  return Buffer.from(JSON.stringify(value ?? null));
}

export function decodeJson(payload: Buffer): unknown {
  if (payload.length > MAX_VALUES && countValues(payload) > MAX_VALUES) {
    throw new ProtocolError('a message with too many values');
  }
  try {
    return JSON.parse(payload.toString());
  } catch {
    throw new ProtocolError('a message that is not JSON');
  }
}

function countValues(json: Buffer): number {
  let count = 0;
  let isInString = false;
  for (let at = 0; at < json.length; at++) {
    const byte = json[at];
    if (byte === QUOTE) isInString = !isInString;
    else if (byte === BACKSLASH) at++;
    else if (!isInString && (byte === COMMA || byte === BRACKET || byte === BRACE)) count++;
  }
  return count;
}
