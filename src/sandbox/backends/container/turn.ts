// A conversation's container keeps its name from one start to the next. A process that was frozen while another took
// the conversation over must not stop it by that name, so each start notes whose turn it is.
import { randomUUID } from 'node:crypto';
import { join } from 'node:path';
import type { SandboxPlace } from '../../backend.js';
import { readSmallFile } from '../../small-file.js';
import type { Client } from './client.js';
import { containerFolder, saveText } from './owned.js';

export interface Turn {
  file: string;
  /** What the file holds until the next start. */
  note: string;
  /** How each note from this machine begins. On another machine, the same name is another container. */
  machine: string;
}

/** Call before an earlier start's container is stopped. */
export function takeTurn({ command }: Client, place: SandboxPlace): Turn {
  const machine = `boot-${readSmallFile('/proc/sys/kernel/random/boot_id')?.trim() ?? ''}-`;
  const turn = { file: join(containerFolder(place), `turn-${command}`), note: machine + randomUUID(), machine };
  saveText(turn.file, turn.note);
  return turn;
}

export function isOver({ file, note, machine }: Turn): boolean {
  const now = readSmallFile(file) ?? note;
  return now !== note && now.startsWith(machine);
}
