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
