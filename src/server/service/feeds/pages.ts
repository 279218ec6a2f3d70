// Reads a log a page at a time, in either direction.
import type { EventPage, EventQuery, ShownEvent } from '../../../api/conversations.js';
import { type Event, EventBody } from '../../../events/events.js';
import { isJsonObject } from '../../../events/json.js';
import { withCommas } from '../../../host/text.js';
import type { Store } from '../../../store/store.js';
import { damagedEvent } from '../../../store/stored-event.js';

const DEFAULT_LIMIT = 200;
const MAX_PAGE_CHARACTERS = 8_000_000;
const READ_AT_ONCE = 50;
const TYPES = EventBody.options.map(({ shape }) => shape.type.value);

export async function readPage(store: Store, id: string, lastSeq: number, query: EventQuery): Promise<EventPage> {
  const { limit = DEFAULT_LIMIT, maxText } = query;
  const events: ShownEvent[] = [];
  let size = 0;
  let hasMore = false;
  for await (const event of eventsIn(store, id, lastSeq, query)) {
    hasMore = events.length === limit || size > MAX_PAGE_CHARACTERS;
    if (hasMore) break;
    const shown = clipped(event, maxText);
    size += JSON.stringify(shown).length;
    events.push(shown);
  }
  return { events: query.from === 'end' ? events.reverse() : events, hasMore, lastSeq };
}

/** With no gap, unless one type is asked for: an event that is lost comes as a stub. */
async function* eventsIn(store: Store, id: string, lastSeq: number, query: EventQuery): AsyncGenerator<Event> {
  const newestFirst = query.from === 'end';
  const type = TYPES.find((known) => known === query.type);
  if (query.type !== undefined && !type) return;
  const range = { after: query.after ?? 0, before: Math.min(query.before ?? lastSeq + 1, lastSeq + 1) };
  const next = () => (newestFirst ? range.before - 1 : range.after + 1);
  const pass = (event: Event) => {
    range[newestFirst ? 'before' : 'after'] = event.seq;
    return event;
  };
  while (range.after + 1 < range.before) {
    const events = await store.read(id, { ...range, type, newestFirst, limit: READ_AT_ONCE });
    if (events.length === 0 && type) return;
    if (events.length === 0) yield pass(damagedEvent(id, next()));
    for (const event of events) {
      while (!type && next() !== event.seq) yield pass(damagedEvent(id, next()));
      yield pass(event);
    }
  }
}

export function clipped(event: Event, maxText: number | undefined): ShownEvent {
  // What the user is asked to approve is shown whole.
  if (maxText === undefined || event.type === 'approval_requested') return event;
  let isCut = false;
  function cut<Value>(value: Value): Value;
  function cut(value: unknown): unknown {
    if (Array.isArray(value)) return value.map(cut);
    if (isJsonObject(value)) return Object.fromEntries(Object.entries(value).map(([key, item]) => [key, cut(item)]));
    if (typeof value !== 'string' || maxText === undefined || value.length <= maxText) return value;
    isCut = true;
    const half = Math.floor(maxText / 2);
    const gap = `\n[${withCommas(value.length - 2 * half)} characters are not shown]\n`;
    return (value.slice(0, half) + gap + value.slice(-half)).toWellFormed();
  }
  const shown = cut(event);
  return isCut ? { ...shown, isCut } : event;
}
