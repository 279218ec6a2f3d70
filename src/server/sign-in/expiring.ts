// Short-lived records that any replica can take, once. Their keys are secrets, so only the hashes are stored.
import * as z from 'zod';
import { sha256 } from '../../host/hash.js';
import { Collection, type Records } from '../../store/records.js';

const SWEEP_EVERY_MS = 60_000;

export class Expiring<Value> {
  readonly #entries: Collection<{ value: Value; expires: number }>;
  #nextSweep = 0;

  constructor(records: Records, kind: string, value: z.ZodType<Value>) {
    this.#entries = new Collection(records, kind, z.object({ value, expires: z.number() }));
  }

  /** False if the key is taken. */
  async add(key: string, value: Value, expires: number): Promise<boolean> {
    await this.#sweep();
    return this.#entries.add(sha256(key), { value, expires });
  }

  /** Of several callers, exactly one gets it. */
  async take(key: string): Promise<Value | undefined> {
    let taken: Value | undefined;
    await this.#entries.update(sha256(key), (entry) => {
      taken = entry && entry.expires > Date.now() ? entry.value : undefined;
      return undefined;
    });
    return taken;
  }

  async #sweep(): Promise<void> {
    const now = Date.now();
    if (now < this.#nextSweep) return;
    this.#nextSweep = now + SWEEP_EVERY_MS;
    for await (const { key, value } of this.#entries.all()) if (value.expires <= now) await this.#entries.delete(key);
  }
}
