// Installs the heavy, real parts that integration tests need, once for each machine.
import { execFile } from 'node:child_process';
import { existsSync, mkdirSync, rmSync, writeFileSync } from 'node:fs';
import { homedir } from 'node:os';
import { delimiter, join } from 'node:path';
import { promisify } from 'node:util';

const CACHE = join(process.env.XDG_CACHE_HOME || join(homedir(), '.cache'), 'glovebox-tests');

/** Gives what the program printed, or throws with all of it. */
export async function run(program, args, options = {}) {
  try {
    return (await promisify(execFile)(program, args, { maxBuffer: 2 ** 26, ...options })).stdout;
  } catch (error) {
    throw new Error(`${error.message}\n${error.stdout}`);
  }
}

/** The folder that `make` fills, the first time that it is asked for. */
export async function cached(name, make) {
  const folder = join(CACHE, name);
  if (existsSync(`${folder}.done`)) return folder;
  rmSync(folder, { recursive: true, force: true });
  mkdirSync(CACHE, { recursive: true });
  await make(folder);
  writeFileSync(`${folder}.done`, '');
  return folder;
}

/** The `bin` folder of a package from conda-forge. Without micromamba the test is skipped, which in CI is a failure. */
export async function fromCondaForge(spec, skip) {
  if (!process.env.PATH.split(delimiter).some((folder) => existsSync(join(folder, 'micromamba')))) {
    const reason = `micromamba is needed to install ${spec}`;
    if (process.env.CI) throw new Error(reason);
    skip(reason);
  }
  const install = (prefix) => run('micromamba', ['create', '-y', '-q', '-p', prefix, '-c', 'conda-forge', spec]);
  return join(await cached(spec.replace(/\W/g, '-'), install), 'bin');
}
