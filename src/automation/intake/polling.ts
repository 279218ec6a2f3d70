// Asks the forge what has happened, for a server that webhooks cannot reach.
import { ForgeError } from '../../forge/forge.js';
import { GloveboxError, messageOf } from '../../host/errors.js';
import { counted, shorten } from '../../host/text.js';
import type { RecordChange } from '../../store/records.js';
import type { Book } from '../book.js';
import { type Definition, definitionOf } from '../definition/file.js';
import { forgeOf, isForgePassing } from '../publishing.js';
import type { Standing } from '../record.js';
import type { Runner } from '../runner.js';
import { eventTypes, isGone, takeEvent } from './forge-events.js';

export function isPollDue({ state, poll }: Standing, { forge }: Definition, now: number): boolean {
  return state === 'active' && forge?.pollSeconds !== undefined && (poll?.next ?? 0) <= now;
}

/** The cursor moves only when its events are stored. After a crash they come again, and are known by their ids. */
export async function poll(book: Book, runner: Runner, name: string, signal: AbortSignal): Promise<void> {
  // Putting off the next poll is what claims this one.
  const standing = await book.change(name, (current) => {
    const file = definitionOf(current);
    if (!isPollDue(current, file, runner.now())) return undefined;
    current.poll = { ...current.poll, next: runner.now() + (file.forge?.pollSeconds ?? 0) * 1000 };
    return current;
  });
  const file = standing && definitionOf(standing);
  if (!standing || !file?.forge || !file.repository) return;
  const note = (fields: Partial<Standing['poll']>) =>
    book.change(name, (current, changes) => {
      // A pause, an edit or another process may have moved the cursor meanwhile.
      if (!current.poll || current.poll.cursor !== standing.poll?.cursor) return;
      Object.assign(current.poll, fields);
      changes.push(...switchOff(book, current, runner.now()));
    });
  try {
    const forge = await forgeOf(file.repository, standing, runner, signal);
    const { events, cursor } = await forge.poll(standing.poll?.cursor, eventTypes(file.forge));
    for (const event of events) {
      await takeEvent({ book, runner, forge, file }, event).catch((error: unknown) => {
        // What has been deleted since must not hold up all that follows it.
        if (!isGone(error)) throw error;
      });
    }
    await note({ cursor, fault: undefined, failures: undefined });
  } catch (error) {
    if (signal.aborted) return;
    const wait = error instanceof ForgeError ? error.waitSeconds : undefined;
    const fault = shorten(runner.redact(messageOf(error)), 1000);
    const isLasting = error instanceof GloveboxError && !isForgePassing(error) && !runner.isPassing(error);
    const failures = (standing.poll?.failures ?? 0) + (isLasting ? 1 : 0);
    await note({ fault, failures, ...(wait && { next: runner.now() + wait * 1000 }) });
    if (fault !== standing.poll?.fault) throw error;
  }
}

/** If too many polls have failed. Gives the notice of that. */
function switchOff(book: Book, standing: Standing, now: number): RecordChange[] {
  const { maxFailures, notify } = definitionOf(standing);
  const { failures = 0, fault } = standing.poll ?? {};
  if (maxFailures === null || failures === 0 || failures < maxFailures || standing.state !== 'active') return [];
  standing.state = 'disabled';
  standing.reason = `${counted(failures, 'poll')} in a row failed. The last: ${fault}`;
  const notice = { event: 'disabled' as const, reason: standing.reason, tries: 0, notBefore: 0 };
  return notify ? [book.notices.change(`${standing.name}/poll/${now}`, notice)] : [];
}
