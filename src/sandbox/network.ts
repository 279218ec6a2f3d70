// Joins ports on the sandbox's loopback to the proxy, the gateway and services outside, for the life of one guest.
// Each part is loaded when it is first needed.
import * as z from 'zod';
import { GloveboxError, UsageError } from '../host/errors.js';
import { NO_REGISTRIES } from '../host/left-out.js';
import type { Channel } from '../protocol/channel.js';
import { posixQuote } from '../protocol/quote.js';
import { GATEWAY_PORT, isOpenInside, MODEL_PORT, PROXY_PORT, parsePort, parseService } from './egress/forwards.js';
import type { EgressOptions } from './egress/gate.js';
import type { Gateway } from './egress/gateway.js';
import { type GitRemote, gitRewrites, parseGitRemote, tokenOf } from './egress/git-remote.js';
import type { Journal } from './egress/journal.js';
import { type Destination, parseHost } from './egress/policy.js';
import type { Ports } from './egress/ports.js';
import type { EgressProxy } from './egress/proxy.js';
import { type Guest, GuestError } from './guest.js';
import type { SandboxOptions } from './sandbox.js';

const PROXY_URL = `http://127.0.0.1:${PROXY_PORT}`;
const OWN_SERVERS = 'localhost,127.0.0.1,::1,0.0.0.0';
const LOOPBACK = ['localhost', '127.0.0.1', '[::1]'];
/** Nobody is there to confirm a new host's key, or to type a password. */
const UNATTENDED_SSH = '-o StrictHostKeyChecking=accept-new -o BatchMode=yes';

const Command = z.array(z.string().regex(/^[^\0\n]{0,1024}$/)).max(32);

export class Network {
  readonly variables = {
    HTTP_PROXY: PROXY_URL,
    HTTPS_PROXY: PROXY_URL,
    NO_PROXY: OWN_SERVERS,
    http_proxy: PROXY_URL,
    https_proxy: PROXY_URL,
    no_proxy: OWN_SERVERS,
  };
  #options: SandboxOptions;
  #egress: EgressOptions;
  /** By their port inside. */
  #services = new Map<number, Destination>();
  #remotes: GitRemote[];
  #proxy: Promise<EgressProxy> | undefined;
  #gateway: Promise<Gateway> | undefined;
  #ports: Ports | undefined;
  #modelPort: Promise<void> | undefined;
  #modelGateway: Gateway | undefined;

  constructor(options: SandboxOptions, ownRegistries: string[], journal: Journal) {
    const { network: policy, hostEnv } = options;
    const registries = hostEnv[NO_REGISTRIES] ? [] : ownRegistries;
    const services = policy.services.map(parseService);
    const named = [...registries, ...services.map(({ host, port }) => `${host}:${port}`)];
    this.#options = options;
    this.#egress = { policy, named, registries, services: this.#services, hostEnv, journal };
    this.#remotes = policy.gitRemotes
      .map(parseGitRemote)
      .map((remote) => (options.readOnly ? { ...remote, branches: [] } : remote));
    // Programs do not use a proxy for localhost, so a port that is named there gets the same port inside.
    for (const entry of policy.mode === 'none' ? [] : [...policy.allowHosts, ...registries]) {
      const { host = '', port = 0 } = parseHost(entry) ?? {};
      if (LOOPBACK.includes(host) && isOpenInside(port)) this.#services.set(port, { host, port });
    }
    for (const { inside, host, port } of services) this.#services.set(inside, { host, port });
  }

  /** Also completes the guest's environment, so it comes before any command. */
  async open(guest: Guest): Promise<void> {
    const { env } = guest;
    this.#checkTokensStayOutside(env);
    const ports = [PROXY_PORT, ...this.#services.keys()];
    if (this.#remotes.length > 0) {
      ports.push(GATEWAY_PORT);
      env.GIT_CONFIG_PARAMETERS = `${env.GIT_CONFIG_PARAMETERS ?? ''} ${gitRewrites(this.#remotes)}`.trim();
    }
    const [tunnel] = await Promise.all([
      guest.ask({ op: 'tunnel_command', proxyPort: PROXY_PORT }, Command),
      ...ports.map((port) => listenInside(guest, port)),
    ]);
    const words = tunnel.value.map((word) => quoted(word).replaceAll('%', '%%'));
    const option = quoted(`ProxyCommand=${words.join(' ')} '%h' %p`);
    env.GIT_SSH_COMMAND = `${env.GIT_SSH_COMMAND ?? 'ssh'} -o ${option} ${UNATTENDED_SSH}`;
    await this.#publishPorts(guest);
  }

  /** Joins `MODEL_PORT` to this gateway, in place of any before it. */
  serveModel(guest: Guest, gateway: Gateway): Promise<void> {
    this.#modelGateway = gateway;
    this.#modelPort ??= listenInside(guest, MODEL_PORT);
    return this.#modelPort;
  }

  get hasRegistries(): boolean {
    return Boolean(this.#egress.registries?.length);
  }

  accept(channel: Channel, port: number): void {
    const service = this.#services.get(port);
    const drop = () => void channel.destroy();
    if (service) this.#loadProxy().then((proxy) => proxy.relay(channel, service), drop);
    else if (port === PROXY_PORT) this.#loadProxy().then((proxy) => proxy.accept(channel), drop);
    else if (port === GATEWAY_PORT) this.#loadGateway().then((gateway) => gateway.accept(channel), drop);
    else if (port === MODEL_PORT && this.#modelGateway) this.#modelGateway.accept(channel);
    else drop();
  }

  async close(): Promise<void> {
    this.#ports?.close();
    for (const part of [this.#proxy, this.#gateway]) (await part?.catch(() => undefined))?.close();
  }

  /** By value, since the same token may have two names. */
  #checkTokensStayOutside(env: Record<string, string>): void {
    const { hostEnv, secrets } = this.#options;
    for (const remote of this.#remotes) {
      const token = tokenOf(remote, hostEnv);
      const [name] = Object.entries({ ...env, ...secrets?.variables }).find(([, value]) => value.includes(token)) ?? [];
      if (!name) continue;
      throw new UsageError(
        `The token for ${remote.url} must stay outside the sandbox, but ${name} would carry it in. ` +
          'Do not pass that as a secret or a forwarded variable, or use two tokens.',
      );
    }
  }

  async #publishPorts(guest: Guest): Promise<void> {
    const published = this.#options.network.ports.map(parsePort);
    if (published.length === 0) return;
    const { Ports } = await import('./egress/ports.js');
    this.#ports = new Ports(guest, this.#egress.journal);
    // Fixed ports first, so that a free one is never picked from among them.
    for (const port of published.sort((one, other) => other.hostPort - one.hostPort)) await this.#ports.publish(port);
  }

  #loadProxy(): Promise<EgressProxy> {
    this.#proxy ??= import('./egress/proxy.js').then(({ EgressProxy }) => new EgressProxy(this.#egress));
    return this.#proxy;
  }

  #loadGateway(): Promise<Gateway> {
    this.#gateway ??= Promise.all([import('./egress/gateway.js'), import('./egress/git-route.js')]).then(
      ([{ Gateway }, { gitRoute }]) => {
        const routes = this.#remotes.map((remote) => gitRoute(remote, tokenOf(remote, this.#options.hostEnv)));
        return new Gateway(routes, this.#egress);
      },
    );
    return this.#gateway;
  }
}

async function listenInside(guest: Guest, port: number): Promise<void> {
  try {
    await guest.ask({ op: 'listen_for_egress', port }, z.null());
  } catch (error) {
    if (!(error instanceof GuestError)) throw error;
    throw new GloveboxError(
      `Port ${port} could not be opened in the sandbox (${error.code}). ` +
        'Check that the sandbox has a network of its own, with a loopback.',
    );
  }
}

/** For any POSIX shell. */
function quoted(word: string): string {
  return /^[\w/.=:-]+$/.test(word) ? word : posixQuote(word);
}
