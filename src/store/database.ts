// One SQLite file: its format, its transactions, and its faults in plain words.
import { closeSync, existsSync, mkdirSync, openSync } from 'node:fs';
import { dirname } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import * as z from 'zod';
import { codeOf, GloveboxError, messageOf } from '../host/errors.js';
import { adviceFor, refuseIfCutShort } from './advice.js';
import { type Driver, openDriver, type Statement, type Value } from './driver.js';
import { MIGRATIONS } from './migrations.js';
import { StoreFailure } from './refusals.js';

const WAIT_FOR_LOCK_MS = 15_000;
const WAIT_FOR_READERS_MS = 2000;

export class Database {
  readonly path: string;
  #driver: Driver;
  #statements = new Map<string, Statement>();

  private constructor(path: string) {
    this.path = path;
    this.#driver = this.#explained(() => {
      // The log holds the user's code, so nobody else may read it.
      mkdirSync(dirname(path), { recursive: true, mode: 0o700 });
      refuseIfCutShort(path);
      if (!existsSync(path)) closeSync(openSync(path, 'a', 0o600));
      return openDriver(path);
    });
  }

  static async open(path: string): Promise<Database> {
    const database = new Database(path);
    try {
      database.exec(`PRAGMA busy_timeout = ${WAIT_FOR_LOCK_MS}; PRAGMA synchronous = FULL`);
      if (database.version() < MIGRATIONS.length) await database.#migrate();
      return database;
    } catch (error) {
      database.close();
      throw error;
    }
  }

  exec(sql: string): void {
    this.#explained(() => this.#driver.exec(sql));
  }

  /**
   * Returns how many rows changed. Only for use in a transaction, which has the lock already: libsql leaves a prepared
   * statement running if it meets a lock, and SQLite then commits no later write, though each seems to succeed.
   */
  run(sql: string, ...values: Value[]): number {
    return this.#explained(() => Number(this.#prepared(sql).run(...values).changes));
  }

  rows<Row>(schema: z.ZodType<Row>, sql: string, ...values: Value[]): Row[] {
    return this.#explained(() =>
      this.#prepared(sql)
        .all(...values)
        .map((row) => schema.parse(row)),
    );
  }

  /** Its own two statements may meet a lock, so they are not prepared. */
  transaction<Result>(work: () => Result): Result {
    this.exec('BEGIN IMMEDIATE');
    try {
      const result = work();
      this.exec('COMMIT');
      return result;
    } catch (error) {
      this.rollBack();
      throw error;
    }
  }

  rollBack(): void {
    try {
      this.#driver.exec('ROLLBACK');
    } catch {
      // After some errors, such as a full disk, SQLite has rolled back by itself.
    }
  }

  /** It blocks this process while it waits for readers, so it does not wait out a backup, and is then left undone. */
  emptyJournal(): void {
    try {
      this.exec(`PRAGMA busy_timeout = ${WAIT_FOR_READERS_MS}; PRAGMA wal_checkpoint(TRUNCATE)`);
    } finally {
      this.exec(`PRAGMA busy_timeout = ${WAIT_FOR_LOCK_MS}`);
    }
  }

  check(): void {
    const [row] = this.rows(z.object({ quick_check: z.string() }), 'PRAGMA quick_check(1)');
    if (row?.quick_check !== 'ok') throw this.#failure(new Error(`it is malformed (${row?.quick_check})`));
    // Changes nothing, and needs all that a real write needs.
    this.exec(`PRAGMA user_version = ${this.version()}`);
  }

  close(): void {
    this.#statements.clear();
    this.#driver.close();
  }

  #prepared(sql: string): Statement {
    const statement = this.#statements.get(sql) ?? this.#driver.prepare(sql);
    this.#statements.set(sql, statement);
    return statement;
  }

  /** Throws if it is newer than this Glovebox can read. */
  version(): number {
    const [row] = this.rows(z.object({ user_version: z.number() }), 'PRAGMA user_version');
    const version = row?.user_version ?? 0;
    if (version <= MIGRATIONS.length) return version;
    throw new GloveboxError(
      `The store ${this.path} has format ${version}, from a newer Glovebox; this one reads up to ` +
        `${MIGRATIONS.length}. Nothing was changed. Upgrade Glovebox.`,
    );
  }

  async #migrate(): Promise<void> {
    // SQLite does not wait for the lock that this change needs, and another process may be making it too.
    for (let triesLeft = 50; ; triesLeft--) {
      try {
        this.exec('PRAGMA journal_mode = WAL');
        break;
      } catch (error) {
        if (triesLeft === 0 || !/locked/.test(messageOf(error))) throw error;
        await sleep(Math.random() * 50);
      }
    }
    this.transaction(() => {
      for (const migration of MIGRATIONS.slice(this.version())) this.exec(migration);
      this.exec(`PRAGMA user_version = ${MIGRATIONS.length}`);
    });
  }

  #explained<Result>(work: () => Result): Result {
    try {
      return work();
    } catch (error) {
      throw this.#failure(error);
    }
  }

  #failure(error: unknown): GloveboxError {
    const cause = error instanceof z.ZodError ? 'a row is malformed' : messageOf(error);
    const advice = adviceFor(`${codeOf(error)} ${cause}`, this.path);
    return new StoreFailure(`The store ${this.path} cannot be used: ${cause}. ${advice}`, { cause: error });
  }
}
