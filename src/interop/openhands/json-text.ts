// JSON as Python writes it, with a fault in words. The parser's own message may quote the text, and so a key.
import { isDeeperThan, MAX_JSON_DEPTH } from '../../events/json.js';
import { messageOf } from '../../host/errors.js';

const NOT_A_NUMBER = /[:,[]\s*(?:NaN|-?Infinity)\s*[,}\]]/;
/** In pieces: one pattern for a whole string would overflow the stack on millions of escapes. */
const PIECE = /\\.|"|NaN|-?Infinity/g;
const TOO_DEEP = { fault: `its JSON is nested more than ${MAX_JSON_DEPTH} levels deep` };

function withNulls(json: string): string {
  let isInString = false;
  return json.replace(PIECE, (piece) => {
    if (piece === '"') isInString = !isInString;
    return isInString || /^["\\]/.test(piece) ? piece : 'null';
  });
}

export function readJson(text: string): { value: unknown } | { fault: string } {
  let whole = text.trimEnd();
  try {
    if (NOT_A_NUMBER.test(whole)) whole = withNulls(whole);
    // Providers refuse half a surrogate pair.
    const value: unknown = JSON.parse(whole, (_, each) => (typeof each === 'string' ? each.toWellFormed() : each));
    return isDeeperThan(MAX_JSON_DEPTH, value) ? TOO_DEEP : { value };
  } catch (error) {
    if (error instanceof RangeError) return TOO_DEEP;
    const position = Number(/at position (\d+)/.exec(messageOf(error))?.[1]);
    if (position >= whole.length || messageOf(error).includes('end of JSON')) return { fault: 'it is cut short' };
    const where =
      position >= 0 && whole.includes('\n') ? ` in line ${whole.slice(0, position).split('\n').length}` : '';
    return { fault: `its JSON is damaged${where}` };
  }
}
