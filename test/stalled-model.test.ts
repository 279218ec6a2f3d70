// A model that falls silent in the middle of a reply, with the connection still open.
import { expect, test } from 'vitest';
import { glovebox, runScript, until } from './support/cli.js';
import { expectClear, expectRefusal } from './support/refusals.js';
import { scratch } from './support/scratch.js';
import { byProgress, sh } from './support/scripted-model.js';
import { startServer } from './support/server.js';

const IMPATIENT = ['--model-timeout', '1s', '--retries', '0'];
const SILENT = /openai\/gpt-4o failed to answer: it was silent for 1 s.*Resume later/;

/** On a busy machine the time may be up before the request has arrived, so every reply stalls until `recover`. */
function stalling() {
  const half = { ...sh('echo half >> steps'), midway: () => new Promise(() => {}) };
  const turns = Array(100).fill(half);
  return { turns, recover: () => Object.assign(turns, byProgress([sh('echo whole >> steps')])) };
}

test('at the command line, the half of a reply is never acted on, and a resume finishes', async () => {
  const box = scratch();
  const { turns, recover } = stalling();
  const failed = await runScript(box, turns, { args: ['--json', ...IMPATIENT], code: 1 });
  expectRefusal(failed, SILENT);
  recover();
  expect((await glovebox(box, 'resume', failed.id(), '--model-timeout', '1m')).code).toBe(0);
  expect([box.text('steps'), failed.model.violations]).toEqual(['whole\n', []]);
});

test('on a server likewise', async () => {
  const { turns, recover } = stalling();
  const { api, begin, ended, events, box, model } = await startServer(turns, { args: IMPATIENT });
  const id = await begin();
  expect((await ended(id)).status).toBe('failed');
  expectClear((await events(id)).findLast(({ type }) => type === 'run_ended').message, SILENT);
  recover();
  await until(async () => {
    await api.run(id);
    return (await ended(id)).status === 'finished';
  });
  expect([box.text('steps'), model.violations]).toEqual(['whole\n', []]);
});
