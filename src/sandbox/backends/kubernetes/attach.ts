// Each start is a new pod on the conversation's claim. Our far program runs in its sidecar and keeps the copy of the
// workspace, as on any other machine. The guest runs in the agent's container, over an exec stream of its own.
import { randomBytes } from 'node:crypto';
import { existsSync, rmSync, writeFileSync } from 'node:fs';
import { basename, join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import * as z from 'zod';
import { GloveboxError } from '../../../host/errors.js';
import type { Attachment, SandboxSpec } from '../../backend.js';
import { GUEST_ENV } from '../../kit/kit.js';
import { KILLED, OUT_OF_MEMORY } from '../../limits.js';
import type { Mount } from '../../mounts/mounts.js';
import { variablesFor } from '../container/environment.js';
import { counters } from '../container/options.js';
import { attachAt, type FarGuest, folderOfSite, isUnsynced } from '../remote/attach.js';
import type { Link } from '../remote/link.js';
import type { Machine, Session, Watch } from '../remote/machine.js';
import { Cluster } from './cluster.js';
import { endProcesses, exec, outputOf, type Target } from './exec.js';
import { closeNetwork, whyNotClosed } from './isolation.js';
import { accessTo } from './kubeconfig.js';
import { CLAIM, ROOT } from './layout.js';
import {
  ACCOUNTS,
  CONTAINER,
  capsIn,
  claimManifest,
  LABEL,
  labelsOf,
  sandboxManifest,
  USER_NAME,
} from './manifests.js';
import { Claim, forgetSite, installationOf, noteSite, reapEnded, sitesOf } from './owned.js';
import { clearPods, isAbandoned, Pod, ranOutOfMemory, untilRunning } from './pods.js';

const Furnished = z.object({ command: z.array(z.string().max(4096)).max(8), hasRipgrep: z.boolean() });

const GUEST_VARIABLES = Object.entries(GUEST_ENV).map((pair) => pair.join('='));
/** When the guest ends, as it does when the host is gone, so does all that it has left running. */
const RUN_GUEST = `${GUEST_VARIABLES.join(' ')} "$@"; kill -9 -1 2>/dev/null`;
/** The kubelet sets these, and not the image. */
const NOT_THE_IMAGES = /^(KUBERNETES_|HOSTNAME$)/;
const NO_PIDS = "Kubernetes cannot limit one pod's processes. Set the kubelet's podPidsLimit.";
const NEW_CLAIM = 'The sandbox is on a new volume. Your home folder and /tmp are empty.';
const OUT_OF_MEMORY_MARK = 'out-of-memory';
const OPEN_NETWORK = 'Whatever the pod reaches directly, the agent reaches too, past --network and with no record.';

export async function attach(spec: SandboxSpec): Promise<Attachment> {
  const { settings, privateFolder } = spec;
  spec.stage('Waiting for Kubernetes');
  // A conversation stays where its claim is, whichever context has become the current one.
  const earlier = sitesOf(privateFolder).find(
    ({ context, namespace }) =>
      context === (settings.kubeContext ?? context) && namespace === (settings.kubeNamespace ?? namespace),
  );
  const access = await accessTo(settings.kubeContext ?? earlier?.context, spec);
  const cluster = new Cluster(access, settings.kubeNamespace ?? earlier?.namespace);
  const stay = new Stay(cluster, earlier?.claim, spec);
  const attachment = await attachAt(stay, spec).catch(async (error: unknown) => {
    await stay.undo();
    throw error;
  });
  let stopping: Promise<void> | undefined;
  return {
    ...attachment,
    handle: `${cluster.address} ${stay.pod}`,
    stop() {
      stopping ??= attachment.stop().finally(() => stay.leave());
      return stopping;
    },
  };
}

/** One sandbox's time in the cluster. */
class Stay {
  readonly address: string;
  readonly folder: string;
  /** Of the claim, and of the conversation's folder on it. */
  readonly name: string;
  /** Never used twice, so that a process which has lost its lease cannot reach its successor's. */
  pod = '';
  #cluster: Cluster;
  #spec: SandboxSpec;
  #installation: string;
  #hadClaim: boolean;
  #isClaimNew = false;
  #openings: string[] = [];
  #guest: Session | undefined;
  #isEnding = false;
  #wasKilled = false;

  constructor(cluster: Cluster, claim: string | undefined, spec: SandboxSpec) {
    const { privateFolder, hostEnv } = spec;
    const id = basename(privateFolder)
      .toLowerCase()
      .replace(/[^a-z\d]/g, '');
    this.address = cluster.address;
    this.folder = folderOfSite(privateFolder, `kubernetes ${cluster.address}`);
    this.name = claim ?? `glovebox-${id.slice(0, 32)}-${randomBytes(4).toString('hex')}`;
    this.#cluster = cluster;
    this.#spec = spec;
    this.#installation = installationOf(hostEnv);
    this.#hadClaim = claim !== undefined;
  }

  async reach(watch: Watch, mounts: Mount[]): Promise<Machine> {
    const cluster = this.#cluster;
    const names = { installation: this.#installation, claim: this.name };
    this.#openings = await closeNetwork(cluster, labelsOf(names), watch.signal);
    const labelSelector = `${LABEL.claim}=${this.name}`;
    if (this.pod) await this.#checkNoSuccessor(labelSelector, watch);
    await this.#spec.checkLease?.();
    await clearPods(cluster, labelSelector, watch);
    await reapEnded(cluster, this.#installation);
    await this.#ensureClaim(watch);

    this.pod = `${this.name}-${randomBytes(3).toString('hex')}`;
    watch.stage(`Starting the pod ${this.pod}`);
    const manifest = sandboxManifest({ ...names, pod: this.pod }, [...ACCOUNTS, ...mounts], this.#spec.settings);
    await cluster.create('pods', manifest);
    const sidecar = this.#target(CONTAINER.sidecar);
    await untilRunning({ ...sidecar, claim: this.name }, watch);
    return {
      address: this.address,
      root: `${CLAIM}/${ROOT}`,
      run: (script) => exec(sidecar, script),
      advise: adviceOnSidecar,
    };
  }

  async start(link: Link, mounts: Mount[]): Promise<FarGuest> {
    const spec = this.#spec;
    const warnings = await this.#checkNetwork();
    spec.stage(`Starting the agent's container in ${this.pod}`);
    const request = { op: 'furnish' as const, workspace: spec.workspace, mounts: [...ACCOUNTS, ...mounts] };
    const { command, hasRipgrep } = await link.ask(request, Furnished);
    const agent = this.#target(CONTAINER.agent);
    await untilRunning(agent, spec);
    const env = variablesFor(await imageVariables(agent, spec.signal), USER_NAME);
    const guest = exec(agent, RUN_GUEST, ...command);
    this.#guest = guest;
    const mark = join(this.folder, OUT_OF_MEMORY_MARK);
    const notices = [this.#hadClaim && this.#isClaimNew && NEW_CLAIM, existsSync(mark) && OUT_OF_MEMORY];
    rmSync(mark, { force: true });
    void guest.ended.then(({ code }) => {
      this.#wasKilled = code === KILLED && !this.#isEnding;
    });
    return {
      handle: this.pod,
      input: guest.stdin,
      output: guest.stdout,
      env,
      warnings,
      hasRipgrep,
      notices: notices.filter((notice) => notice !== false),
      limits: { ...capsIn(spec.settings), lacking: spec.settings.pids === null ? [] : [NO_PIDS], counters },
      end: async () => {
        this.#isEnding = true;
        await endProcesses(agent);
        guest.kill();
        return (await guest.ended).stderr.trim();
      },
    };
  }

  /** A pod that cannot be deleted now ends by itself, and is reaped later. */
  async leave(): Promise<void> {
    this.#guest?.kill();
    // On cgroup v2 the kernel kills the whole container, and only the pod's status tells why.
    if (this.#wasKilled && (await ranOutOfMemory(this.#target(CONTAINER.agent)))) {
      writeFileSync(join(this.folder, OUT_OF_MEMORY_MARK), '');
    }
    if (this.pod) await this.#cluster.delete('pods', this.pod).catch(() => {});
  }

  /** After a start that failed. A new claim holds no work, and the next start may want another class or size. */
  async undo(): Promise<void> {
    await this.leave();
    if (!this.#isClaimNew) return;
    try {
      await this.#spec.checkLease?.();
      await this.#cluster.delete('persistentvolumeclaims', this.name);
      forgetSite(this.folder);
    } catch {
      // It stays, for the next owner or the next start.
    }
  }

  /** Our link may have been lost because another process has taken the conversation over. */
  async #checkNoSuccessor(labelSelector: string, { signal }: Watch): Promise<void> {
    const pods = await this.#cluster.list('pods', { labelSelector }, Pod, signal);
    const others = pods.filter(({ metadata }) => metadata.name !== this.pod && !metadata.deletionTimestamp);
    if (others.every(isAbandoned)) return;
    throw new GloveboxError(`Another process has started a pod on the claim ${this.name}.`);
  }

  async #ensureClaim({ signal, stage }: Watch): Promise<void> {
    const cluster = this.#cluster;
    const { settings, workspace, hostEnv, warn } = this.#spec;
    const look = () => cluster.get('persistentvolumeclaims', this.name, Claim, signal);
    let found = await look();
    if (found?.metadata.deletionTimestamp) stage(`Waiting for the deleted claim ${this.name} to go`);
    while (found?.metadata.deletionTimestamp) found = await sleep(500, undefined, { signal }).then(look);
    if (found) return;
    if (this.#hadClaim && isUnsynced(this.folder)) {
      warn(`The claim ${this.name} is gone. Changes made there since the last checkpoint are lost.`);
    }
    const { context, namespace } = cluster;
    noteSite(this.folder, { context, namespace, workspace, claim: this.name }, hostEnv);
    this.#isClaimNew = true;
    const names = { installation: this.#installation, claim: this.name };
    await cluster.create('persistentvolumeclaims', claimManifest(names, this.folder, settings));
  }

  async #checkNetwork(): Promise<string[]> {
    const { settings } = this.#spec;
    const fault =
      this.#openings.length > 0
        ? `The network policy ${this.#openings.join(', ')} lets traffic reach or leave the sandbox's pod. ` +
          `Keep it from selecting pods with the label ${LABEL.network}, or use a namespace of their own.`
        : await whyNotClosed(this.#target(CONTAINER.sidecar), this.#installation, settings, this.#spec);
    if (!fault) return [];
    if (settings.kubePolicy !== 'require') return [`${fault}\n${OPEN_NETWORK}`];
    throw new GloveboxError(`${fault}\nNothing was run. To run with the network open, give --kube-policy warn.`);
  }

  #target(container: string): Target {
    return { cluster: this.#cluster, pod: this.pod, container };
  }
}

async function imageVariables(agent: Target, signal: AbortSignal): Promise<Record<string, string>> {
  const lines = (await outputOf(agent, signal, 'exec cat /proc/1/environ')).split('\0');
  const pairs = lines.flatMap((line) => {
    const [, name, value = ''] = /^([^=]+)=(.*)$/s.exec(line) ?? [];
    return name && !NOT_THE_IMAGES.test(name) ? [[name, value]] : [];
  });
  return Object.fromEntries(pairs);
}

function adviceOnSidecar(stderr: string): string {
  const said = stderr.trim() || 'it ended without a message.';
  // A refusal names its own fix.
  if (said.startsWith('Kubernetes ')) return said;
  const fix = /No space left|quota exceeded/i.test(said)
    ? 'Make the claim larger.'
    : 'The helper image needs Node 20.19 or later, tar, grep and coreutils, and the cluster must be 1.30 or later.';
  return `The sandbox's sidecar could not be set up: ${said}\n${fix}`;
}
