// JSON as people write it by hand, with comments and trailing commas. No fault quotes the text, which may hold a key.
import JSON5 from 'json5';
import { isDeeperThan, MAX_JSON_DEPTH, parseJson } from './json.js';

/** A text with nothing in it is an empty object. A fault is the rest of a sentence about the file. */
export function readLooseJson(text: string): { value: unknown } | { fault: string } {
  try {
    const value: unknown = text.trim() === '' ? {} : (parseJson(text) ?? JSON5.parse(text));
    if (!isDeeperThan(MAX_JSON_DEPTH, value)) return { value };
    return { fault: `is nested more than ${MAX_JSON_DEPTH} levels deep. Take that part out.` };
  } catch (error) {
    if (!(error instanceof SyntaxError)) throw error;
    const cause = error.message.replace('JSON5: ', '').replace(/ at (\d+):(\d+)$/, ' in line $1, column $2');
    return { fault: `is not JSON: ${cause}. Correct it there.` };
  }
}
