// Measures a command, the steps of a run, or a server's answers.
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { usageOf } from './usage.js';

/**
 * @typedef {import('../installation.js').Installation} Installation
 * @typedef {import('../installation.js').Reply} Reply
 * @typedef {{ ms: number, cpuMs: number, peakMiB: number }} Figure
 * @typedef {Record<string, Figure>} Figures
 */

const AT_EXIT = `--import=${new URL('at-exit.js', import.meta.url)}`;

/** @param {number} pid */
const mark = (pid) => ({ ms: performance.now(), ...usageOf(pid) });
const beginning = () => ({ ms: performance.now(), cpuMs: 0, peakMiB: 0 });

/**
 * @param {Figure} from
 * @param {Figure} to
 * @returns {Figure}
 */
function between(from, to, times = 1) {
  return { ms: (to.ms - from.ms) / times, cpuMs: (to.cpuMs - from.cpuMs) / times, peakMiB: to.peakMiB };
}

/** @param {ReturnType<Installation['start']>} child */
async function success(child) {
  child.stdout.resume();
  const [errors, [status]] = await Promise.all([text(child.stderr), once(child, 'close')]);
  if (status !== 0) throw new Error(`${child.spawnargs.join(' ')} ended with ${status}: ${errors}`);
}

/**
 * From its start to its end.
 * @param {Installation} installation
 * @param {string[]} args
 * @returns {Promise<Figure>}
 */
export async function command(installation, args) {
  const began = performance.now();
  await success(installation.start(args, [AT_EXIT]));
  const ms = performance.now() - began;
  return { ms, ...JSON.parse(readFileSync(join(installation.temporary, 'usage.json'), 'utf8')) };
}

/**
 * Gives the time to the first request, and for each list of actions the mean time from a reply to the next request.
 * The model answers at once, so nothing hides behind its thinking. Throws if an action fails, or checkpoints do.
 * @param {Installation} installation
 * @param {string[]} args The task is added to these.
 * @param {Record<string, Reply[]>} actions
 */
export async function run(installation, args, actions) {
  /** @type {Figure[]} */
  const marks = [];
  const turns = [...Object.values(actions).flat(), { text: 'Done.' }].map((reply) => () => {
    marks.push(mark(child.pid ?? 0));
    return reply;
  });
  const began = beginning();
  const child = installation.start([...args, installation.task(turns), '--json', '--max-iterations', 'none']);
  const [log] = await Promise.all([text(child.stdout), success(child)]);
  const events = log.split('\n').flatMap((line) => (line ? [JSON.parse(line)] : []));
  const fault = events.find(
    ({ type, observation }) =>
      type === 'checkpoints_lapsed' ||
      observation?.kind === 'error' ||
      (observation?.kind === 'command' && observation.exitCode !== 0),
  );
  if (fault || marks.length < turns.length) throw new Error(`The run went wrong: ${JSON.stringify(fault)}`);

  /** @type {Figures} */
  const figures = { [`${args[0]}: to the first request`]: between(began, marks[0] ?? began) };
  for (const [name, { length }] of Object.entries(actions)) {
    figures[name] = between(marks[0] ?? began, marks[length] ?? began, length);
    marks.splice(0, length);
  }
  return { id: String(events[0].conversation), figures };
}

/**
 * Starts a server, and gives that time and the mean time of each request.
 * @param {Installation} installation
 * @param {number} times
 * @param {Record<string, (api: import('../../src/client/index.js').Client['conversations']) => Promise<unknown>>} requests
 * @returns {Promise<Figures>}
 */
export async function serve(installation, times, requests) {
  const began = beginning();
  const { pid, client, stop } = await installation.serve([]);
  try {
    /** @type {Figures} */
    const figures = { 'server: start': between(began, mark(pid)) };
    await client.conversations.list();
    for (const [name, request] of Object.entries(requests)) {
      const before = mark(pid);
      for (let round = 0; round < times; round++) await request(client.conversations);
      figures[`server: ${name}`] = between(before, mark(pid), times);
    }
    return figures;
  } finally {
    await stop();
  }
}
