// JSON as providers want to get it, and as they send it.
import * as z from 'zod';
import { isJsonObject, parseJson } from '../../events/json.js';
import type { ToolSpec, Usage } from '../../events/reply.js';
import { BrokenReply } from '../failures.js';
import type { Picture, Shown } from '../protocol.js';
import { Refusal } from '../refusal.js';
import { remembered } from '../remembered.js';

/** What Google says to put on a call that Gemini did not make. */
export const PLACEHOLDER_SIGNATURE = 'skip_thought_signature_validator';

/** Fields of a reply that may be absent. An odd figure is not worth losing the reply for. */
export const text = z.string().nullish();
export const count = z.number().nonnegative().max(Number.MAX_SAFE_INTEGER).nullish().catch(undefined);

/** Like JSON.stringify, but half a surrogate pair, which providers refuse, becomes U+FFFD. */
export function toJson(value: unknown): string {
  const json = JSON.stringify(value);
  // JSON.stringify escapes a surrogate only if it stands alone.
  if (!json.includes('\\ud')) return json;
  return json.replace(/\\(\\|ud[89a-f]..)/g, (escaped) => (escaped === '\\\\' ? escaped : '\ufffd'));
}

/** Joins objects that are already JSON into one, keeping their fields in order. */
export function joinObjects(...objects: string[]): string {
  const fields = objects.filter((object) => object !== '{}').map((object) => object.slice(1, -1));
  return `{${fields.join(',')}}`;
}

/** An object with one field, a list of items that are already JSON. With no items the object is empty. */
export function listField(name: string, items: readonly string[]): string {
  return items.length > 0 ? `{"${name}":[${items.join(',')}]}` : '{}';
}

/** A tool as chat completions and Ollama take it. */
export const functionTool = remembered(({ name, description, parameters }: ToolSpec) =>
  toJson({ type: 'function', function: { name, description, parameters } }),
);

export function dataUrl({ mediaType, base64 }: Picture): string {
  return `data:${mediaType};base64,${base64}`;
}

/**
 * The messages of Anthropic and Bedrock, where results are the user's and adjacent messages from one side are one
 * turn. `blocksOf` gives JSON with commas between. `mark` is applied at the end, and where the last request ended:
 * the cache looks back only 20 blocks from a mark, which many parallel calls would pass.
 */
export function turnsOf(
  messages: readonly Shown[],
  blocksOf: (message: Shown) => string,
  mark: (blocks: string) => string,
): string[] {
  const turns: { role: string; blocks: string }[] = [];
  for (const message of messages) {
    const role = message.role === 'assistant' ? 'assistant' : 'user';
    const last = turns.at(-1);
    if (last?.role === role) last.blocks += `,${blocksOf(message)}`;
    else turns.push({ role, blocks: blocksOf(message) });
  }
  for (const turn of turns.slice(-3)) if (turn.role === 'user') turn.blocks = mark(turn.blocks);
  return turns.map(({ role, blocks }) => `{"role":"${role}","content":[${blocks}]}`);
}

/** Zeroes come from a gateway that does not count, and would be priced as free. */
export function usageOf(counts: { [Kind in keyof Usage]?: number | null }): Usage | undefined {
  if (!counts.prompt && !counts.completion) return undefined;
  return {
    prompt: counts.prompt ?? 0,
    completion: counts.completion ?? 0,
    cacheRead: counts.cacheRead ?? 0,
    cacheWrite: counts.cacheWrite ?? 0,
    reasoning: counts.reasoning ?? 0,
    ...(counts.audio ? { audio: counts.audio } : {}),
  };
}

/** Reads a document or an event. Where the schema does not allow for an `error`, one is thrown as a `Refusal`. */
export function parseWire<Schema extends z.ZodType>(schema: Schema, text: string): z.infer<Schema> {
  const value = parseJson(text);
  if (value === undefined) throw new BrokenReply('unavailable', 'the reply held broken JSON');
  const parsed = schema.safeParse(value);
  if (parsed.success) return parsed.data;
  if (isError(Array.isArray(value) ? value[0] : value)) throw new Refusal(text);
  const [issue] = parsed.error.issues;
  throw new BrokenReply('bad_reply', `it is not in the expected form (${issue?.path.join('.')}: ${issue?.message})`);
}

function isError(value: unknown): boolean {
  return isJsonObject(value) && Boolean(value.error || value.object === 'error');
}
