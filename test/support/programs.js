// Installs the heavy, real parts that integration tests and benchmarks need, once for each machine.
import { execFile, spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, mkdirSync, rmSync, writeFileSync } from 'node:fs';
import { homedir } from 'node:os';
import { delimiter, join } from 'node:path';
import { promisify } from 'node:util';

export const CACHE = join(process.env.XDG_CACHE_HOME || join(homedir(), '.cache'), 'glovebox-tests');

/**
 * Gives what the program printed, or throws with all of it.
 * @param {string} program
 * @param {string[]} args
 * @param {import('node:child_process').ExecFileOptionsWithStringEncoding} [options]
 */
export async function run(program, args, options = {}) {
  try {
    return (await promisify(execFile)(program, args, { maxBuffer: 2 ** 26, ...options })).stdout;
  } catch (error) {
    throw error instanceof Error && 'stdout' in error ? new Error(`${error.message}\n${error.stdout}`) : error;
  }
}

/**
 * Test files run side by side. The lock ends with this process, however that ends.
 * @template T
 * @param {string} name
 * @param {() => Promise<T>} work
 */
async function underLock(name, work) {
  mkdirSync(CACHE, { recursive: true });
  const holder = spawn('flock', [join(CACHE, `${name}.lock`), 'sh', '-c', 'echo; read -r _']);
  await once(holder.stdout, 'data');
  try {
    return await work();
  } finally {
    holder.stdin.end();
  }
}

/**
 * The folder that `make` fills, the first time that it is asked for.
 * @param {string} name
 * @param {(folder: string) => unknown} make
 */
export function cached(name, make) {
  const folder = join(CACHE, name);
  return underLock(name, async () => {
    if (existsSync(`${folder}.done`)) return folder;
    rmSync(folder, { recursive: true, force: true });
    await make(folder);
    writeFileSync(`${folder}.done`, '');
    return folder;
  });
}

/**
 * Two at once can spoil the package cache that they share.
 * @param {string} prefix
 * @param {string[]} specs
 */
export function micromamba(prefix, ...specs) {
  const args = ['create', '-y', '-q', '-p', prefix, '-c', 'conda-forge', ...specs];
  return underLock('micromamba', () => run('micromamba', args));
}

/** @param {string} program */
export function isOnPath(program) {
  return (process.env.PATH ?? '').split(delimiter).some((folder) => existsSync(join(folder, program)));
}

/**
 * The `bin` folder of a package from conda-forge. Without micromamba the test is skipped, which in CI is a failure.
 * @param {string} spec
 * @param {(reason: string) => void} skip
 */
export async function fromCondaForge(spec, skip) {
  if (!isOnPath('micromamba')) {
    const reason = `micromamba is needed to install ${spec}`;
    if (process.env.CI) throw new Error(reason);
    skip(reason);
  }
  return join(await cached(spec.replace(/\W/g, '-'), (prefix) => micromamba(prefix, spec)), 'bin');
}

/**
 * Installs Debian's package of that name, if its program is missing. A user who may not skips, which in CI is a failure.
 * @param {string} name
 * @param {(reason: string) => void} skip
 */
export async function fromDebian(name, skip) {
  if (existsSync(`/usr/bin/${name}`)) return;
  if (process.getuid?.() !== 0 || !existsSync('/etc/debian_version')) {
    const reason = `${name} is not installed`;
    if (process.env.CI) throw new Error(reason);
    skip(reason);
  }
  const apt = ['/run/lock/glovebox-testbed-apt.lock', 'apt-get', '-qq', '-o', 'DPkg::Lock::Timeout=300'];
  const env = { ...process.env, DEBIAN_FRONTEND: 'noninteractive' };
  await run('flock', [...apt, 'update']);
  await run('flock', [...apt, 'install', '-y', '--no-install-recommends', name], { env });
}
