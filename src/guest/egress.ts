// The sandbox has no network. A connection to a port opened here is carried to the host, which decides what it may reach.
import { once } from 'node:events';
import { createServer } from 'node:net';
import type { Multiplexer } from '../protocol/multiplexer.js';
import type { RequestOf } from '../protocol/requests.js';

export async function listenForEgress({ port }: RequestOf<'listen_for_egress'>, host: Multiplexer): Promise<void> {
  const server = createServer({ allowHalfOpen: true, noDelay: true }, (socket) => {
    const channel = host.open({ op: 'egress', port });
    socket.pipe(channel).pipe(socket);
    socket.on('error', () => channel.destroy());
    socket.on('close', () => channel.conclude(undefined));
    channel.on('close', () => socket.destroySoon());
  });
  await once(server.listen(port, '127.0.0.1'), 'listening');
}
