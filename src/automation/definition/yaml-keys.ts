// Reads the keys of a YAML map, each with its line, so that every refusal can say where the fault is.
import { isMap, isNode, isScalar, isSeq } from 'yaml';
import { BadValue } from '../../choices/values.js';
import { type Place, readYaml } from '../../choices/yaml-text.js';
import { UsageError } from '../../host/errors.js';
import { plainKey } from '../../host/options.js';
import { shorten, withCommas } from '../../host/text.js';

const MAX_ITEMS = 200;
const MAX_CHARACTERS = 4096;

export class Keys {
  readonly #entries = new Map<string, { key: unknown; value: unknown }>();
  readonly #place: Place;
  readonly #start: unknown;

  /** `path` is for the errors. */
  static of(source: string, known: readonly string[], path?: string): Keys {
    const { document, place } = readYaml(source, path);
    const { contents } = document;
    if (!isMap(contents)) throw new UsageError(`${place(contents)} write "key: value" lines: name, on and task.`);
    return new Keys(contents.items, known, place, contents);
  }

  private constructor(
    items: readonly { key: unknown; value: unknown }[],
    known: readonly string[],
    place: Place,
    start: unknown,
  ) {
    this.#place = place;
    this.#start = start;
    for (const { key, value } of items) {
      const name = known.find((each) => plainKey(each) === plainKey(String(key)));
      if (!name) throw new UsageError(`${place(key)} ${unknownKey(String(key), known)}`);
      if (this.#entries.has(name)) throw new UsageError(`${place(key)} ${name} is set twice. Keep one.`);
      this.#entries.set(name, { key, value });
    }
  }

  /** A key with nothing after it counts as left out. */
  has(name: string): boolean {
    const value = this.#entries.get(name)?.value;
    return isNode(value) && !(isScalar(value) && String(value.value).trim() === '');
  }

  isMap(name: string): boolean {
    return isMap(this.#entries.get(name)?.value);
  }

  /** Such as "Line 4:". For a key that is left out, where it is missing from. */
  at(name: string): string {
    return this.#place(this.#entries.get(name)?.key ?? this.#start);
  }

  refuse(name: string, cause: string): never {
    throw new UsageError(`${this.at(name)} ${cause}`);
  }

  /** `read` throws a `BadValue`. With `isQuiet` the value is not repeated, since it may be a secret. */
  value<Value>(
    name: string,
    read: (text: string) => Value,
    options: { most?: number; isQuiet?: boolean } = {},
  ): Value | undefined {
    return this.has(name) ? this.#read(name, this.#entries.get(name)?.value, read, options) : undefined;
  }

  /** One value will do for a list of one. */
  values<Value>(name: string, read: (text: string) => Value): Value[] {
    const value = this.#entries.get(name)?.value;
    const items = isSeq(value) ? value.items : this.has(name) ? [value] : [];
    if (items.length > MAX_ITEMS) this.refuse(name, `${name} takes at most ${MAX_ITEMS} values.`);
    return items.map((item) => this.#read(name, item, read, {}));
  }

  map(name: string, known: readonly string[]): Keys | undefined {
    if (!this.has(name)) return undefined;
    const { key, value } = this.#entries.get(name) ?? {};
    if (!isMap(value)) this.refuse(name, `${name} takes keys of its own: ${known.join(', ')}.`);
    return new Keys(value.items, known, this.#place, key);
  }

  #read<Value>(
    name: string,
    node: unknown,
    read: (text: string) => Value,
    { most = MAX_CHARACTERS, isQuiet = false },
  ): Value {
    if (!isScalar(node)) this.refuse(name, `${name} takes one plain value. Put it in quotes.`);
    const text = String(node.value).trim();
    if (text.length > most) this.refuse(name, `${name} is over the limit of ${withCommas(most)} characters.`);
    try {
      return read(text);
    } catch (error) {
      if (!(error instanceof BadValue)) throw error;
      this.refuse(name, `${name} takes ${error.message}${isQuiet ? '' : `, not "${shorten(text, 80)}"`}.`);
    }
  }
}

function unknownKey(key: string, known: readonly string[]): string {
  if (plainKey(key).endsWith('key')) return 'a key does not belong in this file. Put it in LLM_API_KEY.';
  return `there is no key "${shorten(key, 40)}" here. The keys are ${known.join(', ')}.`;
}
