// One row of the table of settings: how it is made, and how a value is read through it.
import { UsageError } from '../host/errors.js';
import { shorten } from '../host/text.js';
import type { Choices, ListName } from './options.js';
import { BadValue, oneOf } from './values.js';

const MAX_VALUE_CHARACTERS = 4096;

export interface Option {
  /** The flag without its dashes, and the key in the config file. */
  name: string;
  /** Empty for a switch, which is `--name` or `--no-name` as a flag, and on or off elsewhere. */
  value: string;
  help: string;
  variable?: string;
  /** The fixed words that it takes, where `value` does not spell them out. */
  words?: readonly string[];
  isList?: boolean;
  /** A value that is given by mistake may be a secret. */
  isQuiet?: boolean;
  read(text: string, soFar: Choices): Choices;
}

export function option(flag: string, help: string, read: Option['read'], more: Partial<Option> = {}): Option {
  const [name = '', value = ''] = flag.split(' ');
  return { name, value, help, read, ...more };
}

export function list(flag: string, help: string, key: ListName, more: Partial<Option> = {}): Option {
  const read: Option['read'] = (text, soFar) => ({ [key]: [...(soFar[key] ?? []), text] });
  return option(flag, `${help}; may be repeated`, read, { isList: true, ...more });
}

export function choice<Word extends string>(
  flag: string,
  help: string,
  words: readonly Word[],
  read: (word: Word) => Choices,
): Option {
  return option(flag, help, (text) => read(oneOf(words, text)), { words });
}

/** Adds one value to `choices`. `origin` says where it was written, for the error. */
export function choose(choices: Choices, option: Option, written: string, origin: string): void {
  const text = written.trim();
  try {
    if (text === '' || text.length > MAX_VALUE_CHARACTERS) {
      throw new BadValue(`a value of 1 to ${MAX_VALUE_CHARACTERS} characters`);
    }
    Object.assign(choices, option.read(text, choices));
  } catch (error) {
    if (!(error instanceof BadValue)) throw error;
    throw new UsageError(`${origin} takes ${error.message}${option.isQuiet ? '' : `, not "${shorten(text, 80)}"`}.`);
  }
}
