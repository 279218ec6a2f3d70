// With no words, prints a shell's script. That script comes back with the words so far at each press of Tab.
import type { Command } from 'commander';
import { UsageError } from '../../host/errors.js';
import { shorten } from '../../host/text.js';
import { offerFor } from '../completion/offer.js';
import { rejoined, SCRIPTS } from '../completion/shells.js';
import { EXIT } from '../exit-status.js';
import { print } from '../output.js';

export default async function completion(
  shell: string,
  words: string[],
  _flags: unknown,
  command: Command,
): Promise<number> {
  const script = SCRIPTS.get(shell.toLowerCase());
  if (!script) {
    throw new UsageError(
      `There is no completion for "${shorten(shell, 40)}". Choose ${[...SCRIPTS.keys()].join(', ')}.`,
    );
  }
  if (words.length === 0) {
    print(script);
    return EXIT.finished;
  }
  const { paths = 'none', candidates } = offerFor(
    command.parent ?? command,
    shell === 'bash' ? rejoined(words) : words,
  );
  const lines = candidates.map(({ word, help }) => (help ? `${word}\t${help}` : word));
  print(`${[paths, ...lines].join('\n')}\n`);
  return EXIT.finished;
}
