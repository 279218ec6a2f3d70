import type { Socket } from 'node:net';
import type { Channel } from './channel.js';

/** Joins a socket to a channel, both ways. The caller concludes the channel once the socket has closed. */
export function splice(socket: Socket, channel: Channel): void {
  socket.pipe(channel).pipe(socket);
  // What the socket did deliver is still sent on, and what can no longer be written to it is dropped.
  socket.on('error', () => channel.resume());
  channel.on('close', () => socket.destroySoon());
}
