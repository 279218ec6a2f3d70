// A dozen commands take the flags of a run. Declaring them for all would cost each start some 10 ms, so a command gets
// them only once it is known to be needed.
import type { Command } from 'commander';
import { addRunOptions } from '../choices/options.js';

type Selection = Parameters<typeof addRunOptions>[1];

const waiting = new Map<Command, Selection>();

export function withRunFlags(command: Command, selection?: Selection): void {
  waiting.set(command, selection);
}

/** For `command`, and all that are below it. */
export function declareRunFlags(command: Command): void {
  const selection = waiting.get(command);
  if (waiting.delete(command)) addRunOptions(command, selection);
  for (const below of command.commands) declareRunFlags(below);
}
