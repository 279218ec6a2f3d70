// Several attempts at one task. Each is an ordinary conversation in the queue, so they outlive a restart as any does.
// Nothing is applied unasked, since on a server nobody may be there to see it.
import type * as Api from '../../../api/conversations.js';
import { override } from '../../../choices/choices.js';
import { checkApart, checkCount } from '../../../conversation/attempts/check.js';
import { setOf } from '../../../conversation/attempts/standings.js';
import { Conversation } from '../../../conversation/conversation.js';
import type { Home } from '../../../conversation/home.js';
import type { ConversationOptions } from '../../../conversation/settings.js';
import { ApiError } from '../../errors.js';
import type { Desks } from '../../team/desks.js';
import type { Quotas } from '../../team/quotas.js';
import type { Catalog } from '../catalog.js';
import type { Assembly } from '../settings/assembly.js';
import type { Held } from './held.js';
import type { Runs } from './runs.js';
import { checked, type Steering } from './steering.js';

interface Parts {
  home: Home;
  held: Held;
  runs: Runs;
  catalog: Catalog;
  steering: Steering;
  desks: Desks;
  quotas: Quotas;
}

export class Attempts {
  readonly #parts: Parts;
  /** The dollars that each attempt has spent. One that is still running needs those of one that has been closed. */
  readonly #costs = new Map<string, number>();

  constructor(parts: Parts) {
    this.#parts = parts;
  }

  /** Gives the id of the first. */
  async start(request: Api.StartAttempts, owner?: string): Promise<string> {
    const { held, runs, steering, desks, quotas } = this.#parts;
    checked(request.message);
    runs.checkRoom();
    const { user, assembly, version } = await desks.of(owner);
    const each = await this.#optionsOf(request, assembly);
    await quotas.admitConversations(user, each.length, true);
    const conversations: Conversation[] = [];
    try {
      for (const options of each)
        conversations.push(await Conversation.startWith(options, (id) => desks.give(id, user)));
    } catch (error) {
      await Promise.allSettled(conversations.map((conversation) => conversation.close()));
      throw error;
    }
    const ids = conversations.map(({ id }) => id);
    for (const conversation of conversations) {
      await held.inTurn(conversation.id, async () => {
        await held.adopt(conversation, version);
        conversation.joinAttempts({ ids, appliesBest: false });
        await conversation.settle();
      });
    }
    for (const id of ids) await steering.send(id, { ...request.message, run: false });
    for (const id of ids)
      await held.inTurn(id, () => quotas.admitRun(id, () => runs.request(id, { stopSandbox: true })));
    return ids[0] ?? '';
  }

  /** `admit` throws for one that the caller may not see. A copied or imported log can name anybody's. */
  async standings(id: string, admit?: (id: string) => Promise<unknown>): Promise<Api.Standings> {
    const { home, catalog } = this.#parts;
    const set = await setOf(home, id);
    if (!set) throw new ApiError('not_found', `${id} is not one of several attempts.`);
    // Read first, so that one which is said to have ended is also judged by its ending.
    const summaries = await Promise.all(set.ids.map((each) => catalog.summary(each)));
    for (const each of summaries) if (each) await admit?.(each.id);
    const { attempts, best } = await home.attempts(id);
    const shown = attempts.map((each) => ({ ...each, status: summaries[each.number - 1]?.status ?? each.status }));
    return { attempts: shown, best: shown.find((each) => each.id === best?.id) };
  }

  /** The first run of each shares the budget, however often it is carried on. A later one has its own. */
  async prepare(conversation: Conversation, isSequel: boolean): Promise<void> {
    const { home, catalog } = this.#parts;
    const { id } = conversation;
    const set = await setOf(home, id);
    if (!set) return;
    const runs = (await home.eventsOfType(id, 'run_started')).filter((start) => !start.isSequel);
    if (runs.length > (isSequel ? 1 : 0)) return conversation.shareBudget(undefined);
    for (const each of set.ids) {
      if (await catalog.summary(each)) this.#note(each, (await home.metrics(each)).cost);
    }
    const others = set.ids.filter((other) => other !== id);
    conversation.shareBudget(() => others.reduce((sum, other) => sum + (this.#costs.get(other) ?? 0), 0));
  }

  /** After each event of a conversation that is open here. */
  noteCost({ id, metrics }: Conversation): void {
    if (this.#costs.has(id)) this.#note(id, metrics.cost);
  }

  /** After another replica has changed it. */
  async noteFarCost(id: string): Promise<void> {
    if (this.#costs.has(id)) this.#note(id, (await this.#parts.catalog.summary(id))?.cost ?? 0);
  }

  #note(id: string, cost: number): void {
    this.#costs.set(id, Math.max(cost, this.#costs.get(id) ?? 0));
  }

  /** All are checked before any is made. */
  async #optionsOf(
    { settings, attempts, models = [] }: Api.StartAttempts,
    assembly: Assembly,
  ): Promise<ConversationOptions[]> {
    checkCount(attempts, models.length + 1);
    const first = assembly.forNew(settings);
    if ((first.mode ?? 'mount') === 'mount') first.mode = 'overlay';
    const further = models.map(({ model, baseUrl }) =>
      override(first, assembly.read({ model, ...(baseUrl && { 'base-url': baseUrl }) })),
    );
    const turns = [first, ...further];
    const each = Array.from({ length: attempts }, (_, index) => assembly.options(turns[index % turns.length] ?? first));
    const options = await Promise.all(each);
    for (const one of options) checkApart(one);
    return options;
  }
}
