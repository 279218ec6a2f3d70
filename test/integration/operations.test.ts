// Backups, the move and readiness on a real PostgreSQL, and metrics and traces as their own tools read them.
import { execFileSync } from 'node:child_process';
import { once } from 'node:events';
import { readdirSync } from 'node:fs';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { buffer } from 'node:stream/consumers';
import { afterAll, expect, onTestFinished, test } from 'vitest';
import { backUp, Home, moveToPostgres, restore } from '../../src/index.js';
import { removePrivateFolder } from '../../src/sandbox/mounts/private-folder.js';
import { openTransfer } from '../../src/store/transfer.js';
import { backUpUnderLoad } from '../support/backups.js';
import { start, until } from '../support/cli.js';
import { converse } from '../support/conversation.js';
import { inMatrix } from '../support/matrix.js';
import { startPostgres } from '../support/postgres.js';
import { cached, fromCondaForge, run } from '../support/programs.js';
import { patiently, startReplicas } from '../support/replicas.js';
import { scratch } from '../support/scratch.js';
import { say, sh } from '../support/scripted-model.js';
import { SERVER_TOKEN, serverInProcess, startServer } from '../support/server.js';

const DIGEST = { title: 'A', workspace: '/w', status: 'idle', steps: 0, cost: null } as const;
let postgres: Awaited<ReturnType<typeof startPostgres>>;
afterAll(() => postgres?.close());

async function newDatabase(skip) {
  postgres ??= await startPostgres(skip);
  return { GLOVEBOX_DATABASE_URL: await postgres.newDatabase() };
}

test('a backup of PostgreSQL under load restores whole into both databases', async ({ skip }) => {
  await backUpUnderLoad(await newDatabase(skip), [await newDatabase(skip), {}], 3);
});

test('a backup of SQLite under load restores whole into PostgreSQL', async ({ skip }) => {
  await backUpUnderLoad({}, [await newDatabase(skip)], 2);
});

inMatrix('two replicas under load are backed up, lost with their state folder, and restored', async ({ skip }) => {
  postgres ??= await startPostgres(skip);
  let isOver = false;
  const decide = ({ serial }) => (isOver ? say('Done.') : sh(`echo ${serial} >> ledger; sleep 0.2`));
  const { box, env, add } = await startReplicas(postgres, decide);
  const replicas = await Promise.all([add('all'), add('all')]);
  const ids = [await replicas[0].begin('a', { mode: 'overlay' }), await replicas[1].begin('b', { mode: 'overlay' })];
  const checkpointsOf = async (id) => (await replicas[0].events(id)).filter(({ type }) => type === 'checkpoint');
  for (const id of ids) await patiently(async () => (await checkpointsOf(id)).length >= 3);
  const file = join(box.home, 'a.backup');
  expect(await start(box, ['backup', file], { env }).done).toMatchObject({ code: 0, stderr: '' });
  for (const { child } of replicas) child.kill('SIGTERM');
  await Promise.all(replicas.map(({ done }) => done));
  await removePrivateFolder(box.env.GLOVEBOX_HOME);

  isOver = true;
  Object.assign(env, await newDatabase(skip));
  expect(await start(box, ['restore', file], { env }).done).toMatchObject({ code: 0, stderr: '' });
  const restored = await add('all');
  for (const id of ids) {
    expect((await restored.ended(id)).status).toBe('finished');
    expect((await start(box, ['diff', id], { env }).done).stdout).toContain('+++ b/ledger');
  }
  expect(restored.output.stderr).toBe('');
});

test('an installation moves to PostgreSQL, once, and only while nothing runs', async ({ skip }) => {
  const box = scratch();
  const env = { ...box.env, ...(await newDatabase(skip)) };
  const scene = await converse(box, [sh('echo 1 > made'), say('Done.'), say('Again.')]);
  await scene.run();
  const { id } = scene.conversation;
  await expect(moveToPostgres({ env })).rejects.toThrow('is in use');
  const old = await scene.leave();
  await old.send(id, 'Once more.');
  const child = await old.store.create('child', { ...DIGEST, parent: id });
  await child.putBlob(Buffer.alloc(2 ** 20, '\0é'));
  await child.release();
  const keys = ['a\0é', ...Array.from({ length: 1200 }, (_, index) => `k${index}`)];
  await old.store.records.write(keys.map((key) => ({ kind: 'odd', key, json: '"\\u0000"' })));

  const { code, stdout } = await start(box, ['move-to-postgres'], { env }).done;
  expect([code, stdout]).toEqual([0, expect.stringMatching(/2 conversations, .*1 blob, 1 inbox item/)]);
  await expect(moveToPostgres({ env })).rejects.toThrow('is not empty');
  await using home = await Home.open({ env });
  expect(await home.list()).toEqual(await old.list());
  expect(await home.list({ parent: id })).toHaveLength(1);
  expect(await home.store.records.list('odd', { limit: 2000 })).toEqual(
    await old.store.records.list('odd', { limit: 2000 }),
  );
  await home.send(id, 'And this.');
  expect((await home.store.inbox(id)).map(({ text }) => text)).toEqual(['Once more.', 'And this.']);
  await scene.reopen({ env });
  expect((await scene.run()).message).toBe('Again.');
  expect(await home.changes(id)).toMatchObject([{ path: 'made' }]);

  const file = join(box.home, 'a.backup');
  const elsewhere = { ...env, GLOVEBOX_HOME: join(box.home, 'fresh') };
  await expect(backUp(file, { env: elsewhere })).rejects.toThrow('the checkpoints of none of these conversations');
  await backUp(file, { env });
  await expect(restore(file, { env: elsewhere })).rejects.toThrow('The PostgreSQL database is not empty');
  expect(readdirSync(elsewhere.GLOVEBOX_HOME)).toEqual([]);

  await using transfer = await openTransfer(home.folder, env);
  for await (const row of transfer.dump()) {
    expect(row.kind).not.toBe('later');
    if (row.table === 'conversations') await home.store.records.write([{ kind: 'later', key: row.id, json: '1' }]);
  }
});

test('a replica is not ready while its database is away, or once it drains', async ({ skip }) => {
  const { url, service } = await serverInProcess({ env: await newDatabase(skip) });
  const status = async (path) =>
    (await fetch(url + path, { headers: { authorization: `Bearer ${SERVER_TOKEN}` } })).status;
  await until(async () => (await status('/ready')) === 200);
  await postgres.stop();
  const away = await Promise.all(['/ready', '/health', '/metrics'].map(status)).finally(() => postgres.start());
  expect(away).toEqual([503, 200, 200]);
  await until(async () => (await status('/ready')) === 200);
  await service.replica.drain();
  expect(await status('/ready')).toBe(503);
});

const PARSE = `
import sys
from prometheus_client.parser import text_string_to_metric_families
for family in text_string_to_metric_families(sys.stdin.read()):
    for sample in family.samples:
        print(family.type, sample.name, sample.labels, sample.value)`;
const DECODE = `
import sys
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest
print(ExportTraceServiceRequest.FromString(sys.stdin.buffer.read()))`;

test("Prometheus's parser for Python reads the metrics, and OpenTelemetry's decoder the traces", async ({ skip }) => {
  const python = join(await fromCondaForge('python=3.12.15', skip), 'python');
  const packages = ['opentelemetry-proto==1.45.2', 'prometheus-client==0.26.0'];
  const decoder = await cached(packages.join('+').replaceAll('==', '-'), (folder) =>
    run(python, ['-m', 'pip', 'install', '--quiet', '--target', folder, ...packages]),
  );
  const bodies = [];
  const collector = createServer(async (incoming, outgoing) => {
    if (incoming.url === '/v1/traces') bodies.push(await buffer(incoming));
    outgoing.end();
  });
  await once(collector.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => void collector.close());
  const env = {
    OTEL_EXPORTER_OTLP_ENDPOINT: `http://127.0.0.1:${collector.address().port}`,
    OTEL_SERVICE_NAME: 'shop',
  };
  const server = await startServer([sh('true'), say('Done.')], { env });
  await server.ended(await server.begin());

  const response = await fetch(`${server.url}/metrics`, { headers: { authorization: `Bearer ${SERVER_TOKEN}` } });
  const input = await response.text();
  const samples = String(execFileSync(python, ['-c', PARSE], { input, env: { PYTHONPATH: decoder } }));
  expect(samples).toContain("counter glovebox_runs_total {'status': 'finished'} 1");
  expect(samples).toContain('histogram glovebox_run_duration_seconds_count {} 1');
  expect(samples).not.toMatch(/^(unknown|untyped)/m);

  await server.kill('SIGTERM');
  // Protocol buffers that follow each other read as one.
  const options = { input: Buffer.concat(bodies), env: { PYTHONPATH: decoder }, maxBuffer: 2 ** 26 };
  const spans = String(execFileSync(python, ['-c', DECODE], options));
  const names = ['shop', 'POST /v1/conversations', 'invoke_agent', 'chat openai/gpt-4o', 'execute_tool run_command'];
  for (const name of names) expect(spans).toContain(`"${name}"`);
});
