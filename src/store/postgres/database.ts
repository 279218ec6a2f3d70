// One pool of connections to PostgreSQL, which all the stores of a process share.
// Every write is ONE statement, so a process that freezes holds no lock. Every statement may be sent twice with the
// effect of once, so after a lost connection it is simply sent again.
import { setTimeout as sleep } from 'node:timers/promises';
import pg from 'pg';
import * as z from 'zod';
import { codeOf, GloveboxError, messageOf, UsageError } from '../../host/errors.js';
import { StoreFailure } from '../refusals.js';
import { MIGRATIONS } from './migrations.js';

const POOL_SIZE = 10;
/** How long a statement waits for a database that is away. */
const PATIENCE_MS = 120_000;
const CONNECT_MS = 10_000;
/** A cut cable gives no error, only silence. */
const ANSWER_MS = 60_000;
/** SQLSTATEs: a lost connection, a server that is stopping, starting or full, a standby, and a clash of transactions. */
const PASSING = /^(08...|57P0[1235]|53300|25006|40001|40P01)$/;
const NO_SUCH_TABLE = '42P01';
/** By SQLSTATE: a full disk, and a database that takes no writes. */
const ADVICE: Record<string, string> = {
  '53100': 'Free some space on its disk and try again; all that was logged is safe.',
  '25006': 'Let it take writes, or name the primary in GLOVEBOX_DATABASE_URL.',
};

export type Value = string | number | boolean | null | Uint8Array | readonly Value[];

export class Database {
  readonly #url: string;
  readonly #pool: pg.Pool;
  #patienceMs = 0;

  private constructor(url: string) {
    this.#url = url;
    this.#pool = new pg.Pool({ ...this.#config, max: POOL_SIZE, query_timeout: ANSWER_MS, allowExitOnIdle: true });
    // The statement that meets a broken connection deals with it.
    this.#pool.on('error', () => {}).on('connect', (client) => client.on('error', () => {}));
  }

  /** Fails at once if it cannot be reached. */
  static async open(url: string): Promise<Database> {
    if (!/^postgres(ql)?:\/\//i.test(url)) {
      throw new UsageError('GLOVEBOX_DATABASE_URL must look like postgres://USER:PASSWORD@HOST:5432/DATABASE.');
    }
    const database = new Database(url);
    try {
      await database.#migrate();
    } catch (error) {
      await database.close();
      throw error instanceof GloveboxError ? error : database.#failure(error);
    }
    database.#patienceMs = PATIENCE_MS;
    return database;
  }

  async rows<Row>(schema: z.ZodType<Row>, sql: string, ...values: Value[]): Promise<Row[]> {
    const { rows } = await this.query(sql, values.map(withoutNul));
    const { data } = z.array(schema).safeParse(rows);
    if (data) return data;
    throw this.#failure(new Error('a row is malformed'));
  }

  /** Returns how many rows it changed, or gave. */
  async run(sql: string, ...values: Value[]): Promise<number> {
    return (await this.query(sql, values.map(withoutNul))).rowCount ?? 0;
  }

  async query(sql: string, values?: unknown[]): Promise<pg.QueryResult> {
    let firstFailure: number | undefined;
    for (let pause = 20; ; pause = Math.min(pause * 2, 500)) {
      try {
        return await this.#pool.query(sql, values);
      } catch (error) {
        firstFailure ??= performance.now();
        const isPassing = !(error instanceof pg.DatabaseError) || PASSING.test(error.code ?? '');
        const isOver = this.#pool.ending || performance.now() - firstFailure >= this.#patienceMs;
        if (!isPassing || isOver) throw this.#failure(error);
        await sleep(pause * (0.5 + Math.random()));
      }
    }
  }

  /** A connection outside the pool, for LISTEN or a long transaction. The caller ends it. */
  async connect(): Promise<pg.Client> {
    const client = new pg.Client(this.#config).on('error', () => {});
    await client.connect().catch((error: unknown) => Promise.reject(this.#failure(error)));
    return client;
  }

  /** From now on, nothing waits for a database that is away. */
  stopWaiting(): void {
    this.#patienceMs = 0;
  }

  close(): Promise<void> {
    return this.#pool.end();
  }

  get #config(): pg.ClientConfig {
    return {
      connectionString: this.#url,
      fallback_application_name: 'glovebox',
      connectionTimeoutMillis: CONNECT_MS,
      keepAlive: true,
      keepAliveInitialDelayMillis: 10_000,
      types: { getTypeParser: (oid, format) => (oid === INT8 ? Number : pg.types.getTypeParser(oid, format)) },
    };
  }

  async #migrate(): Promise<void> {
    const version = await versionOf(this.#pool).catch((error) => {
      return codeOf(error) === NO_SUCH_TABLE ? 0 : Promise.reject(error);
    });
    if (version === MIGRATIONS.length) return;
    const client = await this.connect();
    try {
      // Whoever comes second waits here, and then finds nothing left to do.
      await client.query(`BEGIN; SET LOCAL idle_in_transaction_session_timeout = '30s';
        SELECT pg_advisory_xact_lock(0, 0);
        CREATE TABLE IF NOT EXISTS migrations (version integer PRIMARY KEY, at timestamptz NOT NULL DEFAULT now())`);
      const { rows } = await client.query("SELECT current_setting('server_encoding') AS encoding");
      if (rows[0].encoding !== 'UTF8') throw new Error(`its encoding is ${rows[0].encoding}, and must be UTF8`);
      const done = await versionOf(client);
      for (const [index, migration] of [...MIGRATIONS.entries()].slice(done)) {
        await client.query(`${migration}; INSERT INTO migrations (version) VALUES (${index + 1})`);
      }
      await client.query('COMMIT');
    } finally {
      await client.end();
    }
  }

  /** It names neither the URL nor its password, and keeps no cause that might. */
  #failure(error: unknown): GloveboxError {
    const said = messageOf(error) || codeOf(error) || 'no answer';
    const cause = secretsIn(this.#url).reduce((text, secret) => text.replaceAll(secret, '…'), said);
    const advice = ADVICE[codeOf(error) ?? ''] ?? 'Check that it is up, and what GLOVEBOX_DATABASE_URL names.';
    return new StoreFailure(`The PostgreSQL database cannot be used: ${cause}. ${advice}`);
  }
}

const { INT8 } = pg.types.builtins;

async function versionOf(client: pg.Pool | pg.Client): Promise<number> {
  const { rows } = await client.query('SELECT coalesce(max(version), 0) AS version FROM migrations');
  const version = z.number().parse(rows[0].version);
  if (version <= MIGRATIONS.length) return version;
  throw new GloveboxError(
    `The PostgreSQL database has format ${version}, from a newer Glovebox; this one reads up to ` +
      `${MIGRATIONS.length}. Nothing was changed. Upgrade Glovebox.`,
  );
}

function secretsIn(url: string): string[] {
  const password = /^[^/]*\/\/[^:]*:(.+)@/.exec(url)?.[1];
  return password ? [url, password] : [url];
}

/** PostgreSQL refuses it in text. No id or hash has one, and JSON escapes it, so this only makes a search find nothing. */
function withoutNul(value: Value): Value {
  return typeof value === 'string' ? value.replaceAll('\0', '\uFFFD') : value;
}
