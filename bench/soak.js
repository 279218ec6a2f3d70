// Many conversations on one server, for a long time. It must leave nothing behind, and exits with 1 if it does.
// node bench/soak.js [--minutes 30] [--conversations 1000] [--image IMAGE] [--plant]
// With an image, which needs bash, git and curl, one in ten runs in Docker. `--plant` leaks on purpose, to try the checks.
import { execFileSync, spawnSync } from 'node:child_process';
import { createHash } from 'node:crypto';
import { cpSync, mkdirSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { parseArgs } from 'node:util';
import { Installation } from './installation.js';
import { cgroups, containers, descriptors, files, memory, processes } from './soak/remains.js';
import { STORIES } from './soak/stories.js';

const ROUNDS = 10;
const AT_ONCE = 8;
/** The client keeps as many alive as it has needed at one time, and no story needs more than three. */
const POOLED_CONNECTIONS = AT_ONCE * 3;
const IN_DOCKER_EVERY = 10;
const SETTLE_MS = 20_000;
const SAMPLE_EVERY_MS = 10_000;
/** In MiB: from the idle start to the idle end, and along the fitted line of the second half. */
const ALLOWED = { heap: { growth: 8, lateGrowth: 1 }, rss: { growth: 64, lateGrowth: 24 } };

const { values: flags } = parseArgs({
  options: {
    minutes: { type: 'string', default: '30' },
    conversations: { type: 'string', default: '1000' },
    image: { type: 'string' },
    plant: { type: 'boolean' },
  },
});
const [minutes, total] = [Number(flags.minutes), Number(flags.conversations)];
if (!(minutes >= 0) || !Number.isInteger(total) || total < ROUNDS) {
  throw new Error(`--minutes takes a number, and --conversations a whole number from ${ROUNDS} up.`);
}

const installation = await Installation.make();
const template = join(installation.folder, 'template');
const commit = 'git -c user.name=b -c user.email=b@example.invalid commit -qm first';
mkdirSync(template);
execFileSync('sh', ['-c', `git init -q --template= && seq 99 >a && git add a && ${commit}`], { cwd: template });
const preloads = ['probe.js', ...(flags.plant ? [`plant.js?image=${flags.image ?? ''}`] : [])];
const server = await installation.serve(
  ['--idle-time', '2s'],
  ['--expose-gc', ...preloads.map((name) => `--import=${new URL(`soak/${name}`, import.meta.url)}`)],
);

const stories = Object.entries(STORIES);
/** @type {Set<string>} The names in the state folder that belong to a conversation or a project that still exists. */
const kept = new Set();
/** @type {string[]} */
const failures = [];
/** @type {Record<string, number>} */
const peaks = {};
let told = 0;

/** @param {boolean} isInDocker */
async function tellNext(isInDocker) {
  const number = told++;
  const [name, story] = stories[number % stories.length] ?? [];
  const workspace = join(installation.projects, `project-${number}`);
  /** @type {Record<string, string>} */
  const sandbox = isInDocker && flags.image ? { sandbox: 'docker', image: flags.image } : { sandbox: 'bubblewrap' };
  /** @type {string[]} */
  const ids = [];
  cpSync(template, workspace, { recursive: true });
  kept.add(`${createHash('sha256').update(workspace).digest('hex')}.json`);
  try {
    await story?.({ installation, server, workspace, sandbox, ids });
    // A container is meant to last as long as its conversation.
    const isKept = !sandbox.image && number % 3 > 0;
    if (isKept) for (const id of ids) kept.add(id);
    else if (ids[0]) await server.client.conversations.delete(ids[0], { force: true });
  } catch (error) {
    failures.push(`${name} (${sandbox.sandbox}): ${error}`);
    console.error(failures.at(-1));
  }
}

/**
 * @param {number} count
 * @param {number} until They are spread over the time up to this, as far as the machine keeps up.
 * @param {number} inDockerEvery
 */
async function play(count, until, inDockerEvery) {
  const began = performance.now();
  let next = 0;
  const work = async () => {
    while (next < count) {
      await sleep(Math.max(0, began + ((until - began) * next++) / count - performance.now()));
      await tellNext(told % inDockerEvery === 0);
    }
  };
  await Promise.all(Array.from({ length: AT_ONCE }, work));
}

/** A kit gets one more link whenever something on the machine touches Node or ripgrep. */
const isStray = (/** @type {string} */ path) => !path.includes('/kits/for-');

/** @returns {Promise<Record<string, string[]>>} */
async function look() {
  const found = {
    processes: processes(installation, server.pid),
    ...descriptors(server),
    ...(flags.image && { containers: await containers(installation) }),
    cgroups: cgroups(installation),
    'temporary files': files(installation.temporary),
    'stray files': [...files(installation.home), ...files(installation.state, kept)].filter(isStray),
  };
  for (const [name, { length }] of Object.entries(found)) peaks[name] = Math.max(peaks[name] ?? 0, length);
  return found;
}

/** Once the server has closed every conversation, and two looks in a row agree. */
async function idleSample() {
  const deadline = performance.now() + SETTLE_MS;
  const isOpen = async () => (await server.client.conversations.list()).conversations.some(({ owner }) => owner);
  while ((await isOpen()) && performance.now() < deadline) await sleep(250);
  installation.hangUp();
  let [earlier, things] = [{}, await look()];
  while (JSON.stringify(earlier) !== JSON.stringify(things) && performance.now() < deadline) {
    await sleep(500);
    [earlier, things] = [things, await look()];
  }
  const sample = { told, things, ...(await memory(installation, server)) };
  const counts = Object.entries(things).map(([name, { length }]) => `${length} ${name}`);
  console.log(`${told}: ${counts.join(', ')}; heap ${sample.heap.toFixed(2)} MiB, RSS ${sample.rss.toFixed(0)} MiB`);
  return sample;
}

/**
 * By least squares.
 * @param {[x: number, y: number][]} points
 */
function slopeOf(points) {
  const sum = (/** @type {(x: number, y: number) => number} */ of) => points.reduce((all, [x, y]) => all + of(x, y), 0);
  const meanX = sum((x) => x) / points.length;
  return sum((x, y) => (x - meanX) * y) / sum((x) => (x - meanX) ** 2);
}

/**
 * Prints the tables, and says whether anything has leaked.
 * @param {Awaited<ReturnType<typeof idleSample>>[]} samples
 */
function judge(samples) {
  const [start, end] = [samples[0], samples.at(-1)];
  if (!start || !end) throw new Error('There is no sample.');
  const things = Object.entries(end.things).map(([what, left]) => {
    const before = start.things[what] ?? [];
    // Some descriptors and files serve the whole installation. Of the rest, none may be left by the warm-up either.
    const allowed = ['descriptors', 'stray files'].includes(what) ? before : [];
    const leaks = left.length > (what === 'connections' ? POOLED_CONNECTIONS : allowed.length);
    if (leaks) console.log(`Among the ${what}:`, left.filter((name) => !allowed.includes(name)).slice(0, 5));
    return { what, 'idle start': before.length, 'most seen': peaks[what], 'idle end': left.length, leaks };
  });
  const late = samples.slice(ROUNDS / 2);
  const sizes = /** @type {const} */ (['heap', 'rss']).map((what) => {
    const slope = slopeOf(late.map((sample) => [sample.told, sample[what]]));
    return {
      what,
      'idle start, MiB': Number(start[what].toFixed(1)),
      'idle end, MiB': Number(end[what].toFixed(1)),
      'second half, KiB a conversation': Number((slope * 1024).toFixed(2)),
      leaks: end[what] - start[what] > ALLOWED[what].growth || (slope * total) / 2 > ALLOWED[what].lateGrowth,
    };
  });
  console.table(things);
  console.table(sizes);
  return [...things, ...sizes].some(({ leaks }) => leaks);
}

async function clearAway() {
  await server.stop();
  const pids = processes(installation, server.pid).map((line) => line.replace(/ .*/, ''));
  if (pids.length > 0) spawnSync('sh', ['-c', 'kill -9 "$@"', 'sh', ...pids]);
  const left = flags.image ? await containers(installation) : [];
  if (left.length > 0) execFileSync('docker', ['rm', '--force', '--volumes', ...left]);
  const groups = cgroups(installation);
  if (groups.length > 0) spawnSync('find', [...groups, '-type', 'd', '-delete']);
  installation.remove();
}

const sampler = setInterval(look, SAMPLE_EVERY_MS);
try {
  // Every story in each sandbox, so that all code is loaded.
  await play(stories.length * 2, 0, 2);
  const samples = [await idleSample()];
  const [began, warmUp] = [performance.now(), told];
  for (let round = 1; round <= ROUNDS; round++) {
    const count = Math.round((total * round) / ROUNDS) - (told - warmUp);
    await play(count, began + (minutes * 60_000 * round) / ROUNDS, IN_DOCKER_EVERY);
    samples.push(await idleSample());
  }
  const leaks = judge(samples);
  const took = ((performance.now() - began) / 60_000).toFixed(1);
  console.log(`${total} conversations in ${took} minutes, after ${warmUp} to warm up. ${failures.length} went wrong.`);
  process.exitCode = leaks || failures.length > 0 ? 1 : 0;
} finally {
  clearInterval(sampler);
  await clearAway();
}
