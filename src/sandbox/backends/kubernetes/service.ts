// The sandboxes for our own scripts and commands: a pod beside ours if we run in one, else whatever this machine has.
import { mkdirSync } from 'node:fs';
import { join } from 'node:path';
import { type Environment, stateFolder } from '../../../host/folders.js';
import type { Attachment, Backend, SandboxPlace, SandboxSpec, Service, ServiceSpec } from '../../backend.js';
import { removePrivateFolder } from '../../mounts/private-folder.js';
import { servicePrograms } from '../../mounts/service-programs.js';
import { workspaceMounts } from '../../mounts/workspace-mounts.js';
import { DEFAULT_SANDBOX } from '../../settings.js';
import { Startup } from '../../startup.js';
import { backendFor } from '../backends.js';
import { gist } from '../container/client.js';
import { environmentFor } from '../container/environment.js';
import { bindsFor } from '../container/layout.js';
import { digest } from '../container/owned.js';
import { startService as onThisMachine } from '../remote/attach.js';
import { clusterForJobs, runBeside, TMPDIR } from './beside.js';
import type { Cluster } from './cluster.js';
import { USER_NAME } from './manifests.js';

const STORE = '/run/glovebox/store';

export async function startService(spec: ServiceSpec): Promise<Service> {
  const { workspace, store, hostEnv } = spec;
  const cluster = await clusterForJobs(hostEnv);
  if (!cluster) return onThisMachine(spec);

  const { shell, PATH } = servicePrograms(spec);
  mkdirSync(store, { recursive: true, mode: 0o700 });
  const binds = [
    ...spec.readable.map((path) => ({ source: path, path, isWritable: false })),
    { source: workspace, path: workspace, isWritable: spec.access === 'writable' },
    { source: store, path: STORE, isWritable: true },
  ];
  const job = { binds, env: { ...spec.env, PATH, STORE, TMPDIR }, command: [shell, '-c', spec.script], hostEnv };
  const startup = new Startup(spec.settings.startupSeconds, () => {});
  const watch = { signal: startup.signal, stage: (text: string) => startup.stage(text), progress() {} };
  const session = await runBeside(cluster, job, watch).finally(() => startup.end());
  return {
    input: session.stdin,
    output: session.stdout,
    ended: session.ended.then(({ code, stderr }) => (code === 0 ? undefined : gist(stderr))),
    async stop() {
      session.kill();
      await session.ended;
    },
  };
}

/** Never for an agent: its network is not checked, and nothing watches the mounts that guard git. */
export async function nearBackend(hostEnv: Environment): Promise<Backend> {
  const cluster = await clusterForJobs(hostEnv);
  if (!cluster) return backendFor(DEFAULT_SANDBOX, hostEnv);
  return {
    name: 'kubernetes',
    isolated: true,
    description: '',
    startService,
    attach: (spec) => attachBeside(cluster, { ...spec, privateFolder: folderOnClaim(spec) }),
    destroy: (place) => removePrivateFolder(folderOnClaim(place)),
  };
}

/** The caller's private folder may be one that no other pod can see. */
function folderOnClaim({ privateFolder, hostEnv }: SandboxPlace): string {
  return join(stateFolder(hostEnv), 'beside', digest(privateFolder));
}

async function attachBeside(cluster: Cluster, spec: SandboxSpec): Promise<Attachment> {
  const workspace = await workspaceMounts(spec, { canOverlay: false });
  const { env, mounts, registries } = environmentFor({}, USER_NAME, spec);
  const binds = bindsFor([...mounts, ...workspace.mounts], spec);
  // The image is ours, so it has these at the same paths.
  const command = [process.execPath, spec.guestScript];
  const session = await runBeside(cluster, { binds, env: {}, command, hostEnv: spec.hostEnv }, spec);
  return {
    handle: session.pod,
    input: session.stdin,
    output: session.stdout,
    env,
    registries,
    warnings: workspace.warnings,
    explainFailure: async () => `The pod ${session.pod} did not answer: ${gist((await session.ended).stderr)}`,
    async stop() {
      session.kill();
      await session.ended;
    },
  };
}
