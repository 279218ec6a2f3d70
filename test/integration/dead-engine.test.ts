// The engine is reached through a socket of the test's own, so that it can die for Glovebox and live on for others.
import { once } from 'node:events';
import { connect, createServer } from 'node:net';
import { join } from 'node:path';
import { afterAll, beforeAll, beforeEach, expect, onTestFinished, test } from 'vitest';
import { glovebox, modelFlags, start, until } from '../support/cli.js';
import { DEBIAN, startEngine, whyNoEngine } from '../support/engines.js';
import { inMatrix } from '../support/matrix.js';
import { expectClear, expectRefusal } from '../support/refusals.js';
import { scratch } from '../support/scratch.js';
import { byProgress, scriptedModel, sh } from '../support/scripted-model.js';
import { startServer } from '../support/server.js';

const DEAD = /Cannot connect to the Docker daemon.*\nStart the engine/;
const TURNS = byProgress([sh('echo 1 >> steps; sleep 600', { timeout: 600 }), sh('echo 2 >> steps')]);

let engine: Awaited<ReturnType<typeof startEngine>>;
beforeAll(async () => {
  if (!whyNoEngine()) engine = await startEngine('docker');
});
beforeEach(({ skip }) => skip(Boolean(whyNoEngine()), whyNoEngine()));
afterAll(() => engine?.stop());

/** It begins dead. */
function mortalEngine() {
  const box = scratch();
  const path = join(box.root, 'engine.sock');
  const sockets = new Set();
  const door = createServer({ allowHalfOpen: true }, (near) => {
    const far = connect({ path: engine.env.DOCKER_HOST.replace('unix://', ''), allowHalfOpen: true });
    for (const socket of [near, far]) sockets.add(socket.on('error', () => {}));
    near.pipe(far).pipe(near);
  });
  const die = () => {
    door.close();
    for (const socket of sockets) socket.destroy();
  };
  onTestFinished(die);
  box.env.DOCKER_HOST = `unix://${path}`;
  return { box, die, revive: () => once(door.listen(path), 'listening') };
}

async function expectDoneOnce(box, model, id) {
  expect([box.text('steps'), model.violations]).toEqual(['1\n2\n', []]);
  expect(model.results.slice(0, 2)).toEqual([
    expect.stringMatching(/outcome is unknown/),
    expect.stringMatching(/not run/),
  ]);
  expect(await engine.cli('ps', '--all', '--format', '{{.Names}}')).not.toContain(id);
}

test('at the command line, an engine that is dead at the start, and one that dies in a command', async () => {
  const { box, die, revive } = mortalEngine();
  const model = await scriptedModel(TURNS);
  const first = await glovebox(box, 'run', 'Do it.', ...modelFlags(model), '--sandbox', 'docker', '--image', DEBIAN);
  expectRefusal(first, DEAD);

  await revive();
  const second = start(box, ['resume', first.id()]);
  await until(() => box.has('steps') && box.text('steps'));
  die();
  expectRefusal(await second.done, DEAD);
  expect(second.output.stderr).toContain(`glovebox resume ${first.id()}`);

  await revive();
  expect((await glovebox(box, 'resume', first.id())).code).toBe(0);
  expect((await glovebox(box, 'delete', first.id())).code).toBe(0);
  await expectDoneOnce(box, model, first.id());
});

inMatrix('on a server, an engine that is dead at the start, and one that dies in a command', async () => {
  const { box, die, revive } = mortalEngine();
  const args = ['--sandbox', 'docker', '--image', DEBIAN];
  const { api, begin, ended, events, model, output } = await startServer(TURNS, { box, args });
  const id = await begin();
  const expectFailure = async () => {
    expect((await ended(id)).status).toBe('failed');
    expectClear((await events(id)).findLast(({ type }) => type === 'run_ended').message, DEAD);
  };
  await expectFailure();

  await revive();
  await api.run(id);
  await until(() => box.has('steps') && box.text('steps'));
  die();
  await expectFailure();

  await revive();
  await api.run(id);
  expect((await ended(id)).status).toBe('finished');
  await api.delete(id);
  await expectDoneOnce(box, model, id);
  expect(output.stderr).toBe('');
});
