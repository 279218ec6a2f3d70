// Failures in OpenHands' form, and the refusal of what has no counterpart here.
import * as z from 'zod';
import { isJsonObject, type JsonObject } from '../../events/json.js';
import { UsageError } from '../../host/errors.js';
import { shorten } from '../../host/text.js';

const MANUAL = 'See docs/openhands.md.';

export function unsupported(what: string, advice = 'Leave it out.'): UsageError {
  return new UsageError(`Glovebox does not support ${what}. ${advice} ${MANUAL}`);
}

/** The clients send every field, so only one that says something is refused. `fields` has the advice for each. */
export function refuseIfSet(
  given: JsonObject,
  where: string,
  fields: readonly string[] | Record<string, string>,
): void {
  const entries = Array.isArray(fields) ? fields.map((name) => [name, undefined]) : Object.entries(fields);
  for (const [name, advice] of entries) if (isSet(given[name])) throw unsupported(`${where}${name}`, advice);
}

export function isSet(value: unknown): boolean {
  if (Array.isArray(value)) return value.length > 0;
  return isJsonObject(value) ? Object.values(value).some(isSet) : value === 0 || Boolean(value);
}

/** Null is the same as absent. No value is quoted, since one may be a key. */
export function parse<Value>(schema: z.ZodType<Value>, given: unknown, where = 'body'): Value {
  const result = schema.safeParse(withoutNulls(given, 0));
  if (result.success) return result.data;
  const [issue] = result.error.issues;
  const place = shorten([where, ...(issue?.path ?? []).map(String)].join('.'), 100);
  throw new UsageError(`The request's ${place} is wrong. ${shorten(issue?.message ?? '', 200)}. ${MANUAL}`);
}

function withoutNulls(value: unknown, depth: number): unknown {
  if (depth > 50) throw new UsageError('The body is nested more than 50 deep. Flatten it.');
  if (Array.isArray(value)) return value.map((item) => withoutNulls(item, depth + 1));
  if (!isJsonObject(value)) return value;
  const entries = Object.entries(value).filter(([, item]) => item !== null);
  return Object.fromEntries(entries.map(([name, item]) => [name, withoutNulls(item, depth + 1)]));
}

export const Path = z
  .string()
  .min(1)
  .max(4096)
  .regex(/^[^\0]*$/);

/** The query of every search. */
export const Paging = z.object({
  page_id: z.string().max(100).optional(),
  limit: z.coerce.number().int().min(1).max(100).default(100),
});

export function pageOf<Item extends { id: string }>(
  all: readonly Item[],
  { page_id: first, limit }: z.infer<typeof Paging>,
): { items: Item[]; next_page_id: string | null } {
  const start = first ? all.findIndex(({ id }) => id === first) : 0;
  if (start < 0) throw new UsageError('The page_id is not that of a page. Start without one.');
  return { items: all.slice(start, start + limit), next_page_id: all[start + limit]?.id ?? null };
}
