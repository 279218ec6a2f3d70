/**
 * Listens to a long-lived signal until a short-lived one fires. The `signal` option of addEventListener cannot do this:
 * of several listeners on one target, Node 20 forgets at its next collection to remove all but the newest.
 */
export function onAbort(signal: AbortSignal, listener: () => void, until: AbortSignal): void {
  if (until.aborted) return;
  signal.addEventListener('abort', listener);
  until.addEventListener('abort', () => signal.removeEventListener('abort', listener));
}
