// Mends a call's name and arguments where there is only one thing that the model can have meant.
// What is cut off is never completed: `rm -rf build` may be the start of `rm -rf build/cache`.
import { isJsonObject, type JsonObject, parseJson } from '../events/json.js';

export type Arguments = { input: JsonObject } | { problem: 'cut_off' | 'not_json' };

/** A spare bracket, a closing fence or a tag of the chat template, after the object itself. */
const HARMLESS = /[\s}\]`]+|<[^<>]*>/g;
const VALID_ESCAPE = /["\\/bfnrt]|u[0-9a-fA-F]{4}/y;

export function readArguments(raw: string): Arguments {
  const value = raw.trim() === '' ? {} : parseJson(raw);
  if (isJsonObject(value)) return { input: value };
  if (typeof value === 'string' && value.trimStart().startsWith('{')) return readArguments(value);
  const text = raw.trim().replace(/^```(?:json)?\s*/, '');
  if (!text.startsWith('{')) return { problem: 'not_json' };
  const object = firstObject(text);
  if (!object) return { problem: 'cut_off' };
  const mended = object.rest.replace(HARMLESS, '') === '' ? parseJson(object.json) : undefined;
  return isJsonObject(mended) ? { input: mended } : { problem: 'not_json' };
}

/** Copies the object that `text` starts with, escaping what JSON forbids in a string and dropping trailing commas. */
export function firstObject(text: string): { json: string; rest: string } | undefined {
  const json: string[] = [];
  let depth = 0;
  let isInString = false;
  for (let at = 0; at < text.length; at++) {
    const character = text.charAt(at);
    if (isInString && character === '\\') {
      VALID_ESCAPE.lastIndex = at + 1;
      // A backslash that escapes nothing, as in the pattern `\d`, was meant as itself.
      json.push(VALID_ESCAPE.test(text) ? character + text.charAt(++at) : '\\\\');
    } else if (isInString) {
      isInString = character !== '"';
      json.push(character < ' ' ? JSON.stringify(character).slice(1, -1) : character);
    } else if (character === '}' || character === ']') {
      while (json.at(-1)?.trim() === '' || json.at(-1) === ',') json.pop();
      json.push(character);
      depth -= 1;
      if (depth === 0) return { json: json.join(''), rest: text.slice(at + 1) };
    } else {
      isInString = character === '"';
      if (character === '{' || character === '[') depth += 1;
      json.push(character);
    }
  }
  return undefined;
}

/** The one of `names` that `written` means: it may differ in case, or have a namespace before it or markup after it. */
export function resolveName(written: string, names: readonly string[]): string | undefined {
  if (names.includes(written)) return written;
  const plain = (name: string) => name.toLowerCase().replace(/[-_]/g, '');
  const words = written.split(/[^\w-]+/).map(plain);
  const meant = names.filter((name) => words.includes(plain(name)));
  return meant.length === 1 ? meant[0] : undefined;
}
