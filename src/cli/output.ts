// All that the command line prints goes through here, so nothing that an agent wrote can drive the user's terminal.
import { revealInvisible } from '../host/text.js';

const STYLES = { plain: 0, bold: 1, dim: 2, red: 31, green: 32, yellow: 33, cyan: 36 };
export type Style = keyof typeof STYLES;

const readerGone = new AbortController();
/** Fires when standard output can take no more, as after `| head`. */
export const outputClosed: AbortSignal = readerGone.signal;
process.stdout.on('error', () => readerGone.abort());
process.stderr.on('error', () => {});

const { NO_COLOR, FORCE_COLOR, TERM } = process.env;
const hasColour = !NO_COLOR && (FORCE_COLOR ? FORCE_COLOR !== '0' : process.stdout.isTTY && TERM !== 'dumb');

export function print(text: string, style: Style = 'plain'): void {
  const safe = revealInvisible(text);
  if (!hasColour || style === 'plain') write(safe);
  else write(safe.replace(/[^\n]+/g, (line) => `\x1b[${STYLES[style]}m${line}\x1b[0m`));
}

/** JSON.stringify leaves the second range of control characters as they are, and some terminals obey them. */
export function printJson(value: unknown): void {
  const escaped = (character: string) => `\\u00${character.charCodeAt(0).toString(16)}`;
  write(`${JSON.stringify(value).replace(/[\x7f-\x9f]/g, escaped)}\n`);
}

export function complain(message: string): void {
  process.stderr.write(`glovebox: ${revealInvisible(message)}\n`);
}

/** Resolves when all that was printed has left the process. */
export async function drained(): Promise<void> {
  for (const stream of [process.stdout, process.stderr]) await new Promise((done) => stream.write('', done));
}

function write(text: string): void {
  if (!outputClosed.aborted) process.stdout.write(text);
}
