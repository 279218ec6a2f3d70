// Lets a few new conversations start at a time. Node accepts one connection in each turn of its event loop, and the
// turns are so long while fifty sandboxes start that viewers would give up on their handshakes.
import { availableParallelism } from 'node:os';
import { Turnstile } from './turnstile.js';

/** A start that takes longer is waiting for something else, such as an image, and must not hold up the others. */
const LONGEST_HOLD_MS = 1000;

interface Starting {
  sandbox: { runningGuest(): Promise<unknown> };
}

export class Starts {
  readonly #turnstile: Turnstile;

  constructor(places = availableParallelism()) {
    this.#turnstile = new Turnstile(places);
  }

  /** Resolves as soon as `open` does, but keeps its place until the sandbox is up. */
  admit<Opened extends Starting>(open: () => Promise<Opened>): Promise<Opened> {
    return new Promise((resolve, reject) => {
      this.#turnstile
        .pass(async () => {
          const opening = open();
          opening.then(resolve, reject);
          await forAWhile(opening.then(({ sandbox }) => sandbox.runningGuest()));
        })
        .catch(reject);
    });
  }
}

async function forAWhile(work: Promise<unknown>): Promise<void> {
  let timer: NodeJS.Timeout | undefined;
  const late = new Promise((resolve) => {
    timer = setTimeout(resolve, LONGEST_HOLD_MS);
  });
  await Promise.race([work, late]).finally(() => clearTimeout(timer));
}
