// Finds the project's Python, and starts the bridge in it. The bridge's code is sent in, so no back end need mount it.
import { readdirSync, readFileSync } from 'node:fs';
import { posix } from 'node:path';
import { packageFile } from '../../host/folders.js';
import { sha256 } from '../../host/hash.js';
import type { Sandbox, Spawned } from '../../sandbox/sandbox.js';
import { ToolError } from '../tool.js';

const PACKAGES = ['agentskills', 'glovebox_kernel'];
const ENVIRONMENTS = ['.venv', 'venv', 'env'];
const MAX_PATH_CHARACTERS = 4096;

/** Takes a PATH and some environments. Prints the temporary folder, the PATH, and the first Python among them all. */
const FIND_PYTHON = `
PATH=\${1:-$PATH}; shift
printf '%s\\0%s\\0' "\${TMPDIR:-/tmp}" "$PATH"
for folder in "$@"; do
  if [ -x "$folder/bin/python" ]; then printf %s "$folder/bin/python"; exit; fi
done
printf %s "$(command -v python3 || command -v python)"`;

export interface Python {
  /** Undefined if the sandbox has none. */
  program: string | undefined;
  searchPath: string;
  temporaryFolder: string;
}

/** That of the environment which is active in the shell, else of the nearest one, else the one on the shell's PATH. */
export async function findPython(sandbox: Sandbox, directory: string, signal: AbortSignal): Promise<Python> {
  const folders = [];
  for (let folder = directory; folder.startsWith(`${sandbox.workspace}/`); folder = posix.dirname(folder)) {
    folders.push(folder);
  }
  const nearby = [...folders, sandbox.workspace].flatMap((folder) => ENVIRONMENTS.map((name) => `${folder}/${name}`));
  const { PATH = '', VIRTUAL_ENV } = await sandbox.shell.exported();
  const environments = VIRTUAL_ENV ? [VIRTUAL_ENV, ...nearby] : nearby;
  const { stdout } = await sandbox.exec(['sh', '-c', FIND_PYTHON, 'sh', PATH, ...environments], { signal });
  const [temporaryFolder = '/tmp', searchPath = '', program = ''] = stdout.split('\0');
  return { program: program.slice(0, MAX_PATH_CHARACTERS) || undefined, searchPath, temporaryFolder };
}

export async function launchBridge(sandbox: Sandbox, python: Python): Promise<Spawned> {
  const { program, searchPath, temporaryFolder } = python;
  if (!program) {
    throw new ToolError(
      'This sandbox has no Python, so ipython is not available. The other tools work. ' +
        'Install python3 and pip, or ask the user for an image that has them.',
    );
  }
  const files = ownCode();
  const version = sha256(JSON.stringify(files)).slice(0, 12);
  const folder = `${temporaryFolder}/glovebox-python-${version}`;
  await Promise.all(files.map(({ name, text }) => sandbox.files.write(`${folder}/${name}`, text)));
  // So that `!pip` and `!python` in a cell mean the kernel's own.
  const programs = posix.dirname(program);
  const env = { PATH: `${programs}:${searchPath}` };
  return sandbox.spawn([program, `${folder}/launch.py`, 'bridge'], { env });
}

function ownCode(): { name: string; text: string }[] {
  const modules = PACKAGES.flatMap((name) => readdirSync(packageFile('python', name)).map((file) => `${name}/${file}`));
  return ['launch.py', ...modules.filter((name) => name.endsWith('.py')).sort()].map((name) => ({
    name,
    text: readFileSync(packageFile('python', name), 'utf8'),
  }));
}
