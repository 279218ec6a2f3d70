// Terminal output as a person would read it once it has settled: no colours, and a progress bar's last state only.
import { revealControls } from '../../host/text.js';

const ESCAPE_SEQUENCE = new RegExp(
  [
    // Colours, cursor movement and queries.
    '\x1b\\[[0-?]{0,256}[ -/]{0,8}[@-~]',
    // Titles, links and other strings.
    '\x1b[\\]P^_X][^\x07\x1b\\n]{0,4096}(?:\x07|\x1b\\\\)',
    // Character sets, keypad modes and the bell.
    '\x1b[ -/]{0,8}[0-~]|\x07',
  ].join('|'),
  'g',
);
/** Moving the cursor to the first column is another way to write a carriage return. */
const TO_FIRST_COLUMN = /\x1b\[[01]?G/g;

export function plainText(raw: string): string {
  const text = raw.replace(TO_FIRST_COLUMN, '\r').replace(ESCAPE_SEQUENCE, '').replaceAll('\r\n', '\n');
  const isOverwritten = text.includes('\r') || text.includes('\b');
  return revealControls(isOverwritten ? text.split('\n').map(settle).join('\n') : text);
}

function settle(line: string): string {
  const last = line.split('\r').findLast((piece) => piece !== '') ?? '';
  if (!last.includes('\b')) return last;
  const kept: string[] = [];
  for (const character of last) {
    if (character === '\b') kept.pop();
    else kept.push(character);
  }
  return kept.join('');
}
