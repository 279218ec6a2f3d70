// Puts a chat completion together from its chunks. A whole reply is read as a stream of one chunk.
import * as z from 'zod';
import type { Delta } from '../../events/events.js';
import { isJsonObject, JsonObject, parseJson, scalarText } from '../../events/json.js';
import type { Call, Reply, ReplyPart, Usage } from '../../events/reply.js';
import { BrokenReply } from '../failures.js';
import type { ReplyReader, WireReply } from '../protocol.js';
import { Refusal } from '../refusal.js';
import { count, parseWire, text, usageOf } from './wire.js';

const CallPiece = z.object({
  index: z.number().nullish(),
  id: text,
  function: z.object({ name: text, arguments: z.union([z.string(), JsonObject]).nullish() }).nullish(),
  extra_content: JsonObject.nullish(),
});

/** Mistral sends its reasoning among the content. */
const ContentPiece = z.object({ text, thinking: z.union([z.string(), z.array(z.object({ text }))]).nullish() });

const MessagePiece = z.object({
  content: z.union([z.string(), z.array(ContentPiece)]).nullish(),
  refusal: text,
  reasoning_content: text,
  reasoning: text,
  reasoning_details: z.array(JsonObject).nullish(),
  tool_calls: z.array(CallPiece).nullish(),
});

const Counts = z.object({
  prompt_tokens: count,
  completion_tokens: count,
  total_tokens: count,
  prompt_cache_hit_tokens: count,
  cache_creation_input_tokens: count,
  prompt_tokens_details: z.object({ cached_tokens: count, cache_write_tokens: count, audio_tokens: count }).nullish(),
  completion_tokens_details: z.object({ reasoning_tokens: count }).nullish(),
  cost: count,
  is_byok: z.boolean().nullish(),
  cost_details: z.object({ upstream_inference_cost: count }).nullish(),
});
type Counts = z.infer<typeof Counts>;

const Choice = z.object({
  delta: MessagePiece.nullish(),
  message: MessagePiece.nullish(),
  finish_reason: text,
  native_finish_reason: text,
  error: z.unknown().optional(),
});

const Chunk = z.object({
  object: text,
  choices: z.array(Choice).nullish(),
  usage: Counts.nullish(),
  error: z.unknown().optional(),
});

const ENDINGS: [RegExp, Reply['ending']][] = [
  [/malformed_function_call/i, 'malformed_call'],
  [/content_filter|safety|prohibited_content|recitation|refusal/i, 'filtered'],
  [/length|max_tokens|context_window/i, 'length'],
];
const FAILED = /^(error|abort|insufficient_system_resource)\b/;

export class ChatReader implements ReplyReader {
  readonly #onDelta: (delta: Delta) => void;
  readonly #calls: Call[] = [];
  readonly #callsByIndex = new Map<number, Call>();
  readonly #details: JsonObject[] = [];
  #text = '';
  #refusal = '';
  #reasoning = '';
  /** Where the reasoning came, which is where it goes back. */
  #reasoningField = '';
  #finish = '';
  #counts: Counts | undefined;
  #hasBegun = false;
  #hasEnded = false;

  constructor(onDelta: (delta: Delta) => void) {
    this.#onDelta = onDelta;
  }

  event(data: string): boolean {
    this.#hasEnded = data.trim() === '[DONE]';
    if (!this.#hasEnded) this.#take(data);
    return this.#hasEnded;
  }

  whole(json: string): void {
    this.#take(json);
    if (!this.#hasBegun) throw new BrokenReply('bad_reply', 'its JSON is not a chat completion');
    this.#hasEnded = true;
  }

  reply(): WireReply | undefined {
    if (!this.#hasBegun || !(this.#hasEnded || this.#finish)) return undefined;
    const ending = this.#refusal ? 'filtered' : (this.#statedEnding() ?? 'complete');
    const parts: ReplyPart[] = [];
    // Claude's reasoning is refused if it comes back without its signature.
    const details = this.#details.filter((detail) => !isUnsignedThinking(detail));
    if (this.#reasoning || details.length > 0) {
      const opaque = { field: this.#reasoningField, ...(details.length > 0 && { details }) };
      parts.push({ type: 'reasoning', text: this.#reasoning, opaque });
    }
    if (this.#text) parts.push({ type: 'text', text: this.#text });
    parts.push(...this.#calls);
    const detail = ending === 'filtered' || ending === 'malformed_call' ? this.#refusal || this.#finish : undefined;
    return { parts, ending, detail, usage: this.#counts && usageIn(this.#counts), cost: costOf(this.#counts) };
  }

  #statedEnding(): Reply['ending'] | undefined {
    return ENDINGS.find(([pattern]) => pattern.test(this.#finish))?.[1];
  }

  #take(json: string): void {
    const { object, choices, usage, error } = parseWire(Chunk, json);
    const choice = choices?.[0];
    if (usage?.prompt_tokens || usage?.completion_tokens) this.#counts = usage;
    if (choice?.finish_reason) this.#finish = `${choice.finish_reason} ${choice.native_finish_reason ?? ''}`.trim();
    if (choice) this.#hasBegun = true;
    // OpenRouter follows a reply that met its limit with an error, which adds nothing to the ending.
    if (!this.#statedEnding()) {
      if (error || object === 'error') throw new Refusal(json);
      if (choice?.error) throw new Refusal(JSON.stringify(choice.error));
      if (FAILED.test(this.#finish)) throw new BrokenReply('unavailable', `the reply ended with "${this.#finish}"`);
    }
    const piece = choice?.delta ?? choice?.message;
    if (piece) this.#add(piece);
  }

  #add(piece: z.infer<typeof MessagePiece>): void {
    // Some servers send the same reasoning under both names.
    if (piece.reasoning_content) this.#think(piece.reasoning_content, 'reasoning_content');
    else this.#think(piece.reasoning, 'reasoning');
    for (const detail of piece.reasoning_details ?? []) this.#addDetail(detail);
    if (typeof piece.content === 'string') this.#say(piece.content);
    for (const { text, thinking } of Array.isArray(piece.content) ? piece.content : []) {
      this.#think(Array.isArray(thinking) ? thinking.map((part) => part.text).join('') : thinking, 'thinking');
      this.#say(text);
    }
    this.#refusal += piece.refusal ?? '';
    for (const call of piece.tool_calls ?? []) this.#addCall(call);
  }

  #say(text: string | null | undefined): void {
    if (!text) return;
    this.#text += text;
    this.#onDelta({ type: 'text', text });
  }

  #think(text: string | null | undefined, field: string): void {
    if (!text) return;
    this.#reasoning += text;
    this.#reasoningField = field;
    this.#onDelta({ type: 'reasoning', text });
  }

  /** OpenRouter streams a block of reasoning in pieces, with the signature last. Encrypted blocks come whole. */
  #addDetail(piece: JsonObject): void {
    const last = this.#details.at(-1);
    const field = piece.type === 'reasoning.summary' ? 'summary' : 'text';
    const continues = last && last.type === piece.type && last.index === piece.index && !last.signature;
    if (!continues || piece.type === 'reasoning.encrypted') this.#details.push(piece);
    else Object.assign(last, piece, { [field]: scalarText(last[field]) + scalarText(piece[field]) });
  }

  /** Servers leave out the index or the id, give every call index 0, or repeat the name in every piece. */
  #addCall({ index, id, function: called, extra_content }: z.infer<typeof CallPiece>): void {
    const name = called?.name ?? '';
    const more = isJsonObject(called?.arguments) ? JSON.stringify(called.arguments) : (called?.arguments ?? '');
    let call =
      typeof index === 'number'
        ? this.#callsByIndex.get(index)
        : (this.#calls.findLast((known) => id && known.id === id) ?? this.#calls.at(-1));
    if (!call && !id && !name && !more) return;
    if (!call || (name && startsAnother(call, id, name, more))) {
      call = { type: 'call', id: '', name: '', arguments: '' };
      this.#calls.push(call);
      if (typeof index === 'number') this.#callsByIndex.set(index, call);
    }
    call.id ||= id ?? '';
    if (name !== call.name) call.name += name;
    call.arguments += more;
    if (extra_content) call.opaque = { extra_content };
  }
}

function startsAnother(call: Call, id: string | null | undefined, name: string, more: string): boolean {
  if (!call.name) return false;
  if (id && call.id && id !== call.id) return true;
  return (name !== call.name || more.startsWith('{')) && isJsonObject(parseJson(call.arguments));
}

function isUnsignedThinking({ type, format, signature }: JsonObject): boolean {
  return type === 'reasoning.text' && scalarText(format).startsWith('anthropic') && !signature;
}

function usageIn(counts: Counts): Usage | undefined {
  return usageOf({
    prompt: counts.prompt_tokens,
    // xAI and Gemini count reasoning in the total, and not in the completion.
    completion: Math.max(counts.completion_tokens ?? 0, (counts.total_tokens ?? 0) - (counts.prompt_tokens ?? 0)),
    cacheRead: counts.prompt_tokens_details?.cached_tokens ?? counts.prompt_cache_hit_tokens,
    cacheWrite: counts.prompt_tokens_details?.cache_write_tokens ?? counts.cache_creation_input_tokens,
    reasoning: counts.completion_tokens_details?.reasoning_tokens,
    audio: counts.prompt_tokens_details?.audio_tokens,
  });
}

/** With the user's own key behind OpenRouter, `cost` is only OpenRouter's fee. */
function costOf(counts: Counts | undefined): number | undefined {
  if (typeof counts?.cost !== 'number') return undefined;
  return counts.cost + (counts.is_byok ? (counts.cost_details?.upstream_inference_cost ?? 0) : 0);
}
