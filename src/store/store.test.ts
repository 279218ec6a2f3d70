import { readFileSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { asEvents } from '../../test/support/logs.js';
import { scratch } from '../../test/support/scratch.js';
import { Home } from '../conversation/home.js';
import { Database } from './database.js';
import { thisProcess } from './owner.js';
import { openSqliteStore } from './sqlite-store.js';

const digest = { title: 't', workspace: '/w', status: 'idle', steps: 0, cost: 0 };
const messages = (count, firstSeq) =>
  asEvents(
    Array.from({ length: count }, (_, k) => ({ type: 'message', text: `m${k}\0😀` })),
    firstSeq,
  );
const batch = (events, taken = []) => ({ events, taken, digest });

async function open() {
  const box = scratch();
  const home = await Home.open({ env: box.env });
  onTestFinished(() => home.close());
  const path = join(home.folder, 'glovebox.db');
  const raw = await Database.open(path);
  onTestFinished(() => raw.close());
  return { home, store: home.store, lease: await home.store.create('c', digest), raw, path };
}

async function all(iterable) {
  const items = [];
  for await (const item of iterable) items.push(item);
  return items;
}

test('100,001 events come back whole and in order', async () => {
  const { home, lease } = await open();
  const events = messages(100_001);
  await lease.append(batch(events));
  expect(JSON.stringify(await all(home.events('c'))) === JSON.stringify(events)).toBe(true);
  expect(await all(home.events('c', { after: 100_000 }))).toEqual(events.slice(-1));
});

test('a batch that does not continue the log writes nothing', async () => {
  const { home, lease } = await open();
  await expect(lease.append(batch([...messages(1), ...messages(1, 3)]))).rejects.toThrow(/does not continue/);
  expect(await all(home.events('c'))).toEqual([]);
});

test('a live owner is respected until it lets go', async () => {
  const { store, lease } = await open();
  await expect(store.acquire('c')).rejects.toThrow(`in use by process ${process.pid}`);
  await lease.release();
  await store.acquire('c');
  await expect(lease.append(batch(messages(1)))).rejects.toThrow(/no longer owns/);
});

test.each([
  ['whose process id now belongs to another process', { started: '1' }, 60_000, true],
  ['on another machine, which has stopped renewing', { host: 'elsewhere' }, -1, true],
  ['on another machine, which still renews', { host: 'elsewhere' }, 60_000, false],
  ['that is alive but suspended past its lease', {}, -1, false],
])('an owner %s', async (_name, difference, msLeft, isTakenOver) => {
  const { store, lease, raw } = await open();
  raw.run(
    'UPDATE conversations SET owner = ?, expires = ?',
    JSON.stringify({ ...thisProcess(), ...difference }),
    Date.now() + msLeft,
  );
  const succeeds = (promise) =>
    promise.then(
      () => true,
      () => false,
    );
  expect(await succeeds(store.acquire('c'))).toBe(isTakenOver);
  expect(await succeeds(lease.append(batch(messages(1))))).toBe(!isTakenOver);
});

test('an inbox item leaves with the events that deal with it, or not at all', async () => {
  const { store, lease } = await open();
  await store.post('c', { type: 'message', text: 'one' });
  await store.post('c', { type: 'stop' });
  const [first, second] = await store.inbox('c');
  await expect(lease.append(batch(messages(1, 9), [first.id]))).rejects.toThrow();
  expect(await store.inbox('c')).toEqual([first, second]);
  await lease.append(batch(messages(1), [first.id]));
  expect(await store.inbox('c')).toEqual([second]);
});

test('blobs are found by their content, in their own conversation only', async () => {
  const { store, lease } = await open();
  for (const bytes of [new Uint8Array(0), new Uint8Array([0, 255, 10])]) {
    const hash = await lease.putBlob(bytes);
    expect(await lease.putBlob(bytes)).toBe(hash);
    expect(await store.getBlob('c', hash)).toEqual(bytes);
    expect(await store.getBlob('other', hash)).toBeUndefined();
  }
});

test('an unknown, torn or missing event is a stub, and the rest loads', async () => {
  const { home, lease, raw } = await open();
  await lease.append(batch(messages(6)));
  raw.run(`UPDATE events SET json = replace(json, '"message"', '"hologram"') WHERE seq = 2`);
  raw.run('UPDATE events SET json = substr(json, 1, 30) WHERE seq = 3');
  raw.run('DELETE FROM events WHERE seq IN (4, 6)');
  const events = await all(home.events('c'));
  expect(events.map(({ seq, type, reason }) => `${seq} ${reason ?? type}`).join()).toBe(
    '1 message,2 newer,3 damaged,4 damaged,5 message,6 damaged',
  );
  expect(events[1].stored.type).toBe('hologram');
});

test('a store from a newer version is refused and left as it is', async () => {
  const { raw, path } = await open();
  raw.exec('PRAGMA user_version = 99; PRAGMA wal_checkpoint(TRUNCATE)');
  const before = readFileSync(path);
  await expect(openSqliteStore(path)).rejects.toThrow(/format 99, from a newer Glovebox/);
  expect(readFileSync(path).equals(before)).toBe(true);
});

test('a file that is no database is named as damaged', async () => {
  const path = join(scratch().home, 'glovebox.db');
  writeFileSync(path, 'not a database '.repeat(100));
  await expect(openSqliteStore(path)).rejects.toThrow(/glovebox.db cannot be used.*It is damaged/);
});

test('only its user can read the store, and what is deleted is gone from its files', async () => {
  const { home, lease, path } = await open();
  expect([statSync(home.folder).mode & 0o777, statSync(path).mode & 0o777]).toEqual([0o700, 0o600]);
  await lease.append(batch(asEvents([{ type: 'message', text: 'made-up-private-words' }])));
  await lease.release();
  await home.delete('c');
  expect(await home.list()).toEqual([]);
  for (const file of [path, `${path}-wal`]) expect(readFileSync(file).includes('made-up-private-words')).toBe(false);
});
