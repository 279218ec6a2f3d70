// Many channels over one byte stream. Either side may open one: the host's ids are odd and the guest's even.
import type { Readable, Writable } from 'node:stream';
import { Channel, decodeJson, encodeJson } from './channel.js';
import { encodeFrame, type Frame, FrameDecoder, ProtocolError } from './frames.js';

/** How many channels the other side may hold open. More are closed at once. */
const MAX_ACCEPTED = 256;
/** More than every window together, so only a peer that has stopped reading can cause it. */
const MAX_UNSENT_BYTES = 96 * 1024 * 1024;
const NOTHING = Buffer.alloc(0);

export interface MultiplexerOptions {
  side: 'host' | 'guest';
  incoming: Readable;
  outgoing: Writable;
  /** Gets each channel that the other side opens, with the unchecked request that opened it. */
  accept(request: unknown, channel: Channel): void;
}

export class Multiplexer {
  /** Settles, with the reason, when the stream ends or the other side breaks the protocol. */
  readonly closed: Promise<string>;
  #settle: (reason: string) => void = () => {};
  #isClosed = false;
  #options: MultiplexerOptions;
  #opened = new Map<number, Channel>();
  #accepted = new Map<number, Channel>();
  #nextId: number;

  constructor(options: MultiplexerOptions) {
    this.#options = options;
    this.#nextId = options.side === 'host' ? 1 : 2;
    this.closed = new Promise((resolve) => {
      this.#settle = resolve;
    });
    const decoder = new FrameDecoder();
    options.incoming.on('data', (chunk: Buffer) => {
      try {
        for (const frame of decoder.decode(chunk)) this.#receive(frame);
      } catch (error) {
        if (!(error instanceof ProtocolError)) throw error;
        this.close(`it sent ${error.message}`);
      }
    });
    const lost = () => this.close('its stream ended');
    options.incoming.on('end', lost).on('close', lost).on('error', lost);
    options.outgoing.on('error', lost);
  }

  get isClosed(): boolean {
    return this.#isClosed;
  }

  open(request: unknown): Channel {
    const id = this.#nextId;
    this.#nextId += 2;
    this.#send({ kind: 'open', channel: id, payload: encodeJson(request) });
    const channel = this.#addChannel(id, this.#opened);
    if (this.#isClosed) channel.closedByPeer(undefined);
    return channel;
  }

  close(reason: string): void {
    if (this.#isClosed) return;
    this.#isClosed = true;
    this.#options.incoming.destroy();
    this.#options.outgoing.destroy();
    for (const channel of [...this.#opened.values(), ...this.#accepted.values()]) channel.closedByPeer(undefined);
    this.#settle(reason);
  }

  #addChannel(id: number, channels: Map<number, Channel>): Channel {
    const channel = new Channel((kind, payload = NOTHING) => {
      if (kind === 'close') channels.delete(id);
      this.#send({ kind, channel: id, payload });
    });
    channels.set(id, channel);
    return channel;
  }

  #send(frame: Frame): void {
    if (this.#isClosed) return;
    const { outgoing } = this.#options;
    // The frames of one tick leave in one write.
    if (!outgoing.writableCorked) {
      outgoing.cork();
      process.nextTick(() => outgoing.uncork());
    }
    outgoing.write(encodeFrame(frame));
    if (outgoing.writableLength > MAX_UNSENT_BYTES) this.close('it stopped reading');
  }

  #receive(frame: Frame): void {
    if (this.#isClosed) return;
    const id = frame.channel;
    const channels = id % 2 === this.#nextId % 2 ? this.#opened : this.#accepted;
    if (frame.kind !== 'open') {
      // A frame for an unknown channel crossed our closing of it.
      channels.get(id)?.receive(frame);
      if (frame.kind === 'close') channels.delete(id);
    } else if (channels === this.#opened || channels.has(id)) {
      throw new ProtocolError('a channel id that is taken');
    } else if (channels.size >= MAX_ACCEPTED) {
      this.#send({ kind: 'close', channel: id, payload: encodeJson(undefined) });
    } else {
      this.#options.accept(decodeJson(frame.payload), this.#addChannel(id, channels));
    }
  }
}
