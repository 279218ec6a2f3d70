// Parts a terminal's bytes into output and the markers that the shell prints, however the bytes are cut into chunks.
import { MARKER_START } from './script.js';

/** Room for the longest path. */
const MAX_MARKER_BYTES = 8192;

export interface Marker {
  kind: string;
  status: number;
  directory: string;
}

export class MarkerScanner {
  #opening: Buffer;
  /** Bytes that may turn out to be a marker. */
  #held: Buffer = Buffer.alloc(0);

  constructor(nonce: string) {
    this.#opening = Buffer.from(MARKER_START + nonce);
  }

  *scan(chunk: Buffer): Generator<Buffer | Marker> {
    let rest = this.#held.length > 0 ? Buffer.concat([this.#held, chunk]) : chunk;
    while (rest.length > 0) {
      const start = this.#startIn(rest);
      if (start > 0) yield rest.subarray(0, start);
      rest = rest.subarray(start);
      const end = rest.subarray(0, MAX_MARKER_BYTES).indexOf(0);
      if (end >= 0) {
        yield parse(rest.toString('utf8', this.#opening.length, end));
        rest = rest.subarray(end + 1);
      } else if (rest.length >= MAX_MARKER_BYTES) {
        yield rest.subarray(0, this.#opening.length);
        rest = rest.subarray(this.#opening.length);
      } else {
        break;
      }
    }
    this.#held = rest;
  }

  /** Where a marker starts, or where one that is cut off may start; else the end. */
  #startIn(bytes: Buffer): number {
    const whole = bytes.indexOf(this.#opening);
    if (whole >= 0) return whole;
    const tail = bytes.subarray(-this.#opening.length);
    const candidate = tail.subarray(Math.max(0, tail.lastIndexOf(MARKER_START)));
    const mayBeCut = candidate.equals(this.#opening.subarray(0, candidate.length));
    return bytes.length - (mayBeCut ? candidate.length : 0);
  }
}

function parse(fields: string): Marker {
  const [kind = '', status = '', ...directory] = fields.split(';');
  return { kind, status: Number(status) || 0, directory: directory.join(';') };
}
