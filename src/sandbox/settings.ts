// Checks what a user says about the sandbox. Whatever a back end would ignore is refused.
import { resolve } from 'node:path';
import { SandboxSettings } from '../events/settings.js';
import { UsageError } from '../host/errors.js';
import type { Environment } from '../host/folders.js';
import { changed, checkKeys, checkList, positive } from '../host/options.js';
import { bytesIn, shorten } from '../host/text.js';
import { type BackendName, checkBackendName } from './backends/backends.js';
import { checkHosted } from './backends/hosted/settings.js';
import { checkKubernetes } from './backends/kubernetes/settings.js';
import { checkVolume } from './mounts/volumes.js';

export const DEFAULT_SANDBOX: SandboxSettings = {
  name: 'auto',
  packages: [],
  extras: [],
  volumes: [],
  forwardEnv: [],
  startupSeconds: 120,
};

export interface SandboxOptions extends Partial<Omit<SandboxSettings, 'name' | 'memory'>> {
  name?: BackendName;
  /** Bytes, or a size such as `2g`. */
  memory?: number | string | null;
}

type Engine = Omit<SandboxOptions, 'name'>;

export const bubblewrap = (options: Engine = {}): SandboxOptions => ({ ...options, name: 'bubblewrap' });
export const docker = (options: Engine = {}): SandboxOptions => ({ ...options, name: 'docker' });
export const podman = (options: Engine = {}): SandboxOptions => ({ ...options, name: 'podman' });
export const apptainer = (options: Engine = {}): SandboxOptions => ({ ...options, name: 'apptainer' });
export const kubernetes = (options: Engine = {}): SandboxOptions => ({ ...options, name: 'kubernetes' });
export const remote = (options: Engine & { ssh: string }): SandboxOptions => ({ ...options, name: 'remote' });
export const hosted = (options: Engine & { hostedUrl: string }): SandboxOptions => ({ ...options, name: 'hosted' });

/** The guest takes this much itself. */
const LEAST = { memory: 128 * 2 ** 20, cpus: 0.05, pids: 32 };
const ENGINES = ['auto', 'docker', 'podman'];
const ONLY_FOR: Partial<Record<keyof SandboxSettings, readonly string[]>> = {
  image: [...ENGINES, 'apptainer', 'kubernetes', 'remote', 'hosted'],
  dockerfile: ENGINES,
  packages: ENGINES,
  extras: ENGINES,
  runtime: [...ENGINES, 'kubernetes', 'hosted'],
  joinNetwork: ENGINES,
  ssh: ['remote'],
  hostedUrl: ['hosted'],
  hostedApi: ['hosted'],
  hostedSize: ['hosted'],
  kubeContext: ['kubernetes'],
  kubeNamespace: ['kubernetes'],
  kubeStorageClass: ['kubernetes'],
  kubeStorage: ['kubernetes'],
  kubeHelperImage: ['kubernetes'],
  kubePullSecret: ['kubernetes'],
  kubePolicy: ['kubernetes'],
};
const NOT_FOR_LOCAL = ['memory', 'cpus', 'pids', 'volumes'] as const;
/** None starts with a dash, so none can pass for a program's option. */
const WORD = /^[\w/.][\w./:@+=~%[\]-]{0,1023}$/;
const VARIABLE = /^[A-Za-z_]\w{0,127}$/;

export function checkSandbox(
  given: BackendName | SandboxOptions,
  earlier: SandboxSettings,
  workspace: string,
  env: Environment,
): SandboxSettings {
  const options = typeof given === 'string' ? { name: given } : given;
  checkKeys(options, Object.keys(SandboxSettings.shape), '`workspace.sandbox`');
  const memory = typeof options.memory === 'string' ? (bytesIn(options.memory) ?? Number.NaN) : options.memory;
  const settings = changed(kept(earlier, options), { ...options, memory });
  const { name, image, dockerfile, runtime, joinNetwork, ssh, workdir } = settings;
  checkBackendName(name);
  if (image && dockerfile) throw new UsageError('Give an image or a Dockerfile, not both.');
  if (name === 'remote' && !ssh) throw new UsageError('The sandbox "remote" needs a machine: --ssh USER@HOST.');
  if (name === 'hosted') checkHosted(settings);
  if (name === 'kubernetes') checkKubernetes(settings);
  const { kubeContext, kubeHelperImage } = settings;
  for (const [what, value] of Object.entries({ image, runtime, joinNetwork, ssh, kubeContext, kubeHelperImage })) {
    if (value !== undefined) checkWord(value, what);
  }
  for (const cap of ['memory', 'cpus', 'pids'] as const) checkCap(cap, settings[cap]);
  for (const path of [dockerfile, workdir]) {
    if (path !== undefined && (typeof path !== 'string' || !/^[^\0]{1,4096}$/.test(path))) {
      throw new UsageError('`dockerfile` and `workdir` must be paths.');
    }
  }
  const checked = {
    ...settings,
    dockerfile: dockerfile && resolve(dockerfile),
    packages: checkList(settings.packages, '`packages`', (item) => checkWord(item, 'package')),
    extras: checkList(settings.extras, '`extras`', checkExtra),
    volumes: checkList(settings.volumes, '`volumes`', (item) => checkVolume(item, workspace, env)),
    forwardEnv: checkList(settings.forwardEnv, '`forwardEnv`', checkVariable),
    startupSeconds: positive(settings.startupSeconds, '`startupSeconds`', 86_400),
  };
  refuseUnused(checked);
  return checked;
}

/** An image gives way to a Dockerfile, and a change of back end drops what only the old one could use. */
function kept(earlier: SandboxSettings, { name, image, dockerfile }: SandboxOptions): SandboxSettings {
  const unusable = Object.entries(ONLY_FOR).flatMap(([key, names]) => (name && !names.includes(name) ? [key] : []));
  const dropped = [...unusable, ...(image || dockerfile ? ['image', 'dockerfile'] : [])];
  return changed(
    DEFAULT_SANDBOX,
    Object.fromEntries(Object.entries(earlier).filter(([key]) => !dropped.includes(key))),
  );
}

function refuseUnused(settings: SandboxSettings): void {
  const values: Record<string, unknown> = settings;
  const isSet = (key: string) => (Array.isArray(values[key]) ? values[key].length > 0 : Boolean(values[key]));
  for (const [key, names] of Object.entries(ONLY_FOR)) {
    if (!isSet(key) || names.includes(settings.name)) continue;
    throw new UsageError(
      `The sandbox "${settings.name}" has no use for \`${key}\`. Take that out, or choose: ${names.join(', ')}.`,
    );
  }
  const unenforced = settings.name === 'local' && NOT_FOR_LOCAL.find(isSet);
  if (unenforced)
    throw new UsageError(`\`${unenforced}\` needs a sandbox. Take that out, or choose the sandbox "auto".`);
}

function checkWord(text: string, what: string): string {
  if (typeof text === 'string' && WORD.test(text)) return text;
  throw new UsageError(`"${shorten(String(text), 80)}" cannot be the sandbox's ${what}. Write it as one word.`);
}

function checkCap(name: keyof typeof LEAST, value: number | null | undefined): void {
  if (value === undefined || value === null) return;
  const isWhole = name === 'cpus' || Number.isSafeInteger(value);
  if (typeof value === 'number' && isWhole && value >= LEAST[name] && value < 2 ** 53) return;
  const least = name === 'memory' ? '128m' : LEAST[name];
  throw new UsageError(`The sandbox's ${name} must be at least ${least}, or none.`);
}

export function checkExtra(name: string): 'python' | 'browser' {
  if (name === 'python' || name === 'browser') return name;
  throw new UsageError(`There is no extra "${shorten(name, 40)}". Choose python or browser.`);
}

function checkVariable(name: string): string {
  if (/^LLM_.*KEY$/.test(name)) throw new UsageError(`${name} is the model's key, which stays outside the sandbox.`);
  if (VARIABLE.test(name)) return name;
  throw new UsageError('Give only the name of a variable to forward, and export its value.');
}
