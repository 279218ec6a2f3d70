// The parts of `npm run bench` that need no peer.
import { expect, test } from 'vitest';
import { chart } from '../bench/peers/rig/chart.js';
import { figuresOf } from '../bench/peers/rig/figures.js';
import { startModel } from '../bench/peers/rig/model.js';
import { report } from '../bench/peers/rig/report.js';
import { run } from './support/programs.js';

const timed = (...waits) => ({ requests: waits.map((waitedMs, step) => ({ waitedMs, bytes: 1000 + 100 * step })) });
const watched = (pssMiB) => ({
  ...timed(9999, 999, 999, 999),
  memory: { pssMiB, rssMiB: 2 * pssMiB, processes: [{ command: `at ${pssMiB}`, pssMiB, rssMiB: 2 * pssMiB }] },
});
const measured = (name, trials) => ({
  name,
  title: name,
  version: '1.0',
  runtime: 'Node',
  isSandboxed: name === 'glovebox',
  ...figuresOf(trials, 3 * 2 ** 20),
});
const comparison = {
  machine: '2 cores of <A&B>',
  method: { steps: 3, thinkMs: 60, rounds: 3, memoryRounds: 2 },
  measured: [
    measured('glovebox', [...[70, 80].map(watched), timed(100, 4, 5, 60), timed(900, 7, 7, 7), timed(300, 1, 2, 3)]),
    measured('slow', [watched(160), timed(1200, 20, 20, 20)]),
  ],
  failed: [{ name: 'broken', title: 'broken', failure: 'Install: no such package' }],
  cautions: ['The machine was busy.'],
};

test('the table has the medians, takes no time from a run that was watched, and names an agent that failed', () => {
  const printed = report(comparison);
  expect(printed.split('\n').slice(0, 5)).toEqual([
    '| Agent        | Sandboxed | Start, ms | Step, ms | Request, bytes | PSS, MiB | RSS, MiB | Installed, MiB |',
    '| ------------ | --------- | --------: | -------: | -------------: | -------: | -------: | -------------: |',
    '| glovebox 1.0 | yes       |       300 |      5.0 |          1,150 |     80.0 |      160 |            3.0 |',
    '| slow 1.0     | no        |     1,200 |     20.0 |          1,150 |      160 |      320 |            3.0 |',
    '| broken       |           |    failed |   failed |         failed |   failed |   failed |         failed |',
  ]);
  expect(printed).toMatch(/glovebox .* 100 to 900 .* 2\.0 to 7\.0 .* 169 to 921 .* 1,000/);
  expect(printed).toMatch(/glovebox +\| at 80 /);
  expect(printed).toContain('broken failed. Install: no such package');
});

test("the chart's bars are in proportion, and it names an agent that failed", () => {
  const svg = chart(comparison);
  const lengths = [...svg.matchAll(/<rect [^>]*width="(\d+)"/g)].map(([, length]) => Number(length));
  const shares = [0, 2, 4, 6, 8, 10].map((index) => lengths[index] / lengths[index + 1]);
  expect(shares).toEqual([0.25, 0.25, 1, 0.5, 0.5, 1]);
  expect(svg.match(/>broken<\/text><text[^>]*>failed</g)).toHaveLength(6);
  expect(svg).toContain('&lt;A&amp;B>');
  expect(svg).toContain('The machine was busy.');
});

/** The least of agents: it sends back what `answer` makes of each command. */
async function play(answer, requests = 3) {
  const model = await startModel({ steps: 2, thinkMs: 0, shell: { name: 'bash', argument: 'cmd' } }, 0);
  const ask = async (body) =>
    (await fetch(`${model.url}/chat/completions`, { method: 'POST', body: JSON.stringify(body) })).json();
  await ask({ messages: ['A side call takes no turn.'] });
  const messages = [];
  for (let count = 0; count < requests; count++) {
    const { message } = (await ask({ messages, tools: [{}] })).choices[0];
    const [call] = message.tool_calls ?? [];
    if (call) messages.push(message, await answer(JSON.parse(call.function.arguments).cmd));
  }
  return model.finish();
}

test('a run counts only if the agent ran every command', async () => {
  const shell = (command) => run('sh', ['-c', command]);
  expect(await play(shell)).toHaveLength(3);
  await expect(play(shell, 2)).rejects.toThrow('It made 2 requests, not 3.');
  await expect(play((command) => `Refused: ${command}`)).rejects.toThrow('did not send back the output');
});
