// What may come next on a command line, read from the same commands and flags that `--help` shows.
import type { Command, Option } from 'commander';
import { argumentValues, flagValues, type Values } from './values.js';

interface Candidate {
  word: string;
  help?: string;
}

export interface Offer {
  candidates: Candidate[];
  /** The shell lists these itself, since it knows how to quote them. */
  paths?: Values['paths'];
}

interface Place {
  command: Command;
  /** The command's arguments so far. */
  given: string[];
  /** The flag whose value comes next. */
  flag?: Option;
  takesFlags: boolean;
}

/** `words` follow the program's name. The last is the one being typed, and may be empty. */
export function offerFor(program: Command, words: string[]): Offer {
  const current = words.at(-1) ?? '';
  const { command, given, flag, takesFlags } = placeAfter(program, words.slice(0, -1));
  if (flag) return fromValues(flagValues(command, flag), current);

  const help = command.createHelp();
  if (takesFlags && current.startsWith('-')) {
    const [, name, value = ''] = /^(--[^=]+)=(.*)$/s.exec(current) ?? [];
    const attached = name === undefined ? undefined : flagNamed(command, name);
    if (attached) return fromValues(flagValues(command, attached), value);
    const flags = help.visibleOptions(command).map(({ long = '', description }) => ({ word: long, help: description }));
    return { candidates: startingWith(current, flags) };
  }
  if (command.commands.length === 0) return fromValues(argumentValues(command, given), current);
  if (given.length > 0 && given.join(' ') !== 'help') return { candidates: [] };
  const commands = help.visibleCommands(command).map((each) => ({ word: each.name(), help: each.description() }));
  return { candidates: startingWith(current, commands) };
}

function placeAfter(program: Command, words: string[]): Place {
  let place: Place = { command: program, given: [], takesFlags: true };
  for (const word of words) {
    const { command, given, flag, takesFlags } = place;
    const below = given.length === 0 ? command.commands.find((each) => each.name() === word) : undefined;
    if (flag) place = { ...place, flag: undefined };
    else if (takesFlags && word === '--') place = { ...place, takesFlags: false };
    else if (takesFlags && /^-./.test(word)) place = { ...place, flag: flagNamed(command, word) };
    else if (below) place = { ...place, command: below };
    else place = { ...place, given: [...given, word] };
  }
  return place;
}

/** Only one that takes a value. */
function flagNamed(command: Command, name: string): Option | undefined {
  return command.options.find(({ required, long, short }) => required && (name === long || name === short));
}

function fromValues({ words = [], paths }: Values, current: string): Offer {
  const candidates = words.map((word) => ({ word }));
  return { candidates: startingWith(current, candidates), paths };
}

function startingWith(start: string, candidates: Candidate[]): Candidate[] {
  return candidates.filter(({ word }) => word.startsWith(start));
}
