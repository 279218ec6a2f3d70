// Glovebox's state folder, and all that can be done to a conversation without owning it.
import { join } from 'node:path';
import type { Event } from '../events/events.js';
import type { Settings } from '../events/settings.js';
import { UsageError } from '../host/errors.js';
import { type Environment, privateFolderOf, stateFolder } from '../host/folders.js';
import { withCommas } from '../host/text.js';
import { removePrivateFolder } from '../sandbox/private-folder.js';
import { openSqliteStore } from '../store/sqlite-store.js';
import type { Store, Summary } from '../store/store.js';
import { damagedEvent } from '../store/stored-event.js';

export const MAX_MESSAGE_CHARACTERS = 1_000_000;
const PAGE_SIZE = 1000;

export class Home implements AsyncDisposable {
  readonly folder: string;
  /** @internal */
  readonly store: Store;

  private constructor(folder: string, store: Store) {
    this.folder = folder;
    this.store = store;
  }

  /** Opens the folder that GLOVEBOX_HOME names, by default `glovebox` in the XDG data folder. */
  static async open({ env = process.env }: { env?: Environment } = {}): Promise<Home> {
    const folder = stateFolder(env);
    return new Home(folder, await openSqliteStore(join(folder, 'glovebox.db')));
  }

  /** Most recently active first. */
  list({ limit = 100 }: { limit?: number } = {}): Promise<Summary[]> {
    return this.store.list({ limit });
  }

  /** Here and below, any unambiguous start of an id will do. */
  async find(id: string): Promise<Summary> {
    const idPrefix = id.trim().toLowerCase();
    const [first, second] = idPrefix ? await this.store.list({ idPrefix, limit: 2 }) : [];
    if (!first) throw new UsageError(`There is no conversation "${id}". \`glovebox list\` shows those that exist.`);
    if (second) throw new UsageError(`"${id}" could mean ${first.id} or ${second.id}. Give more of the id.`);
    return first;
  }

  /** The log as it stands, in order and with no gap: an event that is lost comes as a stub. */
  async *events(id: string, { after = 0 }: { after?: number } = {}): AsyncGenerator<Event> {
    const { id: conversation, lastSeq } = await this.find(id);
    for (let seq = after; seq < lastSeq; ) {
      const before = Math.min(seq + PAGE_SIZE, lastSeq) + 1;
      for (const event of await this.store.read(conversation, { after: seq, before, limit: PAGE_SIZE })) {
        while (++seq < event.seq) yield damagedEvent(conversation, seq);
        yield event;
      }
      while (seq + 1 < before) yield damagedEvent(conversation, ++seq);
    }
  }

  /** The settings in force. Undefined if their event cannot be read. */
  async settings(id: string): Promise<Settings | undefined> {
    const [event] = await this.store.read((await this.find(id)).id, { type: 'settings', newestFirst: true, limit: 1 });
    return event?.type === 'settings' ? event.settings : undefined;
  }

  /** A large payload that an event names by its hash. */
  async blob(id: string, hash: string): Promise<Uint8Array | undefined> {
    return this.store.getBlob((await this.find(id)).id, hash);
  }

  /** The agent gets the message before its next step, in this run or the next. It is durable when this returns. */
  async send(id: string, text: string): Promise<void> {
    await this.store.post((await this.find(id)).id, { type: 'message', text: checkMessage(text) });
  }

  /** Asks the run that is under way, in whichever process, to stop. */
  async stop(id: string): Promise<void> {
    await this.store.post((await this.find(id)).id, { type: 'stop' });
  }

  /** Removes the log and the sandbox's private folders, and leaves the workspace alone. Refused while it has an owner. */
  async delete(id: string): Promise<void> {
    const summary = await this.find(id);
    const lease = await this.store.acquire(summary.id);
    try {
      await removePrivateFolder(privateFolderOf(summary.id, { GLOVEBOX_HOME: this.folder }));
      await lease.deleteConversation();
    } finally {
      await lease.release();
    }
  }

  close(): Promise<void> {
    return this.store.close();
  }

  [Symbol.asyncDispose](): Promise<void> {
    return this.close();
  }
}

export function checkMessage(text: string): string {
  if (typeof text !== 'string' || text.trim() === '') throw new UsageError('The message is empty. Say what to do.');
  if (text.length <= MAX_MESSAGE_CHARACTERS) return text.toWellFormed();
  throw new UsageError(
    `The message is over the limit of ${withCommas(MAX_MESSAGE_CHARACTERS)} characters. ` +
      'Put the bulk in a file in the workspace and name that file.',
  );
}
