// A forge does not deliver again by itself, and its API may be down when its webhook comes. So a webhook is stored
// before the forge is asked anything, and is read again until its events are taken in.
import { randomUUID } from 'node:crypto';
import type { Accepted } from '../../forge/forge.js';
import { GloveboxError, messageOf } from '../../host/errors.js';
import { shorten } from '../../host/text.js';
import type { Book } from '../book.js';
import { definitionOf } from '../definition/file.js';
import { forgeOf } from '../publishing.js';
import type { Standing } from '../record.js';
import { noteSkip } from '../rules.js';
import type { Runner } from '../runner.js';
import { isGone, takeEvent } from './forge-events.js';
import type { Intake } from './intake.js';

const MAX_UNREAD = 500;
const SHORTEST_WAIT_MS = 30_000;
const LONGEST_WAIT_MS = 15 * 60_000;
const KEPT_MS = 3 * 24 * 3_600_000;

/** Undefined if it is stored, and could not be read yet. */
export async function takeWebhook(book: Book, runner: Runner, name: string, webhook: Accepted) {
  const id = randomUUID();
  const time = runner.now();
  const standing = await book.change(name, (current, changes) => {
    const { unread = [], state } = current;
    // What comes during a pause starts nothing later, so it is not kept.
    if (state !== 'active') return current;
    if (unread.length >= MAX_UNREAD) throw new GloveboxError(`${MAX_UNREAD} webhooks wait for the forge already.`);
    current.unread = [...unread, { id, time, notBefore: time + SHORTEST_WAIT_MS }];
    changes.push(book.webhooks.change(`${name}/${id}`, webhook));
    return current;
  });
  if (standing.state !== 'active') return takeEvents(book, runner, standing, webhook);
  return read(book, runner, standing, id);
}

export function hasWebhooksDue({ unread = [] }: Standing, now: number): boolean {
  return unread.some(({ notBefore }) => notBefore <= now);
}

/** Putting off a webhook's next try is what claims it. The waits grow with its age. */
export async function readWebhooks(book: Book, runner: Runner, name: string, signal: AbortSignal): Promise<void> {
  while (!signal.aborted) {
    const claimed = await book.change(name, (standing) => {
      const now = runner.now();
      const due = standing.unread?.find(({ notBefore }) => notBefore <= now);
      if (!due) return undefined;
      due.notBefore = now + Math.min(LONGEST_WAIT_MS, Math.max(SHORTEST_WAIT_MS, now - due.time));
      return { standing, id: due.id };
    });
    if (!claimed) return;
    await read(book, runner, claimed.standing, claimed.id, signal);
  }
}

/** Reading one twice does no harm, since its events are known by their ids. */
async function read(book: Book, runner: Runner, standing: Standing, id: string, signal?: AbortSignal) {
  const key = `${standing.name}/${id}`;
  let intakes: Intake[] | undefined;
  let fault: string | undefined;
  let isHopeless = false;
  try {
    const webhook = await book.webhooks.get(key);
    intakes = webhook ? await takeEvents(book, runner, standing, webhook, signal) : [];
  } catch (error) {
    if (signal?.aborted) return undefined;
    fault = shorten(runner.redact(messageOf(error)), 300);
    isHopeless = isGone(error);
  }
  await book.change(standing.name, (current, changes) => {
    const own = current.unread?.find((each) => each.id === id);
    if (!own) return;
    own.fault = fault;
    if (fault && !isHopeless && runner.now() - own.time < KEPT_MS) return;
    if (fault) noteSkip(current, 'A webhook', `It could not be read, and is given up: ${fault}`, own.time);
    current.unread = current.unread?.filter((each) => each !== own);
    changes.push(book.webhooks.change(key, undefined));
  });
  return isHopeless ? [] : intakes;
}

async function takeEvents(book: Book, runner: Runner, standing: Standing, webhook: Accepted, signal?: AbortSignal) {
  const file = definitionOf(standing);
  if (!file.repository) return [];
  const forge = await forgeOf(file.repository, standing, runner, signal);
  const intakes: Intake[] = [];
  for (const event of await forge.eventsIn(webhook)) {
    const intake = await takeEvent({ book, runner, forge, file }, event);
    if (intake) intakes.push(intake);
  }
  return intakes;
}
