// Installs the newest release of a package, once for each version, in the cache of the integration tests.
import { writeFileSync } from 'node:fs';
import { delimiter, dirname, join } from 'node:path';
import { CACHE, cached, fromCondaForge, run } from '../../../test/support/programs.js';

/** @param {string} spec */
function condaBin(spec) {
  return fromCondaForge(spec, (reason) => {
    throw new Error(`${reason}.`);
  });
}

/** The Node that every agent runs on. pi needs 22.19 or later. */
export async function commonNode() {
  return join(await condaBin('nodejs=24'), 'node');
}

/**
 * A search path on which `node` is the given one.
 * @param {string} node
 */
export function pathWith(node) {
  return `${dirname(node)}${delimiter}${process.env.PATH}`;
}

/** @param {string} node */
export async function nameOfNode(node) {
  return `Node ${(await run(node, ['--version'])).trim().slice(1)}`;
}

/**
 * @param {string} node
 * @param {string[]} args
 * @param {string} [cwd]
 */
export function npm(node, args, cwd = CACHE) {
  return run('npm', args, { cwd, env: { ...process.env, PATH: pathWith(node) } });
}

/**
 * @param {string} node
 * @param {string} prefix
 * @param {string} spec
 */
export function npmInstall(node, prefix, spec) {
  return npm(node, ['install', '--prefix', prefix, '--ignore-scripts', '--no-audit', '--no-fund', spec]);
}

/**
 * @param {string} node
 * @param {string} name
 */
export async function newestFromNpm(node, name) {
  const version = String(JSON.parse(await npm(node, ['view', '--json', `${name}@latest`, 'version'])));
  const spec = `${name}@${version}`;
  const prefix = await cached(folderName([spec]), (prefix) => npmInstall(node, prefix, spec));
  return { version, runtime: await nameOfNode(node), folder: join(prefix, 'node_modules') };
}

/**
 * The version given is that of the first package.
 * @param {string} scratch
 * @param {[string, ...string[]]} names
 */
export async function newestFromPyPi(scratch, names) {
  const python = join(await condaBin('python=3.12.15'), 'python');
  const uv = join(await condaBin('uv=0.12.21'), 'uv');
  const wanted = join(scratch, 'requirements.in');
  writeFileSync(wanted, names.join('\n'));
  const bare = ['--quiet', '--no-deps', '--no-header', '--no-annotate'];
  const pins = (await run(uv, ['pip', 'compile', ...bare, '--refresh', '--python', python, wanted])).trim().split('\n');
  const version = pins.find((pin) => pin.startsWith(`${names[0]}==`))?.split('==')[1];
  if (!version) throw new Error(`uv found no release of ${names[0]}.`);
  const folder = await cached(folderName(pins), async (venv) => {
    await run(uv, ['venv', '--quiet', '--python', python, venv]);
    await run(uv, ['pip', 'install', '--quiet', '--python', venv, ...pins]);
  });
  return { version, runtime: (await run(python, ['--version'])).trim(), folder };
}

/** @param {string[]} specs */
function folderName(specs) {
  return ['peer', ...specs].join('-').replace(/[^\w.]+/g, '-');
}

/**
 * Python's byte code is left out, since how much there is depends on the installer and on what has been run.
 * @param {string} folder
 */
export async function bytesIn(folder) {
  return Number.parseInt(await run('du', ['--summarize', '--bytes', '--exclude=__pycache__', folder]), 10);
}
