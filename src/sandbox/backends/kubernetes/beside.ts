// Our own git commands work on the files here. Where we run in a pod that allows no bubblewrap, they get a pod beside
// it: of our own image, on our own node, with no network, and with only the parts of our claims that they may see.
import { randomBytes } from 'node:crypto';
import { realpathSync } from 'node:fs';
import { hostname } from 'node:os';
import { join, relative } from 'node:path';
import * as z from 'zod';
import { GloveboxError } from '../../../host/errors.js';
import { contains, type Environment, stateFolder } from '../../../host/folders.js';
import { isProgram } from '../../../host/programs.js';
import { SYSTEM_BUBBLEWRAP } from '../backends.js';
import { bubblewrapWorks } from '../container/bubblewrap-works.js';
import type { Bind } from '../container/options.js';
import type { Session, Watch } from '../remote/machine.js';
import { Cluster } from './cluster.js';
import { endProcesses, exec } from './exec.js';
import { closeNetwork } from './isolation.js';
import { accessFromPod } from './kubeconfig.js';
import {
  CLOSED,
  CONTAINER_DEFAULTS,
  HELPER_RESOURCES,
  LABEL,
  outermostFirst,
  POD_DEFAULTS,
  UNPRIVILEGED,
} from './manifests.js';
import { installationOf } from './owned.js';
import { Metadata, untilRunning } from './pods.js';

/** An empty folder that goes with the pod. */
export const TMPDIR = '/run/glovebox/scratch';
const CONTAINER = 'service';
/** Ends a minute after the last sight of the job, so that a server which is killed leaves nothing running. */
const IDLE = `trap 'exit 0' TERM; left=12
while [ $left -gt 0 ]; do
  sleep 5 & wait $!
  left=$((left - 1))
  grep -qs 'glovebox[-]job' /proc/[0-9]*/cmdline && left=12
done; exit 0`;
const RUN = ': glovebox-job; env -i "$@"; code=$?; kill -9 -1 2>/dev/null; exit $code';

const VolumeMount = z.object({ name: z.string(), mountPath: z.string(), subPath: z.string().default('') });
const Volume = z.object({ name: z.string(), persistentVolumeClaim: z.object({ claimName: z.string() }).optional() });
const Container = z.object({ image: z.string(), volumeMounts: z.array(VolumeMount).default([]) });
const OwnPod = z.object({
  metadata: Metadata,
  spec: z.object({
    nodeName: z.string(),
    imagePullSecrets: z.unknown().optional(),
    tolerations: z.unknown().optional(),
    securityContext: z.object({ seLinuxOptions: z.unknown().optional() }).optional(),
    containers: z.array(Container),
    volumes: z.array(Volume).default([]),
  }),
});
type OwnPod = z.infer<typeof OwnPod>;

export interface Job {
  binds: Bind[];
  env: Record<string, string>;
  command: string[];
  hostEnv: Environment;
}

/** The cluster that we run in. Undefined if there is none, or if bubblewrap works here, which starts far sooner. */
export async function clusterForJobs(hostEnv: Environment): Promise<Cluster | undefined> {
  const access = accessFromPod({ hostEnv, workspace: stateFolder(hostEnv) });
  if (!access || (isProgram(SYSTEM_BUBBLEWRAP) && (await bubblewrapWorks(SYSTEM_BUBBLEWRAP)))) return undefined;
  return new Cluster(access);
}

/** When the session has ended, none of the job's processes is left. */
export async function runBeside(cluster: Cluster, job: Job, watch: Watch): Promise<Session & { pod: string }> {
  const pod = `glovebox-service-${randomBytes(6).toString('hex')}`;
  const target = { cluster, pod, container: CONTAINER };
  const remove = () => cluster.delete('pods', pod).catch(() => {});
  const own = await cluster.get('pods', hostname(), OwnPod, watch.signal);
  if (!own) throw new GloveboxError(`There is no pod called ${hostname()}. Leave the server's hostname unset.`);
  const manifest = manifestOf(pod, own, job);
  await closeNetwork(cluster, manifest.metadata.labels, watch.signal);
  try {
    await cluster.create('pods', manifest);
    await untilRunning(target, watch);
  } catch (error) {
    await remove();
    watch.signal.throwIfAborted();
    throw error;
  }
  const session = exec(target, RUN, ...Object.entries(job.env).map((pair) => pair.join('=')), ...job.command);
  const ended = session.ended.then(async (outcome) => {
    if (outcome.code === null) await endProcesses(target);
    await remove();
    return outcome;
  });
  return { ...session, ended, pod };
}

function manifestOf(name: string, own: OwnPod, { binds, hostEnv }: Job) {
  const { nodeName, imagePullSecrets, tolerations, securityContext } = own.spec;
  const places = binds.map(({ source, path, isWritable }) => {
    return { ...onClaim(own, realpathSync(source)), mountPath: path, readOnly: !isWritable };
  });
  const each = outermostFirst(places);
  // The kubelet hangs on a claim that a pod names twice.
  const claims = [...new Set(each.map(({ claim }) => claim))];
  const volumeMounts = each.map(({ claim, subPath, mountPath, readOnly }) => {
    return { name: `claim-${claims.indexOf(claim)}`, subPath, mountPath, readOnly };
  });
  return {
    metadata: {
      name,
      labels: { ...CLOSED, [LABEL.installation]: installationOf(hostEnv) },
      // It goes when we do.
      ownerReferences: [{ apiVersion: 'v1', kind: 'Pod', name: own.metadata.name, uid: own.metadata.uid }],
    },
    spec: {
      ...POD_DEFAULTS,
      nodeName,
      imagePullSecrets,
      tolerations,
      securityContext: {
        ...UNPRIVILEGED,
        ...securityContext,
        runAsUser: process.getuid?.(),
        runAsGroup: process.getgid?.(),
      },
      containers: [
        {
          ...CONTAINER_DEFAULTS,
          name: CONTAINER,
          image: each[0]?.image,
          imagePullPolicy: 'IfNotPresent',
          command: ['/bin/sh', '-c', IDLE],
          workingDir: '/',
          resources: HELPER_RESOURCES,
          volumeMounts: [{ name: 'scratch', mountPath: TMPDIR }, ...volumeMounts],
        },
      ],
      volumes: [
        { name: 'scratch', emptyDir: {} },
        ...claims.map((claimName, index) => ({ name: `claim-${index}`, persistentVolumeClaim: { claimName } })),
      ],
    },
  };
}

/** Where a path of ours is on one of our claims, and the image of the container that has it there. */
function onClaim({ spec }: OwnPod, path: string): { claim: string; subPath: string; image: string } {
  const [mount] = spec.containers
    .flatMap(({ image, volumeMounts }) => volumeMounts.map((each) => ({ ...each, image })))
    .filter(({ mountPath }) => contains(mountPath, path))
    .sort((one, other) => other.mountPath.length - one.mountPath.length);
  const claim = spec.volumes.find(({ name }) => name === mount?.name)?.persistentVolumeClaim?.claimName;
  if (!mount || !claim) {
    throw new GloveboxError(`${path} is not on a PersistentVolumeClaim, so no other pod can see it. Put it on one.`);
  }
  const subPath = join(mount.subPath, relative(mount.mountPath, path));
  return { claim, subPath: subPath === '.' ? '' : subPath, image: mount.image };
}
