// Joins a port on the sandbox's loopback to the egress proxy outside. The proxy is loaded on the first connection.
import * as z from 'zod';
import type { Channel } from '../protocol/channel.js';
import type { EgressProxy } from './egress/proxy.js';
import type { Guest } from './guest.js';
import type { SandboxOptions } from './sandbox.js';

/** Inside the sandbox's own network namespace, so it is always free. */
const PROXY_PORT = 31_280;
const PROXY_URL = `http://127.0.0.1:${PROXY_PORT}`;
const OWN_SERVERS = 'localhost,127.0.0.1,::1,0.0.0.0';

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
  #proxy: Promise<EgressProxy> | undefined;

  constructor(options: SandboxOptions, registries: string[]) {
    this.#options = options;
    this.#registries = registries;
  }

  async open(guest: Guest): Promise<void> {
    await guest.ask({ op: 'listen_for_egress', port: PROXY_PORT }, z.null());
  }

  accept(channel: Channel, _port: number): void {
    const { network: policy, hostEnv, report } = this.#options;
    this.#proxy ??= import('./egress/proxy.js').then(
      ({ EgressProxy }) => new EgressProxy({ policy, registries: this.#registries, hostEnv, report }),
    );
    void this.#proxy.then((proxy) => proxy.accept(channel));
  }

  async close(): Promise<void> {
    (await this.#proxy)?.close();
  }
}
