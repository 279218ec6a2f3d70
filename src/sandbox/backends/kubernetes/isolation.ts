// Closes the sandboxes' network with a policy, and finds out whether that holds. A cluster accepts a policy whether or
// not its network plugin enforces any, so the sandbox's pod tries to reach a server in another pod of ours, the witness.
import { randomBytes } from 'node:crypto';
import * as z from 'zod';
import type { SandboxSettings } from '../../../events/settings.js';
import { messageOf } from '../../../host/errors.js';
import type { Watch } from '../remote/machine.js';
import type { Cluster } from './cluster.js';
import { outputOf, type Target } from './exec.js';
import { LABEL, POLICY_NAME, podOnHelperImage, policyManifest } from './manifests.js';
import { untilRunning } from './pods.js';

const VERDICT_LASTS_MS = 60 * 60 * 1000;
const WITNESS = { container: 'witness', port: 8000, seconds: 600 };
const SERVE = `process.on('SIGTERM', () => process.exit());
net.createServer((peer) => peer.on('error', () => {}).end('witness')).listen(${WITNESS.port})`;
/**
 * A plugin may take a moment to cover a new pod, and a packet may be lost, so only a run of like answers counts.
 * On a starved node a timer fires before an answer that has long arrived is read, hence `setImmediate`.
 */
const KNOCK = `const knock = () => new Promise((resolve) => {
  const socket = net.connect(${WITNESS.port}, process.argv[1]);
  socket.on('connect', () => resolve('open')).on('error', () => resolve('closed'));
  setTimeout(() => setImmediate(resolve, 'closed'), 2000);
});
(async () => {
  let answers = '';
  while (!/(open){3}$|(closed){2}$/.test(answers)) {
    if (answers) await new Promise((resolve) => setTimeout(resolve, 700));
    answers += await knock();
  }
  console.log(answers.endsWith('open') ? 'open' : 'closed');
  process.exit();
})()`;

const Selector = z.object({
  matchLabels: z.record(z.string(), z.string()).default({}),
  matchExpressions: z
    .array(z.object({ key: z.string(), operator: z.string(), values: z.array(z.string()).default([]) }))
    .default([]),
});
const Rules = z.array(z.unknown()).default([]);
export const Policy = z.object({
  metadata: z.object({ name: z.string() }),
  spec: z.object({
    podSelector: Selector.prefault({}),
    policyTypes: z.array(z.string()),
    ingress: Rules,
    egress: Rules,
  }),
});
type Policy = z.infer<typeof Policy>;

/** By cluster and namespace, for this process. */
const verdicts = new Map<string, { at: number; isClosed: boolean }>();

/** Makes our policy if nothing closes such pods yet. Gives the names of the policies that let something through. */
export async function closeNetwork(cluster: Cluster, labels: Record<string, string>, signal: AbortSignal) {
  const policies = await cluster.list('networkpolicies', {}, Policy, signal);
  const { isCovered, openings } = coverOf(policies, labels);
  if (isCovered) return openings;
  if (policies.some(({ metadata }) => metadata.name === POLICY_NAME)) return [...new Set([...openings, POLICY_NAME])];
  await cluster.create('networkpolicies', policyManifest());
  return openings;
}

/** Policies add up: a pod is closed if any selects it, but for all that any of them allows. */
export function coverOf(policies: Policy[], labels: Record<string, string>) {
  const selecting = policies.filter(({ spec }) => selects(spec.podSelector, labels));
  const governs = ({ spec }: Policy, type: string) => spec.policyTypes.includes(type);
  const allows = (policy: Policy) =>
    (governs(policy, 'Ingress') && policy.spec.ingress.length > 0) ||
    (governs(policy, 'Egress') && policy.spec.egress.length > 0);
  return {
    isCovered: ['Ingress', 'Egress'].every((type) => selecting.some((policy) => governs(policy, type))),
    openings: selecting.filter(allows).map(({ metadata }) => metadata.name),
  };
}

function selects({ matchLabels, matchExpressions }: z.infer<typeof Selector>, labels: Record<string, string>): boolean {
  const holds = ({ key, operator, values }: (typeof matchExpressions)[number]): boolean => {
    const value = labels[key];
    const isThere = value !== undefined && (operator.endsWith('In') ? values.includes(value) : true);
    return isThere !== operator.includes('Not');
  };
  return Object.entries(matchLabels).every(([key, value]) => labels[key] === value) && matchExpressions.every(holds);
}

/** Why the network of `sidecar`'s pod is not known to be closed. Call it before anything of the agent's runs there. */
export async function whyNotClosed(sidecar: Target, installation: string, settings: SandboxSettings, watch: Watch) {
  const key = String(sidecar.cluster.urlOf('pods'));
  let verdict = verdicts.get(key);
  try {
    if (!verdict || Date.now() - verdict.at > VERDICT_LASTS_MS) {
      verdict = { at: Date.now(), isClosed: await tryWitness(sidecar, installation, settings, watch) };
      // A refusal is not remembered, so that the next start sees the repair.
      if (verdict.isClosed || settings.kubePolicy !== 'require') verdicts.set(key, verdict);
    }
  } catch (error) {
    watch.signal.throwIfAborted();
    return `Whether the cluster enforces its network policies could not be checked. ${messageOf(error)}`;
  }
  if (verdict.isClosed) return undefined;
  return (
    "The cluster does not enforce the sandbox's network policy: its pod reached another pod directly. " +
    'Use a network plugin that enforces policies, such as Calico or Cilium.'
  );
}

async function tryWitness(sidecar: Target, installation: string, settings: SandboxSettings, watch: Watch) {
  const { cluster } = sidecar;
  const { container, port, seconds } = WITNESS;
  const pod = `glovebox-witness-${randomBytes(4).toString('hex')}`;
  const helper = podOnHelperImage(settings);
  // The kubelet's probe shows that it listens, so silence is the network's doing.
  const readinessProbe = { tcpSocket: { port }, periodSeconds: 1 };
  watch.stage('Checking that the cluster enforces network policies');
  await cluster.create('pods', {
    metadata: { name: pod, labels: { [LABEL.installation]: installation } },
    spec: {
      ...helper.spec,
      activeDeadlineSeconds: seconds,
      containers: [{ ...helper.container, name: container, command: ['node', '-e', SERVE], readinessProbe }],
    },
  });
  try {
    const { status } = await untilRunning({ cluster, pod, container, isReady: true }, watch);
    return (await outputOf(sidecar, watch.signal, 'exec node -e "$1" "$2"', KNOCK, status.podIP)).trim() === 'closed';
  } finally {
    await cluster.delete('pods', pod).catch(() => {});
  }
}
