import { createHash } from 'node:crypto';
import * as z from 'zod';
import type { Event } from '../events/events.js';
import { parseJson } from '../events/json.js';
import type { Database } from './database.js';
import { LEASE_MS, liveOwner, type Owner, thisProcess } from './owner.js';
import type { Records } from './records.js';
import { inUse, lostLease, noSuchConversation, notNext } from './refusals.js';
import { type SharedDatabase, shareDatabase } from './shared-database.js';
import { SqliteRecords } from './sqlite-records.js';
import {
  type Batch,
  type Digest,
  type InboxItem,
  type Lease,
  type ListQuery,
  type Page,
  Post,
  readDigest,
  type Store,
  type Summary,
} from './store.js';
import { readEvent } from './stored-event.js';
import { isUnreleased, release } from './unreleased.js';

const ConversationRow = z.object({
  id: z.string(),
  created: z.string(),
  updated: z.string(),
  digest: z.string(),
  last_seq: z.number(),
  owner: z.string().nullable(),
  epoch: z.number(),
  expires: z.number(),
});
/** As the index `conversations_by_parent` spells it. */
const PARENT = "iif(json_valid(digest), json_extract(digest, '$.parent'), NULL)";
/** Each count of them makes a statement that is kept. */
const MAX_HINTS = 4;
const JsonRow = z.object({ id: z.number(), json: z.string().catch('') });
const BlobRow = z.object({ bytes: z.union([z.instanceof(Uint8Array), z.instanceof(ArrayBuffer)]) });

export async function openSqliteStore(path: string): Promise<Store> {
  return new SqliteStore(await shareDatabase(path));
}

/** Names only the conditions that are asked for, so that SQLite takes the index that fits. */
export function listing({ idPrefix, parent, hints = [], after, limit }: ListQuery) {
  const conditions: [sql: string, ...values: (string | null)[]][] = [['TRUE']];
  if (idPrefix) conditions.push(["id >= ? AND id < ? || '~'", idPrefix, idPrefix]);
  // The plus keeps the index of parents from being preferred to that of ids.
  if (parent !== undefined) conditions.push([`${idPrefix ? '+' : ''}${PARENT} IS ?`, parent]);
  if (after) conditions.push(['updated <= ? AND (updated < ? OR id > ?)', after.updated, after.updated, after.id]);
  for (const hint of hints.slice(0, MAX_HINTS)) conditions.push(["id || digest LIKE '%' || ? || '%'", hint]);
  const where = conditions.map(([sql]) => sql).join(' AND ');
  return {
    sql: `SELECT * FROM conversations WHERE ${where} ORDER BY updated DESC, id LIMIT ?`,
    values: [...conditions.flatMap(([, ...values]) => values), limit],
  };
}

class SqliteStore implements Store {
  readonly records: Records;
  #database: Database;
  #release: () => void;

  constructor({ database, release }: SharedDatabase) {
    this.records = new SqliteRecords(database);
    this.#release = release;
    this.#database = database;
  }

  async create(id: string, digest: Digest): Promise<Lease> {
    const now = new Date().toISOString();
    const sql = `INSERT INTO conversations (id, created, updated, digest, last_seq, owner, epoch, expires)
      VALUES (?, ?, ?, ?, 0, ?, 1, ?)`;
    const values = [id, now, now, JSON.stringify(digest), JSON.stringify(thisProcess()), Date.now() + LEASE_MS];
    this.#database.transaction(() => this.#database.run(sql, ...values));
    return new SqliteLease(this.#database, id, 1);
  }

  async acquire(id: string): Promise<Lease> {
    return this.#database.transaction(() => {
      const row = this.#row(id);
      const owner = this.#ownerOf(row);
      if (owner) throw inUse(id, owner);
      this.#database.run(
        'UPDATE conversations SET owner = ?, epoch = epoch + 1, expires = ? WHERE id = ?',
        JSON.stringify(thisProcess()),
        Date.now() + LEASE_MS,
        id,
      );
      return new SqliteLease(this.#database, id, row.epoch + 1);
    });
  }

  async list(query: ListQuery): Promise<Summary[]> {
    const { sql, values } = listing(query);
    return this.#database.rows(ConversationRow, sql, ...values).map((row) => ({
      id: row.id,
      ...readDigest(row.digest),
      created: row.created,
      updated: row.updated,
      lastSeq: row.last_seq,
      isOwned: this.#ownerOf(row) !== undefined,
    }));
  }

  async read(id: string, page: Page): Promise<Event[]> {
    const { after = 0, before = Number.MAX_SAFE_INTEGER, type, newestFirst, limit } = page;
    const sql = `SELECT seq AS id, json FROM events
      WHERE conversation = ? AND seq > ? AND seq < ? ${type ? 'AND type = ?' : ''}
      ORDER BY seq ${newestFirst ? 'DESC' : 'ASC'} LIMIT ?`;
    const rows = this.#database.rows(JsonRow, sql, id, after, before, ...(type ? [type] : []), limit);
    return rows.map((row) => readEvent(id, row.id, row.json));
  }

  async getBlob(id: string, hash: string): Promise<Uint8Array | undefined> {
    const [row] = this.#database.rows(BlobRow, 'SELECT bytes FROM blobs WHERE conversation = ? AND hash = ?', id, hash);
    return row && new Uint8Array(row.bytes);
  }

  async post(id: string, post: Post): Promise<void> {
    this.#database.transaction(() => {
      this.#row(id);
      this.#database.run('INSERT INTO inbox (conversation, json) VALUES (?, ?)', id, JSON.stringify(post));
    });
  }

  async inbox(id: string): Promise<InboxItem[]> {
    const rows = this.#database.rows(JsonRow, 'SELECT id, json FROM inbox WHERE conversation = ? ORDER BY id', id);
    return rows.flatMap((row) => {
      const post = Post.safeParse(parseJson(row.json)).data;
      return post ? [{ ...post, id: row.id }] : [];
    });
  }

  async check(): Promise<void> {
    this.#database.check();
  }

  async close(): Promise<void> {
    this.#release();
  }

  #ownerOf({ id, epoch, owner, expires }: z.infer<typeof ConversationRow>): Owner | undefined {
    return isUnreleased(this.#database, id, epoch) ? undefined : liveOwner(owner, expires);
  }

  #row(id: string): z.infer<typeof ConversationRow> {
    const [row] = this.#database.rows(ConversationRow, 'SELECT * FROM conversations WHERE id = ?', id);
    if (!row) throw noSuchConversation(id);
    return row;
  }
}

class SqliteLease implements Lease {
  readonly renewEveryMs = LEASE_MS / 3;
  #database: Database;
  #id: string;
  #epoch: number;

  constructor(database: Database, id: string, epoch: number) {
    this.#database = database;
    this.#id = id;
    this.#epoch = epoch;
  }

  async append({ events, taken, digest }: Batch): Promise<void> {
    this.#fenced(() => {
      const last = events.at(-1);
      if (last) this.#advance(events, last, digest);
      for (const event of events) {
        this.#database.run(
          'INSERT INTO events (conversation, seq, type, json) VALUES (?, ?, ?, ?)',
          this.#id,
          event.seq,
          event.type,
          JSON.stringify(event),
        );
      }
      for (const item of taken) this.#database.run('DELETE FROM inbox WHERE id = ?', item);
    });
  }

  async putBlob(bytes: Uint8Array): Promise<string> {
    const hash = createHash('sha256').update(bytes).digest('hex');
    this.#fenced(() =>
      this.#database.run(
        'INSERT INTO blobs (conversation, hash, bytes) VALUES (?, ?, ?) ON CONFLICT DO NOTHING',
        this.#id,
        hash,
        Buffer.from(bytes),
      ),
    );
    return hash;
  }

  async renew(): Promise<void> {
    this.#fenced(() => {});
  }

  async release(): Promise<void> {
    release(this.#database, this.#id, this.#epoch);
  }

  async deleteConversation(): Promise<void> {
    // People delete a conversation to be rid of what it holds, so its pages are wiped and not just unlinked.
    this.#database.exec('PRAGMA secure_delete = ON');
    this.#fenced(() => {
      for (const table of ['events', 'blobs', 'inbox']) {
        this.#database.run(`DELETE FROM ${table} WHERE conversation = ?`, this.#id);
      }
      this.#database.run('DELETE FROM conversations WHERE id = ?', this.#id);
    });
    this.#database.emptyJournal();
  }

  #advance(events: readonly Event[], last: Event, digest: Digest): void {
    const before = last.seq - events.length;
    const sql = 'UPDATE conversations SET last_seq = ?, updated = ?, digest = ? WHERE id = ? AND last_seq = ?';
    const isNext = this.#database.run(sql, last.seq, last.time, JSON.stringify(digest), this.#id, before);
    if (isNext && events.every(({ seq }, index) => seq === before + index + 1)) return;
    throw notNext(this.#id, events);
  }

  /** Runs `work` in a transaction that also renews the lease, or not at all if the lease has passed on. */
  #fenced(work: () => void): void {
    this.#database.transaction(() => {
      const sql = 'UPDATE conversations SET expires = ? WHERE id = ? AND epoch = ?';
      if (!this.#database.run(sql, Date.now() + LEASE_MS, this.#id, this.#epoch)) throw lostLease(this.#id);
      work();
    });
  }
}
