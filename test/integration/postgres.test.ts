import { afterAll, beforeAll, expect, onTestFinished, test } from 'vitest';
import { moveToPostgres } from '../../src/index.js';
import { MIGRATIONS } from '../../src/store/postgres/migrations.js';
import { openPostgresStore } from '../../src/store/postgres/store.js';
import { start, until } from '../support/cli.js';
import { contentsOf, fixtures, KEEP_ALL, shownBy, unpackHere } from '../support/pins/stored.js';
import { DATABASE_PASSWORD, lossyRoute, startPostgres } from '../support/postgres.js';
import { expectRefusal } from '../support/refusals.js';
import { scratch } from '../support/scratch.js';
import { scriptedModel, sh } from '../support/scripted-model.js';
import { serverInProcess } from '../support/server.js';
import { batch, digest, messages, storeCases } from '../support/store-cases.js';

let postgres: Awaited<ReturnType<typeof startPostgres>>;
beforeAll(async () => {
  postgres = await startPostgres();
});
afterAll(() => postgres?.close());

storeCases(async () => {
  const url = await postgres.newDatabase();
  return { env: { GLOVEBOX_DATABASE_URL: url }, sql: (text) => postgres.query(url, text) };
});

async function open(url) {
  const store = await openPostgresStore(url, 600);
  onTestFinished(() => store.close());
  return store;
}

test("a lease ends by the database's clock, even if its owner is alive, and the old epoch is fenced out", async () => {
  const url = await postgres.newDatabase();
  const store = await open(url);
  const old = await store.create('c', digest);
  const lapse = () => postgres.query(url, "UPDATE conversations SET expires = now() - interval '1 second'");
  await lapse();
  await old.renew();
  await expect(store.acquire('c')).rejects.toThrow('in use');
  await lapse();
  const current = await store.acquire('c');
  await expect(old.append(batch(messages(1)))).rejects.toThrow('no longer owns');
  await expect(old.putBlob(new Uint8Array(1))).rejects.toThrow('no longer owns');
  await expect(old.renew()).rejects.toThrow('no longer owns');
  await old.release();
  await current.append(batch(messages(1)));
});

test('a write whose commit went unheard is neither lost nor doubled', async () => {
  const route = await lossyRoute(await postgres.newDatabase());
  onTestFinished(route.close);
  const store = await open(route.url);
  route.loseAnswerTo('INSERT INTO conversations');
  await (await store.create('c', digest)).release();
  route.loseAnswerTo('SET owner = $3');
  const lease = await store.acquire('c');
  route.loseAnswerTo('INSERT INTO events');
  await lease.append(batch(messages(2)));
  await lease.append(batch(messages(1, 3)));
  route.loseAnswerTo('INSERT INTO inbox');
  await store.post('c', { type: 'stop' });
  route.loseAnswerTo('write_records');
  expect(await store.records.write([{ kind: 'claim', key: 'a', json: '1', expected: null }])).toBe(true);
  expect(route.lost).toBe(5);
  expect((await store.read('c', { limit: 9 })).map(({ seq }) => seq)).toEqual([1, 2, 3]);
  expect(await store.inbox('c')).toHaveLength(1);
});

test('an answer that comes after the lease has passed on is not acted on', async () => {
  const url = await postgres.newDatabase();
  const store = await openPostgresStore(url, 1);
  onTestFinished(() => store.close());
  const lease = await store.create('c', digest);
  // As for a process that is frozen between the commit and its answer.
  await postgres.query(
    url,
    `CREATE FUNCTION overtake() RETURNS trigger LANGUAGE plpgsql AS
       $$ BEGIN PERFORM pg_sleep(1); UPDATE conversations SET epoch = epoch + 1; RETURN NULL; END $$;
     CREATE TRIGGER late AFTER INSERT ON events EXECUTE FUNCTION overtake()`,
  );
  await expect(lease.append(batch(messages(1)))).rejects.toThrow('no longer owns');
  expect(await store.read('c', { limit: 9 })).toHaveLength(1);
});

test('a write waits out a crash of the database', async () => {
  const store = await open(await postgres.newDatabase());
  const lease = await store.create('c', digest);
  await lease.append(batch(messages(1)));
  await postgres.stop();
  await Promise.all([lease.append(batch(messages(1, 2))), postgres.start()]);
  expect((await store.read('c', { limit: 9 })).map(({ seq }) => seq)).toEqual([1, 2]);
});

test('many who start at once migrate once, and a newer format is refused', async () => {
  const url = await postgres.newDatabase();
  await Promise.all(Array.from({ length: 8 }, (_, index) => open(`${url}&application_name=replica${index}`)));
  expect(await postgres.query(url, 'SELECT FROM migrations')).toHaveLength(MIGRATIONS.length);
  await postgres.query(url, 'INSERT INTO migrations (version) VALUES (99)');
  const box = scratch();
  for (const args of [['list'], ['serve', '--port', '0']]) {
    const refusal = await start(box, args, { env: { GLOVEBOX_DATABASE_URL: url } }).done;
    expectRefusal(refusal, /format 99, from a newer Glovebox.*Nothing was changed. Upgrade/);
  }
  expect(await postgres.query(url, 'SELECT FROM migrations')).toHaveLength(MIGRATIONS.length + 1);
});

test('a run hears a stop from another process', async () => {
  const box = scratch();
  const model = await scriptedModel([sh('touch begun; sleep 600', { timeout: 600 })]);
  const env = {
    GLOVEBOX_DATABASE_URL: await postgres.newDatabase(),
    LLM_MODEL: 'openai/gpt-4o',
    LLM_BASE_URL: model.url,
  };
  const running = start(box, ['run', 'Wait.', '--json'], { env });
  await until(() => box.has('begun') && running.output.events().length > 0);
  expect(await start(box, ['stop', running.output.id()], { env }).done).toMatchObject({ code: 0 });
  expect((await running.done).events().at(-1)).toMatchObject({ type: 'run_ended', status: 'interrupted' });
});

test('the command line runs on it, and its URL reaches no sandbox and no message', async () => {
  const box = scratch();
  const url = await postgres.newDatabase();
  const model = await scriptedModel([sh('env')]);
  const env = { GLOVEBOX_DATABASE_URL: url, LLM_MODEL: 'openai/gpt-4o', LLM_BASE_URL: model.url };
  const glovebox = (args, more) => start(box, args, { env: { ...env, ...more } }).done;
  expect(await glovebox(['run', 'Look.', '--sandbox', 'local'])).toMatchObject({ code: 0 });
  const log = JSON.stringify(await postgres.query(url, 'SELECT json FROM events'));
  expect(log).toContain('TMPDIR=');
  expect(log).not.toContain(DATABASE_PASSWORD);

  const refusals = [
    [['run', 'Look.', '--secret', 'GLOVEBOX_DATABASE_URL'], url, 'must stay outside the sandbox'],
    [['list'], url.replace(DATABASE_PASSWORD, `${DATABASE_PASSWORD}x`), 'password authentication failed'],
    [['list'], `${url}/nowhere`, 'cannot be used'],
    [['list'], url.replace('localhost', '[bad'), 'cannot be used'],
    [['list'], url.replace('postgres:', 'mysql:'), 'must look like'],
  ];
  for (const [args, given, words] of refusals) {
    const { stdout, stderr } = await glovebox(args, { GLOVEBOX_DATABASE_URL: given, GLOVEBOX_DEBUG: '1' });
    expect(stderr).toContain(words);
    expect(stdout + stderr).not.toContain(DATABASE_PASSWORD);
  }
});

test.each(fixtures())('%s, which an earlier version stored, moves to PostgreSQL and reads the same', async (name) => {
  const { box, expected } = unpackHere(name);
  const env = { GLOVEBOX_DATABASE_URL: await postgres.newDatabase() };
  await moveToPostgres({ env: { ...box.env, ...env } });
  box.sh('rm "$GLOVEBOX_HOME"/glovebox.db*');
  const server = await serverInProcess({ box, env, retention: KEEP_ALL });
  expect(await contentsOf(server.service.home)).toMatchObject(expected.conversations);
  expect(await shownBy(server, expected.server.asked)).toMatchObject(expected.server.shown);
});
