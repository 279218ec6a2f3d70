// Puts ports of the sandbox on the host's loopback. Each connection is a channel to the guest.
import { once } from 'node:events';
import { createServer, type Server, type Socket } from 'node:net';
import { codeOf, GloveboxError } from '../../host/errors.js';
import { splice } from '../../protocol/splice.js';
import type { Guest } from '../guest.js';
import type { PublishedPort } from './forwards.js';
import type { Journal } from './journal.js';

/** Half of the channels that a guest takes, so that visitors cannot crowd out commands. */
const MAX_CONNECTIONS = 128;

export class Ports {
  #guest: Guest;
  #journal: Journal;
  #servers: Server[] = [];
  #sockets = new Set<Socket>();
  /** A channel outlasts its socket while the server inside is slow to read. */
  #channels = 0;

  constructor(guest: Guest, journal: Journal) {
    this.#guest = guest;
    this.#journal = journal;
  }

  async publish({ hostPort, inside }: PublishedPort): Promise<void> {
    const server = createServer({ allowHalfOpen: true, noDelay: true }, (socket) => this.#carry(socket, inside));
    this.#servers.push(server);
    const listen = (port: number) => once(server.listen(port, '127.0.0.1'), 'listening');
    try {
      if (hostPort) await listen(hostPort);
      else await listen(this.#journal.hostPorts.get(inside) ?? 0).catch(() => listen(0));
    } catch (error) {
      const cause = codeOf(error) === 'EADDRINUSE' ? 'is taken' : `cannot be opened (${codeOf(error)})`;
      throw new GloveboxError(
        `Port ${hostPort} of this machine ${cause}. Name another, or pass --port 0:${inside} for any free one.`,
      );
    }
    // A failed accept, as when descriptors run out, costs only that connection.
    server.on('error', () => {});
    const address = server.address();
    if (address && typeof address === 'object') this.#journal.recordPort(inside, address.port);
  }

  close(): void {
    for (const server of this.#servers) server.close();
    for (const socket of this.#sockets) socket.destroy();
  }

  #carry(socket: Socket, port: number): void {
    if (Math.max(this.#sockets.size, this.#channels) >= MAX_CONNECTIONS) return void socket.destroy();
    this.#sockets.add(socket);
    socket.on('close', () => this.#sockets.delete(socket));
    const channel = this.#guest.open({ op: 'connect', port }).on('close', () => this.#channels--);
    this.#channels += 1;
    splice(socket, channel);
    socket.on('close', () => channel.conclude(undefined));
  }
}
