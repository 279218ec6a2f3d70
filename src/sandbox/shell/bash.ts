// One bash process on a terminal in the sandbox, or the `sh` that stands in for it, from its start to its end.
import { randomBytes } from 'node:crypto';
import * as z from 'zod';
import { messageOf } from '../../host/errors.js';
import { sha256 } from '../../host/hash.js';
import type { Channel } from '../../protocol/channel.js';
import { posixQuote } from '../../protocol/quote.js';
import type { TerminalNote, TerminalWait } from '../../protocol/requests.js';
import { type Guest, GuestError, GuestLost } from '../guest.js';
import { type Marker, MarkerScanner } from './markers.js';
import type { Dialect } from './script.js';

const Exit = z.object({ exitCode: z.number(), stderr: z.string() });

/** How a command came to its end. */
export type Completion =
  | { kind: 'done'; exitCode: number; directory: string }
  | { kind: 'shell_ended'; exitCode: number }
  | { kind: 'sandbox_lost'; reason: string };

/** What a new shell has of the one before it, if there was one: all, only its directory, or not even that. */
export type Inheritance = 'fresh' | 'restored' | 'lost' | 'displaced';

/** The sandbox has no shell of that name. */
export class NoSuchShell extends GuestLost {}

interface Launch {
  dialect: Dialect;
  name?: string;
  /** Exported first. What an earlier shell of this name has saved replaces them. */
  inherited?: Record<string, string>;
  workspace: string;
  secrets: Record<string, string>;
  onOutput(chunk: Buffer): void;
}

/** Only a sub-agent's shell has a name. */
export function stateFileOf(guest: Guest, name?: string): string {
  return `${guest.temporaryFolder}/.glovebox-shell${name ? `-${name}` : ''}`;
}

export class Bash {
  /** Rejects if bash ends before it is ready. */
  readonly ready: Promise<Inheritance>;
  hasEnded = false;
  /** Known once it is ready. */
  hasTerminal = true;
  /** As of its start, or of the end of its last command. */
  directory: string;
  /** The guest's answer to the latest probe. */
  wait: TerminalWait = 'none';

  #channel: Channel;
  #dialect: Dialect;
  #onceBegun = '';
  #nonce = randomBytes(12).toString('hex');
  #hasTyped = false;
  #onReady: ((inheritance: Inheritance) => void) | undefined;
  #onCompletion: (completion: Completion) => void = () => {};

  constructor(guest: Guest, { dialect, name, inherited = {}, workspace, secrets, onOutput }: Launch) {
    const env = { ...guest.env, ...secrets };
    this.directory = workspace;
    this.#dialect = dialect;
    let isMissing = false;
    this.#channel = guest.open({ op: 'terminal', argv: dialect.launchCommand(this.#nonce), cwd: workspace, env });
    this.#channel.onNote = (note) => {
      this.wait = note === 'reading' || note === 'watching' ? note : 'none';
    };
    this.ready = new Promise((resolve, reject) => {
      this.#onReady = resolve;
      this.#onCompletion = (completion) => reject(isMissing ? missing(dialect) : failureToStart(dialect, completion));
    });

    const scanner = new MarkerScanner(this.#nonce);
    this.#channel.on('data', (chunk: Buffer) => {
      for (const piece of scanner.scan(chunk)) {
        if (!Buffer.isBuffer(piece)) this.#onMarker(piece);
        else if (!this.#onReady) onOutput(piece);
      }
    });
    this.#channel.on('end', () => {
      guest.answerOf(this.#channel, Exit).then(
        ({ exitCode }) => this.#end({ kind: 'shell_ended', exitCode }),
        (error: unknown) => {
          isMissing = error instanceof GuestError && error.code === 'ENOPROGRAM';
          this.#end({ kind: 'sandbox_lost', reason: messageOf(error) });
        },
      );
    });

    const environmentId = sha256(JSON.stringify(guest.env)).slice(0, 16);
    const variables = { names: Object.keys(guest.env), secretNames: Object.keys(secrets) };
    const text = dialect.setUp(this.#nonce, { stateFile: stateFileOf(guest, name), environmentId, ...variables });
    this.#send({ type: 'control', text: exporting(inherited, env) + text });
  }

  /** One command at a time. */
  run(command: string): Promise<Completion> {
    const discard = this.#hasTyped ? this.#dialect.discardInput(this.#nonce) : undefined;
    if (discard?.typed) this.#channel.write(discard.typed);
    const { now, onceBegun = '' } = this.#dialect.runCommand(this.#nonce, command);
    const text = (discard?.control ?? '') + now;
    this.#onceBegun = onceBegun;
    this.#hasTyped = false;
    this.wait = 'none';
    return new Promise((resolve) => {
      this.#onCompletion = resolve;
      this.#send({ type: 'control', text });
    });
  }

  type(text: string): void {
    this.#hasTyped = true;
    this.wait = 'none';
    this.#channel.write(text);
  }

  signalForeground(signal: 'SIGINT' | 'SIGKILL'): void {
    this.wait = 'none';
    this.#send({ type: 'signal', signal, to: 'foreground' });
  }

  probe(): void {
    this.#send({ type: 'probe' });
  }

  /** Ends the shell and all its jobs. */
  kill(): void {
    this.#send({ type: 'signal', signal: 'SIGKILL', to: 'all' });
    this.#end({ kind: 'shell_ended', exitCode: 137 });
  }

  #send(note: TerminalNote): void {
    this.#channel.note(note);
  }

  #onMarker({ kind, status, directory }: Marker): void {
    if (kind !== 'exit') this.directory = directory;
    if (kind === 'piped') this.hasTerminal = false;
    if (kind === 'begun') this.#send({ type: 'control', text: this.#onceBegun });
    if (kind === 'done') this.#onCompletion({ kind: 'done', exitCode: status, directory });
    if (kind === 'exit') this.#end({ kind: 'shell_ended', exitCode: status });
    if (kind === 'fresh' || kind === 'restored' || kind === 'lost' || kind === 'displaced') {
      this.#onReady?.(kind);
      this.#onReady = undefined;
    }
  }

  #end(completion: Completion): void {
    this.hasEnded = true;
    this.#channel.destroy();
    this.#onCompletion(completion);
  }
}

/** The directory and the depth are the new shell's own. */
function exporting(variables: Record<string, string>, had: Record<string, string>): string {
  return Object.entries(variables)
    .filter(([name, value]) => value !== had[name] && !/^(?:\d.*|_|PWD|OLDPWD|SHLVL)$/.test(name))
    .map(([name, value]) => `export ${name}=${posixQuote(value)}\n`)
    .join('');
}

function missing({ name }: Dialect): Error {
  return new NoSuchShell(`The sandbox has no ${name}, so it cannot run commands. Use an image that has a shell.`);
}

function failureToStart({ name }: Dialect, completion: Completion): Error {
  const cause = completion.kind === 'sandbox_lost' ? completion.reason : `It ended with status ${completion.exitCode}.`;
  return new GuestLost(`${name} did not start in the sandbox. ${cause}`);
}
