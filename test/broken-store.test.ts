// A store that is damaged or from a newer version, as users meet it.
import { readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import * as z from 'zod';
import { Database } from '../src/store/database.js';
import { glovebox, runScript } from './support/cli.js';
import { expectClear, expectRefusal } from './support/refusals.js';
import { scratch } from './support/scratch.js';
import { edit, say, sh } from './support/scripted-model.js';
import { startServer } from './support/server.js';

const PAGE_BYTES = 4096;
const DAMAGED = /glovebox.db cannot be used.*It is damaged. Restore it from a backup/;

const storeOf = (box) => join(box.env.GLOVEBOX_HOME, 'glovebox.db');

async function change(box, sql) {
  const database = await Database.open(storeOf(box));
  const [page] = database.rows(z.any(), "SELECT rootpage FROM sqlite_master WHERE name = 'events'");
  database.exec(`${sql}; PRAGMA wal_checkpoint(TRUNCATE)`);
  database.close();
  return page.rootpage;
}

test('a store that is damaged or newer is named and left as it is, and its copy then goes on', async () => {
  const box = scratch();
  const { id } = await runScript(box, [sh('true')]);
  const eventsAt = ((await change(box, 'SELECT 1')) - 1) * PAGE_BYTES;
  const good = readFileSync(storeOf(box));
  const newer = Buffer.from(good);
  // Where SQLite keeps `user_version`.
  newer.writeUInt32BE(99, 60);

  /** In a folder of its own, since this process may still have the first one open. */
  function holding(bytes) {
    const other = scratch();
    other.env.GLOVEBOX_HOME = other.home;
    writeFileSync(storeOf(other), bytes);
    return other;
  }
  for (const [bytes, words] of [
    [Buffer.from(good).fill('x', 0, 100), DAMAGED],
    [good.subarray(0, 5 * PAGE_BYTES), DAMAGED],
    [good.subarray(0, -1000), DAMAGED],
    [newer, /format 99, from a newer Glovebox.*Nothing was changed. Upgrade/],
  ]) {
    const other = holding(bytes);
    const refusals = [glovebox(other, 'resume', id(), 'More.'), glovebox(other, 'serve', '--port', '0')];
    for (const refusal of await Promise.all(refusals)) expectRefusal(refusal, words);
    expect(readFileSync(storeOf(other)).equals(bytes)).toBe(true);
  }

  // A page in the middle is found only by what reads it.
  const spoilt = Buffer.from(good).fill('x', eventsAt, eventsAt + PAGE_BYTES);
  const other = holding(spoilt);
  expectRefusal(await glovebox(other, 'resume', id(), 'More.'), DAMAGED);
  expect(readFileSync(storeOf(other)).equals(spoilt)).toBe(true);
  const { api, events } = await startServer([], { box: other });
  await expect(events(id())).rejects.toThrow(DAMAGED);
  await expect(api.send(id(), { text: 'More.' })).rejects.toThrow(DAMAGED);

  expect((await glovebox(holding(good), 'resume', id(), 'More.')).code).toBe(0);
});

test('a journal whose store is empty is kept, since it may hold the whole log', async () => {
  const box = scratch();
  box.env.GLOVEBOX_HOME = box.home;
  const journal = `${storeOf(box)}-wal`;
  writeFileSync(storeOf(box), '');
  writeFileSync(journal, 'made-up pages');
  expectRefusal(await glovebox(box, 'list'), DAMAGED);
  expect(readFileSync(journal, 'utf8')).toBe('made-up pages');
});

test('with a bad row, and its blobs and checkpoints gone, a conversation says what it lacks and goes on', async () => {
  const box = scratch({ notes: 'old\n' });
  const undo = edit('undo_edit', 'notes');
  const turns = [
    edit('str_replace', 'notes', { old_str: 'old', new_str: 'new' }),
    say('Done.'),
    undo,
    sh('touch more'),
  ];
  const { id, model } = await runScript(box, turns);
  await change(box, "DELETE FROM blobs; UPDATE events SET json = '{\"cut' WHERE type = 'sandbox_started'");
  rmSync(join(box.env.GLOVEBOX_HOME, 'sandboxes', id(), 'checkpoints'), { recursive: true });
  const missing = /A checkpoint is missing.*restore a backup/s;
  expectRefusal(await glovebox(box, 'diff', id()), missing);

  const { api, ended, events, output } = await startServer([], { box, model });
  await expect(api.changes(id())).rejects.toThrow(missing);
  await api.send(id(), { text: 'Undo it.' });
  expect((await ended(id())).status).toBe('finished');
  const warnings = (await events(id())).flatMap(({ type, text }) => (type === 'warning' ? text : []));
  expectClear(warnings.join('\n'), /1 event cannot be read, being damaged/);
  expect(model.results[1]).toMatch(/no longer stored. Edit the file back/);
  expect([box.text('notes'), box.has('more'), model.violations, output.stderr]).toEqual(['new\n', true, [], '']);
});
