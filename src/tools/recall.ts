// The `recall` tool: searches the log itself, which keeps all that a condensation hides from the model.
import * as z from 'zod';
import type { ActionOf } from '../events/actions.js';
import type { Event } from '../events/events.js';
import { textOf } from '../events/reply.js';
import { counted, firstCharacters, lastCharacters, shorten } from '../host/text.js';
import { checkArguments, parametersOf, type Tool, type ToolContext, ToolError, type ToolResult } from './tool.js';

const MAX_QUERY_CHARACTERS = 500;
const MAX_MATCHES = 12;
const EXCERPT_CHARACTERS = 500;
const PART_CHARACTERS = 12_000;

const Arguments = z.object({ query: z.string().trim().min(1).max(MAX_QUERY_CHARACTERS) });

interface Match {
  seq: number;
  row: string;
  /** How many of the query's words it holds, and one more for the whole phrase. */
  score: number;
}

export const recall: Tool<ActionOf<'recall'>> = {
  name: 'recall',
  description:
    'Search all of this conversation, also what has been condensed, for some words. The query "#12" shows event 12.',
  get parameters() {
    return parametersOf(Arguments);
  },
  parse: (input) => ({ kind: 'recall', ...checkArguments(Arguments, input) }),
  run({ query }, context) {
    const [, seq, part = 1] = /^#(\d{1,12})(?: part (\d{1,6}))?$/.exec(query) ?? [];
    return seq ? show(Number(seq), Number(part), context) : search(query, context);
  },
};

async function show(seq: number, part: number, context: ToolContext): Promise<ToolResult> {
  for await (const { event, isRewound } of context.earlierEvents({ before: seq + 1 })) {
    const text = event.seq === seq && (await wordsOf(event, context));
    if (!text) break;
    const rest = lastCharacters(text, Math.max(0, text.length - (part - 1) * PART_CHARACTERS));
    const more = rest.length > PART_CHARACTERS ? `\n[Continue with "#${seq} part ${part + 1}".]` : '';
    const shown = `${labelOf(event, isRewound)}\n${firstCharacters(rest, PART_CHARACTERS)}${more}`;
    return { observation: { kind: 'recalled', events: [seq] }, text: shown };
  }
  throw new ToolError(`There is no event #${seq} with text. Search by words to find its number.`);
}

async function search(query: string, context: ToolContext): Promise<ToolResult> {
  const phrase = query.toLowerCase().replace(/^"(.+)"$/s, '$1');
  // A long word says most about where to look.
  const words = [...new Set(phrase.split(/\s+/))].sort((one, other) => other.length - one.length);
  let best: Match[] = [];
  let total = 0;
  for await (const { event, isRewound } of context.earlierEvents()) {
    context.signal.throwIfAborted();
    const text = await wordsOf(event, context);
    const lowered = text.toLowerCase();
    const found = [phrase, ...words].map((sought) => lowered.indexOf(sought)).filter((at) => at >= 0);
    if (found[0] === undefined) continue;
    total += 1;
    const row = `${labelOf(event, isRewound)} ${excerpt(text, found[0])}`;
    best = [...best, { seq: event.seq, row, score: found.length }]
      .sort((one, other) => other.score - one.score)
      .slice(0, MAX_MATCHES);
  }
  const heading =
    total === 0
      ? 'Nothing in this conversation holds any of those words.'
      : `${counted(total, 'event')} hold some of those words. The best come first; "#N" shows one whole.`;
  return {
    observation: { kind: 'recalled', events: best.map(({ seq }) => seq) },
    text: [heading, ...best.map(({ row }) => row)].join('\n\n'),
  };
}

/** Empty for bookkeeping, and for earlier searches, which would only find themselves. */
async function wordsOf(event: Event, { blobs }: ToolContext): Promise<string> {
  switch (event.type) {
    case 'message':
    case 'notice':
      return event.text;
    case 'reply':
      return textOf(event);
    case 'condensation':
      return event.summary ?? '';
    case 'action':
      return event.action.kind === 'recall' ? '' : stringsIn(event.action).join('\n');
    case 'observation': {
      if (event.observation.kind === 'recalled') return '';
      const whole = event.fullText && (await blobs.get(event.fullText));
      return whole ? Buffer.from(whole).toString() : event.text;
    }
    default:
      return '';
  }
}

function stringsIn(value: unknown): string[] {
  if (typeof value === 'string') return [value];
  return typeof value === 'object' && value !== null ? Object.values(value).flatMap(stringsIn) : [];
}

function labelOf({ seq, type }: Event, isRewound: boolean): string {
  return `#${seq} ${type}${isRewound ? ' (taken back by the user since)' : ''}:`;
}

function excerpt(text: string, at: number): string {
  const start = Math.max(0, at - EXCERPT_CHARACTERS / 4);
  return (start > 0 ? '…' : '') + shorten(lastCharacters(text, text.length - start), EXCERPT_CHARACTERS);
}
