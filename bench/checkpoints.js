// Times checkpoints in two small repositories and in a large one: node bench/checkpoints.js [FILES]
import { execFileSync } from 'node:child_process';
import { mkdirSync, mkdtempSync, realpathSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { monitorEventLoopDelay } from 'node:perf_hooks';
import { setTimeout as sleep } from 'node:timers/promises';
import { fileURLToPath, pathToFileURL } from 'node:url';
import { build } from 'esbuild';

const ROUNDS = 21;
const FILES_IN_A_FOLDER = 25;
const large = Number(process.argv[2] ?? 50_000);
if (!Number.isInteger(large) || large < 1) throw new Error('Usage: node bench/checkpoints.js [FILES]');
const root = realpathSync(mkdtempSync(join(tmpdir(), 'glovebox-bench-')));

/** @returns {Promise<typeof import('../src/workspace/checkpoints.js') & typeof import('../src/sandbox/backends/backends.js') & typeof import('../src/sandbox/settings.js')>} */
async function load() {
  const outfile = join(root, 'checkpoints.mjs');
  const contents =
    "export * from './workspace/checkpoints.ts'; export * from './sandbox/backends/backends.ts'; export * from './sandbox/settings.ts';";
  const resolveDir = fileURLToPath(new URL('../src', import.meta.url));
  await build({ stdin: { contents, resolveDir }, bundle: true, format: 'esm', platform: 'node', outfile });
  return import(pathToFileURL(outfile).href);
}

/** @param {number} count */
function makeRepository(count) {
  const workspace = join(root, `project-${count}`);
  for (let file = 0; file < count; file++) {
    const number = Math.floor(file / FILES_IN_A_FOLDER);
    const folder = join(workspace, `package-${number % 40}`, `module-${number}`);
    if (file % FILES_IN_A_FOLDER === 0) mkdirSync(folder, { recursive: true });
    const lines = Array.from({ length: 40 }, (_, line) => `export const value${line} = ${file * 40 + line};\n`);
    writeFileSync(join(folder, `file-${file}.js`), lines.join(''));
  }
  execFileSync('sh', ['-c', 'git init -q && git add . && sync'], { cwd: workspace });
  return workspace;
}

/**
 * The median time of `work`, and the longest that the host's event loop waited for a turn in any round.
 * @param {number} rounds
 * @param {() => Promise<unknown>} work
 * @param {(round: number) => unknown} [prepare]
 */
async function time(rounds, work, prepare) {
  const wall = [];
  let longestMs = 0;
  for (let round = 0; round < rounds; round++) {
    await prepare?.(round);
    const delay = monitorEventLoopDelay({ resolution: 1 });
    delay.enable();
    await sleep(3);
    const began = performance.now();
    await work();
    wall.push(performance.now() - began);
    await sleep(3);
    delay.disable();
    longestMs = Math.max(longestMs, delay.max / 1e6);
  }
  const median = wall.toSorted((one, other) => one - other)[rounds >> 1];
  return { ms: Number(median?.toFixed(2)), 'longest stall, ms': Math.round(longestMs) };
}

try {
  const { Checkpoints, EMPTY, backendFor, DEFAULT_SANDBOX: settings } = await load();
  const backend = await backendFor(settings, process.env);
  const rows = [];
  for (const files of [10, 500, large]) {
    const workspace = makeRepository(files);
    // Git reads again any file from the last few seconds, and a real project is older than that.
    await sleep(3100);
    const privateFolder = join(root, `private-${files}`);
    const checkpoints = new Checkpoints({ backend, settings, workspace, privateFolder, hostEnv: process.env });
    const record = () => checkpoints.record();
    /** @param {number} round */
    const edit = (round) => writeFileSync(join(workspace, 'package-0/module-0/file-0.js'), `// ${round}\n`);
    rows.push({ files, work: 'first', ...(await time(1, record)) });
    rows.push({ files, work: 'nothing changed', ...(await time(ROUNDS, record)) });
    rows.push({ files, work: 'one file changed', ...(await time(ROUNDS, record, edit)) });
    rows.push({ files, work: 'after a restart', ...(await time(5, record, () => checkpoints.close())) });

    const { id } = await record();
    const folder = join(root, `copy-${files}`);
    mkdirSync(folder);
    const copy = new Checkpoints({
      backend,
      settings,
      workspace: folder,
      privateFolder: `${folder}-private`,
      hostEnv: process.env,
    });
    const fill = () => copy.unpack(checkpoints.pack([id]), [id]).then(() => copy.restore(EMPTY, id));
    rows.push({ files, work: 'copy to an empty folder', ...(await time(1, fill)) });
    await Promise.all([checkpoints.close(), copy.close()]);
  }
  console.table(rows);
} finally {
  rmSync(root, { recursive: true, force: true });
}
