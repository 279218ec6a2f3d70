// The messages of a history with what a condenser must know of each, and what a condensation makes of them.
import type { BodyOf } from '../events/events.js';
import { firstCharacters, lastCharacters, withCommas } from '../host/text.js';
import type { Message } from '../model/messages.js';

/** In characters: the framing of a message or call on the wire, and about what a picture costs. */
const OVERHEAD = 60;
const IMAGE_SIZE = 6000;
/** A masked result keeps this much of each end. The last line says how a command ended. */
const KEPT_CHARACTERS = 100;
const MASKED_SIZE = 500;

export interface Entry {
  message: Message;
  /** The event that it came from. */
  seq: number;
  /** For a result, the `seq` of its reply; else its own. Cuts go by this, so none can part a call from its result. */
  step: number;
  /** In characters. */
  size: number;
  /** The user's own words, which no condensation touches. */
  isUsers?: boolean;
}

export type Cut = Pick<BodyOf<'condensation'>, 'after' | 'through' | 'summary'>;

export function entryOf(message: Message, seq: number, step = seq): Entry {
  return { message, seq, step, size: sizeOf(message) };
}

export function totalSize(entries: readonly Entry[]): number {
  return entries.reduce((sum, { size }) => sum + size, 0);
}

export function condensed(entries: readonly Entry[], { after, through, summary }: Cut): Entry[] {
  const head = entries.filter(({ step }) => step <= after);
  const older = entries.filter(({ step }) => step > after && step <= through);
  const tail = entries.filter(({ step }) => step > after && step > through);
  if (summary === undefined) return [...head, ...older.map(masked), ...tail];
  return [
    ...head,
    ...older.filter(({ isUsers }) => isUsers),
    entryOf({ role: 'user', text: summary }, through),
    ...tail,
  ];
}

/** Replies stay as they are: a provider refuses signed ones that were changed. */
function masked(entry: Entry): Entry {
  const { message, seq, step, size } = entry;
  if (message.role !== 'tool' || size <= MASKED_SIZE) return entry;
  const { images, text, ...result } = message;
  const note = `[… hidden to save room: ${images ? 'images and ' : ''}${withCommas(text.length)} characters; recall "#${seq}" …]`;
  const ends = text.length > 2 * KEPT_CHARACTERS;
  const shown = ends
    ? [firstCharacters(text, KEPT_CHARACTERS), note, lastCharacters(text, KEPT_CHARACTERS)]
    : [text, note];
  return entryOf({ ...result, text: shown.join('\n') }, seq, step);
}

function sizeOf(message: Message): number {
  if (message.role !== 'assistant') return OVERHEAD + message.text.length + (message.images?.length ?? 0) * IMAGE_SIZE;
  const sizes = message.parts.map((part) =>
    part.type === 'call' ? OVERHEAD + part.arguments.length : part.text.length,
  );
  return sizes.reduce((sum, size) => sum + size, OVERHEAD);
}
