// All that the command line prints goes through here, so nothing that an agent wrote can drive the user's terminal.
import { codeOf, GloveboxError, messageOf, UsageError } from '../host/errors.js';
import { revealInvisible } from '../host/text.js';

const STYLES = { plain: 0, bold: 1, dim: 2, red: 31, green: 32, yellow: 33, cyan: 36 };
export type Style = keyof typeof STYLES;

const readerGone = new AbortController();
/** Fires when standard output can take no more, as after `| head`. */
export const outputClosed: AbortSignal = readerGone.signal;
process.stdout.on('error', (error) => readerGone.abort(error));
process.stderr.on('error', () => {});
// `printJson` may be holding lines back.
process.on('exit', () => process.stdout.uncork());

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
  // The lines of one turn leave together, and after what the run has to do in that turn.
  if (!process.stdout.writableCorked) {
    process.stdout.cork();
    setImmediate(() => process.stdout.uncork());
  }
  write(`${JSON.stringify(value).replace(/[\x7f-\x9f]/g, escaped)}\n`);
}

/** Exact bytes could drive a terminal, so they never go to one. */
export async function printBytes(chunks: AsyncIterable<Uint8Array>): Promise<void> {
  if (process.stdout.isTTY) throw new UsageError('This output is not for a terminal. Send it to a file or a pipe.');
  for await (const chunk of chunks) {
    if (outputClosed.aborted) return;
    if (!process.stdout.write(chunk)) await drained();
  }
}

/** A reader that leaves is no fault, but a full disk is. */
export function outputFault(): GloveboxError | undefined {
  if (!outputClosed.aborted || codeOf(outputClosed.reason) === 'EPIPE') return undefined;
  return new GloveboxError(
    `The output could not be written (${messageOf(outputClosed.reason)}). Send it elsewhere; the log is whole.`,
  );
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
