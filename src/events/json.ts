import * as z from 'zod';

/** What JSON.parse gives for `{…}`: a call's arguments, a JSON Schema, a provider's opaque data. */
export const JsonObject = z.record(z.string(), z.unknown());
export type JsonObject = z.infer<typeof JsonObject>;

export function isJsonObject(value: unknown): value is JsonObject {
  return typeof value === 'object' && value !== null && !Array.isArray(value);
}

/** Far above real use. JSON.parse takes any depth, but writing or walking such a value overflows the stack. */
export const MAX_JSON_DEPTH = 200;

/** The value that `text` holds, or undefined if it is not JSON or is nested too deeply. */
export function parseJson(text: string, maxDepth = MAX_JSON_DEPTH): unknown {
  try {
    const value: unknown = JSON.parse(text);
    return text.length > maxDepth && isDeeperThan(maxDepth, value) ? undefined : value;
  } catch {
    return undefined;
  }
}

export function isDeeperThan(depth: number, value: unknown): boolean {
  if (typeof value !== 'object' || value === null) return false;
  return depth === 0 || Object.values(value).some((inner) => isDeeperThan(depth - 1, inner));
}

/** As `String`, which throws for an object with a field named "toString". Only plain values have a text. */
export function scalarText(value: unknown): string {
  return value === undefined || typeof value === 'object' ? '' : String(value);
}
