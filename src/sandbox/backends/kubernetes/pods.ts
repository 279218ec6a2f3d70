// Waits for a pod. What will not mend by itself is an error at once; the rest is named, until the start times out.
import { setTimeout as sleep } from 'node:timers/promises';
import * as z from 'zod';
import { GloveboxError } from '../../../host/errors.js';
import { shorten } from '../../../host/text.js';
import type { Watch } from '../remote/machine.js';
import type { Cluster } from './cluster.js';
import type { Target } from './exec.js';

const FIRST_PAUSE_MS = 50;
const LONGEST_PAUSE_MS = 1000;
const LOOK_AT_EVENTS_EVERY_MS = 2000;
const LOOKS_FOR_AN_END = 5;
/** The kubelet reports nothing while it pulls. */
const MAX_PULL_MS = 30 * 60 * 1000;

const Text = z.string().default('');
const Cause = z.object({ reason: Text, message: Text });
const State = z.object({ waiting: Cause, running: z.object({}), terminated: Cause }).partial();
const Statuses = z.array(z.object({ name: Text, image: Text, ready: z.boolean(), state: State, lastState: State }));
export const Metadata = z.object({
  name: z.string(),
  uid: z.string(),
  deletionTimestamp: z.string().optional(),
  labels: z.record(z.string(), z.string()).default({}),
  annotations: z.record(z.string(), z.string()).default({}),
});
export const Pod = z.object({
  metadata: Metadata,
  status: Cause.extend({
    phase: Text,
    podIP: Text,
    conditions: z.array(Cause).default([]),
    initContainerStatuses: Statuses.default([]),
    containerStatuses: Statuses.default([]),
  }),
});
export type Pod = z.infer<typeof Pod>;

const HOPELESS = /^(ErrImage|ImagePullBackOff|InvalidImageName|CreateContainerConfigError|RunContainerError)/;
const HOPELESS_EVENT = /no runtime for|no persistent volumes available|storageclass\S* ".*" not found/;
const FIXES: [RegExp, string][] = [
  [/has no Node/, 'Give --kube-helper-image one with Node 20.19 or later.'],
  [/ErrImage|ImagePull|ImageName/, "Check the image's name. For a private registry, give --kube-pull-secret."],
  [/\/bin\/sh/, 'The image needs /bin/sh. Name another.'],
  [/no runtime for/, "Install that runtime class's handler on the nodes, or take --runtime out."],
  [/persistent volumes|storageclass/, 'Name one of "kubectl get storageclasses" with --kube-storage-class.'],
  [/cannot be written/, 'Use a storage class that honours fsGroup, or open the volume to that uid.'],
];

interface Awaited extends Target {
  /** The claim that it needs, if that may still be unbound. */
  claim?: string;
  /** Its probe must have passed too. */
  isReady?: boolean;
}

export async function untilRunning(awaited: Awaited, { signal, stage, progress }: Watch): Promise<Pod> {
  const { cluster, pod: name, container } = awaited;
  const began = performance.now();
  let lookedAt = began;
  let told = '';
  for (let pause = FIRST_PAUSE_MS; ; pause = Math.min(pause * 1.1, LONGEST_PAUSE_MS)) {
    const pod = await cluster.get('pods', name, Pod, signal);
    if (!pod || pod.metadata.deletionTimestamp) throw failure(awaited, 'it was deleted.');
    const fault = faultOf(pod);
    if (fault) throw failure(awaited, fault);
    const status = statusesOf(pod).find((each) => each.name === container);
    if (status?.state.running && (status.ready || !awaited.isReady)) return pod;

    if (performance.now() - lookedAt > LOOK_AT_EVENTS_EVERY_MS) {
      lookedAt = performance.now();
      const { reason, message } = await holdUpOf(pod, awaited, signal);
      if (HOPELESS_EVENT.test(message)) throw failure(awaited, message);
      if (message && message !== told) stage(`Waiting for the pod ${name}: ${shorten(message, 500)}`);
      told = message || told;
      const waited = performance.now() - began;
      if (reason === 'Pulling' && waited < MAX_PULL_MS) progress(`${Math.round(waited / 1000)} s`);
    }
    await sleep(pause, undefined, { signal });
  }
}

/** Deletes the pods that have this label, and waits until they are gone. */
export async function clearPods(cluster: Cluster, labelSelector: string, { signal, stage }: Watch): Promise<void> {
  let pods = await cluster.list('pods', { labelSelector }, Pod, signal);
  if (pods.length > 0) stage(`Waiting for the earlier pod ${pods[0]?.metadata.name} to end`);
  for (const { metadata } of pods) await cluster.delete('pods', metadata.name);
  // The kubelet gives a pod its last phase once every container has stopped.
  while (pods.some((pod) => !hasEnded(pod))) {
    await sleep(FIRST_PAUSE_MS * 4, undefined, { signal });
    pods = await cluster.list('pods', { labelSelector }, Pod, signal);
  }
}

/** Of a container that may just have ended. Its status follows within seconds. */
export async function ranOutOfMemory({ cluster, pod: name, container }: Target): Promise<boolean> {
  for (let looks = 0; looks < LOOKS_FOR_AN_END; looks += 1) {
    const pod = await cluster.get('pods', name, Pod).catch(() => undefined);
    if (!pod) return false;
    const end = pod.status.containerStatuses.find((each) => each.name === container)?.state.terminated;
    if (end) return end.reason === 'OOMKilled';
    await sleep(LONGEST_PAUSE_MS);
  }
  return false;
}

function hasEnded({ status }: Pod): boolean {
  return status.phase === 'Succeeded' || status.phase === 'Failed';
}

/** Nobody will use it again: it has ended, or its sidecar has, and the agent can keep neither from showing. */
export function isAbandoned(pod: Pod): boolean {
  return hasEnded(pod) || statusesOf(pod).some(({ state, lastState }) => state.terminated ?? lastState.terminated);
}

function statusesOf({ status }: Pod) {
  return [...status.initContainerStatuses, ...status.containerStatuses];
}

function faultOf(pod: Pod): string | undefined {
  for (const { image, state, lastState } of statusesOf(pod)) {
    const hopeless = state.waiting && HOPELESS.test(state.waiting.reason) ? state.waiting : undefined;
    const cause = state.terminated ?? lastState.terminated ?? hopeless;
    if (cause) return `${image}: ${cause.reason}. ${cause.message.trim()}`;
  }
  return hasEnded(pod) ? `${pod.status.reason}. ${pod.status.message}` : undefined;
}

async function holdUpOf({ metadata, status }: Pod, { cluster, claim }: Awaited, signal: AbortSignal) {
  const Event = Cause.extend({ type: Text });
  const eventsOf = async (uid: string | undefined) => {
    const query = { fieldSelector: `involvedObject.uid=${uid}` };
    // They only explain, so we do without the right to read them.
    return uid ? cluster.list('events', query, Event, signal).catch(() => []) : [];
  };
  const unscheduled = status.conditions.find(({ reason }) => reason === 'Unschedulable');
  if (unscheduled && claim && /unbound/.test(unscheduled.message)) {
    const found = await cluster.get('persistentvolumeclaims', claim, z.object({ metadata: Metadata }), signal);
    return (await eventsOf(found?.metadata.uid)).at(-1) ?? unscheduled;
  }
  // The sidecar's probe fails by design until the workspace is there.
  const latest = (await eventsOf(metadata.uid)).findLast(({ reason }) => reason !== 'Unhealthy');
  const isTelling = latest?.type === 'Warning' || latest?.reason === 'Pulling';
  const waiting = statusesOf({ metadata, status }).find(({ state }) => state.waiting?.message)?.state.waiting;
  return unscheduled ?? waiting ?? (isTelling ? latest : { reason: '', message: '' });
}

function failure({ cluster, pod }: Awaited, cause: string): GloveboxError {
  const fix = FIXES.find(([sign]) => sign.test(cause))?.[1] ?? `See "kubectl get events -n ${cluster.namespace}".`;
  return new GloveboxError(`The pod ${pod} did not start: ${shorten(cause.trim(), 1000)}\n${fix}`);
}
