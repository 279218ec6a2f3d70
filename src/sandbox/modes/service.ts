// Runs our scripts on a layer, or on the folder that one is made from.
import { delimiter } from 'node:path';
import { passesThrough, pathEntries, routeTo } from '../../host/programs.js';
import { lastCharacters } from '../../host/text.js';
import type { SandboxSpec, Service, ServiceSpec } from '../backend.js';
import { backendFor } from '../backends/backends.js';
import type { Mount } from '../mounts/mounts.js';
import { filesOf, type Layer, mountOf } from './layer.js';

const KEPT_CHARACTERS = 2000;
const PROGRESS_EVERY_MS = 1500;

/** What it takes to make a layer. */
export type Making = Omit<SandboxSpec, 'guestScript'>;

/** `spec.workspace` is the user's, and the service sees `shown` in its stead: a layer's files or another folder. */
export async function startServiceOn(shown: Layer | string, spec: ServiceSpec, more: Mount[] = []): Promise<Service> {
  const workspace = typeof shown === 'string' ? shown : filesOf(shown);
  const moved = { ...spec, workspace, hostEnv: { ...spec.hostEnv, PATH: pathOutside(spec) } };
  if (typeof shown === 'string' || shown.kind === 'copy') {
    return (await backendFor(spec.settings, moved.hostEnv)).startService(moved);
  }
  // Only bubblewrap makes overlays, whichever back end the settings name by now.
  const { startService } = await import('../backends/bubblewrap/service.js');
  return startService(moved, [mountOf(shown, workspace, spec.access), ...more]);
}

/** A back end keeps only the folder that it shows off the PATH, and here that is not the workspace. */
function pathOutside({ hostEnv, workspace, programs }: ServiceSpec): string {
  const leadsInside = (path: string): boolean => {
    const route = routeTo(path);
    return route !== undefined && passesThrough(route, workspace);
  };
  const names = ['.', 'sh', 'bwrap', ...programs];
  return pathEntries(hostEnv)
    .filter((folder) => !names.some((name) => leadsInside(`${folder}/${name}`)))
    .join(delimiter);
}

export interface Outcome {
  /** The end of what it printed. */
  output: string;
  failure: string | undefined;
}

/** Waits for a script's end. Now and then, `progress` gets the last whole line that it printed. */
export async function outcomeOf(
  service: Service,
  { signal, progress }: Pick<Making, 'signal'> & Partial<Pick<Making, 'progress'>>,
): Promise<Outcome> {
  const stop = () => void service.stop();
  signal.addEventListener('abort', stop);
  let output = '';
  let toldAt = Date.now();
  try {
    signal.throwIfAborted();
    service.input.end();
    for await (const more of service.output.setEncoding('utf8')) {
      output = lastCharacters(output + more, KEPT_CHARACTERS);
      if (Date.now() - toldAt < PROGRESS_EVERY_MS) continue;
      toldAt = Date.now();
      progress?.(output.split(/[\r\n]+/).at(-2) ?? '');
    }
    return { output, failure: await service.ended };
  } finally {
    signal.removeEventListener('abort', stop);
    await service.stop();
    signal.throwIfAborted();
  }
}
