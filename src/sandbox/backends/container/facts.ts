// What an engine says of itself and of an image, in the same terms for Docker and Podman.
import { release } from 'node:os';
import * as z from 'zod';
import { parseJson } from '../../../events/json.js';
import { GloveboxError } from '../../../host/errors.js';
import { type Client, type EngineName, gist } from './client.js';

export interface Facts {
  /** What it really is: some systems install Podman under the name `docker`. */
  kind: EngineName;
  /** What root writes in a container belongs to this user outside. */
  isRootTheUser: boolean;
  isRootless: boolean;
  /** It shifts every container's ids, unless told not to. */
  remapsIds: boolean;
  hasSelinux: boolean;
  /** It runs on another kernel or processor, so the host's programs may not run there. */
  isForeign: boolean;
  enforces: { memory: boolean; swap: boolean; cpus: boolean; pids: boolean };
  memory: number;
  cpus: number;
}

const DockerInfo = z.object({
  OSType: z.literal('linux'),
  OperatingSystem: z.string(),
  Architecture: z.string(),
  SecurityOptions: z.array(z.string()).nullish(),
  MemoryLimit: z.boolean(),
  SwapLimit: z.boolean(),
  CpuCfsQuota: z.boolean(),
  PidsLimit: z.boolean(),
  MemTotal: z.number(),
  NCPU: z.number(),
});

const PodmanInfo = z.object({
  host: z.object({
    arch: z.string(),
    cgroupControllers: z.array(z.string()).nullish(),
    cgroupVersion: z.string(),
    serviceIsRemote: z.boolean(),
    security: z.object({ rootless: z.boolean(), selinuxEnabled: z.boolean() }),
    memTotal: z.number(),
    cpus: z.number(),
  }),
});

const Image = z.object({ Id: z.string(), Config: z.object({ Env: z.array(z.string()).nullish() }).nullish() });
const NODE_ARCH: Record<string, string> = { x86_64: 'x64', amd64: 'x64', aarch64: 'arm64', ppc64le: 'ppc64' };

export async function askFacts(client: Client, signal?: AbortSignal): Promise<Facts> {
  const { stdout, stderr } = await client.run(['info', '--format', '{{json .}}'], { signal });
  const info = parseJson(stdout);
  const docker = DockerInfo.safeParse(info).data;
  if (docker) return dockerFacts(docker, client.env.DOCKER_HOST);
  const podman = PodmanInfo.safeParse(info).data;
  if (podman) return podmanFacts(podman);
  // Docker's client may succeed, and put the daemon's absence in its answer.
  const errors = z.object({ ServerErrors: z.array(z.string()) }).safeParse(info).data?.ServerErrors;
  const said = errors?.join('\n') || stderr.trim() || 'it does not run Linux containers';
  throw new GloveboxError(`${client.command} cannot be used: ${gist(said)}\n${client.fixFor(said)}`);
}

function dockerFacts(info: z.infer<typeof DockerInfo>, address: string | undefined): Facts {
  const has = (option: string) => (info.SecurityOptions ?? []).some((each) => each.startsWith(`name=${option}`));
  const isDesktop = info.OperatingSystem.includes('Docker Desktop');
  // Desktop's file sharing gives every file to the user. Under WSL there is no sharing, and ids pass as they are.
  const sharesFiles = process.platform === 'darwin' || (isDesktop && !/microsoft/i.test(release()));
  return {
    kind: 'docker',
    isRootTheUser: has('rootless') || sharesFiles || process.getuid?.() === 0,
    isRootless: has('rootless'),
    remapsIds: has('userns'),
    hasSelinux: has('selinux'),
    isForeign: isDesktop || /^(tcp|ssh):/.test(address ?? '') || differs(info.Architecture),
    enforces: { memory: info.MemoryLimit, swap: info.SwapLimit, cpus: info.CpuCfsQuota, pids: info.PidsLimit },
    memory: info.MemTotal,
    cpus: info.NCPU,
  };
}

function podmanFacts({ host }: z.infer<typeof PodmanInfo>): Facts {
  const { rootless, selinuxEnabled } = host.security;
  const controllers = rootless && host.cgroupVersion === 'v1' ? [] : (host.cgroupControllers ?? []);
  const memory = controllers.includes('memory');
  return {
    kind: 'podman',
    isRootTheUser: rootless || process.platform === 'darwin' || process.getuid?.() === 0,
    isRootless: rootless,
    remapsIds: false,
    hasSelinux: selinuxEnabled,
    isForeign: host.serviceIsRemote || differs(host.arch),
    enforces: { memory, swap: memory, cpus: controllers.includes('cpu'), pids: controllers.includes('pids') },
    memory: host.memTotal,
    cpus: host.cpus,
  };
}

function differs(arch: string): boolean {
  return process.platform !== 'linux' || (NODE_ARCH[arch] ?? arch) !== process.arch;
}

export interface ImageFacts {
  id: string;
  env: Record<string, string>;
}

export async function askImage(client: Client, ref: string, signal: AbortSignal): Promise<ImageFacts> {
  const text = await client.must(`read the image ${ref}`, ['image', 'inspect', ref], { signal });
  const [image] = z.array(Image).safeParse(parseJson(text)).data ?? [];
  if (!image) throw new GloveboxError(`${client.command} gave no description of ${ref}. Pull or build it again.`);
  const pairs = (image.Config?.Env ?? []).map((entry) => /^([^=]+)=(.*)$/s.exec(entry)?.slice(1));
  return { id: image.Id.replace('sha256:', ''), env: Object.fromEntries(pairs.filter((pair) => pair !== undefined)) };
}
