// Reads a reply of the Responses API. Each item comes whole once it is done, so the pieces are only for viewers.
import * as z from 'zod';
import type { Delta } from '../../events/events.js';
import type { Reply, ReplyPart } from '../../events/reply.js';
import { BrokenReply } from '../failures.js';
import type { ReplyReader, WireReply } from '../protocol.js';
import { Refusal } from '../refusal.js';
import { count, parseWire, text, usageOf } from './wire.js';

const Pieces = z.array(z.object({ text, refusal: text })).nullish();

const Item = z.object({
  type: z.string(),
  content: Pieces,
  summary: Pieces,
  encrypted_content: text,
  phase: text,
  call_id: text,
  name: text,
  arguments: text,
  /** What a built-in tool has in place of arguments. */
  operation: z.unknown().optional(),
  action: z.unknown().optional(),
});
type Item = z.infer<typeof Item>;

const Counts = z.object({
  input_tokens: count,
  output_tokens: count,
  input_tokens_details: z.object({ cached_tokens: count, cache_write_tokens: count }).nullish(),
  output_tokens_details: z.object({ reasoning_tokens: count }).nullish(),
});

const Response = z.object({
  status: text,
  output: z.array(Item).nullish(),
  incomplete_details: z.object({ reason: text }).nullish(),
  usage: Counts.nullish(),
  error: z.unknown().optional(),
});
type Response = z.infer<typeof Response>;

const Whole = Response.extend({ output: z.array(Item) });
const StreamEvent = z.object({
  type: z.string(),
  delta: text.catch(undefined),
  item: Item.nullish(),
  response: Response.nullish(),
});

const DELTAS = new Map<string, Delta['type']>([
  ['response.output_text.delta', 'text'],
  ['response.reasoning_text.delta', 'reasoning'],
  ['response.reasoning_summary_text.delta', 'reasoning'],
]);

export class ResponsesReader implements ReplyReader {
  readonly #onDelta: (delta: Delta) => void;
  readonly #done: Item[] = [];
  #response: Response | undefined;

  constructor(onDelta: (delta: Delta) => void) {
    this.#onDelta = onDelta;
  }

  event(data: string): boolean {
    if (data === '[DONE]') return true;
    const { type, delta, item, response } = parseWire(StreamEvent, data);
    if (type === 'error') throw new Refusal(data);
    const shownAs = DELTAS.get(type);
    if (shownAs && delta) this.#onDelta({ type: shownAs, text: delta });
    if (type === 'response.output_item.done' && item) this.#done.push(item);
    if (/^response\.(completed|incomplete|failed)$/.test(type) && response) this.#end(response);
    return this.#response !== undefined;
  }

  whole(json: string): void {
    this.#end(parseWire(Whole, json));
  }

  reply(): WireReply | undefined {
    if (!this.#response) return undefined;
    const { output, status, incomplete_details, usage } = this.#response;
    // Some gateways leave the items out of the last event.
    const items = output?.length ? output : this.#done;
    const refusal = items.flatMap((item) => item.content ?? []).find((piece) => piece.refusal)?.refusal;
    const detail = refusal || (incomplete_details?.reason === 'content_filter' ? 'content_filter' : undefined);
    const unfiltered: Reply['ending'] = status === 'incomplete' ? 'length' : 'complete';
    return {
      parts: items.flatMap(partOf),
      ending: detail ? 'filtered' : unfiltered,
      detail,
      usage: usageOf({
        prompt: usage?.input_tokens,
        completion: usage?.output_tokens,
        cacheRead: usage?.input_tokens_details?.cached_tokens,
        cacheWrite: usage?.input_tokens_details?.cache_write_tokens,
        reasoning: usage?.output_tokens_details?.reasoning_tokens,
      }),
    };
  }

  #end(response: Response): void {
    if (response.error) throw new Refusal(JSON.stringify({ error: response.error }));
    if (response.status && !/^(completed|incomplete)$/.test(response.status)) {
      throw new BrokenReply('unavailable', `the reply ended as "${response.status}"`);
    }
    this.#response = response;
  }
}

function partOf(item: Item): ReplyPart[] {
  const pieces = [...(item.summary ?? []), ...(item.content ?? [])].map((piece) => piece.text ?? '');
  if (item.type === 'message') {
    const said = pieces.join('');
    return said ? [{ type: 'text', text: said, ...(item.phase && { opaque: { phase: item.phase } }) }] : [];
  }
  if (item.type === 'reasoning') {
    const thought = pieces.join('\n\n');
    const encrypted = item.encrypted_content;
    return thought || encrypted
      ? [{ type: 'reasoning', text: thought, ...(encrypted && { opaque: { encrypted } }) }]
      : [];
  }
  if (!item.call_id || !item.type.endsWith('_call')) return [];
  // A call of a built-in tool wants an answer like any other, if only that there is no such tool.
  const name = item.name ?? item.type.replace(/_call$/, '');
  const json = item.arguments ?? JSON.stringify(item.operation ?? item.action ?? {});
  return [{ type: 'call', id: item.call_id, name, arguments: json }];
}
