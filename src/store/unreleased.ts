// Leases that this process has given up while SQLite could not be written, as on a full disk. The store still names
// this process, which is alive, so without more nobody could take the conversation for as long as it lives.
import { existsSync } from 'node:fs';
import type { Database } from './database.js';
import { shareDatabase } from './shared-database.js';

const TRY_EVERY_MS = 1000;

const unreleased = new Set<string>();

/** If it throws, the lease is free for this process at once, and for others as soon as that can be written. */
export function release(database: Database, id: string, epoch: number): void {
  try {
    write(database, id, epoch);
  } catch (error) {
    if (!isUnreleased(database, id, epoch)) keepTrying(database.path, id, epoch);
    throw error;
  }
}

export function isUnreleased({ path }: Database, id: string, epoch: number): boolean {
  return unreleased.has(keyOf(path, id, epoch));
}

function keepTrying(path: string, id: string, epoch: number): void {
  const key = keyOf(path, id, epoch);
  const tryLater = () => void setTimeout(() => attempt().catch(tryLater), TRY_EVERY_MS).unref();
  const attempt = async () => {
    // The lease's own connection may be closed by now.
    const shared = existsSync(path) ? await shareDatabase(path) : undefined;
    try {
      if (shared) write(shared.database, id, epoch);
      unreleased.delete(key);
    } finally {
      shared?.release();
    }
  };
  unreleased.add(key);
  tryLater();
}

function write(database: Database, id: string, epoch: number): void {
  const sql = 'UPDATE conversations SET owner = NULL, epoch = epoch + 1 WHERE id = ? AND epoch = ?';
  database.transaction(() => database.run(sql, id, epoch));
}

function keyOf(path: string, id: string, epoch: number): string {
  return `${id} ${epoch} ${path}`;
}
