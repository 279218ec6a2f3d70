// The user's compilers and interpreters, read-only. A folder on PATH is shown alone, unless the folder above it
// is plainly one toolchain: `~/.cargo` and `~/.local` hold credentials, and `~/project/bin` has a project above it.
import { existsSync, readdirSync } from 'node:fs';
import { basename, dirname, isAbsolute, join, resolve } from 'node:path';
import { contains, type Environment, homeFolder } from '../../../host/folders.js';
import { isForMember } from '../../../host/private-hosts.js';
import { isProgram, pathEntries, routeTo } from '../../../host/programs.js';
import { readSmallFile } from '../../small-file.js';
import { type HostView, namesIn } from './host-view.js';

/** Any one of these marks a folder as a toolchain. */
const MARKS = [
  ...['pyvenv.cfg', 'conda-meta', 'include/node', 'lib/node_modules', 'pkg/tool', 'lib/rustlib', 'lib/ruby'],
  ...['shims', 'tools/image', 'Cellar', 'lib/modules', 'jre/lib', 'bin/m2.conf'],
];
/** Files within a toolchain that may hold credentials. */
const MASKED = [
  ...['etc/npmrc', '.npmrc', 'pip.conf', '.condarc', 'condarc', 'conda-meta/state', 'pkgs/urls', 'pkgs/urls.txt'],
  ...['vars', '.env'],
  // Not a secret: after each `pip install` it would fail to rewrite pyenv's shims, and fail the install with it.
  'pyenv.d/exec/pip-rehash.bash',
];
/** These name a toolchain, or choose one of several. */
const FOLDER_VARIABLES = ['JAVA_HOME', 'GOROOT', 'VIRTUAL_ENV', 'CONDA_PREFIX', 'PYENV_ROOT'];
const CHOICE_VARIABLES = /^(RUSTUP_TOOLCHAIN|(PYENV|RBENV|NODENV)_VERSION|(ASDF|MISE)_\w+_VERSION|CONDA_DEFAULT_ENV)$/;
/** Rustup fails if it has to make one of these. */
const RUSTUP_PARTS = ['toolchains', 'settings.toml', 'update-hashes'];
/** Windows' drives under WSL, whose programs cannot run in a sandbox. */
const WINDOWS_DRIVE = /^\/mnt\/[a-z]\//;

export interface Toolchains {
  /** The entries of the user's PATH that exist in the sandbox. */
  path: string[];
  env: Record<string, string>;
}

export function showToolchains(view: HostView, hostEnv: Environment, workspace: string): Toolchains {
  const search = new Search(view, workspace);
  const entries = pathEntries(hostEnv).filter((entry) => !WINDOWS_DRIVE.test(entry));
  const path = entries
    .map((entry) => resolve(entry))
    .filter((entry) => contains(workspace, entry) || search.showPrograms(entry));
  search.showProgram(process.execPath);
  // The guest needs it, even where it lies directly in the home folder.
  view.show(process.execPath);
  // A member can make what looks like an installation in a second project, with links to anybody's programs.
  for (const name of isForMember(hostEnv) ? [] : ['.venv', 'venv']) search.showPythonOf(join(workspace, name));

  const env: Record<string, string> = {};
  for (const [name, value] of Object.entries(hostEnv)) {
    if (value && CHOICE_VARIABLES.test(name)) env[name] = value;
    if (!value || !FOLDER_VARIABLES.includes(name) || !isAbsolute(value)) continue;
    if (contains(workspace, value) || search.showPrograms(join(value, 'bin'))) env[name] = value;
  }
  if (env.VIRTUAL_ENV) {
    search.showPythonOf(env.VIRTUAL_ENV);
    allowUserInstalls(view, env.VIRTUAL_ENV);
  }
  for (const prefix of ['/usr', '/usr/local']) view.mask(join(prefix, 'etc/npmrc'));
  return { path, env: { ...env, ...showVersionManagers(view, hostEnv, path) } };
}

/** These look for their toolchains under HOME, which is another folder inside, so they are told where to look. */
function showVersionManagers(view: HostView, hostEnv: Environment, path: string[]): Record<string, string> {
  const managers = [
    { variable: 'RUSTUP_HOME', usual: '.rustup', program: 'cargo', parts: RUSTUP_PARTS },
    { variable: 'VOLTA_HOME', usual: '.volta', program: 'volta', parts: ['.'] },
    { variable: 'ASDF_DATA_DIR', usual: '.asdf', program: 'asdf', parts: ['.'] },
    { variable: 'MISE_DATA_DIR', usual: '.local/share/mise', program: 'mise', parts: ['.'] },
  ];
  const env: Record<string, string> = {};
  for (const { variable, usual, program, parts } of managers) {
    const folder = hostEnv[variable] || join(homeFolder(hostEnv), usual);
    if (!view.resolve(folder) || !path.some((entry) => existsSync(join(entry, program)))) continue;
    for (const part of parts) view.show(join(folder, part));
    env[variable] = folder;
  }
  if (env.ASDF_DATA_DIR) env.ASDF_SKIP_RESHIM = '1';
  return env;
}

/** A virtual environment outside the workspace is read-only. With this setting, pip falls back on the private home. */
function allowUserInstalls(view: HostView, environment: string): void {
  const file = join(environment, 'pyvenv.cfg');
  const text = readSmallFile(file);
  if (text) view.mask(file, text.replace(/^(include-system-site-packages\s*=).*/m, '$1 true'));
}

class Search {
  #seen = new Set<string>();
  #view: HostView;
  #workspace: string;

  constructor(view: HostView, workspace: string) {
    this.#view = view;
    this.#workspace = workspace;
  }

  /** Shows a folder of programs, and what its links lead to. False if the sandbox cannot have it. */
  showPrograms(folder: string): boolean {
    const real = this.#view.resolve(folder);
    if (!real) return false;
    if (this.#seen.has(real)) return this.#view.isShown(real);
    this.#seen.add(real);
    // The system's own folders have thousands of links, which lead nowhere else.
    if (/^\/(usr\/)?s?bin$|^\/(nix|gnu)\/store\//.test(real)) return true;
    this.#showToolchain(dirname(real));
    this.#view.show(real);
    if (!this.#view.isShown(real)) return false;
    for (const link of linksIn(real)) this.showProgram(link);
    return true;
  }

  showProgram(program: string): void {
    const real = this.#view.resolve(program);
    if (!real || this.#view.isShown(real) || !isProgram(real)) return;
    const packageFolder = /^.*?\/node_modules\/(@[^/]+\/)?[^/]+/.exec(real)?.[0];
    if (isToolchain(dirname(dirname(real)))) this.showPrograms(dirname(real));
    else this.#view.show(packageFolder ?? real);
  }

  /** An agent can aim this link anywhere, so it counts only if it leads to a whole installation of Python. */
  showPythonOf(environment: string): void {
    const route = routeTo(join(environment, 'bin/python'));
    if (!route || contains(this.#workspace, route.real) || !/\/bin\/(python|pypy)[\d.]*t?$/.test(route.real)) return;
    if (!isProgram(route.real) || !hasPythonLibrary(dirname(dirname(route.real)))) return;
    this.#view.addLinks(route);
    this.showProgram(route.real);
  }

  #showToolchain(prefix: string): void {
    if (basename(prefix) === '.local') this.#view.show(join(prefix, 'lib'));
    if (!isToolchain(prefix)) return;
    this.#view.show(prefix);
    for (const file of MASKED) this.#view.mask(`${prefix}/${file}`);
    this.#view.mask(join(prefix, 'conf/settings.xml'), '<settings/>\n');
  }
}

function isToolchain(prefix: string): boolean {
  if (basename(prefix) === '.local') return false;
  const isSdkman = /\/\.?sdkman\/candidates\/[^/]+\/[^/]+$/.test(prefix);
  return isSdkman || MARKS.some((mark) => existsSync(`${prefix}/${mark}`)) || hasPythonLibrary(prefix);
}

function hasPythonLibrary(prefix: string): boolean {
  const versions = (namesIn(join(prefix, 'lib')) ?? []).filter((name) => /^(python|pypy)\d/.test(name));
  return versions.some((name) => existsSync(join(prefix, 'lib', name, 'os.py')));
}

function linksIn(folder: string): string[] {
  try {
    const entries = readdirSync(folder, { withFileTypes: true });
    return entries.filter((entry) => entry.isSymbolicLink()).map((entry) => `${folder}/${entry.name}`);
  } catch {
    return [];
  }
}
