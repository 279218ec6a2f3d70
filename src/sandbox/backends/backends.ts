// The back ends that can be chosen by name. Each is loaded only when it is used.
import { existsSync, readFileSync } from 'node:fs';
import type { SandboxSettings } from '../../events/settings.js';
import { UsageError } from '../../host/errors.js';
import type { Environment } from '../../host/folders.js';
import { isProgram, pathEntries } from '../../host/programs.js';
import type { Backend } from '../backend.js';

type Load = (settings: SandboxSettings, hostEnv: Environment) => Promise<Backend>;

const BACKENDS = {
  auto: automatic,
  bubblewrap: async () => (await import('./bubblewrap/bubblewrap.js')).bubblewrap(),
  docker: async () => (await import('./container/containers.js')).containers('docker'),
  podman: async () => (await import('./container/containers.js')).containers('podman'),
  apptainer: async () => (await import('./apptainer/apptainer.js')).apptainer(),
  kubernetes: async () => (await import('./kubernetes/kubernetes.js')).kubernetes(),
  remote: async () => (await import('./remote/remote.js')).remote(),
  hosted: async () => (await import('./hosted/hosted.js')).hosted(),
  local: async () => (await import('./local/local.js')).local(),
} satisfies Record<string, Load>;

export type BackendName = keyof typeof BACKENDS;
export const BACKEND_NAMES: readonly BackendName[] = Object.keys(BACKENDS).filter(isBackendName);

/** The kernel's settings that may keep bubblewrap from making a user namespace. */
const OBSTACLES = {
  'kernel/apparmor_restrict_unprivileged_userns': '1',
  'kernel/unprivileged_userns_clone': '0',
  'user/max_user_namespaces': '0',
};
/** No workspace is known here, so a trial runs only a program that lies where none can be. */
export const SYSTEM_BUBBLEWRAP = '/usr/bin/bwrap';

export async function backendFor(settings: SandboxSettings, hostEnv: Environment): Promise<Backend> {
  const load: Load = BACKENDS[checkBackendName(settings.name)];
  return load(settings, hostEnv);
}

export function checkBackendName(name: string): BackendName {
  if (isBackendName(name)) return name;
  throw new UsageError(`There is no sandbox called "${name}". Choose from: ${BACKEND_NAMES.join(', ')}.`);
}

function isBackendName(name: string): name is BackendName {
  return typeof name === 'string' && Object.hasOwn(BACKENDS, name);
}

/** For our own commands on the files here, where the agents' sandbox is `kubernetes`. Give it the default settings. */
export async function backendNearCluster(hostEnv: Environment): Promise<Backend> {
  return (await import('./kubernetes/service.js')).nearBackend(hostEnv);
}

/** Never `local`. */
async function automatic(settings: SandboxSettings, hostEnv: Environment): Promise<Backend> {
  const { image, dockerfile, runtime, joinNetwork, packages, extras } = settings;
  const needsEngine = [image, dockerfile, runtime, joinNetwork, ...packages, ...extras].some(Boolean);
  const obstacle = needsEngine ? undefined : await whyNotBubblewrap(hostEnv);
  if (!needsEngine && !obstacle) return backendFor({ ...settings, name: 'bubblewrap' }, hostEnv);
  return (await import('./container/containers.js')).containers(undefined, obstacle);
}

/** A trial takes 10 ms, so it is made only where there is reason for doubt. */
async function whyNotBubblewrap(hostEnv: Environment): Promise<string | undefined> {
  if (process.platform !== 'linux') return 'Bubblewrap runs only on Linux, so install and start Docker or Podman.';
  const advice = () => import('./bubblewrap/advice.js');
  const program = pathEntries(hostEnv).find((folder) => isProgram(`${folder}/bwrap`));
  if (!program) return (await advice()).adviceOnMissing(process.platform);
  const isInDoubt = Object.entries(OBSTACLES).some(([name, value]) => kernelSetting(name) === value);
  if (!isInDoubt || !isProgram(SYSTEM_BUBBLEWRAP)) return undefined;
  if (await (await import('./container/bubblewrap-works.js')).bubblewrapWorks(SYSTEM_BUBBLEWRAP)) return undefined;
  return (await advice()).adviceOnFailure('it may not make a user namespace', SYSTEM_BUBBLEWRAP);
}

function kernelSetting(name: string): string | undefined {
  const file = `/proc/sys/${name}`;
  return existsSync(file) ? readFileSync(file, 'utf8').trim() : undefined;
}
