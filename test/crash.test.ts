// The real process, really killed.
import { existsSync, readFileSync, statSync, truncateSync } from 'node:fs';
import { join } from 'node:path';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { Database } from '../src/store/database.js';
import { glovebox, modelFlags, runScript, start, until } from './support/cli.js';
import { scratch } from './support/scratch.js';
import { say, scriptedModel, sh } from './support/scripted-model.js';

const run = (box, model, ...args) => start(box, ['run', 'Do it.', ...modelFlags(model), '--json', ...args]);
const ofType = (events, type) => events.filter((event) => event.type === type);

test.each(['bubblewrap', 'local'])('killed in a command, on %s: it stops, and is never run again', async (sandbox) => {
  const box = scratch();
  const calls = [
    ...sh('echo x >> once; while :; do echo >> beats; sleep .02; done').calls,
    ...sh('touch second').calls,
  ];
  const model = await scriptedModel([{ calls }, sh('touch after')]);
  const first = run(box, model, '--sandbox', sandbox);
  await until(() => box.has('beats'));
  first.child.kill('SIGKILL');
  const killed = await first.done;
  await until(() => box.sh('rm -f beats; sleep .3; ls') === 'once\n');
  expect((await glovebox(box, 'list')).stdout).toContain('crashed');

  expect((await glovebox(box, 'resume', killed.id())).code).toBe(0);
  expect((await glovebox(box, 'resume', killed.id(), 'And again.')).code).toBe(0);
  expect(model.results.slice(0, 2)).toEqual([
    expect.stringContaining('outcome unknown'),
    expect.stringContaining('not run'),
  ]);
  expect([box.text('once'), box.has('second'), box.has('after')]).toEqual(['x\n', false, true]);
  const log = (await glovebox(box, 'log', killed.id(), '--json')).events();
  expect(log.slice(0, killed.events().length)).toEqual(killed.events());
  expect(ofType(log, 'observation')).toHaveLength(3);
});

test('killed again and again at seeded points, it loses no printed event and runs nothing twice', async () => {
  const box = scratch();
  const model = await scriptedModel(Array.from({ length: 60 }, (_, k) => sh(`echo ${k} >> steps`)));
  const printed = [];
  let current = run(box, model);
  for (const count of fc.sample(fc.integer({ min: 1, max: 12 }), { seed: 5, numRuns: 6 })) {
    const { child, output, done } = current;
    child.stdout.on('data', () => output.events().length >= count && child.kill('SIGKILL'));
    printed.push(...(await done).events());
    current = start(box, ['resume', printed[0].conversation, '--json']);
  }
  expect((await current.done).code).toBe(0);
  const log = (await glovebox(box, 'log', printed[0].conversation, '--json')).events();
  for (const event of printed) expect(log[event.seq - 1]).toEqual(event);
  const done = box.text('steps').trim().split('\n');
  expect(new Set(done).size).toBe(done.length);
  expect(done.at(-1)).toBe('59');
  const ids = (type) => ofType(log, type).map(({ callId }) => callId);
  expect(ids('observation')).toEqual(expect.arrayContaining(ids('action')));
  expect(new Set(ids('observation')).size).toBe(ids('observation').length);
  expect(model.violations).toEqual([]);
});

test('a last write that a power cut tore is dropped, the rest loads, and the log says so', async () => {
  const box = scratch();
  const model = await scriptedModel([sh('echo x >> once; sleep 99')]);
  const first = run(box, model);
  await until(() => box.has('once'));
  first.child.kill('SIGKILL');
  const killed = await first.done;
  const journal = join(box.env.GLOVEBOX_HOME, 'glovebox.db-wal');
  truncateSync(journal, statSync(journal).size - 100);
  const resumed = await glovebox(box, 'resume', killed.id());
  expect(resumed.code).toBe(0);
  expect(resumed.stdout).toMatch(/cut off after event \d+/);
  expect(box.text('once')).toBe('x\n');
});

test('an event of an unknown kind shows as a stub, and the conversation lists and goes on', async () => {
  const box = scratch();
  const { id, model } = await runScript(box, [sh('true'), say('Done.')]);
  const database = await Database.open(join(box.env.GLOVEBOX_HOME, 'glovebox.db'));
  database.run(`UPDATE events SET json = replace(json, '"type":"observation"', '"type":"hologram"')`);
  database.close();
  expect((await glovebox(box, 'list')).stdout).toContain(id());
  expect((await glovebox(box, 'log', id())).stdout).toMatch(/Event \d+ is of a kind this version does not know/);
  const resumed = await glovebox(box, 'resume', id(), 'More.');
  expect([resumed.code, model.violations]).toEqual([0, []]);
  expect(resumed.stdout).toContain('1 event cannot be read');
});

test("what a killed run left for the user's git to obey is set aside on resume", async () => {
  const box = scratch();
  box.sh('git init -q');
  const model = await scriptedModel([sh('echo ../other > .git/commondir; sleep 99')]);
  const first = run(box, model);
  await until(() => existsSync(box.path('.git/commondir')) && readFileSync(box.path('.git/commondir')).length > 0);
  first.child.kill('SIGKILL');
  expect((await glovebox(box, 'resume', (await first.done).id())).stdout).toContain('set aside');
  expect(box.has('.git/commondir')).toBe(false);
});
