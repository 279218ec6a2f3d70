// The back ends that can be chosen by name. Each is loaded only when it is used.
import type { SandboxSettings } from '../events/settings.js';
import { UsageError } from '../host/errors.js';
import type { Environment } from '../host/folders.js';
import type { Backend } from './backend.js';

export const BACKEND_NAMES = ['auto', 'bubblewrap', 'docker', 'podman', 'apptainer', 'remote', 'local'] as const;
export type BackendName = (typeof BACKEND_NAMES)[number];

export async function backendFor({ name }: SandboxSettings, _hostEnv: Environment): Promise<Backend> {
  switch (name) {
    // `auto` never falls back to `local`.
    case 'auto':
    case 'bubblewrap':
      return (await import('./bubblewrap/bubblewrap.js')).bubblewrap();
    case 'remote':
      return (await import('./remote/remote.js')).remote();
    case 'local':
      return (await import('./local.js')).local();
    default:
      throw new UsageError(`There is no sandbox called "${name}". Choose from: ${BACKEND_NAMES.join(', ')}.`);
  }
}
