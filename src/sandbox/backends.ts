// The back ends that can be chosen by name. Each is loaded only when it is used.
import { UsageError } from '../host/errors.js';
import type { Backend } from './backend.js';

const bubblewrap = async () => (await import('./bubblewrap/bubblewrap.js')).bubblewrap();

const BACKENDS = new Map<string, () => Promise<Backend>>([
  // `auto` never falls back to `local`.
  ['auto', bubblewrap],
  ['bubblewrap', bubblewrap],
  ['local', async () => (await import('./local.js')).local()],
]);

export const BACKEND_NAMES = [...BACKENDS.keys()];

export function backendNamed(name: string): Promise<Backend> {
  const load = BACKENDS.get(name);
  if (!load) throw new UsageError(`There is no sandbox called "${name}". Choose from: ${BACKEND_NAMES.join(', ')}.`);
  return load();
}
