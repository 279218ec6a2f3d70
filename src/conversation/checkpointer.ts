// Decides when the workspace is recorded, and whose changes a checkpoint holds. Recording starts as the model's
// request goes out and only has to end before the next action, so it hides behind the model's thinking.
import { messageOf } from '../host/errors.js';
import type { Sandbox } from '../sandbox/sandbox.js';
import type { Checkpoints } from '../workspace/checkpoints.js';
import { type Authorship, authorshipBetweenRuns, hasUnrecordedEffect } from './folds/ledger.js';
import type { Log } from './log.js';

/** Long enough for the request to leave first. The first of a process also has code to load, and to connect. */
const HEAD_START_MS = { first: 25, later: 5 };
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
  /** Set when someone but the agent may have changed files. */
  #expected: Authorship | undefined;
  /** The latest effect that a recording has looked at. One that finds no change logs nothing. */
  #seenEffect = 0;
  #effectBeforeRun = 0;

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
    this.#seenEffect = state.lastEffect;
    this.#effectBeforeRun = state.lastEffect;
    this.#expected = authorshipBetweenRuns(state);
    if (!this.#isOn && state.lastCheckpoint) this.#log.record({ type: 'checkpoints_lapsed', since: state.seq });
  }

  expectUsersChanges(): void {
    this.#expected = { by: 'user', after: this.#log.state.seq };
  }

  recordSoon(signal: AbortSignal): void {
    clearTimeout(this.#timer);
    const headStart = this.#checkpoints ? HEAD_START_MS.later : HEAD_START_MS.first;
    this.#timer = setTimeout(() => void this.settle(signal), headStart);
  }

  /** Resolves when all that may have changed is recorded. It never rejects: a run goes on without checkpoints. */
  settle(signal: AbortSignal): Promise<void> {
    const { lastEffect } = this.#log.state;
    const due: Authorship | undefined =
      lastEffect > this.#seenEffect ? { by: 'agent', after: lastEffect } : this.#expected;
    clearTimeout(this.#timer);
    if (due) this.#record(due, signal, due.by === 'unknown');
    this.#seenEffect = lastEffect;
    this.#expected = undefined;
    return this.#recording;
  }

  /** Catches what background jobs wrote, and leaves word in the log that nothing is unrecorded. */
  async endRun(signal: AbortSignal): Promise<void> {
    await this.settle(signal);
    const { state } = this.#log;
    const hasActed = state.lastEffect > this.#effectBeforeRun;
    if (hasActed && state.lastCheckpoint)
      this.#record({ by: 'agent', after: state.seq }, signal, hasUnrecordedEffect(state));
    await this.#recording;
  }

  async close(): Promise<void> {
    clearTimeout(this.#timer);
    await (await this.#checkpoints)?.close();
  }

  #record(authorship: Authorship, signal: AbortSignal, evenIfSame: boolean): void {
    this.#recording = this.#recording.then(async () => {
      const isFirst = this.#log.state.lastCheckpoint === undefined;
      const slow = isFirst ? setTimeout(() => this.#log.warn(SLOW_START), EXPLAIN_AFTER_MS) : undefined;
      try {
        if (this.#isOn && authorship.by === 'agent') await this.#sandbox.bringBack();
        const checkpoints = await this.checkpoints;
        if (!checkpoints) return;
        const checkpoint = await checkpoints.record(signal);
        const hasNoCommit = isFirst && (await checkpoints.hasNoCommit(signal));
        logCheckpoint(this.#log, { ...checkpoint, hasNoCommit }, authorship, evenIfSame);
      } catch (error) {
        if (signal.aborted) return;
        const { lastEffectStart, seq } = this.#log.state;
        this.#log.record({
          type: 'checkpoints_lapsed',
          since: authorship.since ?? (authorship.by === 'agent' ? lastEffectStart : seq),
        });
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

function logCheckpoint(
  log: Log,
  { id, skipped, hasNoCommit }: Awaited<ReturnType<Checkpoints['record']>> & { hasNoCommit: boolean },
  authorship: Authorship,
  evenIfSame: boolean,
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
  log.record({
    type: 'checkpoint',
    id,
    ...authorship,
    ...(isStart && { after: 0 }),
    ...(hasNoCommit && { hasNoCommit }),
  });
}
