// What we ask the cluster for. Every pod meets the "restricted" Pod Security Standard.
import type { SandboxSettings } from '../../../events/settings.js';
import { MOUNT_POINT } from '../../kit/kit.js';
import type { Mount } from '../../mounts/mounts.js';
import { HOME } from '../../mounts/private-home.js';
import { RIPGREP_FOLDER } from '../../mounts/ripgrep.js';
import { NODE_IMAGE } from '../container/guest-kit.js';
import { CLAIM, FURNISHED, MOUNTS, OVER, OWN_MOUNTS, ROOT, SIGNALS } from './layout.js';

const MIB = 2 ** 20;
const DEFAULT_IMAGE = 'docker.io/library/node:22-bookworm';
const DEFAULT_MEMORY = 4096 * MIB;
const DEFAULT_STORAGE = 10_240 * MIB;
/** What the scheduler sets aside. An agent mostly waits for its model. */
const RESERVED = { memory: 256 * MIB, cpus: 0.1 };
const USER = 1000;

export const USER_NAME = 'glovebox';
export const CONTAINER = { sidecar: 'files', agent: 'agent' };
export const LABEL = {
  installation: 'glovebox/installation',
  claim: 'glovebox/claim',
  /** The network policy selects by this one. */
  network: 'glovebox/network',
};
export const CLOSED = { [LABEL.network]: 'none' };
export const POLICY_NAME = 'glovebox-sandboxes';
/** On a claim: the folder here that knows of it. */
export const SITE_ANNOTATION = 'glovebox/site';

/** ssh, Java and others fail for a uid that has no name. */
export const ACCOUNTS: Mount[] = [
  {
    kind: 'text',
    path: '/etc/passwd',
    text: `root:x:0:0::/root:/bin/sh\n${USER_NAME}:x:${USER}:${USER}::${HOME}:/bin/sh\nnobody:x:65534:65534::/:/bin/false\n`,
  },
  { kind: 'text', path: '/etc/group', text: `root:x:0:\n${USER_NAME}:x:${USER}:\nnogroup:x:65534:\n` },
];

/** Waits ten minutes for the start, and after that ten seconds for our program, which ends when the host is silent. */
const SIDECAR = `trap 'exit 0' TERM
command -v node >/dev/null || { echo 'The helper image has no Node.'; exit 1; }
[ -w ${CLAIM} ] || { echo 'The volume cannot be written by uid ${USER}.'; exit 1; }
while [ -e ${OVER} ]; do sleep 60 & wait; done
left=120
while [ $left -gt 0 ]; do
  sleep 5 & wait
  left=$((left - 1))
  [ -e ${FURNISHED} ] && [ $left -gt 1 ] && left=1
  grep -qs 'far[.]cjs' /proc/[0-9]*/cmdline && left=$((left + 1))
done
echo 'Glovebox went away.' | tee ${OVER}`;
/** As the first process, it also reaps those that have lost their parents. */
const AGENT = `trap 'exit 0' TERM; until [ -e ${OVER} ]; do sleep 2 & wait $!; done; exit 0`;

export interface Names {
  installation: string;
  claim: string;
  pod: string;
}

export const POD_DEFAULTS = {
  restartPolicy: 'Never',
  automountServiceAccountToken: false,
  enableServiceLinks: false,
  terminationGracePeriodSeconds: 1,
};
export const CONTAINER_DEFAULTS = {
  terminationMessagePolicy: 'FallbackToLogsOnError',
  securityContext: { allowPrivilegeEscalation: false, capabilities: { drop: ['ALL'] } },
};
export const UNPRIVILEGED = { runAsNonRoot: true, seccompProfile: { type: 'RuntimeDefault' } };
/** With both limits, since a quota on either refuses a pod that lacks it. */
export const HELPER_RESOURCES = { requests: { memory: '64Mi', cpu: '10m' }, limits: { memory: '1Gi', cpu: '1' } };

export function capsIn({ memory = DEFAULT_MEMORY, cpus }: SandboxSettings) {
  return { memory: memory ?? undefined, cpus: cpus ?? undefined };
}

export function policyManifest() {
  return {
    metadata: { name: POLICY_NAME },
    spec: { podSelector: { matchLabels: CLOSED }, policyTypes: ['Ingress', 'Egress'] },
  };
}

export function claimManifest({ installation, claim }: Omit<Names, 'pod'>, folder: string, settings: SandboxSettings) {
  return {
    metadata: {
      name: claim,
      labels: { [LABEL.installation]: installation },
      annotations: { [SITE_ANNOTATION]: folder },
    },
    spec: {
      accessModes: ['ReadWriteOnce'],
      storageClassName: settings.kubeStorageClass,
      resources: { requests: { storage: String(settings.kubeStorage ?? DEFAULT_STORAGE) } },
    },
  };
}

export function labelsOf({ installation, claim }: Omit<Names, 'pod'>): Record<string, string> {
  return { ...CLOSED, [LABEL.installation]: installation, [LABEL.claim]: claim };
}

/** What the sandbox's pod and the witness share. */
export function podOnHelperImage({ kubePullSecret, kubeHelperImage = NODE_IMAGE }: SandboxSettings) {
  return {
    spec: {
      ...POD_DEFAULTS,
      imagePullSecrets: kubePullSecret ? [{ name: kubePullSecret }] : [],
      // By default each start would make every file group-writable, and that change would travel back.
      securityContext: {
        ...UNPRIVILEGED,
        runAsUser: USER,
        runAsGroup: USER,
        fsGroup: USER,
        fsGroupChangePolicy: 'OnRootMismatch',
      },
    },
    container: { ...CONTAINER_DEFAULTS, image: kubeHelperImage, resources: HELPER_RESOURCES },
  };
}

/** The claim's name is also that of the conversation's folder on it. */
export function sandboxManifest(names: Names, mounts: Mount[], settings: SandboxSettings) {
  const helper = podOnHelperImage(settings);
  const sidecar = {
    ...helper.container,
    name: CONTAINER.sidecar,
    restartPolicy: 'Always',
    command: ['/bin/sh', '-c', SIDECAR],
    // The agent's container starts only once this has passed.
    startupProbe: {
      exec: { command: ['/bin/sh', '-c', `[ -e ${FURNISHED} ]`] },
      periodSeconds: 1,
      timeoutSeconds: 10,
      failureThreshold: 86_400,
    },
    volumeMounts: [
      { name: 'claim', mountPath: CLAIM },
      { name: 'signals', mountPath: SIGNALS },
    ],
  };
  const { memory, cpus } = capsIn(settings);
  const cores = (count: number) => `${Math.round(count * 1000)}m`;
  const agent = {
    ...CONTAINER_DEFAULTS,
    name: CONTAINER.agent,
    image: settings.image ?? DEFAULT_IMAGE,
    command: ['/bin/sh', '-c', AGENT],
    workingDir: '/',
    resources: {
      requests: {
        memory: String(Math.min(RESERVED.memory, memory ?? Infinity)),
        cpu: cores(Math.min(RESERVED.cpus, cpus ?? Infinity)),
      },
      limits: { memory: memory && String(memory), cpu: cpus && cores(cpus) },
    },
    volumeMounts: [{ name: 'signals', mountPath: SIGNALS, readOnly: true }, ...mountsOnClaim(names.claim, mounts)],
  };
  return {
    metadata: { name: names.pod, labels: labelsOf(names) },
    spec: {
      ...helper.spec,
      runtimeClassName: settings.runtime,
      hostname: 'sandbox',
      // No name is looked up but by our proxy, and a program that tries fails at once.
      dnsPolicy: 'None',
      dnsConfig: { nameservers: ['127.0.0.1'] },
      initContainers: [sidecar],
      containers: [agent],
      volumes: [
        { name: 'claim', persistentVolumeClaim: { claimName: names.claim } },
        { name: 'signals', emptyDir: {} },
      ],
    },
  };
}

function mountsOnClaim(claim: string, mounts: Mount[]) {
  const from = (entry: string, mountPath: string, readOnly: boolean) => {
    return { name: 'claim', subPath: `${ROOT}/workspaces/${claim}/${MOUNTS}/${entry}`, mountPath, readOnly };
  };
  return outermostFirst([
    from(OWN_MOUNTS.kit, MOUNT_POINT, true),
    from(OWN_MOUNTS.programs, RIPGREP_FOLDER, true),
    from(OWN_MOUNTS.home, HOME, false),
    from(OWN_MOUNTS.tmp, '/tmp', false),
    ...mounts.map(({ kind, path }, index) => from(String(index), path, kind !== 'writable')),
  ]);
}

/** Of two at one path the later wins, and a folder comes before what is mounted in it. */
export function outermostFirst<Item extends { mountPath: string }>(mounts: Item[]): Item[] {
  const each = new Map(mounts.map((mount) => [mount.mountPath, mount]));
  return [...each.values()].sort((one, other) => one.mountPath.length - other.mountPath.length);
}
