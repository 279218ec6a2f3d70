// Forges stamp events to the second, and may show one late. So each poll reads a stretch of time that overlaps the last,
// and the cursor names the events in that stretch that were already given.
import * as z from 'zod';
import { parseJson } from '../events/json.js';
import { byTime, commented, failureOf, labelled, opened, openPullsSince, reviewed } from './events.js';
import { ForgeError, type ForgeEvent, type ForgeEventType, type Polled } from './forge.js';
import type { Vendor } from './vendor.js';

const OVERLAP = 120_000;
/** A check does not mark its pull request as changed, so those that changed within this time are all asked. */
const LONGEST_CHECK = 24 * 3_600_000;

const Cursor = z.object({ since: z.number(), seen: z.record(z.string(), z.number()) });

async function eventsSince(vendor: Vendor, since: number, types: readonly ForgeEventType[]): Promise<ForgeEvent[]> {
  const wants = (type: ForgeEventType): boolean => types.includes(type);
  const events: ForgeEvent[] = [];
  // A second earlier, since forges differ on whether "since" includes its own moment.
  const from = new Date(since - 1000).toISOString().replace(/\.\d+/, '');
  // One request at a time, as GitHub asks.
  for (const changed of await vendor.changedSince(from)) {
    const { subject } = changed;
    events.push(opened(changed));
    try {
      if (wants('labelled')) events.push(...(await vendor.labellings(subject)).map((each) => labelled(subject, each)));
      if (!wants('comment') && !(wants('review') && subject.kind === 'pull')) continue;
      const { comments, reviews } = await vendor.discussion(subject);
      events.push(...comments.map((comment) => commented(subject, comment)));
      events.push(...reviews.map((review) => reviewed(subject.number, review)));
    } catch (error) {
      const wasDeleted = error instanceof ForgeError && (error.status === 404 || error.status === 410);
      if (!wasDeleted) throw error;
    }
  }
  for (const pull of wants('check-failed') ? await openPullsSince(vendor, since - LONGEST_CHECK) : []) {
    events.push(...(await failureOf(vendor, pull)));
  }
  return events.filter((event) => wants(event.type) && Date.parse(event.time) >= since).sort(byTime);
}

export async function poll(
  vendor: Vendor,
  cursor: string | undefined,
  types: readonly ForgeEventType[],
): Promise<Polled> {
  const last = cursor === undefined ? undefined : Cursor.safeParse(parseJson(cursor));
  if (last?.error) throw new ForgeError('This is not a cursor that a poll gave. Poll without one to start from now.');
  const now = await vendor.clock();
  const from = last?.data.since ?? now;
  const seen = new Map(Object.entries(last?.data.seen ?? {}));
  const events: ForgeEvent[] = [];
  for (const event of await eventsSince(vendor, from, types)) {
    if (last && !seen.has(event.id)) events.push(event);
    seen.set(event.id, Date.parse(event.time));
  }
  const since = Math.max(from, now - OVERLAP);
  const kept = [...seen].filter(([, time]) => time >= since);
  return { events, cursor: JSON.stringify({ since, seen: Object.fromEntries(kept) }) };
}
