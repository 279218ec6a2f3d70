// What either store says when it will not do a thing.
import type { Event } from '../events/events.js';
import { GloveboxError, UsageError } from '../host/errors.js';
import type { Owner } from './owner.js';

export function noSuchConversation(id: string): UsageError {
  return new UsageError(`There is no conversation ${id}. \`glovebox list\` shows those that exist.`);
}

/** The database could not be read or written. What it had taken before is still there. */
export class StoreFailure extends GloveboxError {}

export class InUse extends GloveboxError {}

export function inUse(id: string, owner: Owner): InUse {
  return new InUse(
    `Conversation ${id} is in use by process ${owner.pid} on ${owner.host}. ` +
      `Write to it with \`glovebox send ${id} MESSAGE\`, or end its run with \`glovebox stop ${id}\`.`,
  );
}

export function lostLease(id: string): GloveboxError {
  return new GloveboxError(
    `This process no longer owns conversation ${id}. \`glovebox log ${id}\` shows where it stands.`,
  );
}

export function notNext(id: string, events: readonly Event[]): Error {
  return new Error(`Event ${events[0]?.seq} does not continue the log of ${id}.`);
}

export function notEmpty(what: string): UsageError {
  return new UsageError(
    `${what} is not empty. Nothing was changed. Name a new folder in GLOVEBOX_HOME, or a new database in ` +
      'GLOVEBOX_DATABASE_URL, and start no server on it before this.',
  );
}
