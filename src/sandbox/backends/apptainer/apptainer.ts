// The back end for clusters and shared machines: a read-only image, run as the user, with no daemon.
import { contains, homeFolder } from '../../../host/folders.js';
import { passesThrough, routeTo } from '../../../host/programs.js';
import type { Attachment, Backend, SandboxSpec } from '../../backend.js';
import { adviceOnCgroup, type Cgroup } from '../../cgroup/cgroup.js';
import { launchCapped } from '../../cgroup/launch-capped.js';
import { watchPins } from '../../git/watch-pins.js';
import { prepareKit } from '../../kit/kit.js';
import type { Mount } from '../../mounts/mounts.js';
import { ownCode } from '../../mounts/own-code.js';
import { makePrivate } from '../../mounts/private-folder.js';
import { HOME, PRIVATE_INSTALLS, PRIVATE_PROGRAMS } from '../../mounts/private-home.js';
import { RIPGREP_FOLDER, ripgrepMounts } from '../../mounts/ripgrep.js';
import { workspaceMounts } from '../../mounts/workspace-mounts.js';
import { userSettings } from '../../user-settings.js';
import { HOSTNAME, userName } from '../bubblewrap/system.js';
import { anchorsIn } from './binds.js';
import { Container, findApptainer, type Host } from './container.js';
import { adviceOnFailure, imageEnvironment, withGuestEnv } from './environment.js';
import { apptainerLeftovers, resolveSif } from './image.js';
import { startService } from './service.js';

const DESCRIPTION = `Commands run in an Apptainer container. You can write in the workspace, in your home folder and \
in /tmp; the last two are private and last for this conversation. The image is read-only, so system packages cannot be \
installed; pip, npm, cargo and go, where present, install under your home. The network is reached only through the \
HTTP proxy that is set in the environment. Git can commit and branch, but its settings and hooks are read-only and it \
has no credentials.`;

const INSIDE =
  'Glovebox is installed inside the workspace, so the agent can change code that your next run loads. ' +
  'Install it somewhere else.';
const AS_ROOT =
  'Apptainer cannot keep root from making user namespaces, which opens more of the kernel to the agent. ' +
  'Run Glovebox as an ordinary user.';

/** An image may point these at folders of its own, which are read-only here. */
const INSTALLS = { ...PRIVATE_INSTALLS, CARGO_HOME: `${HOME}/.cargo`, GOPATH: `${HOME}/go` };

export function apptainer(): Backend {
  const name = 'apptainer';
  return { name, isolated: true, description: DESCRIPTION, attach, startService, leftovers: apptainerLeftovers };
}

async function attach(spec: SandboxSpec): Promise<Attachment> {
  const host = findApptainer(spec.hostEnv, spec.workspace);
  return launchCapped('Apptainer', spec, (cgroup) => launch(host, spec, cgroup));
}

async function launch(host: Host, spec: SandboxSpec, cgroup: Cgroup): Promise<Attachment> {
  const home = makePrivate(spec.privateFolder, 'home');
  const tmp = makePrivate(spec.privateFolder, 'tmp');
  const varTmp = makePrivate(spec.privateFolder, 'var-tmp');
  const image = await resolveSif(host, spec);
  const kit = await prepareKit(spec);
  const imageEnv = await imageEnvironment(host, image, kit, spec);
  const workspace = await workspaceMounts(spec, { canOverlay: false });
  const user = usersOwn(spec);
  const places = Object.entries({ [HOME]: home, '/tmp': tmp, '/var/tmp': varTmp });
  const mounts: Mount[] = [
    ...places.map(([path, source]): Mount => ({ kind: 'writable', path, source })),
    ...places.flatMap(([path, source]) => anchorsIn(source, path, workspace.mounts)),
    { kind: 'read-only', path: kit.mountPoint, source: kit.folder },
    ...ripgrepMounts(kit.ripgrep),
    ...systemFiles(),
    ...user.mounts,
    ...workspace.mounts,
    ...ownCode(spec),
  ];
  spec.stage('Starting the Apptainer container');
  const container = new Container(host, { image: image.path, mounts, command: withGuestEnv(kit.command), cgroup });
  const stopWatching = watchPins(workspace.pinned, (path) => {
    stopWatching();
    void container.end();
    spec.warn(`${path} was replaced from outside, which lifts its protection, so the sandbox is started again.`);
  });
  void container.ended.then(stopWatching);
  const identity = { HOME, USER: userName(), LOGNAME: userName(), GIT_CONFIG_SYSTEM: '/etc/gitconfig' };
  const PATH = `${PRIVATE_PROGRAMS.join(':')}:${imageEnv.PATH ?? '/usr/local/bin:/usr/bin:/bin'}:${RIPGREP_FOLDER}`;
  return {
    handle: String(container.child.pid),
    input: container.child.stdin,
    output: container.child.stdout,
    env: { ...imageEnv, ...identity, PATH, ...INSTALLS, ...user.env },
    registries: user.registries,
    hasRipgrep: kit.ripgrep !== undefined,
    warnings: [
      ...workspace.warnings,
      ...(ownCode(spec).length > 0 ? [INSIDE] : []),
      ...(process.getuid?.() === 0 ? [AS_ROOT] : []),
    ],
    limits: cgroup.limits,
    async explainFailure() {
      const stderr = await container.end();
      return adviceOnCgroup(stderr) ?? adviceOnFailure(stderr);
    },
    async stop() {
      await container.end();
      await cgroup.remove();
    },
  };
}

/** Apptainer's own versions would name the user's real home and the host's name servers. */
function systemFiles(): Mount[] {
  const files = {
    passwd: `${userName()}:x:${process.getuid?.()}:${process.getgid?.()}::${HOME}:/bin/sh\nnobody:x:65534:65534::/:/bin/false\n`,
    hosts: `127.0.0.1 localhost ${HOSTNAME}\n::1 localhost\n`,
    'resolv.conf': '',
  };
  return Object.entries(files).map(([name, text]) => ({ kind: 'text', path: `/etc/${name}`, text }));
}

/** The user's registries and certificates. These get paths of their own, so that they cover nothing of the image's. */
function usersOwn({ hostEnv, workspace }: SandboxSpec): {
  env: Record<string, string>;
  mounts: Mount[];
  registries: string[];
} {
  const { env, mounts, certificates, registries } = userSettings(hostEnv, workspace);
  for (const [name, value] of Object.entries(env)) {
    const route = certificates.includes(value) ? routeTo(value) : undefined;
    if (!route || passesThrough(route, workspace) || contains(route.real, homeFolder(hostEnv))) continue;
    env[name] = `/run/glovebox/certificates/${certificates.indexOf(value)}`;
    mounts.push({ kind: 'read-only', path: env[name], source: route.real });
  }
  return { env, mounts, registries };
}
