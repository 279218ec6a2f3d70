// A disk that is full or read-only, at the start and in the middle of a run. Once it is mended, the run goes on.
import { beforeEach, expect, test } from 'vitest';
import { glovebox, modelFlags, runScript, until } from '../support/cli.js';
import { onSmallDisks } from '../support/disk.js';
import { expectClear, expectRefusal } from '../support/refusals.js';
import { byProgress, edit, scriptedModel, sh } from '../support/scripted-model.js';
import { startServer } from '../support/server.js';

const isLong = Boolean(process.env.GLOVEBOX_MATRIX);
const FULL = /(disk is full|disk I\/O error).*Free some disk space/;
const READ_ONLY = /Check its permissions.*not read-only/;

beforeEach(({ skip }) => skip(process.getuid?.() !== 0, 'only root can mount a disk'));

/** The second command fills the state folder's disk, since the sandbox's home lies there. */
const FILLING = byProgress([
  sh('echo 1 >> steps'),
  sh('echo 2 >> steps; cat /dev/zero > ~/filler'),
  sh('echo 3 >> steps'),
]);
const freeHome = (box) => box.sh('rm "$GLOVEBOX_HOME"/sandboxes/*/home/filler');
const serveOnce = (box) => glovebox(box, 'serve', '--port', '0');

test('with no room for the store, or none that can be written, nothing starts and the log stays as it is', async () => {
  const box = await onSmallDisks();
  const model = await scriptedModel([]);
  const run = () => glovebox(box, 'run', 'Do it.', ...modelFlags(model));
  box.fill('state');
  expectRefusal(await run(), FULL);
  box.free('state');
  const { id, events } = await runScript(box, [sh('echo 1 >> steps')]);

  box.fill('state');
  const refusals = [run(), glovebox(box, 'resume', id(), 'More.'), glovebox(box, 'diff', id()), serveOnce(box)];
  for (const refusal of await Promise.all(refusals)) expectRefusal(refusal, FULL);
  box.free('state');

  box.remount('state', 'ro');
  for (const refusal of await Promise.all([run(), glovebox(box, 'resume', id(), 'More.'), serveOnce(box)])) {
    expectRefusal(refusal, READ_ONLY);
  }
  box.remount('state', 'rw');
  expect((await glovebox(box, 'log', id(), '--json')).events()).toEqual(events());
  expect((await glovebox(box, 'resume', id(), 'More.')).code).toBe(0);
  expect(model.requests).toEqual([]);
});

test("the store's disk fills during a run at the command line", async () => {
  const box = await onSmallDisks();
  const failed = await runScript(box, FILLING, { code: 1 });
  expectRefusal(failed, new RegExp(`${FULL.source}.*/sandboxes.\nTo carry on: glovebox resume ${failed.id()}`));
  freeHome(box);
  expect((await glovebox(box, 'resume', failed.id())).code).toBe(0);
  const log = (await glovebox(box, 'log', failed.id(), '--json')).events();
  expect(log.slice(0, failed.events().length)).toEqual(failed.events());
  expect([box.text('steps'), failed.model.violations]).toEqual(['1\n2\n3\n', []]);
});

test.each(isLong ? ['the server', 'the command line'] : ['the server'])(
  "the store's disk fills during a run on a server, which lives on, and %s takes the run up",
  async (who) => {
    const box = await onSmallDisks();
    const { api, begin, ended, events, output, model } = await startServer(FILLING, { box });
    const id = await begin();
    // A few blocks may have come free, which is enough to log the failure.
    expect(['interrupted', 'failed']).toContain((await ended(id)).status);
    const said = async () => output.stderr + ((await events(id)).at(-1).message ?? '');
    expectClear(await until(said), FULL);
    box.fill('state');
    await expect(begin()).rejects.toThrow(FULL);
    const before = await events(id);

    freeHome(box);
    if (who === 'the server') await api.run(id);
    else await until(async () => (await glovebox(box, 'resume', id)).code === 0);
    expect((await ended(id)).status).toBe('finished');
    expect((await events(id)).slice(0, before.length)).toEqual(before);
    expect([box.text('steps'), model.violations]).toEqual(['1\n2\n3\n', []]);
  },
);

const RUNNERS = {
  'at the command line': async (box, turns) => (await runScript(box, turns)).model,
  async 'on a server'(box, turns) {
    const { begin, ended, model, output } = await startServer(turns, { box });
    expect([(await ended(await begin())).status, output.stderr]).toEqual(['finished', '']);
    return model;
  },
};

test.each(isLong ? Object.keys(RUNNERS) : ['at the command line'])(
  'a full workspace spoils no file and the agent is told, and a full temporary folder does no harm, %s',
  async (where) => {
    const box = await onSmallDisks();
    box.sh('echo old > notes; echo filler > .gitignore');
    box.fill('workspace');
    box.fill('temporary');
    const insert = edit('insert', 'notes', { insert_line: 1, new_str: 'new' });
    const turns = [insert, sh('rm filler'), insert, sh('cat /dev/zero > filler'), insert];
    const { results } = await RUNNERS[where](box, turns);
    for (const index of [0, 4]) expect(results[index]).toMatch(/The disk is full. Free some space/);
    expect(box.sh('cat notes; LC_ALL=C ls -A')).toBe('old\nnew\n.gitignore\nfiller\nnotes\n');
  },
);
