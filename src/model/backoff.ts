// Whether a failed request is tried again, and after how long.
import type { FailureKind } from './failures.js';

const FIRST_WAIT_SECONDS = 0.5;
const LONGEST_BACKOFF_SECONDS = 60;
const LONGEST_WAIT_SECONDS = 600;
/** A provider that asks for more than this means a daily quota, which no retry within the cap would outlast. */
const HOPELESS_SECONDS = 3600;
/** A server that has never answered is more likely mistyped than restarting. */
const RETRIES_OF_A_STRANGER = 2;

export interface Setback {
  kind: FailureKind;
  /** The number of the attempt that failed, from 1. */
  attempt: number;
  retries: number;
  askedSeconds: number | undefined;
  hasEverAnswered: boolean;
}

/** Undefined if it is time to give up. */
export function secondsToWait({ kind, attempt, retries, askedSeconds, hasEverAnswered }: Setback): number | undefined {
  if (kind !== 'rate_limit' && kind !== 'unavailable' && kind !== 'unreachable') return undefined;
  if (attempt > retries || (askedSeconds ?? 0) > HOPELESS_SECONDS) return undefined;
  if (kind === 'unreachable' && !hasEverAnswered && attempt > RETRIES_OF_A_STRANGER) return undefined;
  const jitter = 1 + Math.random() / 4;
  const backoff = Math.min(FIRST_WAIT_SECONDS * 2 ** (attempt - 1), LONGEST_BACKOFF_SECONDS) * jitter;
  // A provider that keeps asking for a few milliseconds would use up every retry within a second.
  const seconds = attempt <= 2 ? (askedSeconds ?? backoff) : Math.max(askedSeconds ?? 0, backoff);
  return Math.ceil(Math.min(seconds, LONGEST_WAIT_SECONDS) * 100) / 100;
}

/** Rejects with the signal's own reason, which `node:timers/promises` would wrap. */
export function wait(seconds: number, signal: AbortSignal | undefined): Promise<void> {
  return new Promise((resolve, reject) => {
    signal?.throwIfAborted();
    const timer = setTimeout(() => {
      signal?.removeEventListener('abort', cancel);
      resolve();
    }, seconds * 1000);
    const cancel = (): void => {
      clearTimeout(timer);
      reject(signal?.reason);
    };
    signal?.addEventListener('abort', cancel, { once: true });
  });
}
