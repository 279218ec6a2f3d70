import { UsageError } from './errors.js';
import { shorten } from './text.js';

/** For callers without a type checker. `what` starts the sentence of the error. */
export function checkKeys(options: object, known: readonly string[], what: string): void {
  const list = known.join(', ');
  if (typeof options !== 'object' || options === null || Array.isArray(options)) {
    throw new UsageError(`${what} must be an object, with any of: ${list}.`);
  }
  const unknown = Object.keys(options).find((key) => !known.includes(key));
  if (unknown !== undefined) throw new UsageError(`${what} cannot have "${shorten(unknown, 40)}". Use ${list}.`);
}

const MAX_ITEMS = 1000;

/** Gives the checked items, each once. */
export function checkList<Item>(items: readonly string[], what: string, check: (item: string) => Item): Item[] {
  if (!Array.isArray(items) || items.length > MAX_ITEMS || items.some((item) => typeof item !== 'string')) {
    throw new UsageError(`${what} must be a list of at most ${MAX_ITEMS} strings.`);
  }
  return [...new Set(items.map((item) => check(item)))];
}

export function positive(value: number, what: string, most = Number.MAX_SAFE_INTEGER): number {
  if (typeof value === 'number' && value > 0 && value <= most) return value;
  throw new UsageError(`${what} must be above 0 and at most ${most}; not ${value}.`);
}

/** `base` with what `changes` sets. Undefined sets nothing. */
export function changed<Options extends object>(base: Options, changes: Partial<Options>): Options {
  return { ...base, ...Object.fromEntries(Object.entries(changes).filter(([, value]) => value !== undefined)) };
}

/** `max-budget`, `MAX_BUDGET` and `maxBudget` are one key. */
export function plainKey(key: string): string {
  return key.toLowerCase().replace(/[-_ ]/g, '');
}
