// Opens the connections that the gate has admitted.
import { once } from 'node:events';
import { connect, isIP, type Socket } from 'node:net';
import { codeOf } from '../../host/errors.js';
import { bareHost, tunnelThrough } from '../../host/upstream-proxy.js';
import type { Passage } from './gate.js';
import type { Destination } from './policy.js';

/** How long an address gets while others are still to be tried. */
const ATTEMPT_MS = 4000;
const CONNECT_MS = 30_000;

export interface Opened {
  socket: Socket;
  /** Set if the socket leads to the host's own proxy, which must be asked for the whole address. */
  upstream?: URL;
}

/** For `https:` the socket carries any bytes to the destination. No TLS is spoken to it here. */
export async function reach(
  passage: Passage,
  to: Destination,
  protocol: 'http:' | 'https:',
  closing: AbortSignal,
): Promise<Opened> {
  closing.throwIfAborted();
  const deadline = new AbortController();
  const { signal } = deadline;
  const giveUp = (): void => deadline.abort(new Error('it did not answer'));
  const timer = setTimeout(giveUp, CONNECT_MS).unref();
  closing.addEventListener('abort', giveUp);
  try {
    if ('addresses' in passage) return { socket: await dial(passage.addresses, to.port, signal) };
    const { upstream } = passage;
    if (protocol === 'http:') return { socket: await dialUpstream(upstream, signal), upstream };
    return { socket: await tunnelThrough(upstream, to.host, to.port, signal) };
  } finally {
    clearTimeout(timer);
    closing.removeEventListener('abort', giveUp);
  }
}

/** Speaks TLS over `socket`, and resolves once the certificate is known to be that of `name`. */
export async function secure(socket: Socket, name: string, signal: AbortSignal): Promise<Socket> {
  const tls = await import('node:tls');
  const host = bareHost(name);
  const secured = tls.connect({ socket, host, servername: isIP(host) ? undefined : host, rejectUnauthorized: true });
  return established(secured, 'secureConnect', signal);
}

/** A connection to the first of the addresses that answers. */
async function dial(addresses: string[], port: number, signal: AbortSignal): Promise<Socket> {
  let cause: string | undefined;
  for (const [index, host] of addresses.entries()) {
    signal.throwIfAborted();
    const socket = connect({ host, port, allowHalfOpen: true, noDelay: true });
    const giveUp = (): void => void socket.destroy(new Error('no answer'));
    const timer = index < addresses.length - 1 ? setTimeout(giveUp, ATTEMPT_MS) : undefined;
    try {
      return await established(socket, 'connect', signal);
    } catch (error) {
      if (!signal.aborted) cause = codeOf(error);
    } finally {
      clearTimeout(timer);
    }
  }
  throw new Error(cause ? `the connection failed (${cause})` : 'it did not answer');
}

/** A connection to the host's own proxy, for a plain HTTP request. */
async function dialUpstream(proxy: URL, signal: AbortSignal): Promise<Socket> {
  const host = bareHost(proxy.hostname);
  if (proxy.protocol === 'http:') return dial([host], Number(proxy.port || 80), signal);
  const tls = await import('node:tls');
  const socket = tls.connect({ host, port: Number(proxy.port || 443), servername: isIP(host) ? undefined : host });
  return established(socket, 'secureConnect', signal);
}

async function established(socket: Socket, event: string, signal: AbortSignal): Promise<Socket> {
  try {
    await once(socket, event, { signal });
    return socket;
  } catch (error) {
    socket.destroy();
    throw error;
  }
}
