// The sandbox's only way out: an HTTP proxy that runs on the host. All that it reads is the agent's, and is bounded.
import { setMaxListeners } from 'node:events';
import {
  createServer,
  type IncomingMessage,
  type OutgoingHttpHeaders,
  type ServerResponse,
  STATUS_CODES,
  request as send,
} from 'node:http';
import type { Socket } from 'node:net';
import { type Duplex, pipeline } from 'node:stream';
import { messageOf } from '../../host/errors.js';
import { proxyHeaders } from '../../host/upstream-proxy.js';
import { type Opened, reach } from './dial.js';
import { type EgressOptions, Gate, Refusal } from './gate.js';
import type { Journal } from './journal.js';
import { type Destination, parseHost } from './policy.js';

const MAX_HEADER_BYTES = 64 * 1024;
const MAX_CONNECTIONS = 512;
/** A client may send requests without waiting for answers, and each costs the host a socket. */
const MAX_PIPELINED = 32;
const REQUEST_WAIT_MS = 60_000;
const IDLE_MS = 30 * 60_000;
const USAGE = 'This is an HTTP proxy. Send CONNECT host:port, or a request for a whole http:// address.';
/** These concern one connection, and stop here. Node frames a body again as `transfer-encoding` says. */
const HOP_HEADERS = /^(connection|keep-alive|proxy-.*|te|trailer|upgrade|expect)$/;

interface Client {
  /** Requests that have no whole answer yet. */
  pending: number;
  /** Runs out if the client is slow to send a request. */
  timer: NodeJS.Timeout;
  sockets: Set<Socket>;
}

export class EgressProxy {
  #gate: Gate;
  #services: EgressOptions['services'];
  #journal: Journal;
  #clients = new Map<Duplex, Client>();
  #outgoing = 0;
  #closing = new AbortController();
  // It never listens: connections are handed to it.
  #server = createServer({ maxHeaderSize: MAX_HEADER_BYTES, requireHostHeader: false });

  constructor(options: EgressOptions) {
    this.#services = options.services;
    this.#gate = new Gate(options);
    this.#journal = options.journal;
    setMaxListeners(MAX_CONNECTIONS, this.#closing.signal);
    // Without this, Node drops the request of a client that has finished sending and is waiting to read.
    Object.assign(this.#server, { httpAllowHalfOpen: true });
    this.#server.on('request', (request, response) => void this.#forward(request, response));
    this.#server.on('connect', (request, connection, early) => void this.#tunnel(request, connection, early));
  }

  /** Takes a connection that speaks to a proxy. */
  accept(connection: Duplex): void {
    if (this.#adopt(connection)) this.#server.emit('connection', connection);
  }

  /** Takes a connection that is meant for `destination` itself. It passes the same gate. */
  relay(connection: Duplex, destination: Destination): void {
    if (!this.#adopt(connection)) return;
    this.#splice(connection, destination, () => {}).catch((error: unknown) => {
      this.#failure(error, destination);
      connection.destroy();
    });
  }

  #adopt(connection: Duplex): boolean {
    connection.on('error', () => connection.destroy());
    if (this.#closing.signal.aborted || this.#clients.size >= MAX_CONNECTIONS) {
      answer(connection, 503, `The sandbox may have ${MAX_CONNECTIONS} connections open at once.`);
      return false;
    }
    const timer = setTimeout(() => client.pending === 0 && connection.destroy(), REQUEST_WAIT_MS).unref();
    const client: Client = { pending: 0, timer, sockets: new Set() };
    this.#clients.set(connection, client);
    connection.on('close', () => {
      this.#clients.delete(connection);
      clearTimeout(timer);
      for (const socket of client.sockets) hangUp(socket);
    });
    return true;
  }

  close(): void {
    this.#closing.abort();
    for (const [connection, { sockets }] of this.#clients) {
      for (const socket of sockets) socket.destroy();
      connection.destroy();
    }
  }

  async #tunnel(request: IncomingMessage, connection: Duplex, early: Buffer): Promise<void> {
    const { host, port } = parseHost(request.url ?? '') ?? {};
    if (!host || !port) return answer(connection, 400, USAGE);
    const greet = (socket: Socket) => {
      connection.write('HTTP/1.1 200 Connection established\r\n\r\n');
      socket.write(early);
    };
    await this.#splice(connection, this.#meant({ host, port }), greet).catch((error: unknown) => {
      answer(connection, ...this.#failure(error, { host, port }));
    });
  }

  /** A program that ignores NO_PROXY asks for a service by its place inside. */
  #meant(asked: Destination): Destination {
    const isInside = ['localhost', '127.0.0.1'].includes(asked.host);
    return (isInside && this.#services?.get(asked.port)) || asked;
  }

  async #splice(connection: Duplex, destination: Destination, onOpen: (socket: Socket) => void): Promise<void> {
    clearTimeout(this.#clients.get(connection)?.timer);
    const { socket } = await this.#open(connection, destination, 'https:');
    onOpen(socket);
    connection.pipe(socket).pipe(connection);
    socket.on('close', () => hangUp(connection));
  }

  async #forward(request: IncomingMessage, response: ServerResponse): Promise<void> {
    const connection = request.socket;
    const client = this.#clients.get(connection);
    if (!client || ++client.pending > MAX_PIPELINED) return void connection.destroy();
    response.on('close', () => {
      client.pending--;
      client.timer.refresh();
    });
    const [, authority = '', rest = ''] = /^http:\/\/([^/?#]+)(.*)$/i.exec(request.url ?? '') ?? [];
    const parsed = parseHost(authority);
    if (!parsed) return respond(response, 400, USAGE);
    const destination = this.#meant({ host: parsed.host, port: parsed.port ?? 80 });
    try {
      const { socket, upstream } = await this.#open(connection, destination, 'http:');
      response.on('close', () => socket.destroy());
      // The server is asked for the host that was checked, whatever the client's own Host header says.
      const host = parsed.port ? `${parsed.host}:${parsed.port}` : parsed.host;
      const path = `${upstream ? `http://${host}` : ''}${rest.startsWith('/') ? '' : '/'}${rest}`;
      const headers = { ...endToEnd(request), host, ...(upstream && proxyHeaders(upstream)) };
      const reply = await exchange(request, socket, path, headers);
      const replyHeaders = endToEnd(reply);
      // An HTTP/1.0 client cannot read chunks.
      delete replyHeaders['transfer-encoding'];
      response.writeHead(reply.statusCode ?? 502, replyHeaders);
      pipeline(reply, response, () => {});
    } catch (error) {
      // A client that gave up is no failure of the network.
      if (connection.destroyed) return;
      respond(response, ...this.#failure(error, destination));
    }
  }

  /** A socket that leads to the destination. It lasts no longer than the client's connection. */
  async #open(connection: Duplex, to: Destination, protocol: 'http:' | 'https:'): Promise<Opened> {
    if (this.#outgoing >= MAX_CONNECTIONS) throw new Error(`${MAX_CONNECTIONS} connections are open already`);
    this.#outgoing++;
    try {
      const opened = await reach(await this.#gate.admit(to, protocol), to, protocol, this.#closing.signal);
      const { socket } = opened;
      const sockets = this.#clients.get(connection)?.sockets;
      sockets?.add(socket);
      socket.on('error', () => socket.destroy());
      socket.on('close', () => {
        this.#outgoing--;
        sockets?.delete(socket);
      });
      socket.allowHalfOpen = true;
      socket.setTimeout(IDLE_MS, () => socket.destroy());
      if (!sockets) socket.destroy();
      return opened;
    } catch (error) {
      this.#outgoing--;
      throw error;
    }
  }

  /** Also kept for the model, since most programs hide a proxy's answer. */
  #failure(error: unknown, { host, port }: Destination): [status: number, text: string] {
    const isRefusal = error instanceof Refusal;
    const text = isRefusal ? error.message : `The sandbox's proxy could not reach ${host}:${port}: ${messageOf(error)}`;
    if (!this.#closing.signal.aborted) this.#journal.tellModel(text);
    return [isRefusal ? 403 : 502, text];
  }
}

function exchange(
  request: IncomingMessage,
  socket: Socket,
  path: string,
  headers: OutgoingHttpHeaders,
): Promise<IncomingMessage> {
  return new Promise((resolve, reject) => {
    const options = { method: request.method, path, headers, maxHeaderSize: MAX_HEADER_BYTES };
    const outgoing = send({ ...options, createConnection: () => socket }, resolve);
    outgoing.on('error', reject);
    outgoing.on('close', () => reject(new Error('it closed the connection')));
    request.pipe(outgoing);
  });
}

function endToEnd({ headers }: IncomingMessage): OutgoingHttpHeaders {
  return Object.fromEntries(Object.entries(headers).filter(([name]) => !HOP_HEADERS.test(name)));
}

function respond(response: ServerResponse, status: number, text: string): void {
  if (response.headersSent) return void response.destroy();
  response.writeHead(status, STATUS_CODES[status], { 'content-type': 'text/plain; charset=utf-8' });
  response.end(`${text}\n`);
}

/** For a connection that Node's server does not own. */
function answer(connection: Duplex, status: number, text: string): void {
  const head = `HTTP/1.1 ${status} ${STATUS_CODES[status]}\r\nconnection: close\r\ncontent-type: text/plain; charset=utf-8`;
  connection.write(`${head}\r\ncontent-length: ${Buffer.byteLength(text) + 1}\r\n\r\n${text}\n`);
  hangUp(connection);
}

/** Closes once all that was written has been sent. */
function hangUp(stream: Duplex): void {
  stream.end(() => stream.destroy());
}
