import { existsSync, mkdirSync, utimesSync } from 'node:fs';
import { text } from 'node:stream/consumers';
import { expect, test } from 'vitest';
import { glovebox } from '../../../test/support/cli.js';
import { converse } from '../../../test/support/conversation.js';
import { asEvents } from '../../../test/support/logs.js';
import { scratch } from '../../../test/support/scratch.js';
import { say, sh } from '../../../test/support/scripted-model.js';
import { Home } from '../home.js';

test('it clears an idle sandbox, keeps history and unapplied work, and the model is told', async () => {
  const box = scratch();
  const turns = [sh('head -c 3M /dev/zero > ~/big; chmod 0 ~; echo work > made'), say('Done.'), sh('ls ~; cat made')];
  const scene = await converse(box, turns, { workspace: { path: box.workspace, mode: 'overlay' } });
  await scene.run();
  expect((await glovebox(box, 'gc', '--idle', '0')).stdout).toContain('nothing to reclaim');
  const home = await scene.leave();
  const { id } = scene.conversation;
  expect([await home.gc(), (await home.gc({ idleSeconds: 0, dryRun: true })).length]).toEqual([[], 1]);
  expect(await glovebox(box, 'gc', '--idle', '0')).toMatchObject({
    code: 0,
    stdout: expect.stringContaining(`sandbox of ${id}`),
  });
  expect(await home.gc({ idleSeconds: 0 })).toEqual([]);
  expect(await text(home.diff(id))).toContain('+work');

  await (await scene.reopen()).send('More.');
  await scene.run();
  expect(scene.model.requests[2].raw).toContain('cleared to free space');
  expect(scene.model.results[1]).toBe('work\n[exit code 0]');
});

test('a folder of no conversation goes only if it is old and holds no work', async () => {
  const box = scratch();
  const folder = (name) => `${box.env.GLOVEBOX_HOME}/sandboxes/${name}`;
  for (const path of ['new/home', 'old/home', 'worked/checkpoints']) mkdirSync(folder(path), { recursive: true });
  for (const name of ['old', 'worked']) utimesSync(folder(name), 0, 0);
  await glovebox(box, 'gc');
  expect(['new', 'old', 'worked'].map((name) => existsSync(folder(name)))).toEqual([true, false, true]);
  expect((await glovebox(box, 'gc', '--idle', '7')).code).toBe(2);
});

test('the sandboxes of 200 finished runs go, and every log stays', async () => {
  const box = scratch();
  await using home = await Home.open({ env: box.env });
  const ids = Array.from({ length: 200 }, (_, k) => `${k}`.padStart(12, '0'));
  const homeOf = (id) => `${box.env.GLOVEBOX_HOME}/sandboxes/${id}/home`;
  const digest = { title: '', workspace: box.workspace, status: 'finished', steps: 0, cost: 0 };
  for (const id of ids) {
    const lease = await home.store.create(id, digest);
    await lease.append({ events: asEvents([{ type: 'message', text: id }]), taken: [], digest });
    await lease.release();
    mkdirSync(`${homeOf(id)}/.cache`, { recursive: true });
  }
  expect((await home.gc()).filter(({ fault }) => !fault)).toHaveLength(200);
  expect(ids.map(homeOf).filter(existsSync)).toEqual([]);
  for (const id of ids) expect(await home.eventsOfType(id, 'message')).toMatchObject([{ text: id }]);
});
