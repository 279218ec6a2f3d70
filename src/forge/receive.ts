// From a webhook to its events. Nothing is acted on, and nothing is asked of the forge, until it is known to be signed.
import { setTimeout as sleep } from 'node:timers/promises';
import * as z from 'zod';
import { parseJson } from '../events/json.js';
import { failureOf, labelled, openPullsSince, reviewed } from './events.js';
import { type Accepted, BadDelivery, type Delivery, type ForgeEvent } from './forge.js';
import { faultIn } from './rest.js';
import { payloadOf } from './signatures.js';
import { type Notice, SLACK, type Vendor } from './vendor.js';

const OLDEST_PULL = 30 * 24 * 3_600_000;
/** The API can lag behind a webhook. Gitea waits five seconds for our answer, and the others ten. */
const PAUSES = [500, 1500];

async function lookUp<T>(find: () => Promise<T[]>, isWhole: (found: T[]) => boolean): Promise<T[]> {
  for (const pause of PAUSES) {
    const found = await find();
    if (isWhole(found)) return found;
    await sleep(pause);
  }
  return find();
}

async function labelEvents(vendor: Vendor, notice: Extract<Notice, { about: 'labels' }>): Promise<ForgeEvent[]> {
  const { subject, labels, author, time } = notice;
  if (labels.length === 0) return [];
  const from = Date.parse(time) - (notice.isCertain ? SLACK.certain : SLACK.uncertain);
  const find = async () =>
    (await vendor.labellings(subject)).filter((each) => labels.includes(each.label) && Date.parse(each.time) >= from);
  const missing = (found: { label: string }[]) =>
    notice.isCertain ? labels.filter((label) => !found.some((each) => each.label === label)) : [];
  const found = await lookUp(find, (some) => missing(some).length === 0);
  // Better an identity that polling would not give than a lost event.
  const madeUp = missing(found).map((label) => ({ id: `${label}/${time}`, label, author, time }));
  return [...found, ...madeUp].map((labelling) => labelled(subject, labelling));
}

async function eventsOf(vendor: Vendor, notice: Notice): Promise<ForgeEvent[]> {
  switch (notice.about) {
    case 'event':
      return [notice.event];
    case 'labels':
      return labelEvents(vendor, notice);
    case 'review': {
      const { number, matches } = notice;
      const find = async () => (await vendor.discussion({ kind: 'pull', number })).reviews.filter(matches);
      return (await lookUp(find, (found) => found.length > 0)).map((review) => reviewed(number, review));
    }
    case 'check': {
      const pulls = await openPullsSince(vendor, Date.now() - OLDEST_PULL);
      const failing = pulls.filter(({ commit }) => commit === notice.commit);
      const find = async () => (await Promise.all(failing.map((pull) => failureOf(vendor, pull)))).flat();
      return lookUp(find, (found) => found.length === failing.length);
    }
  }
}

function noticesIn(vendor: Vendor, path: string, { headers, payload }: Accepted): Notice[] {
  try {
    const { repository, notices } = vendor.hooks.read(headers, parseJson(payload));
    return repository?.toLowerCase() === path.toLowerCase() ? notices : [];
  } catch (error) {
    if (!(error instanceof z.ZodError)) throw error;
    throw new BadDelivery(400, `The webhook is not JSON in this forge's form (${faultIn(error)}).`);
  }
}

export function accept(vendor: Vendor, path: string, delivery: Delivery, secret: string): Accepted | undefined {
  if (!secret || !vendor.hooks.isSigned(delivery, secret)) {
    throw new BadDelivery(401, "The webhook is not signed with our secret. Set the same one in the forge's settings.");
  }
  const headers = Object.fromEntries(
    Object.entries(delivery.headers).flatMap(([name, value]) =>
      value && /^x-\w+-event$/.test(name) ? [[name, value]] : [],
    ),
  );
  const webhook = { headers, payload: payloadOf(delivery) };
  return noticesIn(vendor, path, webhook).length > 0 ? webhook : undefined;
}

export async function eventsIn(vendor: Vendor, path: string, webhook: Accepted): Promise<ForgeEvent[]> {
  const events: ForgeEvent[] = [];
  for (const notice of noticesIn(vendor, path, webhook)) events.push(...(await eventsOf(vendor, notice)));
  return events;
}
