// What a container adds to a run, and twenty conversations at once. `node bench/containers.js docker|podman IMAGE`
import { execFile, execFileSync } from 'node:child_process';
import { once } from 'node:events';
import { mkdirSync, mkdtempSync, realpathSync, rmSync } from 'node:fs';
import { createServer } from 'node:http';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { promisify } from 'node:util';
import { glovebox, median, replyWith } from './harness.js';

const ROUNDS = 9;
const TOGETHER = 20;
const [engine = 'docker', image = 'debian:12'] = process.argv.slice(2);
const IN_CONTAINER = ['--sandbox', engine, '--image', image];

const run = promisify(execFile);
const folder = realpathSync(mkdtempSync(join(tmpdir(), 'glovebox-bench-')));
const env = { ...process.env, GLOVEBOX_HOME: join(folder, 'state') };

/**
 * One conversation in a new repository, whose model asks for one command at once. Times are from the process's start.
 * @param {string[]} flags
 * @returns {Promise<{ requestMs: number, resultMs: number }>}
 */
async function converse(flags) {
  const cwd = join(mkdtempSync(join(folder, 'run-')), 'project');
  mkdirSync(cwd);
  await run('git', ['init', '-q'], { cwd });
  /** @type {number[]} */
  const times = [];
  let lastRequest = '';
  const server = createServer(async (request, response) => {
    lastRequest = await text(request);
    times.push(performance.now() - began);
    response.end(replyWith(times.length === 1 ? 'echo ran-$((6 * 7))' : undefined, 0, lastRequest.length, true));
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const address = server.address();
  const url = `http://127.0.0.1:${typeof address === 'object' && address?.port}/v1`;
  const began = performance.now();
  await run(process.execPath, glovebox(flags)(url), { cwd, env }).finally(() => server.close());
  const [requestMs, resultMs] = times;
  if (!requestMs || !resultMs || !lastRequest.includes('ran-42')) throw new Error('The command did not run.');
  return { requestMs, resultMs };
}

/** @param {string[]} options */
async function bare(...options) {
  const began = performance.now();
  await run(engine, ['run', '--rm', ...options, image, 'true']);
  return performance.now() - began;
}

try {
  await bare();
  const first = await converse(IN_CONTAINER);
  /** @type {Record<string, () => Promise<number>>} */
  const FIGURES = {
    bare: () => bare(),
    'bare, with no network': () => bare('--network=none'),
    'own start-up': async () => (await converse(['--sandbox', 'local'])).requestMs,
    'first result': async () => (await converse(IN_CONTAINER)).resultMs,
  };
  /** @type {Record<string, number[]>} */
  const samples = {};
  for (let round = 0; round < ROUNDS; round++) {
    for (const [name, measure] of Object.entries(FIGURES)) samples[name] = [...(samples[name] ?? []), await measure()];
  }
  const ms = (/** @type {string} */ name) => Math.round(median(samples[name] ?? []));
  console.table(Object.keys(FIGURES).map((figure) => ({ figure, 'median ms': ms(figure) })));
  for (const floor of ['bare', 'bare, with no network']) {
    const ratio = ms('first result') / (ms(floor) + ms('own start-up'));
    console.log(`first result / (${floor} + own start-up): ${ratio.toFixed(2)}`);
  }
  console.log(`first result in a new state folder, which copies Node: ${first.resultMs.toFixed(0)} ms`);

  const outcomes = await Promise.allSettled(Array.from({ length: TOGETHER }, () => converse(IN_CONTAINER)));
  const times = outcomes.flatMap((outcome) => (outcome.status === 'fulfilled' ? [outcome.value.resultMs] : []));
  for (const outcome of outcomes) if (outcome.status === 'rejected') console.error(String(outcome.reason));
  const spread = `median ${median(times).toFixed(0)} ms, slowest ${Math.max(...times).toFixed(0)} ms`;
  console.log(`${TOGETHER} together: ${TOGETHER - times.length} failed; first result: ${spread}`);
  process.exitCode = times.length === TOGETHER ? 0 : 1;
} finally {
  const { stdout } = await run(engine, ['ps', '-aq', `--filter=label=glovebox.state=${env.GLOVEBOX_HOME}`]);
  const ids = stdout.split('\n').filter(Boolean);
  if (ids.length > 0) execFileSync(engine, ['rm', '--force', '--volumes', ...ids]);
  rmSync(folder, { recursive: true });
}
