// WebSockets. An upgrade passes the same checks as a request, before the handshake is answered.
import { type IncomingMessage, STATUS_CODES } from 'node:http';
import type { Duplex } from 'node:stream';
import { type WebSocket, WebSocketServer } from 'ws';
import { onAbort } from '../../host/on-abort.js';
import { ApiError } from '../errors.js';
import type { Service } from '../service/service.js';
import { checkSource, type Doorman } from './guard.js';
import { type Failure, failureOf } from './responses.js';
import type { SocketRoute } from './route.js';
import { schemeOf } from './tls.js';

const MAX_MESSAGE_BYTES = 2 ** 20;
const INTERNAL_ERROR = 1011;

export type Upgrade = (request: IncomingMessage, connection: Duplex, head: Buffer) => void;

export function socketsOf(service: Service, doorman: Doorman, routes: readonly SocketRoute[]): Upgrade {
  const server = new WebSocketServer({
    noServer: true,
    maxPayload: MAX_MESSAGE_BYTES,
    // The other one that is offered holds the token, and is never repeated.
    handleProtocols: (offered) => offered.has('glovebox') && 'glovebox',
  });

  async function upgrade(request: IncomingMessage, connection: Duplex, head: Buffer): Promise<void> {
    const left = new AbortController();
    connection.once('close', () => left.abort());
    checkSource(request, service.options);
    const caller = await doorman.identify(request);
    onAbort(caller.signedOut, () => connection.destroy(), left.signal);
    const [path = '', search] = (request.url ?? '').split('?');
    const { route, params } = find(routes, path);
    const use = await route.accept({
      service,
      caller,
      params,
      signal: left.signal,
      body: {},
      upload: request,
      id: await service.admit(caller, route.needs, params.id),
      query: Object.fromEntries(new URLSearchParams(search)),
      origin: service.options.publicUrl ?? `${schemeOf(service.options)}://${request.headers.host}`,
    });
    server.handleUpgrade(request, connection, head, (socket) => {
      socket.on('error', () => socket.terminate());
      use(socket).then(
        () => socket.close(),
        (error: unknown) => {
          if (!left.signal.aborted) service.reportFault(error);
          socket.close(INTERNAL_ERROR);
        },
      );
    });
  }

  return (request, connection, head) => {
    upgrade(request, connection, head).catch((error: unknown) => refuse(connection, failureOf(error, service)));
  };
}

function find(routes: readonly SocketRoute[], path: string): { route: SocketRoute; params: Record<string, string> } {
  for (const route of routes) {
    const match = new RegExp(`^/v1${route.path.replace(/:(\w+)/g, '(?<$1>[^/]+)')}$`).exec(path);
    if (match) return { route, params: { ...match.groups } };
  }
  throw new ApiError('not_found', 'There is no such socket.');
}

export function refuse(connection: Duplex, { status, headers, body }: Failure): void {
  const all = { ...headers, connection: 'close', 'content-length': Buffer.byteLength(body) };
  const lines = Object.entries(all).map(([name, value]) => `${name}: ${value}\r\n`);
  connection.end(`HTTP/1.1 ${status} ${STATUS_CODES[status]}\r\n${lines.join('')}\r\n${body}`, () =>
    connection.destroy(),
  );
}

/** The next batch is taken only when this one has left. */
export async function sendFrames(socket: WebSocket, batches: AsyncIterable<object[]>): Promise<void> {
  for await (const frames of batches) {
    await Promise.all(frames.map((frame) => new Promise((sent) => socket.send(JSON.stringify(frame), sent))));
  }
}
