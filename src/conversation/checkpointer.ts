// Decides when the workspace is recorded, and whose changes a checkpoint holds. Recording starts as the model's
// request goes out and only has to end before the next action, so it hides behind the model's thinking.
import { messageOf } from '../host/errors.js';
import type { Sandbox } from '../sandbox/sandbox.js';
import type { Checkpoints } from '../workspace/checkpoints.js';
import { hasUnrecordedEffect } from './ledger.js';
import type { Log } from './log.js';

/** Long enough for the request to leave first. */
const HEAD_START_MS = 5;
const EXPLAIN_AFTER_MS = 5000;
const SLOW_START = 'The first checkpoint reads every file that git does not ignore, and the first action waits for it.';
const MAX_NAMED = 5;

export class Checkpointer {
  #log: Log;
  #sandbox: Sandbox;
  #open: () => Promise<Checkpoints>;
  #checkpoints: Promise<Checkpoints> | undefined;
  #recording: Promise<void> = Promise.resolve();
  #timer: NodeJS.Timeout | undefined;
  #isOn = false;
  #expectsUsersChanges = false;
  /** The latest effect that a recording has looked at. One that finds no change logs nothing. */
  #seenEffect = 0;

  constructor(log: Log, sandbox: Sandbox, open: () => Promise<Checkpoints>) {
    this.#sandbox = sandbox;
    this.#log = log;
    this.#open = open;
  }

  /** Undefined if checkpoints are off, or have failed in this run. */
  get checkpoints(): Promise<Checkpoints> | undefined {
    if (!this.#isOn) return undefined;
    this.#checkpoints ??= this.#open();
    return this.#checkpoints;
  }

  beginRun(): void {
    const { state, settings } = this.#log;
    this.#isOn = settings.checkpoints !== null;
    this.#seenEffect = hasUnrecordedEffect(state) ? 0 : state.lastEffect;
    this.expectUsersChanges();
  }

  expectUsersChanges(): void {
    this.#expectsUsersChanges = true;
  }

  recordSoon(signal: AbortSignal): void {
    clearTimeout(this.#timer);
    this.#timer = setTimeout(() => void this.settle(signal), HEAD_START_MS);
  }

  /** Resolves when all that may have changed is recorded. It never rejects: a run goes on without checkpoints. */
  settle(signal: AbortSignal): Promise<void> {
    const { lastEffect, seq } = this.#log.state;
    clearTimeout(this.#timer);
    if (lastEffect > this.#seenEffect) this.#record('agent', lastEffect, signal);
    else if (this.#expectsUsersChanges) this.#record('user', seq, signal);
    this.#seenEffect = lastEffect;
    this.#expectsUsersChanges = false;
    return this.#recording;
  }

  /** Catches what background jobs wrote, and leaves word in the log that nothing is unrecorded. */
  async endRun(signal: AbortSignal): Promise<void> {
    await this.settle(signal);
    const { state } = this.#log;
    if (state.lastEffect > 0 && state.lastCheckpoint)
      this.#record('agent', state.seq, signal, hasUnrecordedEffect(state));
    await this.#recording;
  }

  async close(): Promise<void> {
    clearTimeout(this.#timer);
    await (await this.#checkpoints)?.close();
  }

  #record(by: 'user' | 'agent', after: number, signal: AbortSignal, evenIfSame = false): void {
    this.#recording = this.#recording.then(async () => {
      const isFirst = this.#log.state.lastCheckpoint === undefined;
      const slow = isFirst ? setTimeout(() => this.#log.warn(SLOW_START), EXPLAIN_AFTER_MS) : undefined;
      try {
        if (this.#isOn && by === 'agent') await this.#sandbox.bringBack();
        const checkpoint = await (await this.checkpoints)?.record(signal);
        if (checkpoint) logCheckpoint(this.#log, checkpoint, { by, after, evenIfSame });
      } catch (error) {
        if (signal.aborted) return;
        this.#isOn = false;
        this.#log.warn(
          `From here this run has no checkpoints, so diff and rewind will miss its changes. ${messageOf(error)}`,
        );
      } finally {
        clearTimeout(slow);
      }
    });
  }
}

export function logCheckpoint(
  log: Log,
  { id, skipped }: Awaited<ReturnType<Checkpoints['record']>>,
  { by, after, evenIfSame }: { by: 'user' | 'agent'; after: number; evenIfSame?: boolean },
): void {
  const { lastCheckpoint, lastEffect } = log.state;
  if (skipped.length > 0) {
    const named = skipped.slice(0, MAX_NAMED).map(({ path, reason }) => `${path} (${reason})`);
    const more = skipped.length > MAX_NAMED ? `, and ${skipped.length - MAX_NAMED} more` : '';
    log.warn(`Checkpoints leave out ${named.join(', ')}${more}.`);
  }
  if (id === lastCheckpoint?.id && !evenIfSame) return;
  // Until the agent acts, the first checkpoint stands for every event before it.
  const isStart = !lastCheckpoint && lastEffect === 0;
  log.record({ type: 'checkpoint', id, after: isStart ? 0 : after, by });
}
