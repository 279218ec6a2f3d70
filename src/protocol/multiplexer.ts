// Many channels over one byte stream. Either side may open one: the host's ids are odd and the guest's even.
import type { Readable, Writable } from 'node:stream';
import { Channel } from './channel.js';
import { encodeFrame, type Frame, FrameDecoder, ProtocolError } from './frames.js';
import { decodeJson, encodeJson } from './json.js';

/** How many channels the other side may hold open. More are closed at once. */
const MAX_ACCEPTED = 256;
/** More than every window together, so only a peer that has stopped reading can cause it. */
const MAX_UNSENT_BYTES = 96 * 1024 * 1024;
/** About what it takes to queue a frame, beside its bytes. */
const FRAME_OVERHEAD_BYTES = 512;
/** For what a guest says unasked: its requests, their results, and notes. */
const MAX_UNASKED_BYTES = 4096;
/** After so many, timers and other streams get a turn. */
const FRAMES_PER_TURN = 256;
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
  #decoder = new FrameDecoder();
  #opened = new Map<number, Channel>();
  #accepted = new Map<number, Channel>();
  /** Accepted channels that still take memory, which one that the other side has closed may do. */
  #held = 0;
  #unsentBytes = 0;
  #nextId: number;

  constructor(options: MultiplexerOptions) {
    this.#options = options;
    this.#nextId = options.side === 'host' ? 1 : 2;
    this.closed = new Promise((resolve) => {
      this.#settle = resolve;
    });
    options.incoming.on('data', (chunk: Buffer) => this.#read(chunk));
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
    const bytes = encodeFrame(frame);
    const cost = bytes.length + FRAME_OVERHEAD_BYTES;
    this.#unsentBytes += cost;
    outgoing.write(bytes, () => {
      this.#unsentBytes -= cost;
    });
    if (this.#unsentBytes > MAX_UNSENT_BYTES) this.close('it stopped reading');
  }

  #read(chunk: Buffer): void {
    let count = 0;
    try {
      for (const frame of this.#decoder.decode(chunk)) {
        if (this.#isClosed) return;
        this.#receive(frame);
        count += 1;
      }
    } catch (error) {
      // Whatever a frame sets off, it costs this stream and not the process.
      this.close(`it sent ${error instanceof ProtocolError ? error.message : `what could not be handled (${error})`}`);
    }
    if (count < FRAMES_PER_TURN) return;
    const { incoming } = this.#options;
    incoming.pause();
    setImmediate(() => incoming.resume());
  }

  #receive(frame: Frame): void {
    const id = frame.channel;
    const channels = id % 2 === this.#nextId % 2 ? this.#opened : this.#accepted;
    const isAsked = frame.kind === 'data' || (frame.kind === 'close' && channels === this.#opened);
    const isHost = this.#options.side === 'host';
    if (isHost && !isAsked && frame.payload.length > MAX_UNASKED_BYTES) {
      throw new ProtocolError(`a message of ${frame.payload.length} bytes unasked`);
    }
    if (frame.kind !== 'open') {
      // A frame for an unknown channel crossed our closing of it.
      channels.get(id)?.receive(frame);
      if (frame.kind === 'close') channels.delete(id);
    } else if (channels === this.#opened || channels.has(id)) {
      throw new ProtocolError('a channel id that is taken');
    } else if ((isHost ? this.#held : channels.size) >= MAX_ACCEPTED) {
      this.#send({ kind: 'close', channel: id, payload: encodeJson(undefined) });
    } else {
      const request = decodeJson(frame.payload);
      const channel = this.#addChannel(id, channels).on('close', () => this.#held--);
      this.#held += 1;
      this.#options.accept(request, channel);
    }
  }
}
