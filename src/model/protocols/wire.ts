// JSON as providers want to get it, and as they send it.
import type * as z from 'zod';
import { isJsonObject, parseJson } from '../../events/json.js';
import { BrokenReply } from '../failures.js';
import { Refusal } from '../refusal.js';

/** Providers refuse an empty message, and the turns have to keep their order. */
export const NOTHING = '(empty)';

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

/** Encodes each object once, however many requests it is part of. */
export function remembered<Value extends object>(encode: (value: Value) => string): (value: Value) => string {
  const known = new WeakMap<Value, string>();
  return (value) => {
    const encoded = known.get(value) ?? encode(value);
    known.set(value, encoded);
    return encoded;
  };
}

export function orNothing(text: string): string {
  return /\S/.test(text) ? text : NOTHING;
}

/** A model may have called a tool by a name that no provider accepts back. */
export function validToolName(name: string): string {
  return name.replace(/[^\w-]/g, '_').slice(0, 64) || 'unnamed';
}

/** `id` if it has the `form`, else nine letters and digits that depend on nothing else, so a result finds its call. */
export function validCallId(id: string, form: RegExp): string {
  if (form.test(id)) return id;
  // FNV-1a, 64 bits.
  let hash = 0xcbf29ce484222325n;
  for (const byte of Buffer.from(id)) hash = BigInt.asUintN(64, (hash ^ BigInt(byte)) * 0x100000001b3n);
  return hash.toString(36).padStart(9, '0').slice(-9);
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
