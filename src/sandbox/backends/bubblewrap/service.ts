// The sandbox for our own scripts: the system's programs, the workspace and a store, and nothing else.
import { mkdirSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { homeFolder, stateFolder } from '../../../host/folders.js';
import { routeTo } from '../../../host/programs.js';
import type { Service, ServiceSpec } from '../../backend.js';
import type { Mount } from '../../mounts/mounts.js';
import { servicePrograms } from '../../mounts/service-programs.js';
import { adviceOnFailure } from './advice.js';
import { HostView } from './host-view.js';
import { Life, pipeOf } from './life.js';
import { findBubblewrap, spawnSandbox } from './spawn.js';
import { PROGRAM_FOLDERS } from './system.js';

const STORE = '/run/glovebox/store';
const TMPDIR = '/run/glovebox/scratch';

/** `shown` takes the place of the host's folder at the workspace's path. */
export async function startService(spec: ServiceSpec, shown?: Mount[]): Promise<Service> {
  const program = findBubblewrap(spec.hostEnv, spec.workspace);
  const { shell, programs, PATH } = servicePrograms(spec);
  mkdirSync(spec.store, { recursive: true, mode: 0o700 });
  const mounts: Mount[] = [
    ...programMounts(programs, spec),
    ...spec.readable.map((path): Mount => ({ kind: 'read-only', path })),
    ...(shown ?? [{ kind: spec.access, path: spec.workspace }]),
    { kind: 'writable', path: STORE, source: spec.store },
  ];
  const variables = Object.entries({ ...spec.env, PATH, STORE, TMPDIR });
  const options = ['--tmpfs', TMPDIR, ...variables.flatMap((variable) => ['--setenv', ...variable])];
  const { child } = spawnSandbox(program, { options, mounts, command: [shell, '-c', spec.script] }, spec.store);
  const life = new Life(child);
  const explain = (stderr: string): string =>
    stderr.startsWith('bwrap:') ? adviceOnFailure(stderr, program) : stderr.trim() || 'it ended without a message';
  return {
    input: pipeOf(child, 0),
    output: pipeOf(child, 1),
    ended: life.ended.then((stderr) => (child.exitCode === 0 ? undefined : explain(stderr))),
    stop: async () => void (await life.end()),
  };
}

export function programMounts(programs: string[], { workspace, hostEnv }: ServiceSpec): Mount[] {
  const hidden = [homeFolder(hostEnv), stateFolder(hostEnv)].flatMap((path) => routeTo(path)?.real ?? []);
  const view = new HostView(workspace, hidden);
  for (const folder of PROGRAM_FOLDERS) view.showSystem(folder);
  view.show('/etc/ld.so.cache');
  for (const program of programs) {
    const real = view.resolve(program);
    if (!real || view.isShown(real)) continue;
    // Conda and Homebrew keep a program's libraries beside the folder that PATH names.
    view.show(real);
    for (const part of ['lib', 'libexec', 'opt', 'Cellar']) view.show(join(dirname(dirname(program)), part));
  }
  return view.mounts();
}
