// Joins a port on the sandbox's loopback to the egress proxy outside. The proxy is loaded on the first connection.
import * as z from 'zod';
import type { Channel } from '../protocol/channel.js';
import { parseHost } from './egress/policy.js';
import type { EgressProxy } from './egress/proxy.js';
import type { Guest } from './guest.js';
import type { SandboxOptions } from './sandbox.js';

/** Inside the sandbox's own network namespace, so it is always free. */
const PROXY_PORT = 31_280;
const PROXY_URL = `http://127.0.0.1:${PROXY_PORT}`;
const OWN_SERVERS = 'localhost,127.0.0.1,::1,0.0.0.0';
const LOOPBACK = ['localhost', '127.0.0.1', '[::1]'];
/** Listening below this takes a capability that the guest lacks. */
const FIRST_OPEN_PORT = 1024;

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
  #registries: string[];
  /** Services on the host's loopback that the user has named, by port. */
  #forwarded = new Map<number, string>();
  #proxy: Promise<EgressProxy> | undefined;

  constructor(options: SandboxOptions, registries: string[]) {
    this.#options = options;
    this.#registries = registries;
    // Programs do not use a proxy for localhost, so such a service gets the same port inside.
    for (const entry of options.network.mode === 'none' ? [] : [...options.network.allowHosts, ...registries]) {
      const { host = '', port = 0 } = parseHost(entry) ?? {};
      if (LOOPBACK.includes(host) && port >= FIRST_OPEN_PORT && port !== PROXY_PORT) this.#forwarded.set(port, host);
    }
  }

  async open(guest: Guest): Promise<void> {
    const ports = [PROXY_PORT, ...this.#forwarded.keys()];
    await Promise.all(ports.map((port) => guest.ask({ op: 'listen_for_egress', port }, z.null())));
  }

  accept(channel: Channel, port: number): void {
    const { network: policy, hostEnv, report } = this.#options;
    const host = this.#forwarded.get(port);
    this.#proxy ??= import('./egress/proxy.js').then(
      ({ EgressProxy }) => new EgressProxy({ policy, registries: this.#registries, hostEnv, report }),
    );
    void this.#proxy.then((proxy) => (host ? proxy.relay(channel, { host, port }) : proxy.accept(channel)));
  }

  async close(): Promise<void> {
    (await this.#proxy)?.close();
  }
}
