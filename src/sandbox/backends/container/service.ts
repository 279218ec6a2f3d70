// The sandbox for our own scripts: bubblewrap where that works, since it starts far sooner, else a container.
import { randomUUID } from 'node:crypto';
import { mkdirSync } from 'node:fs';
import { GloveboxError } from '../../../host/errors.js';
import { findProgram } from '../../../host/programs.js';
import type { SandboxSpec, Service, ServiceSpec } from '../../backend.js';
import { resolveImage } from '../../images/resolve.js';
import { Startup } from '../../startup.js';
import { startService as inBubblewrap } from '../bubblewrap/service.js';
import { bubblewrapWorks } from './bubblewrap-works.js';
import { type EngineName, gist } from './client.js';
import { type Engine, findEngine } from './engine.js';
import { Life } from './life.js';
import { type Bind, commandIn, confinement, envOptions, mountOption } from './options.js';
import { noteClient, stateLabel } from './owned.js';

const STORE = '/run/glovebox/store';
const TMPDIR = '/run/glovebox/scratch';
const HAS_PROGRAMS = 'for program; do command -v "$program" || exit; done';

export async function startService(names: readonly EngineName[], spec: ServiceSpec): Promise<Service> {
  const find = (name: string) => findProgram(name, spec.hostEnv, spec.workspace);
  const bwrap = process.platform === 'linux' && spec.programs.every(find) && find('bwrap');
  if (bwrap && (await bubblewrapWorks(bwrap))) return inBubblewrap(spec);

  const startup = new Startup(spec.settings.startupSeconds, () => {});
  try {
    const engine = await findEngine(names, { ...spec, signal: startup.signal });
    noteClient(engine.client, spec.hostEnv);
    return inContainer(engine, await imageWithPrograms(engine, spec, startup), spec);
  } finally {
    startup.end();
  }
}

/** The user's image if it will do, else the default one. Never a Dockerfile's, which the agent may have written. */
async function imageWithPrograms(engine: Engine, spec: ServiceSpec, startup: Startup): Promise<string> {
  const { signal } = startup;
  for (const image of new Set([spec.settings.image, undefined])) {
    const wanted: SandboxSpec = {
      workspace: spec.workspace,
      hostEnv: spec.hostEnv,
      privateFolder: `${spec.store}-image`,
      signal,
      settings: { ...spec.settings, image, dockerfile: undefined, packages: [], extras: [] },
      mode: 'mount',
      guestScript: '',
      stage: (text) => startup.stage(text),
      progress: () => startup.noteProgress(),
      warn() {},
    };
    const ref = await resolveImage(engine, wanted);
    const probe = commandIn(ref, ['/bin/sh', '-c', HAS_PROGRAMS, 'sh', ...spec.programs]);
    if ((await engine.run(['run', ...optionsFor(engine, spec), ...probe], { signal })).code === 0) return ref;
  }
  throw new GloveboxError(`No image has ${spec.programs.join(', ')}. Name one that does with --image.`);
}

function optionsFor({ facts }: Engine, { hostEnv }: ServiceSpec): string[] {
  return ['--rm', ...confinement(facts), `--label=${stateLabel(hostEnv)}`];
}

function inContainer(engine: Engine, image: string, spec: ServiceSpec): Service {
  mkdirSync(spec.store, { recursive: true, mode: 0o700 });
  const binds: Bind[] = [
    ...spec.readable.map((path) => ({ source: path, path, isWritable: false })),
    { source: spec.workspace, path: spec.workspace, isWritable: spec.access === 'writable' },
    { source: spec.store, path: STORE, isWritable: true },
  ];
  const name = `glovebox-service-${randomUUID()}`;
  const args = [
    ...['run', `--name=${name}`, ...optionsFor(engine, spec), `--tmpfs=${TMPDIR}:mode=1777`],
    ...[...binds.map(mountOption), ...envOptions({ ...spec.env, STORE, TMPDIR })],
    ...commandIn(image, ['/bin/sh', '-c', spec.script]),
  ];
  const life = new Life(engine.client, args, name);
  return {
    input: life.child.stdin,
    output: life.child.stdout,
    ended: life.ended.then((stderr) => (life.child.exitCode === 0 ? undefined : gist(stderr))),
    stop: async () => void (await life.end()),
  };
}
