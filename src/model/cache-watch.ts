// A prompt cache that never hits makes a long run several times dearer, and no error says so.
import type { Usage } from '../events/reply.js';
import type { Message } from './messages.js';

/** No provider needs a longer prompt than this before it caches. */
const LEAST_CACHED_TOKENS = 4096;
/** Automatic caches miss now and then. */
const MISSES_TO_BE_SURE = 5;

export class CacheWatch {
  /** The last message of each prompt that was long enough to be cached. */
  readonly #cachedEnds = new WeakSet<Message>();
  #misses = 0;
  #hasHit = false;

  /** Only a request that extends a cached one can miss, so neither a summary nor a condensation counts. */
  record(messages: readonly Message[], usage: Usage): void {
    this.#hasHit ||= usage.cacheRead > 0;
    if (this.#hasHit || this.neverHits) return;
    const before = messages[messages.findLastIndex((message) => message.role === 'assistant') - 1];
    if (before && this.#cachedEnds.has(before)) this.#misses += 1;
    const last = messages.at(-1);
    if (last && usage.prompt >= LEAST_CACHED_TOKENS) this.#cachedEnds.add(last);
  }

  get neverHits(): boolean {
    return this.#misses >= MISSES_TO_BE_SURE;
  }
}
