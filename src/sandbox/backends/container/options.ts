// The options of `run`: how a container is confined, who it runs as, and its caps.
import type { SandboxSettings } from '../../../events/settings.js';
import { GloveboxError } from '../../../host/errors.js';
import { type Caps, capsOf, type EnforcedLimits } from '../../limits.js';
import type { Engine } from './engine.js';
import type { Facts } from './facts.js';

/** What apt, dnf and apk need in order to unpack files of several owners and to drop their own rights. */
const FOR_PACKAGES = ['CHOWN', 'DAC_OVERRIDE', 'FOWNER', 'SETUID', 'SETGID', 'KILL'];
/** Both clients copy these into a container, passwords included, unless they are given. */
const PROXIES = ['HTTP', 'HTTPS', 'FTP', 'ALL', 'NO'].flatMap((kind) => [
  `${kind}_PROXY`,
  `${kind.toLowerCase()}_proxy`,
]);
const MIB = 2 ** 20;

export interface Bind {
  source: string;
  path: string;
  isWritable: boolean;
  /** `source` names one of the engine's volumes. */
  isVolume?: boolean;
}

/** For every container of ours. The user's own defaults for the engine may be looser, so nothing is left to them. */
export function confinement(facts: Facts, network = 'none'): string[] {
  const user = facts.isRootTheUser ? '0:0' : `${process.getuid?.()}:${process.getgid?.()}`;
  return [
    ...['--interactive', '--init', '--pull=never', '--no-healthcheck', '--workdir=/', `--user=${user}`],
    ...[`--network=${network}`, '--ipc=private', '--cap-drop=ALL', '--security-opt=no-new-privileges'],
    // The engine's log would be a copy of the whole stream, secrets included.
    '--log-driver=none',
    ...PROXIES.map((name) => `--env=${name}=`),
    ...(facts.kind === 'podman' ? ['--pid=private', '--env-host=false', '--http-proxy=false'] : []),
    ...(facts.kind === 'podman' || facts.remapsIds ? ['--userns=host'] : []),
    // The other way is to change the labels of the user's files.
    ...(facts.hasSelinux ? ['--security-opt=label=disable'] : []),
  ];
}

export function agentOptions(facts: Facts, { runtime, joinNetwork }: SandboxSettings): string[] {
  if (joinNetwork === 'host' || joinNetwork?.includes(':')) {
    throw new GloveboxError(
      `The sandbox needs a loopback of its own, so it cannot join "${joinNetwork}". Name a bridge network instead.`,
    );
  }
  return [
    ...confinement(facts, joinNetwork),
    // The engines' 64 MB is too little for a browser. Only what is used counts towards the memory limit.
    '--shm-size=1g',
    ...['--hostname=glovebox', '--add-host=glovebox:127.0.0.1'],
    ...(facts.isRootTheUser ? FOR_PACKAGES.map((name) => `--cap-add=${name}`) : []),
    ...(runtime ? [`--runtime=${runtime}`] : []),
  ];
}

/** Both clients read this option as a line of CSV. */
export function mountOption({ source, path, isWritable, isVolume }: Bind): string {
  const fields = [`type=${isVolume ? 'volume' : 'bind'}`, `source=${source}`, `target=${path}`];
  const quoted = fields.map((field) => (/[",\n]/.test(field) ? `"${field.replaceAll('"', '""')}"` : field));
  return `--mount=${[...quoted, ...(isWritable ? [] : ['readonly'])].join(',')}`;
}

export function envOptions(env: Record<string, string>): string[] {
  return Object.entries(env).map(([name, value]) => `--env=${name}=${value}`);
}

/** The end of a `run`, which replaces both the image's ENTRYPOINT and its CMD. */
export function commandIn(image: string, [program, ...args]: string[]): string[] {
  return [`--entrypoint=${program}`, image, ...args];
}

export function capOptions(
  { facts, client }: Engine,
  settings: SandboxSettings,
): { options: string[]; limits: EnforcedLimits } {
  const { asked, defaults } = capsOf(settings);
  if (asked.pids && /runsc|gvisor/.test(settings.runtime ?? '')) {
    throw new GloveboxError(
      "Under gVisor, --pids would count gVisor's own threads, and end the sandbox when it is reached. Take it out.",
    );
  }
  // The engine's machine may be a small virtual one.
  if (defaults.memory) defaults.memory = Math.min(defaults.memory, Math.floor((facts.memory * 0.75) / MIB) * MIB);
  const fix = facts.isRootless
    ? 'A rootless engine needs cgroup v2, with that controller delegated to your user'
    : "Turn on that controller of the kernel's cgroups";
  const caps: Caps = {};
  const lacking: string[] = [];
  for (const name of ['memory', 'cpus', 'pids'] as const) {
    const refusal = `${client.command} cannot enforce --${name} here. ${fix}`;
    if (facts.enforces[name]) caps[name] = asked[name] ?? defaults[name];
    else if (asked[name]) throw new GloveboxError(`${refusal}, or take the limit out.`);
    else if (defaults[name]) lacking.push(`${refusal}.`);
  }
  const { memory, cpus, pids } = caps;
  const options = [
    ...(memory ? [`--memory=${memory}`] : []),
    ...(memory && facts.enforces.swap ? [`--memory-swap=${memory}`] : []),
    ...(cpus ? [`--cpus=${Math.min(cpus, facts.cpus).toFixed(3)}`] : []),
    ...(facts.enforces.pids ? [`--pids-limit=${pids ?? -1}`] : []),
  ];
  return { options, limits: { ...caps, lacking, counters } };
}

/** A container sees its own cgroup at the top, in v2 and, under each controller's name, in v1. */
export const counters: EnforcedLimits['counters'] = async (readInside) => {
  const files = ['memory.events', 'memory/memory.oom_control', 'pids.events', 'pids/pids.events'];
  const [memory, oldMemory, pids, oldPids] = await Promise.all(
    files.map((file) => readInside(`/sys/fs/cgroup/${file}`)),
  );
  return { memory: memory || oldMemory || '', pids: pids || oldPids || '' };
};
