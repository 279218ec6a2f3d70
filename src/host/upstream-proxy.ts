// The host's own proxy settings, which every connection that leaves the machine obeys.
// A proxy's address may hold a password, so no message here prints more of it than scheme, host and port.
import type { IncomingMessage } from 'node:http';
import { BlockList, isIP, type Socket } from 'node:net';
import { unescape as percentDecode } from 'node:querystring';
import { GloveboxError } from './errors.js';
import type { Environment } from './folders.js';

export interface Target {
  protocol: 'http:' | 'https:';
  /** A name or an address. IPv6 may come with or without brackets. */
  host: string;
  port: number;
}

/** The proxy was reached, and would not open the tunnel. */
export class TunnelRefused extends GloveboxError {
  override name = 'TunnelRefused';
  readonly status: number;

  constructor(proxy: URL, destination: string, status: number) {
    const advice = status === 407 ? 'Check the user name and password in its address.' : 'Check what it allows.';
    super(`The proxy at ${proxy.origin} answered ${status} when asked for ${destination}. ${advice}`);
    this.status = status;
  }
}

/** The proxy to reach `target` through, or undefined to dial it directly. */
export function proxyFor(target: Target, env: Environment): URL | undefined {
  const scheme = target.protocol.slice(0, -1);
  const variable = [`${scheme}_proxy`, `${scheme.toUpperCase()}_PROXY`, 'all_proxy', 'ALL_PROXY'].find((name) =>
    env[name]?.trim(),
  );
  if (!variable) return undefined;
  const host = bareHost(target.host);
  const exceptions = (env.no_proxy || env.NO_PROXY || '').split(/[\s,]+/);
  if ([...LOOPBACK, ...exceptions].some((entry) => matches(entry, host, target.port))) return undefined;
  return parseProxy(variable, env[variable]?.trim() ?? '');
}

export function proxyHeaders(proxy: URL): Record<string, string> {
  if (!proxy.username && !proxy.password) return {};
  const credentials = `${percentDecode(proxy.username)}:${percentDecode(proxy.password)}`;
  return { 'proxy-authorization': `Basic ${Buffer.from(credentials).toString('base64')}` };
}

/** A raw connection to `host`, by CONNECT. `signal` cancels only the set-up: the socket is then the caller's. */
export async function tunnelThrough(proxy: URL, host: string, port: number, signal?: AbortSignal): Promise<Socket> {
  const { request } = proxy.protocol === 'https:' ? await import('node:https') : await import('node:http');
  signal?.throwIfAborted();
  const bare = bareHost(host);
  const destination = `${isIP(bare) === 6 ? `[${bare}]` : bare}:${port}`;
  const proxyHost = bareHost(proxy.hostname);
  const connecting = request({
    method: 'CONNECT',
    host: proxyHost,
    port: proxy.port,
    path: destination,
    headers: { host: destination, ...proxyHeaders(proxy) },
    // Left to itself, Node would check the proxy's certificate against the Host header.
    servername: isIP(proxyHost) ? '' : proxyHost,
    agent: false,
  });
  const cancel = (): void => void connecting.destroy(signal?.reason);
  signal?.addEventListener('abort', cancel);
  try {
    return await new Promise((resolve, reject) => {
      connecting.on('error', reject);
      connecting.on('connect', ({ statusCode = 0 }: IncomingMessage, socket: Socket, early: Buffer) => {
        if (statusCode < 200 || statusCode > 299) {
          socket.destroy();
          reject(new TunnelRefused(proxy, destination, statusCode));
          return;
        }
        if (early.length > 0) socket.unshift(early);
        resolve(socket);
      });
      connecting.end();
    });
  } finally {
    signal?.removeEventListener('abort', cancel);
  }
}

/** On a proxy, these would name the proxy's machine and not this one. */
const LOOPBACK = ['localhost', '127.0.0.0/8', '::1', '0.0.0.0'];

export function bareHost(host: string): string {
  return host.replace(/^\[|\]$|\.$/g, '').toLowerCase();
}

function parseProxy(variable: string, value: string): URL {
  const address = /^[a-z][a-z\d+.-]*:\/\//i.test(value) ? value : `http://${value}`;
  const example = 'http://proxy.example:3128';
  if (!URL.canParse(address)) {
    throw new GloveboxError(
      `${variable} is not a URL. Write it like ${example}, and percent-encode any punctuation in a password.`,
    );
  }
  const proxy = new URL(address);
  if (proxy.protocol !== 'http:' && proxy.protocol !== 'https:') {
    throw new GloveboxError(
      `${variable} names a ${proxy.protocol.slice(0, -1)} proxy, and only http and https proxies are supported. ` +
        `Set it to one like ${example}, or unset it.`,
    );
  }
  return proxy;
}

/** An entry of no_proxy is `*`, a domain with all below it, an address or a range; all but a range may have a port. */
function matches(entry: string, host: string, port: number): boolean {
  const withPort = /^(\[.*\]|[^:]*):(\d+)$/.exec(entry);
  if (withPort && Number(withPort[2]) !== port) return false;
  const [name = '', bits] = (withPort?.[1] ?? entry).split('/');
  if (name === '*') return true;
  const pattern = bareHost(name).replace(/^\*?\./, '');
  if (isIP(host)) return inRange(host, pattern, bits);
  return pattern !== '' && (host === pattern || host.endsWith(`.${pattern}`));
}

function inRange(address: string, base: string, bits: string | undefined): boolean {
  const width = isIP(base) === 4 ? 32 : 128;
  const prefix = bits ?? String(width);
  if (!isIP(base) || !/^\d+$/.test(prefix) || Number(prefix) > width) return false;
  const range = new BlockList();
  range.addSubnet(base, Number(prefix), familyOf(base));
  return range.check(address, familyOf(address));
}

function familyOf(address: string): 'ipv4' | 'ipv6' {
  return isIP(address) === 4 ? 'ipv4' : 'ipv6';
}
