// The bytes between host and guest: length (4), kind (1), channel (4), then `length` bytes of payload.
// Neither side trusts the other, so a length is checked before anything is kept for it.

const KINDS = ['open', 'data', 'end', 'credit', 'note', 'close'] as const;
const HEADER_BYTES = 9;

/** Fits the largest command, once it is quoted for the shell and again for JSON. */
export const MAX_PAYLOAD_BYTES = 8 * 1024 * 1024;

export interface Frame {
  kind: (typeof KINDS)[number];
  channel: number;
  payload: Buffer;
}

/** The other side broke the protocol. The stream cannot be trusted any further. */
export class ProtocolError extends Error {
  override name = 'ProtocolError';
}

export function encodeFrame({ kind, channel, payload }: Frame): Buffer {
  if (payload.length > MAX_PAYLOAD_BYTES) {
    throw new RangeError(`A message of ${payload.length} bytes is over the sandbox's limit of ${MAX_PAYLOAD_BYTES}.`);
  }
  const bytes = Buffer.allocUnsafeSlow(HEADER_BYTES + payload.length);
  bytes.writeUInt32BE(payload.length, 0);
  bytes.writeUInt8(KINDS.indexOf(kind), 4);
  bytes.writeUInt32BE(channel, 5);
  payload.copy(bytes, HEADER_BYTES);
  return bytes;
}

/** Finds the frames in a stream, however it is cut into chunks. */
export class FrameDecoder {
  #header = Buffer.alloc(HEADER_BYTES);
  #frame: Frame | undefined;
  /** How much of the header, or of the frame's payload, has arrived. */
  #filled = 0;

  *decode(chunk: Buffer): Generator<Frame> {
    let offset = 0;
    while (offset < chunk.length) {
      const target = this.#frame?.payload ?? this.#header;
      const copied = chunk.copy(target, this.#filled, offset);
      offset += copied;
      this.#filled += copied;
      if (this.#filled < target.length) return;
      this.#filled = 0;
      const frame = this.#frame ?? emptyFrameFor(this.#header);
      const isWhole = frame === this.#frame || frame.payload.length === 0;
      this.#frame = isWhole ? undefined : frame;
      if (isWhole) yield frame;
    }
  }
}

function emptyFrameFor(header: Buffer): Frame {
  const length = header.readUInt32BE(0);
  const kind = KINDS[header.readUInt8(4)];
  if (!kind) throw new ProtocolError('a frame of an unknown kind');
  if (length > MAX_PAYLOAD_BYTES) throw new ProtocolError(`a frame of ${length} bytes`);
  // Not from Node's pool, where one byte that is kept would keep eight kilobytes.
  return { kind, channel: header.readUInt32BE(5), payload: Buffer.allocUnsafeSlow(length) };
}
