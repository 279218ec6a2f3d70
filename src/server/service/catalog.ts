// What can be told of conversations without opening them: the store's facts, and what this server is doing with each.
import { setImmediate as breathe } from 'node:timers/promises';
import type * as Api from '../../api/conversations.js';
import { addCharge, NO_METRICS } from '../../conversation/folds/metrics.js';
import type { Home } from '../../conversation/home.js';
import type { EventOf } from '../../events/events.js';
import { UsageError } from '../../host/errors.js';
import { shorten } from '../../host/text.js';
import type { ListQuery, Summary } from '../../store/store.js';
import { ApiError } from '../errors.js';
import { readPage } from './feeds/pages.js';
import type { Held } from './runs/held.js';
import { parseJob } from './runs/jobs.js';
import type { Runs } from './runs/runs.js';

type Charged = EventOf<'reply' | 'model_call'>;

const DEFAULT_LIMIT = 50;
const CHARGES_AT_ONCE = 500;
const SEARCHED_AT_ONCE = 2000;
/** Up to this many are quicker to read by their ids than to search for among everybody's. */
const READ_ONE_BY_ONE = 100;
/** How many of the most recently active are watched for what other processes do. */
const WATCHED = 100;
const MAX_INBOX_TEXT = 10_000;
const NEVER_WAITING = ['idle', 'finished', 'blocked'];

export class Catalog {
  readonly #home: Home;
  readonly #held: Held;
  readonly #runs: Runs;
  #stamp = Date.now() * 1000;
  #marks = new Map<string, string>();

  constructor(home: Home, held: Held, runs: Runs) {
    this.#home = home;
    this.#held = held;
    this.#runs = runs;
  }

  /** Any unambiguous start of an id will do. */
  async find(given: string): Promise<Api.Summary> {
    const summary = await this.summary(given);
    if (summary) return summary;
    throw noConversation(given);
  }

  async summary(given: string): Promise<Api.Summary | undefined> {
    const idPrefix = given.toLowerCase();
    const [first, second] = /^[\w-]+$/.test(idPrefix)
      ? await this.#home.store.list({ idPrefix, withRuns: true, limit: 2 })
      : [];
    if (second) throw new UsageError(`"${given}" could mean several conversations. Give more of the id.`);
    return first && this.#shown(first);
  }

  async detail(id: string): Promise<Api.Detail> {
    const home = this.#home;
    const stamp = ++this.#stamp;
    const summary = await this.find(id);
    const posts = await home.store.inbox(id);
    const inbox = posts.flatMap((post) =>
      post.type === 'message' ? [{ text: shorten(post.text, MAX_INBOX_TEXT), images: post.images?.length ?? 0 }] : [],
    );
    const open = this.#held.get(id);
    const settings = open?.settings ?? (await home.settings(id));
    const asked = open || NEVER_WAITING.includes(summary.status) ? open?.request : await home.request(id);
    const isAnswered = posts.some((post) => post.type === 'answer' && post.request === asked?.seq);
    return {
      ...summary,
      stamp,
      settings,
      request: isAnswered ? undefined : asked,
      inbox,
      tasks: await this.#tasks(id),
    };
  }

  async #tasks(id: string): Promise<Api.Detail['tasks']> {
    const { store } = this.#home;
    const [{ tasksAt } = {}] = await store.list({ idPrefix: id, limit: 1 });
    const [event] = tasksAt ? await store.read(id, { after: tasksAt - 1, limit: 1 }) : [];
    return event?.type === 'observation' && event.observation.kind === 'tasks' ? event.observation.tasks : undefined;
  }

  /** With `among`, only those ids are listed. */
  async list(query: Api.ListQuery, among?: ReadonlySet<string>): Promise<Api.ConversationPage> {
    const { search = '', status, parent, cursor, limit = DEFAULT_LIMIT } = query;
    const words = search.toLowerCase().split(/\s+/);
    const hints = search.toLowerCase().match(/[\w./-]+/g) ?? [];
    const isWanted = (each: Api.Summary) => {
      const text = `${each.id} ${each.title} ${each.workspace}`.toLowerCase();
      return (!status || each.status === status) && words.every((word) => text.includes(word));
    };
    const found: Api.Summary[] = [];
    let after = cursor ? placeOf(cursor) : undefined;
    for (let size = limit + 1; found.length <= limit; size = SEARCHED_AT_ONCE) {
      const isFew = among !== undefined && among.size <= READ_ONE_BY_ONE;
      const page = { parent: parent ?? null, hints, after, withRuns: true, limit: size };
      const summaries = await (isFew ? this.#readEach(among, page) : this.#home.store.list(page));
      const visible = summaries.filter(({ id }) => among?.has(id) ?? true);
      found.push(...visible.map((summary) => this.#shown(summary)).filter(isWanted));
      if (isFew || summaries.length < size) break;
      after = summaries.at(-1);
    }
    const last = found.length > limit ? found[limit - 1] : undefined;
    return { conversations: found.slice(0, limit), next: last ? `${last.updated}_${last.id}` : null };
  }

  /** In the store's order. */
  async #readEach(ids: ReadonlySet<string>, page: ListQuery): Promise<Summary[]> {
    const found = await Promise.all(Array.from(ids, (idPrefix) => this.#home.store.list({ ...page, idPrefix })));
    const isBefore = (one: Summary, other: Summary) =>
      one.updated === other.updated ? one.id < other.id : one.updated > other.updated;
    return found.flat().sort((one, other) => (isBefore(one, other) ? -1 : 1));
  }

  async events(id: string, query: Api.EventQuery): Promise<Api.EventPage> {
    return readPage(this.#home.store, id, (await this.find(id)).lastSeq, query);
  }

  async charges(id: string): Promise<Api.Charges> {
    const events = [...(await this.#charged(id, 'reply')), ...(await this.#charged(id, 'model_call'))];
    events.sort((one, other) => one.seq - other.seq);
    const charges = events.map((event) => {
      const { seq, time, model, usage, cost } = event;
      return { seq, time, purpose: event.type === 'reply' ? 'agent' : event.purpose, model, usage, cost };
    });
    return { total: events.reduce(addCharge, NO_METRICS), charges };
  }

  /** By pages, and without their text, which in a long log would fill the memory and hold up every other request. */
  async #charged(id: string, type: Charged['type']): Promise<Charged[]> {
    const found: Charged[] = [];
    for (let after = 0; ; await breathe()) {
      const page = await this.#home.store.read(id, { type, after, limit: CHARGES_AT_ONCE });
      for (const event of page) {
        if (event.type === 'reply') found.push({ ...event, parts: [] });
        if (event.type === 'model_call') found.push(event);
        after = event.seq;
      }
      if (page.length < CHARGES_AT_ONCE) return found;
    }
  }

  /** Those that another process has changed since the last look: among the most recent, and among `watched`. */
  async changedElsewhere(watched: readonly string[], isListWatched: boolean): Promise<string[]> {
    const { store } = this.#home;
    const marks = new Map<string, string>();
    const markOf = (summary?: Summary) => (summary ? `${summary.lastSeq} ${summary.isOwned} ${summary.run}` : 'gone');
    const recent = isListWatched ? await store.list({ parent: null, withRuns: true, limit: WATCHED }) : [];
    for (const summary of recent) marks.set(summary.id, markOf(summary));
    const changed: string[] = [];
    for (const id of new Set([...marks.keys(), ...watched, ...this.#marks.keys()])) {
      if (this.#held.get(id)) continue;
      const mark = marks.get(id) ?? markOf((await store.list({ idPrefix: id, withRuns: true, limit: 1 }))[0]);
      if (mark !== this.#marks.get(id)) changed.push(id);
      if (watched.includes(id)) marks.set(id, mark);
    }
    this.#marks = marks;
    return changed;
  }

  #shown({ isOwned, run, address, tasksAt: _tasksAt, ...summary }: Summary): Api.Summary {
    const isHere = this.#held.get(summary.id) !== undefined || (isOwned && this.#held.isChild(summary.id));
    const isCutOff = summary.status === 'running' && !isOwned;
    const status =
      this.#runs.stateOf(summary.id) ?? stateAtReplica(run, isOwned) ?? (isCutOff ? 'interrupted' : summary.status);
    const elsewhere = isOwned ? 'elsewhere' : null;
    return { ...summary, status, owner: isHere || address ? 'server' : elsewhere };
  }
}

export function noConversation(given: string): ApiError {
  return new ApiError('not_found', `There is no conversation "${shorten(given, 40)}".`);
}

function stateAtReplica(run: string | undefined, isOwned: boolean): 'queued' | 'running' | undefined {
  const job = parseJob(run);
  return job && (isOwned && job.runner ? 'running' : 'queued');
}

function placeOf(cursor: string): { updated: string; id: string } {
  const [, updated, id] = /^([\w:.+-]*)_([a-z\d-]+)$/.exec(cursor) ?? [];
  if (updated === undefined || !id) throw new UsageError('The cursor is not the `next` of a page. Start without one.');
  return { updated, id };
}
