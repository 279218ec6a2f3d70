// Ends the sandboxes of whoever has lost their role or a project. A terminal, or a program that was left running, would
// otherwise keep the folder for as long as it liked.
import type { Access } from '../service/access.js';
import type { Held } from '../service/runs/held.js';
import type { Steering } from '../service/runs/steering.js';
import type { Desk, Desks } from './desks.js';

interface Parts {
  access: Access;
  desks: Desks;
  held: Held;
  steering: Steering;
  onFault(error: unknown): void;
}

export class Evictions {
  /** Each does the same for sandboxes that have no conversation. */
  readonly others = new Set<() => Promise<void>>();
  readonly #parts: Parts;
  #looking: Promise<void> = Promise.resolve();
  #isDue = false;

  constructor(parts: Parts) {
    this.#parts = parts;
    parts.access.onRevocation.add(this.#schedule);
  }

  close(): Promise<void> {
    this.#parts.access.onRevocation.delete(this.#schedule);
    return this.#looking;
  }

  /** Any number of revocations during one look are seen by the next. */
  readonly #schedule = (): void => {
    if (this.#isDue) return;
    this.#isDue = true;
    this.#looking = this.#looking.then(() => this.#look());
  };

  async #look(): Promise<void> {
    const { held, onFault } = this.#parts;
    const byOwner = new Map<string, Desk>();
    this.#isDue = false;
    for (const id of held.ids) await this.#judge(id, byOwner).catch(onFault);
    for (const evict of this.others) await evict().catch(onFault);
  }

  async #judge(id: string, byOwner: Map<string, Desk>): Promise<void> {
    const { desks, held, steering } = this.#parts;
    const { name, role } = await desks.ownerOf(id);
    if (role === 'admin') return;
    const desk = byOwner.get(name) ?? (await desks.of(name));
    byOwner.set(name, desk);
    const open = held.get(id);
    if (!open || desk.assembly.keepsPlace(open.settings)) return;
    await steering.stop(id);
    await held.inTurn(id, () => held.close(id));
  }
}
