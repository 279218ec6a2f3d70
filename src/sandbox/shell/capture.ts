// Keeps the start and the end of a command's output in bounded memory, however much there is.
import { withCommas } from '../../host/text.js';
import { plainText } from './plain-text.js';

const HEAD_BYTES = 4 * 1024 * 1024;
const TAIL_BYTES = 1024 * 1024;
const NEWLINE = 10;

export interface Output {
  /** Plain text. If bytes were dropped, a line in the middle says how many. */
  text: string;
  /** How much the command printed in all. */
  bytes: number;
}

export class Capture {
  #head = Buffer.alloc(0);
  #headBytes = 0;
  /** A ring, made when the head is full. */
  #tail: Buffer | undefined;
  #tailBytes = 0;
  #lastByte = NEWLINE;

  get bytes(): number {
    return this.#headBytes + this.#tailBytes;
  }

  /** As a prompt does. */
  get endsMidLine(): boolean {
    return this.#lastByte !== NEWLINE;
  }

  add(chunk: Buffer): void {
    this.#lastByte = chunk.at(-1) ?? this.#lastByte;
    const needed = Math.min(HEAD_BYTES, this.#headBytes + chunk.length);
    if (needed > this.#head.length) this.#head = Buffer.concat([this.#head], Math.min(HEAD_BYTES, needed * 2));
    let copied = chunk.copy(this.#head, this.#headBytes);
    this.#headBytes += copied;
    while (copied < chunk.length) {
      this.#tail ??= Buffer.alloc(TAIL_BYTES);
      const count = chunk.copy(this.#tail, this.#tailBytes % TAIL_BYTES, copied);
      this.#tailBytes += count;
      copied += count;
    }
  }

  output(): Output {
    const head = this.#head.subarray(0, this.#headBytes);
    const dropped = this.#tailBytes - TAIL_BYTES;
    if (!this.#tail || dropped <= 0) {
      const whole = this.#tail ? Buffer.concat([head, this.#tail], this.bytes) : head;
      return { text: plainText(whole.toString()), bytes: this.bytes };
    }
    const seam = this.#tailBytes % TAIL_BYTES;
    const tail = Buffer.concat([this.#tail.subarray(seam), this.#tail.subarray(0, seam)]);
    const gap = `\n[… ${withCommas(dropped)} bytes were not kept …]\n`;
    return { text: plainText(head.toString()) + gap + plainText(tail.toString()), bytes: this.bytes };
  }
}
