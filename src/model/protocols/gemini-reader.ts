// Puts one of Gemini's replies together from its chunks. A signature stays on the part that it came with.
import * as z from 'zod';
import type { Delta } from '../../events/events.js';
import { isJsonObject, JsonObject, MAX_JSON_DEPTH, scalarText } from '../../events/json.js';
import type { Call, Reply, ReplyPart } from '../../events/reply.js';
import { BrokenReply } from '../failures.js';
import type { ReplyReader, WireReply } from '../protocol.js';
import { Refusal } from '../refusal.js';
import { count, parseWire, text, usageOf } from './wire.js';

const flag = z.boolean().nullish();

/** Vertex may stream arguments: a value, or a piece of a string, for the place that a path names. */
const Argument = z.object({
  jsonPath: z.string(),
  stringValue: text,
  numberValue: z.number().nullish(),
  boolValue: flag,
});
type Argument = z.infer<typeof Argument>;

const CallPiece = z.object({
  id: text,
  name: text,
  args: JsonObject.nullish(),
  partialArgs: z.array(Argument).nullish(),
  willContinue: flag,
});

const Part = z.object({ text, thought: flag, thoughtSignature: text, functionCall: CallPiece.nullish() });
type Part = z.infer<typeof Part>;

const Candidate = z.object({
  content: z.object({ parts: z.array(Part).nullish() }).nullish(),
  finishReason: text,
  finishMessage: text,
});

const Counts = z.object({
  promptTokenCount: count,
  candidatesTokenCount: count,
  thoughtsTokenCount: count,
  cachedContentTokenCount: count,
  promptTokensDetails: z.array(z.object({ modality: text, tokenCount: count })).nullish(),
});

const Chunk = z.object({
  candidates: z.array(Candidate).nullish(),
  promptFeedback: z.object({ blockReason: text }).nullish(),
  usageMetadata: Counts.nullish(),
  error: z.undefined().optional(),
});

const FAILED = /OTHER|MALFORMED_RESPONSE/;
const ENDINGS: [RegExp, Reply['ending']][] = [
  [/^(MAX_TOKENS|CONTINUATION)$/, 'length'],
  [/MALFORMED_FUNCTION_CALL|UNEXPECTED_TOOL_CALL|TOO_MANY_TOOL_CALLS/, 'malformed_call'],
  [/SAFETY|RECITATION|BLOCKLIST|PROHIBITED_CONTENT|SPII|LANGUAGE|MODEL_ARMOR/, 'filtered'],
];

export class GeminiReader implements ReplyReader {
  readonly #onDelta: (delta: Delta) => void;
  readonly #parts: ReplyPart[] = [];
  #open: { call: Call; input: JsonObject } | undefined;
  #counts: z.infer<typeof Counts> = {};
  #end: Pick<Reply, 'ending' | 'detail'> | undefined;

  constructor(onDelta: (delta: Delta) => void) {
    this.#onDelta = onDelta;
  }

  /** There is no end marker, and counts may follow the finish reason. */
  event(data: string): boolean {
    if (data === '[DONE]') return true;
    const { candidates, promptFeedback, usageMetadata } = parseWire(Chunk, data);
    const { content, finishReason, finishMessage } = candidates?.[0] ?? {};
    this.#counts = { ...this.#counts, ...usageMetadata };
    for (const part of content?.parts ?? []) this.#add(part);
    if (promptFeedback?.blockReason) this.#end = { ending: 'filtered', detail: promptFeedback.blockReason };
    if (finishReason) this.#finish(finishReason, finishMessage);
    return false;
  }

  whole(json: string): void {
    // A gateway that drops the query gets the chunks as one array.
    const chunks = json.startsWith('[')
      ? parseWire(z.array(z.unknown()), json).map((chunk) => JSON.stringify(chunk))
      : [json];
    for (const chunk of chunks) this.event(chunk);
    if (!this.#end && !this.#counts.promptTokenCount)
      throw new BrokenReply('bad_reply', 'its JSON is not a reply of Gemini');
  }

  reply(): WireReply | undefined {
    if (!this.#end) return undefined;
    const { promptTokenCount, candidatesTokenCount, thoughtsTokenCount, cachedContentTokenCount } = this.#counts;
    const usage = usageOf({
      prompt: promptTokenCount,
      completion: (candidatesTokenCount ?? 0) + (thoughtsTokenCount ?? 0),
      cacheRead: cachedContentTokenCount,
      reasoning: thoughtsTokenCount,
      audio: this.#counts.promptTokensDetails?.find(({ modality }) => modality === 'AUDIO')?.tokenCount,
    });
    // A call that was never closed must not look whole.
    if (this.#open) this.#open.call.arguments = JSON.stringify(this.#open.input).slice(0, -1);
    return { parts: this.#parts, ...this.#end, usage };
  }

  #finish(reason: string, message: string | null | undefined): void {
    if (reason === 'MISSING_THOUGHT_SIGNATURE') throw new Refusal('A call is missing a thought_signature.', 400);
    if (FAILED.test(reason)) throw new BrokenReply('unavailable', `the reply ended with "${reason}"`);
    const ending = ENDINGS.find(([pattern]) => pattern.test(reason))?.[1] ?? 'complete';
    this.#end = {
      ending,
      detail: ending === 'filtered' || ending === 'malformed_call' ? message || reason : undefined,
    };
  }

  #add({ text: more, thought, thoughtSignature, functionCall }: Part): void {
    const part = functionCall ? this.#addCall(functionCall) : this.#addText(thought ? 'reasoning' : 'text', more ?? '');
    if (part && thoughtSignature) part.opaque ??= { thoughtSignature };
  }

  /** The signature of a text may come last, on an empty piece. */
  #addText(type: 'text' | 'reasoning', more: string): ReplyPart | undefined {
    if (more) this.#onDelta({ type, text: more });
    const last = this.#parts.at(-1);
    if (last?.type === type && !last.opaque) last.text += more;
    else if (more) this.#parts.push({ type, text: more });
    return this.#parts.at(-1);
  }

  #addCall({ id, name, args, partialArgs, willContinue }: z.infer<typeof CallPiece>): Call | undefined {
    if (name) {
      this.#open = { call: { type: 'call', id: id ?? '', name, arguments: '{' }, input: args ?? {} };
      this.#parts.push(this.#open.call);
    }
    if (!this.#open) return undefined;
    const { call, input } = this.#open;
    for (const argument of partialArgs ?? []) place(argument, input);
    if (!willContinue) {
      call.arguments = JSON.stringify(input);
      this.#open = undefined;
    }
    return call;
  }
}

const PATH_STEP = /\.([^.[]+)|\[(\d+)\]|\[['"](.*?)['"]\]/g;

function place({ jsonPath, stringValue, numberValue, boolValue }: Argument, input: JsonObject): void {
  // Each step takes two characters at least.
  if (jsonPath.length > 2 * MAX_JSON_DEPTH)
    throw new BrokenReply('bad_reply', 'the arguments of a call are nested too deeply');
  const steps = [...jsonPath.matchAll(PATH_STEP)].map(([, name, index, quoted]) => name ?? quoted ?? Number(index));
  let holder: unknown = input;
  for (const [depth, step] of steps.entries()) {
    const fits = Array.isArray(holder) ? typeof step === 'number' && step <= holder.length : isJsonObject(holder);
    if (!fits) throw new BrokenReply('unavailable', `the arguments of a call came out of order, at ${jsonPath}`);
    // Only own properties are touched, so that a name such as __proto__ is data like any other.
    const before: unknown = Object.getOwnPropertyDescriptor(holder, step)?.value;
    const next = steps[depth + 1];
    const leaf =
      typeof stringValue === 'string' ? scalarText(before) + stringValue : (numberValue ?? boolValue ?? null);
    const value = next === undefined ? leaf : (before ?? (typeof next === 'number' ? [] : {}));
    Object.defineProperty(holder, step, { value, enumerable: true, writable: true, configurable: true });
    holder = value;
  }
}
