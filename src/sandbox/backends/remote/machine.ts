// Another machine, as far as the rest of this folder cares: somewhere to run a script, with its input and output.
import type { Readable, Writable } from 'node:stream';
import type { SandboxPlace, SandboxSpec } from '../../backend.js';

export interface Machine {
  /** Names it in messages. */
  address: string;
  /** The folder for all that we keep there. `sh` expands it, between double quotes. */
  root: string;
  /** `script` is for `sh`. It is one line with no single quote, backslash or `!`, so that any login shell passes it on. */
  run(script: string): Session;
  /** Why a script failed, and what to do. */
  advise(stderr: string): string;
}

export interface Session {
  stdin: Writable;
  stdout: Readable;
  /** `ended` follows, even if the machine no longer answers. */
  kill(): void;
  /** With the exit code and the end of standard error. */
  ended: Promise<{ code: number | null; stderr: string }>;
}

/** This machine. No program is found by way of the workspace. */
export type Here = Pick<SandboxSpec, 'hostEnv' | 'workspace'>;

export type Watch = Pick<SandboxSpec, 'signal' | 'stage' | 'progress'>;

export function unwatched({ settings }: Pick<SandboxPlace, 'settings'>): Watch {
  return { signal: AbortSignal.timeout(Math.ceil(settings.startupSeconds * 1000)), stage() {}, progress() {} };
}

export async function unlessAborted<Value>(
  session: Session,
  signal: AbortSignal,
  work: Promise<Value>,
): Promise<Value> {
  const end = (): void => {
    session.kill();
    session.stdout.destroy();
  };
  if (signal.aborted) end();
  signal.addEventListener('abort', end);
  const value = await work;
  signal.removeEventListener('abort', end);
  signal.throwIfAborted();
  return value;
}
