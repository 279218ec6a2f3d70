import { readdirSync, readlinkSync, renameSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import * as z from 'zod';
import { scratch } from '../../test/support/scratch.js';
import { digest } from '../../test/support/store-cases.js';
import { Database } from './database.js';
import { shareDatabase } from './shared-database.js';
import { listing, openSqliteStore } from './sqlite-store.js';

async function open(path: string) {
  const store = await openSqliteStore(path);
  onTestFinished(() => store.close());
  return store;
}

function descriptorsOf(path: string): string[] {
  return readdirSync('/proc/self/fd').filter((name) => {
    try {
      return readlinkSync(`/proc/self/fd/${name}`) === path;
    } catch {
      return false;
    }
  });
}

test('stores that come and go leave no descriptor, and closing one twice does not close the others', async () => {
  const path = join(scratch().home, 'glovebox.db');
  const lasting = await open(path);
  const passing = await Promise.all(Array.from({ length: 20 }, () => openSqliteStore(path)));
  for (const [index, store] of passing.entries()) await store.create(`c${index}`, digest);
  for (const store of [...passing, ...passing]) await store.close();
  expect(descriptorsOf(path)).toHaveLength(1);
  expect(await lasting.list({ limit: 100 })).toHaveLength(20);
});

test('a store that has taken the place of an open one is opened anew', async () => {
  const folder = join(scratch().home, 'state');
  await (await open(join(folder, 'glovebox.db'))).create('c', digest);
  renameSync(folder, `${folder}-moved`);
  expect(await (await open(join(folder, 'glovebox.db'))).list({ limit: 1 })).toEqual([]);
});

test('a search passes over the conversations that cannot match, in any letter case', async () => {
  const store = await open(join(scratch().home, 'glovebox.db'));
  await store.create('a1', { ...digest, title: 'Mend the CART', workspace: '/projects/shop' });
  await store.create('b2', { ...digest, title: 'Mend the docs', workspace: '/projects/shop' });
  const found = async (...hints: string[]) => (await store.list({ hints, limit: 9 })).map(({ id }) => id);
  expect([await found('cart', 's/shop'), await found('b2'), await found('cart', 'docs')]).toEqual([['a1'], ['b2'], []]);
});

test.each([
  [{ parent: null }, /^SEARCH conversations USING INDEX conversations_by_parent \(<expr>=\?\)$/],
  [{ parent: 'c', after: { updated: '2026', id: 'c' } }, /^SEARCH .*_by_parent \(<expr>=\? AND updated<\?\)$/],
  [{ parent: null, idPrefix: 'c' }, /^SEARCH .* \(id>\? AND id<\?\)/],
])('the list for %j reads only the conversations that it gives', async (query, plan) => {
  const database = await Database.open(join(scratch().home, 'glovebox.db'));
  onTestFinished(() => database.close());
  const { sql, values } = listing({ ...query, limit: 50 });
  const steps = database.rows(z.object({ detail: z.string() }), `EXPLAIN QUERY PLAN ${sql}`, ...values);
  expect(steps.map(({ detail }) => detail).join('; ')).toMatch(plan);
});

test.each(['post', 'create', 'release'] as const)('after %s has met a lock, each write is committed', async (name) => {
  const path = join(scratch().home, 'glovebox.db');
  const store = await open(path);
  const ours = await shareDatabase(path);
  onTestFinished(ours.release);
  ours.database.exec('PRAGMA busy_timeout = 0');
  const theirs = await Database.open(path);
  onTestFinished(() => theirs.close());
  const lease = await store.create('first', digest);
  const writes = {
    post: () => store.post('first', { type: 'pause' }),
    create: () => store.create('refused', digest),
    release: () => lease.release(),
  };
  theirs.exec('BEGIN IMMEDIATE');
  await expect(writes[name]()).rejects.toThrow('Another program is holding it.');
  theirs.rollBack();

  const committed = (table: string) => theirs.rows(z.unknown(), `SELECT * FROM ${table}`).length;
  if (name !== 'create') {
    await store.create('second', digest);
    expect(committed('conversations')).toBe(2);
  }
  await writes.post();
  expect(committed('inbox')).toBe(1);
});
