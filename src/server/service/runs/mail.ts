// What other processes leave for a conversation that is open here and not running: in its inbox, or as a job.
import type { Home } from '../../../conversation/home.js';
import type { InboxItem } from '../../../store/store.js';
import type { Held } from './held.js';
import type { Runs } from './runs.js';

export class Mail {
  readonly #home: Home;
  readonly #held: Held;
  /** By conversation, the last item of its inbox that is no news. */
  readonly #seen = new Map<string, number>();

  constructor(home: Home, held: Held) {
    this.#home = home;
    this.#held = held;
  }

  /** What its inbox holds now, such as a message that a stop left there, waits for a run and starts none. */
  async passOver(id: string): Promise<void> {
    await this.#news(id);
  }

  async sweep(runs: Runs, onFault: (error: unknown) => void): Promise<void> {
    const held = this.#held;
    for (const id of this.#seen.keys()) if (!held.get(id)) this.#seen.delete(id);
    const resting = held.ids.filter((id) => !runs.stateOf(id));
    for (const id of (await this.#home.store.shared?.withWork(resting)) ?? resting) {
      held.inTurn(id, () => this.#read(id, runs)).catch(onFault);
    }
  }

  async #read(id: string, runs: Runs): Promise<void> {
    const held = this.#held;
    if (runs.peers && held.get(id)) await runs.takeUp(id);
    if (runs.isClosed || runs.stateOf(id) || !held.get(id)) return;
    const news = await this.#news(id);
    const hasMessage = news.includes('message');
    if (hasMessage || news.includes('answer')) await runs.request(id, { isSequel: !hasMessage });
    else if (news.includes('stop')) await held.close(id);
  }

  /** Each item is acted on once, even if the run that it starts never takes it. */
  async #news(id: string): Promise<InboxItem['type'][]> {
    const inbox = await this.#home.store.inbox(id);
    const seen = this.#seen.get(id) ?? 0;
    this.#seen.set(id, Math.max(seen, inbox.at(-1)?.id ?? 0));
    return inbox.flatMap((item) => (item.id > seen ? [item.type] : []));
  }
}
