// `npm run bench`: one scripted task under Glovebox and under the newest release of each of its peers, in one run.
// docs/performance.md has the method.
import { existsSync, mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { basename, dirname, join, resolve } from 'node:path';
import { parseArgs } from 'node:util';
import { root } from '../scripts/dependencies.js';
import { installSystemPackages } from '../scripts/system-packages.js';
import { CACHE } from '../test/support/programs.js';
import { codex } from './peers/codex.js';
import { glovebox } from './peers/glovebox.js';
import { miniSweAgent } from './peers/mini-swe-agent.js';
import { openHands } from './peers/openhands.js';
import { pi } from './peers/pi.js';
import { chart } from './peers/rig/chart.js';
import { compare } from './peers/rig/compare.js';
import { report } from './peers/rig/report.js';

const AGENTS = [glovebox, openHands, codex, pi, miniSweAgent];
const NAMES = AGENTS.map(({ name }) => name);
const USAGE = `Usage: npm run bench -- [options]
  --rounds N     Timed runs of each agent, from 1 to 99 (default: 5)
  --only NAMES   Some of ${NAMES.join(',')}
  --node FILE    The Node that builds and runs Glovebox (default: Node 24, as for the peers)
  --json         Print JSON
  --chart FILE   Where the chart goes (default: docs/peers.svg, if every agent was measured, with no --node)
It needs Linux and micromamba. The peers are kept in ${CACHE}/peer-*.`;

/**
 * @param {string} reason
 * @returns {never}
 */
function refuse(reason) {
  console.error(`${reason}\n${USAGE}`);
  process.exit(2);
}

function readFlags() {
  try {
    return parseArgs({
      options: {
        rounds: { type: 'string', default: '5' },
        only: { type: 'string', default: NAMES.join() },
        node: { type: 'string' },
        json: { type: 'boolean' },
        chart: { type: 'string' },
        help: { type: 'boolean', short: 'h' },
      },
    }).values;
  } catch (error) {
    return refuse(error instanceof Error ? error.message : String(error));
  }
}

const flags = readFlags();
if (flags.help) {
  console.log(USAGE);
  process.exit();
}
const only = flags.only.split(',').map((name) => name.trim().toLowerCase());
const unknown = only.find((name) => !NAMES.includes(name));
if (unknown !== undefined) refuse(`No agent is called "${unknown}".`);
if (!/^[1-9]\d?$/.test(flags.rounds)) refuse(`--rounds takes a number from 1 to 99, not "${flags.rounds}".`);
if (flags.node !== undefined && !(basename(flags.node) === 'node' && existsSync(flags.node))) {
  refuse(`--node takes the path of a program named node, not "${flags.node}".`);
}
if (flags.chart && !existsSync(dirname(flags.chart))) refuse(`--chart: there is no folder "${dirname(flags.chart)}".`);
if (!installSystemPackages({ ip: 'iproute2', unshare: 'util-linux' })) process.exit(1);

// The temporary folder may be in memory, where a synced write would cost nothing.
mkdirSync(CACHE, { recursive: true });
const scratch = mkdtempSync(join(CACHE, 'bench-'));
process.once('exit', () => rmSync(scratch, { recursive: true, force: true, maxRetries: 5 }));
for (const signal of ['SIGINT', 'SIGTERM']) process.once(signal, () => process.exit(130));

const comparison = await compare(
  AGENTS.filter(({ name }) => only.includes(name)),
  { rounds: Number(flags.rounds), scratch, nodes: { glovebox: flags.node && resolve(flags.node) } },
);
console.log(flags.json ? JSON.stringify(comparison, null, 2) : report(comparison));

const isWhole = comparison.measured.length === AGENTS.length && !flags.node;
const chartFile = flags.chart ?? (isWhole ? join(root, 'docs', 'peers.svg') : undefined);
if (chartFile) {
  writeFileSync(chartFile, chart(comparison));
  console.error(`The chart is in ${chartFile}.`);
}
if (comparison.failed.length > 0) process.exitCode = 1;
