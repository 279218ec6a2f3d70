// One exchange within the stream: bytes both ways, small JSON notes beside them, and a result at the end.
// A sender may be at most one window ahead of its reader, so a slow channel holds up no other and memory is bounded.
import { Duplex } from 'node:stream';
import { type Frame, ProtocolError } from './frames.js';
import { decodeJson, encodeJson } from './json.js';

const WINDOW_BYTES = 256 * 1024;
const CHUNK_BYTES = 64 * 1024;
/** Each frame uses up at least this much of the window, which bounds their number as well as their size. */
const LEAST_CHARGE = 256;

type Send = (kind: Frame['kind'], payload?: Buffer) => void;

export class Channel extends Duplex {
  /** What the other side closed the channel with. Undefined if it gave nothing, or if the stream was lost. */
  readonly result: Promise<unknown>;
  onNote: (note: unknown) => void = () => {};

  #send: Send;
  #settle: (result: unknown) => void = () => {};
  #isClosed = false;
  #hasEnded = false;
  #mayWrite = WINDOW_BYTES;
  #resumeWriting: (() => void) | undefined;
  /** Received, and not yet given back to the sender as credit. */
  #owed = 0;

  constructor(send: Send) {
    // A channel that both sides have ended still has its result to come.
    // Credit is given only when all has been read: a mark in bytes would let thousands of one-byte frames wait.
    super({ autoDestroy: false, readableHighWaterMark: 1 });
    this.on('error', () => this.destroy());
    this.#send = send;
    this.result = new Promise((resolve) => {
      this.#settle = resolve;
    });
  }

  note(note: unknown): void {
    if (!this.#isClosed) this.#send('note', encodeJson(note));
  }

  /** Closes the channel with a result, once all that was written has been sent. */
  conclude(result: unknown): void {
    this.end(() => {
      this.#close(result);
      this.destroy();
    });
  }

  /** For the multiplexer: takes a frame addressed to this channel. */
  receive({ kind, payload }: Frame): void {
    if (kind === 'data') this.#receiveData(payload);
    else if (kind === 'end') this.#endReading();
    else if (kind === 'note') this.onNote(decodeJson(payload));
    else if (kind === 'close') this.closedByPeer(decodeJson(payload) ?? undefined);
    else if (kind === 'credit') this.#receiveCredit(payload);
  }

  /** For the multiplexer. What has arrived can still be read; what is written from now on is dropped. */
  closedByPeer(result: unknown): void {
    this.#isClosed = true;
    this.#endReading();
    this.#settle(result);
    this.#resumeWriting?.();
    if (this.readableEnded) this.destroy();
    else this.once('end', () => this.destroy());
  }

  override _write(chunk: Buffer, encoding: string, done: () => void): void {
    this.#resumeWriting = undefined;
    let rest = chunk;
    while (rest.length > 0 && !this.#isClosed) {
      const piece = rest.subarray(0, CHUNK_BYTES);
      const charge = Math.max(piece.length, LEAST_CHARGE);
      if (charge > this.#mayWrite) {
        this.#resumeWriting = () => this._write(rest, encoding, done);
        return;
      }
      this.#mayWrite -= charge;
      this.#send('data', piece);
      rest = rest.subarray(piece.length);
    }
    done();
  }

  override _final(done: () => void): void {
    if (!this.#isClosed) this.#send('end');
    done();
  }

  override _read(): void {
    if (this.#isClosed || this.#owed < WINDOW_BYTES / 4) return;
    const credit = Buffer.allocUnsafe(4);
    credit.writeUInt32BE(this.#owed);
    this.#owed = 0;
    this.#send('credit', credit);
  }

  override _destroy(_error: Error | null, done: () => void): void {
    this.#close(undefined);
    done();
  }

  #close(result: unknown): void {
    if (this.#isClosed) return;
    this.#isClosed = true;
    this.#send('close', encodeJson(result));
    this.#settle(undefined);
  }

  #receiveData(payload: Buffer): void {
    this.#owed += Math.max(payload.length, LEAST_CHARGE);
    if (this.#owed > WINDOW_BYTES) throw new ProtocolError('more data than the window allows');
    if (this.#hasEnded) throw new ProtocolError('data after the end');
    this.push(payload);
  }

  #receiveCredit(payload: Buffer): void {
    if (payload.length !== 4) throw new ProtocolError('a malformed credit');
    this.#mayWrite += payload.readUInt32BE();
    if (this.#mayWrite > WINDOW_BYTES) throw new ProtocolError('more credit than was used');
    this.#resumeWriting?.();
  }

  #endReading(): void {
    if (!this.#hasEnded) this.push(null);
    this.#hasEnded = true;
  }
}
