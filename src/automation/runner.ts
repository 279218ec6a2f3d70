// Where an automation's conversations run: in a server's queue, or in this process.
import type { Choices } from '../choices/options.js';
import type { UserMessage } from '../choices/text-file.js';
import type { Home } from '../conversation/home.js';
import { UsageError } from '../host/errors.js';
import type { Environment } from '../host/folders.js';
import type { Definition } from './definition/file.js';
import type { Standing } from './record.js';

/** Whose file it is, which decides what it may use. */
export type Author = Pick<Standing, 'folder' | 'owner'>;

export type Changes = Pick<Choices, 'workspace' | 'mode'> & { budget?: number };

export interface RunRequest {
  file: Definition;
  author: Author;
  budget: number | undefined;
  signal: AbortSignal;
  /** It goes on with a run that was cut off, and keeps its counts. */
  isSequel: boolean;
}

export interface Runner {
  home: Home;
  /** The folder for the clones of repositories. */
  clones(author: Author): Promise<string>;
  now(): number;
  /** Throws, with the line, if the file names what cannot be used here. */
  check(file: Definition, author: Author): Promise<void>;
  /** The file's settings over the defaults. Throws if its author may not choose them. */
  choices(file: Definition, author: Author): Promise<Choices>;
  secret(name: string, author: Author): Promise<string | undefined>;
  /** Where a forge's address and its usual token are looked for. It also says which hosts may be private. */
  forgeEnvironment(author: Author): Environment | Promise<Environment>;
  /** Makes a conversation with no message, and gives its id. `changes` go over the file's settings. */
  start(file: Definition, author: Author, changes: Changes): Promise<string>;
  /** Starts no run. With `budget`, that is the limit of the next. */
  send(id: string, message: UserMessage, budget: number | undefined): Promise<void>;
  /** Returns when the run is durably queued, or has ended. */
  run(id: string, request: RunRequest): Promise<void>;
  stop(id: string): Promise<void>;
  /** Whether a run of it is queued or under way, in any process. */
  isBusy(id: string): Promise<boolean>;
  /** Ends its sandbox. */
  close(id: string): Promise<void>;
  /** Brings the changes of a closed conversation's overlay into the workspace. */
  apply(id: string): Promise<unknown>;
  /** Whether the same call may succeed later, for an error of the runner's own. */
  isPassing(error: unknown): boolean;
  /** Where people see a conversation, if there is such a place. */
  logUrl(id: string): string | undefined;
  redact(text: string): string;
  report(error: unknown): void;
}

export async function secretFor(runner: Pick<Runner, 'secret'>, author: Author, name: string): Promise<string> {
  const value = (await runner.secret(name, author))?.trim();
  if (value) return value;
  const where = author.folder ? "Set that variable, or store it in the server's settings" : 'Store it in the settings';
  throw new UsageError(`The secret ${name} is missing. ${where}.`);
}
