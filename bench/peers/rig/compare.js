// Installs the agents, warms each up, and runs them turn about. One that fails is noted, and the others go on.
import { mkdirSync, realpathSync } from 'node:fs';
import { availableParallelism, cpus, loadavg } from 'node:os';
import { join } from 'node:path';
import { figuresOf } from './figures.js';
import { bytesIn, commonNode } from './install.js';
import { trial } from './trial.js';

const STEPS = 20;
const WARM_UP_STEPS = 2;
/** A real model takes a while, and work that overlaps that wait costs nothing. */
const THINK_MS = 60;
/** Memory varies less than time does. */
const MOST_MEMORY_ROUNDS = 2;

/**
 * @param {import('./agent.js').Agent[]} agents
 * @param {{ rounds: number, scratch: string, nodes: Record<string, string | undefined> }} options `nodes` is by agent.
 * @returns {Promise<import('./figures.js').Comparison>}
 */
export async function compare(agents, { rounds, scratch, nodes }) {
  const [load = 0] = loadavg();
  const cautions = load > availableParallelism() / 2 ? ['The machine was busy, so the times may be too high.'] : [];
  /** @type {import('./figures.js').Failed[]} */
  const failed = [];
  /** @type {Set<import('./trial.js').Entrant & { bytes: number, trials: import('./trial.js').Trial[] }>} */
  const entrants = new Set();

  /**
   * @param {import('./agent.js').Agent} agent
   * @param {string} stage
   * @param {unknown} error
   */
  function fail({ name, title }, stage, error) {
    failed.push({ name, title, failure: `${stage}: ${error instanceof Error ? error.message.trim() : error}` });
    console.error(`${title} failed.`);
  }

  for (const agent of agents) {
    console.error(`Installing ${agent.title}…`);
    const folder = join(scratch, agent.name);
    mkdirSync(folder);
    try {
      const node = nodes[agent.name] ?? (await commonNode());
      const installed = await agent.install({ folder, node });
      entrants.add({ agent, installed, folder, node, bytes: await bytesIn(installed.folder), trials: [] });
    } catch (error) {
      fail(agent, 'Install', error);
    }
  }

  const memoryRounds = Math.min(rounds, MOST_MEMORY_ROUNDS);
  for (const [index, { stage, steps, watchesMemory, counts }] of schedule(rounds, memoryRounds).entries()) {
    console.error(`${stage}…`);
    for (const entrant of rotated([...entrants], index)) {
      try {
        const result = await trial(entrant, { steps, thinkMs: THINK_MS, watchesMemory });
        if (counts) entrant.trials.push(result);
      } catch (error) {
        entrants.delete(entrant);
        fail(entrant.agent, stage, error);
      }
    }
  }

  if ([...entrants].some(({ node }) => realpathSync(node) === realpathSync(process.execPath))) {
    cautions.push('An agent on the Node that runs this benchmark shares pages with it, so its PSS is too low.');
  }
  const measured = [...entrants].map(({ agent: { name, title, isSandboxed }, installed, bytes, trials }) => {
    const { version, runtime } = installed;
    return { name, title, version, runtime, isSandboxed, ...figuresOf(trials, bytes) };
  });
  const machine = `${availableParallelism()} cores of ${cpus()[0]?.model.trim()}`;
  return { machine, method: { steps: STEPS, thinkMs: THINK_MS, rounds, memoryRounds }, measured, failed, cautions };
}

/**
 * Reading a process's memory slows it, so that has rounds of its own.
 * @param {number} rounds
 * @param {number} memoryRounds
 */
function schedule(rounds, memoryRounds) {
  /** @type {(what: string, length: number, watchesMemory: boolean) => (typeof warmUp)[]} */
  const repeat = (what, length, watchesMemory) =>
    Array.from({ length }, (_, index) => ({
      stage: `${what}, round ${index + 1} of ${length}`,
      steps: STEPS,
      watchesMemory,
      counts: true,
    }));
  const warmUp = { stage: 'Warm-up', steps: WARM_UP_STEPS, watchesMemory: false, counts: false };
  return [warmUp, ...repeat('Memory', memoryRounds, true), ...repeat('Time', rounds, false)];
}

/**
 * Each round starts with another agent.
 * @template T
 * @param {T[]} list
 * @param {number} by
 */
function rotated(list, by) {
  return [...list.slice(by % list.length), ...list.slice(0, by % list.length)];
}
