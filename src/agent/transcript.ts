// Messages as plain text, for a summary. No provider can refuse it for its form, however odd the history was.
import { isJsonObject, parseJson } from '../events/json.js';
import type { Call } from '../events/reply.js';
import { firstCharacters, lastCharacters, shorten } from '../host/text.js';
import type { Message } from '../model/messages.js';

/** The most that one call or result gets. It is halved until the whole fits. */
const MOST_CHARACTERS = 4000;
const LEAST_CHARACTERS = 100;
/** Earlier notes and the user's words say far more in a line than output does. */
const WORDS_WEIGHT = 8;

export function transcriptOf(userMessages: readonly string[], messages: readonly Message[], room: number): string {
  for (let limit = MOST_CHARACTERS; ; limit /= 2) {
    const asked = userMessages.map((text) => `USER: ${ends(text, limit * WORDS_WEIGHT)}`);
    const steps = messages.flatMap((message) => rowsOf(message, limit));
    const text = `<task>\n${asked.join('\n\n')}\n</task>\n\n<transcript>\n${steps.join('\n\n')}\n</transcript>`;
    if (text.length <= room || limit < LEAST_CHARACTERS) return ends(text, room);
  }
}

/** The call on one line, with its command or path as it was written. */
export function describeCall({ name, arguments: written }: Call): string {
  const input = parseJson(written);
  const values = Object.entries(isJsonObject(input) ? input : {}).map(
    ([key, value]) => `${key}=${typeof value === 'string' ? value : JSON.stringify(value)}`,
  );
  // The short ones first, so that a cut spares the path.
  return [name, ...values.sort((one, other) => one.length - other.length)].join(' ');
}

/** A summary that needs no model: earlier notes, and the latest calls that fit. */
export function outlineOf(messages: readonly Message[], room: number): string {
  const notes = messages.flatMap((message) => (message.role === 'user' ? [message.text] : []));
  const calls = messages.flatMap((message) => (message.role === 'assistant' ? message.parts : []));
  const rows = calls.flatMap((part) =>
    part.type === 'call' ? [shorten(describeCall(part).replace(/\s+/g, ' '), 160)] : [],
  );
  const earlier = shorten(notes.join('\n'), Math.floor(room / 2));
  const heading = 'Your last calls in that part were:\n';
  return `${earlier}\n${heading}${lastCharacters(rows.join('\n'), Math.max(0, room - earlier.length - heading.length - 1))}`.trim();
}

function rowsOf(message: Message, limit: number): string[] {
  if (message.role === 'user') return [`NOTE: ${ends(message.text, limit * WORDS_WEIGHT)}`];
  if (message.role === 'tool') return [`RESULT: ${ends(message.text, limit)}`];
  return message.parts.flatMap((part) => {
    if (part.type === 'call') return [`CALL: ${ends(describeCall(part), limit)}`];
    return part.type === 'text' && part.text ? [`AGENT: ${ends(part.text, limit)}`] : [];
  });
}

function ends(text: string, limit: number): string {
  const half = Math.max(LEAST_CHARACTERS, Math.floor(limit)) >> 1;
  return text.length <= limit ? text : `${firstCharacters(text, half)}\n[…]\n${lastCharacters(text, half)}`;
}
