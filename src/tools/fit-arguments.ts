// Models often send null for an argument that they mean to leave out, and "3" or "[1, 2]" for 3 or [1, 2].
import { isJsonObject, type JsonObject, parseJson } from '../events/json.js';

/** Changes a value only where the schema names one type and the value is plainly that type in other clothes. */
export function fitArguments(schema: JsonObject, input: JsonObject): JsonObject {
  const properties = isJsonObject(schema.properties) ? schema.properties : {};
  const entries = Object.entries(input).map(([name, value]) => [name, fit(properties[name], value)]);
  return Object.fromEntries(entries.filter(([, value]) => value !== undefined));
}

function fit(schema: unknown, given: unknown): unknown {
  if (!isJsonObject(schema) || typeof schema.type !== 'string' || schema.type === 'null') return given;
  if (given === null) return undefined;
  const value = typeof given === 'string' && schema.type !== 'string' ? unquoted(given, schema.type) : given;
  if (Array.isArray(value)) return value.map((item) => fit(schema.items, item) ?? null);
  return isJsonObject(value) ? fitArguments(schema, value) : value;
}

function unquoted(text: string, type: string): unknown {
  const value = parseJson(type === 'boolean' ? text.toLowerCase() : text);
  const actual = Array.isArray(value) ? 'array' : typeof value;
  return value !== null && actual === (type === 'integer' ? 'number' : type) ? value : text;
}
