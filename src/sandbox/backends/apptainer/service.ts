// The sandbox for our own scripts. Its root holds the host's programs and not the image, which may have no git.
import { mkdirSync } from 'node:fs';
import type { Service, ServiceSpec } from '../../backend.js';
import type { Mount } from '../../mounts/mounts.js';
import { servicePrograms } from '../../mounts/service-programs.js';
import { programMounts } from '../bubblewrap/service.js';
import { Container, findApptainer } from './container.js';
import { adviceOnFailure } from './environment.js';

const STORE = '/run/glovebox/store';
const TMPDIR = '/run/glovebox/scratch';

export async function startService(spec: ServiceSpec): Promise<Service> {
  const host = findApptainer(spec.hostEnv, spec.workspace);
  const { shell, programs, PATH } = servicePrograms(spec);
  mkdirSync(spec.store, { recursive: true, mode: 0o700 });
  const mounts: Mount[] = [
    ...programMounts(programs, spec),
    ...spec.readable.map((path): Mount => ({ kind: 'read-only', path })),
    { kind: spec.access, path: spec.workspace },
    { kind: 'writable', path: STORE, source: spec.store },
  ];
  const variables = Object.entries({ ...spec.env, PATH, STORE, TMPDIR }).map((variable) => variable.join('='));
  const command = ['/usr/bin/env', '-i', ...variables, shell, '-c', spec.script];
  const container = new Container(host, { mounts, temporary: TMPDIR, command });
  const explain = (stderr: string) => (/^(FATAL|ERROR)|^$/.test(stderr) ? adviceOnFailure(stderr) : stderr);
  return {
    input: container.child.stdin,
    output: container.child.stdout,
    ended: container.ended.then((stderr) => (container.child.exitCode === 0 ? undefined : explain(stderr))),
    stop: async () => void (await container.end()),
  };
}
