// How many recorded commands would wait for approval at each threshold. They are parsed, never run.
// Usage: node bench/approvals.js COMMANDS.jsonl.gz [--list]
// A line holds `arguments.command` and `repo_dir`, the workspace. --list prints each command with its rating.
import { readFileSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import { gunzipSync } from 'node:zlib';
import { build } from 'esbuild';
import * as z from 'zod';

const Recorded = z.object({
  repo_dir: z.string(),
  arguments: z.object({ command: z.string(), is_input: z.unknown().optional() }),
});

/**
 * @typedef {typeof import('../src/safety/analyzer.js') & typeof import('../src/safety/decide.js')
 *   & typeof import('../src/safety/policy.js')} Safety
 * @returns {Promise<Safety>}
 */
async function loadSafety() {
  const contents = ['analyzer', 'decide', 'policy'].map((name) => `export * from './${name}.js';`).join('');
  const resolveDir = fileURLToPath(new URL('../src/safety', import.meta.url));
  const { outputFiles } = await build({
    stdin: { contents, resolveDir },
    bundle: true,
    platform: 'node',
    format: 'esm',
    write: false,
  });
  return import(`data:text/javascript,${encodeURIComponent(outputFiles[0]?.text ?? '')}`);
}

/**
 * @param {string} path
 * @returns {z.infer<typeof Recorded>[]}
 */
function readCommands(path) {
  try {
    const lines = gunzipSync(readFileSync(path)).toString().trim().split('\n');
    return lines.map((line) => Recorded.parse(JSON.parse(line)));
  } catch (error) {
    console.error(`Give a gzipped JSONL file whose lines have repo_dir and arguments.command. ${error}`);
    process.exit(2);
  }
}

const [path = '', flag] = process.argv.slice(2);
const commands = readCommands(path);
const { confirmRisky, decide, patternAnalyzer } = await loadSafety();
const analyzer = patternAnalyzer();
const signal = new AbortController().signal;
const ask = () => Promise.reject(new Error('This benchmark asks no model.'));

for (const threshold of /** @type {const} */ (['low', 'medium', 'high'])) {
  const policy = confirmRisky({ threshold });
  const asked = [];
  const start = performance.now();
  for (const { repo_dir: workspace, arguments: given } of commands) {
    const { command } = given;
    const isInput = String(given.is_input) === 'true';
    const context = { workspace, directory: workspace, signal, ask };
    const decision = await decide({ kind: 'run_command', command, isInput, reset: false }, policy, analyzer, context);
    if (decision.verdict === 'ask') asked.push(decision);
    if (flag === '--list' && threshold === 'high') console.log(JSON.stringify({ ...decision, command }));
  }
  const each = ((performance.now() - start) / commands.length).toFixed(2);
  const share = ((100 * asked.length) / commands.length).toFixed(1);
  const unknown = asked.filter(({ risk }) => risk === 'unknown').length;
  console.log(
    `${threshold}: ${asked.length} of ${commands.length} ask (${share}%), ${unknown} as unknown; ${each} ms each`,
  );
}
