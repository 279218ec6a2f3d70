// The real process, really killed.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, readFileSync, statSync, truncateSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { Home } from '../src/conversation/home.js';
import { Database } from '../src/store/database.js';
import { glovebox, modelFlags, runScript, start, until } from './support/cli.js';
import { marked } from './support/marked.js';
import { scratch } from './support/scratch.js';
import { edit, say, scriptedModel, sh } from './support/scripted-model.js';
import { digest } from './support/store-cases.js';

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

test('the draft of an edit that was cut off is removed, and no other file', async () => {
  const box = scratch({ notes: 'old\n', '.glovebox-draft-other-1': '' });
  const model = await scriptedModel([edit('str_replace', 'notes', { old_str: 'old', new_str: 'new' })]);
  const { id, events } = await run(box, model).done;
  // As a kill between the draft and its rename leaves things. The seeded kills meet that moment only by chance.
  const { seq } = ofType(events(), 'action')[0];
  const database = await Database.open(join(box.env.GLOVEBOX_HOME, 'glovebox.db'));
  database.exec(`DELETE FROM events WHERE seq > ${seq};
    UPDATE conversations SET last_seq = ${seq}, digest = json_set(digest, '$.status', 'running')`);
  database.close();
  box.sh('mv notes .glovebox-draft-notes-1; echo old > notes');
  expect((await glovebox(box, 'resume', id())).code).toBe(0);
  expect(box.sh('LC_ALL=C ls -A; cat notes')).toBe('.glovebox-draft-other-1\nnotes\nold\n');
});

test('a sandbox that a kill left waiting for its start is ended on resume', async () => {
  const box = scratch();
  const first = run(box, await scriptedModel([sh('touch begun; sleep 99')]));
  await until(() => box.has('begun') && first.output.stdout);
  first.child.kill('SIGKILL');
  const { id } = await first.done;

  // The real moment is too short to meet, so this one waits on a pipe that stays silent.
  const { prefix, alive } = marked();
  const script = `exec 4> "$0"; rm "$0"; exec bwrap --unshare-all --ro-bind / / --block-fd 3 true`;
  const args = [...prefix.slice(1), 'bash', '-c', script, join(box.env.GLOVEBOX_HOME, 'feed-1')];
  const outer = spawn(prefix[0], args, { stdio: ['ignore', 'ignore', 'ignore', 'pipe'] });
  onTestFinished(() => void outer.stdio[3].destroy());
  await until(() => alive().filter((line) => /^\d+ bwrap /.test(line)).length === 2);
  outer.kill('SIGKILL');
  await once(outer, 'exit');
  expect(alive()).toHaveLength(1);
  expect((await glovebox(box, 'resume', id())).code).toBe(0);
  await until(() => alive().length === 0);
});

test('a conversation that was cut off before its first event says so', async () => {
  const box = scratch();
  await using home = await Home.open({ env: box.env });
  await (await home.store.create('c', digest)).release();
  expect((await glovebox(box, 'resume', 'c')).stderr).toMatch(/cut off before it began.*`glovebox run`/);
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
