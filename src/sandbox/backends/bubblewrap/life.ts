// The processes of one sandbox, from start to end.
import type { ChildProcess } from 'node:child_process';
import { readFile } from 'node:fs/promises';
import { Duplex } from 'node:stream';
import { setTimeout as sleep } from 'node:timers/promises';
import { GloveboxError, messageOf } from '../../../host/errors.js';
import { kill } from '../../../host/processes.js';
import { lastCharacters } from '../../../host/text.js';

/** Where bubblewrap writes the number of the first process inside. */
export const INFO_DESCRIPTOR = 3;
const KEPT_CHARACTERS = 2000;

/** Bubblewrap's process outside, and the first process inside, whose end takes all the others with it. */
export class Life {
  /** Resolves, with the end of the standard error, when no process of the sandbox is left. */
  readonly ended: Promise<string>;
  #child: ChildProcess;
  #firstProcess: Promise<number | undefined>;

  constructor(child: ChildProcess) {
    this.#child = child;
    let stderr = '';
    const exited = new Promise<void>((resolve) => {
      child.on('exit', () => resolve());
      child.on('error', (error) => {
        stderr += messageOf(error);
        resolve();
      });
    });
    // A pipe breaks when bubblewrap fails early, and its standard error then says why.
    for (const pipe of child.stdio ?? []) pipe?.on('error', () => {});
    const stderrClosed = readAll(pipeOf(child, 2));
    this.#firstProcess = readAll(pipeOf(child, INFO_DESCRIPTOR)).then(
      (info) => Number(/"child-pid": *(\d+)/.exec(info)?.[1]) || undefined,
    );
    this.ended = exited.then(async () => {
      await untilGone(await this.#firstProcess);
      return stderr + (await stderrClosed);
    });
  }

  async end(): Promise<string> {
    const pid = await this.#firstProcess;
    // Killing the outer process alone could come before the inner one has asked to die with it.
    if (pid && this.#child.exitCode === null && this.#child.signalCode === null) kill(pid);
    else this.#child.kill('SIGKILL');
    return this.ended;
  }
}

export function pipeOf(child: ChildProcess, descriptor: number): Duplex {
  const pipe = child.stdio?.[descriptor];
  if (pipe instanceof Duplex) return pipe;
  throw new GloveboxError('The bubblewrap sandbox did not start: too many files are open. Raise "ulimit -n".');
}

function readAll(pipe: Duplex): Promise<string> {
  let text = '';
  pipe.setEncoding('utf8').on('data', (more: string) => {
    text = lastCharacters(text + more, KEPT_CHARACTERS);
  });
  return new Promise((resolve) => pipe.on('close', () => resolve(text)));
}

/** The first process of a namespace becomes a zombie only after the kernel has ended all the others. */
async function untilGone(pid: number | undefined): Promise<void> {
  while (pid && /\) [^ZX] [^)]*$/.test(await readFile(`/proc/${pid}/stat`, 'utf8').catch(() => ''))) await sleep(2);
}
