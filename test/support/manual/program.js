// The command line's own table of commands and flags, caught before it parses anything.
import { Command } from 'commander';
import { vi } from 'vitest';

const listeners = process.listeners('uncaughtException');
const { argv } = process;

// For its help, it declares every command's flags.
process.argv = [...argv.slice(0, 2), '--help'];

export const program = await new Promise((resolve, reject) => {
  vi.spyOn(Command.prototype, 'parseAsync').mockImplementationOnce(function () {
    resolve(this);
    return new Promise(() => {});
  });
  import('../../../src/cli/main.js').catch(reject);
});

process.argv = argv;
// Its handler would end the process of the tests.
for (const listener of process.listeners('uncaughtException')) {
  if (!listeners.includes(listener)) process.off('uncaughtException', listener);
}

function below(command, path) {
  return command.commands.flatMap((each) => {
    const words = [...path, each.name()];
    return each.commands.length > 0 ? below(each, words) : [[words.join(' '), each]];
  });
}

/** Each command that does something, by its whole name, such as `eval run`. */
export const COMMANDS = new Map(below(program, []));
