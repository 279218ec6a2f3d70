import { onAbort } from '../host/on-abort.js';
import { outOfTime } from './between-steps/limits.js';
import type { Outcome } from './folds/story.js';
import type { Log } from './log.js';

const CHECK_INBOX_EVERY_MS = 250;
const INTERRUPTED: Outcome = { status: 'interrupted', message: 'The run was interrupted.' };

/** Joins all that can stop a run from outside into one signal, and remembers which it was. */
export class Stopper {
  outcome: Outcome | undefined;
  #controller = new AbortController();
  #disposed = new AbortController();
  #timers: NodeJS.Timeout[] = [];

  constructor(caller: AbortSignal, log: Log, secondsSoFar = 0) {
    const { seconds } = log.settings.limits;
    if (caller.aborted) this.#stop(INTERRUPTED);
    onAbort(caller, () => this.#stop(INTERRUPTED), this.#disposed.signal);
    onAbort(log.broken, () => this.#controller.abort(log.broken.reason), this.#disposed.signal);
    if (seconds !== null)
      this.#timers.push(setTimeout(() => this.#stop(outOfTime(seconds)), Math.max(0, seconds - secondsSoFar) * 1000));
    let isChecking = false;
    const checkInbox = async () => {
      // While a database is away, the looks must not pile up.
      if (isChecking) return;
      isChecking = true;
      // If the store is failing, the next append says so.
      const isWorthALook = (await log.mayHaveMail().catch(() => false)) && !this.#disposed.signal.aborted;
      if (isWorthALook && (await log.take('stop').catch(() => 0)))
        this.#stop({ ...INTERRUPTED, message: 'The run was stopped on request.' });
      isChecking = false;
    };
    this.#timers.push(setInterval(checkInbox, CHECK_INBOX_EVERY_MS));
  }

  get signal(): AbortSignal {
    return this.#controller.signal;
  }

  dispose(): void {
    this.#disposed.abort();
    for (const timer of this.#timers) clearTimeout(timer);
  }

  #stop(outcome: Outcome): void {
    this.outcome ??= outcome;
    this.#controller.abort();
  }
}
