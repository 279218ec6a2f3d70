// Kept-alive HTTP to one server, through the host's proxy if it has one. The built-in fetch is no use here: it gives up
// after 300 seconds of silence, and ignores proxy settings.
import { Agent, type ClientRequest, type RequestOptions, request } from 'node:http';
import type { LookupFunction } from 'node:net';
import { GloveboxError } from '../host/errors.js';
import type { Environment } from '../host/folders.js';
import { bareHost, proxyFor, proxyHeaders } from '../host/upstream-proxy.js';
import type { Bounds } from './options.js';

export interface Target {
  /** On the server that the connection is to. */
  url: URL;
  headers: Record<string, string>;
}

/** Starts a POST whose body is `length` bytes. */
export type Post = (target: Target, length: number, giveUp: { signal: AbortSignal }) => ClientRequest;

/** `timeout` closes only idle connections. Node's own 250 ms for each address is too short for a distant server. */
const KEEP_ALIVE = { keepAlive: true, timeout: 60_000, autoSelectFamilyAttemptTimeout: 2000 };

export async function connectionTo(url: URL, env: Environment, check?: Bounds['addressesOf']): Promise<Post> {
  // An IP address is never looked up, and a proxy does its own. A name that does not resolve fails with the request.
  await check?.(url).catch((error: unknown) => {
    if (error instanceof GloveboxError) throw error;
  });
  const isSecure = url.protocol === 'https:';
  const host = bareHost(url.hostname);
  const port = Number(url.port) || (isSecure ? 443 : 80);
  const proxy = proxyFor({ protocol: isSecure ? 'https:' : 'http:', host, port }, env);
  // A request in the clear is handed to the proxy whole. A secure one goes through a tunnel.
  const relay = isSecure ? undefined : proxy;
  const hop = relay ?? url;
  const secure = hop.protocol === 'https:' ? await import('../host/secure-agent.js') : undefined;
  const options: RequestOptions = {
    method: 'POST',
    protocol: hop.protocol,
    host: bareHost(hop.hostname),
    port: hop.port,
    ...(check && !proxy && { lookup: lookupAmong(() => check(url)) }),
    agent: secure ? secure.secureAgent(hop, relay ? undefined : proxy, KEEP_ALIVE) : new Agent(KEEP_ALIVE),
  };
  const fixedHeaders = {
    host: url.host,
    'content-type': 'application/json',
    'user-agent': 'glovebox',
    ...(relay && proxyHeaders(relay)),
  };
  return (target, length, giveUp) => {
    const path = relay ? target.url.href : `${target.url.pathname}${target.url.search}`;
    // As a list, they are written out as they are.
    const headers = Object.entries({ ...fixedHeaders, ...target.headers, 'content-length': String(length) }).flat();
    const cancellable = { ...options, path, headers, tunnelSignal: proxy && giveUp.signal };
    return request(cancellable);
  };
}

/** Each connection goes only to addresses that were checked for it, so a name cannot answer two ways. */
function lookupAmong(checked: () => Promise<string[]>): LookupFunction {
  return (_name, { all }, done) => {
    checked().then(
      (addresses) => {
        const found = addresses.map((address) => ({ address, family: address.includes(':') ? 6 : 4 }));
        done(null, all ? found : (found[0]?.address ?? ''), found[0]?.family);
      },
      (error) => done(error, []),
    );
  };
}
