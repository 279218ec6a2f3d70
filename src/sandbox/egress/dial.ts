// Opens the connections that the gate has admitted.
import { once } from 'node:events';
import { connect, isIP, type Socket } from 'node:net';
import { codeOf } from '../../host/errors.js';
import { bareHost } from '../../host/upstream-proxy.js';

/** How long an address gets while others are still to be tried. */
const ATTEMPT_MS = 4000;

/** A connection to the first of the addresses that answers. */
export async function dial(addresses: string[], port: number, signal: AbortSignal): Promise<Socket> {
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
export async function dialUpstream(proxy: URL, signal: AbortSignal): Promise<Socket> {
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
