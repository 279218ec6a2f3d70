// Masks a stream of bytes. However the stream is cut into chunks, the output is the same.

/** One shape of a secret, and what replaces it. */
export interface Form {
  bytes: Buffer;
  label: Buffer;
}

/** Forms are looked up by a hash of this many first bytes, so that the scan costs the same for one secret or many. */
const HEAD = 4;

export class FormIndex {
  readonly #all: Form[];
  readonly #byHead = new Map<number, Form[]>();
  readonly #hasHead = new Uint8Array(1 << 16);

  constructor(forms: Form[]) {
    this.#all = forms.toSorted((a, b) => b.bytes.length - a.bytes.length);
    for (const form of this.#all) {
      const head = form.bytes.readInt32BE(0);
      this.#hasHead[slotOf(head)] = 1;
      this.#byHead.set(head, [...(this.#byHead.get(head) ?? []), form]);
    }
  }

  /** The first position, at `from` or after it, where a form may start. */
  next(data: DataView, from: number): number {
    const hasHead = this.#hasHead;
    const last = data.byteLength - HEAD;
    let at = from;
    while (at <= last && hasHead[slotOf(data.getInt32(at))] === 0) at += 1;
    return at;
  }

  /** The longest form at this position. Unless `isEnd`, one that runs past the data counts if it fits so far. */
  formAt(data: Buffer, at: number, isEnd: boolean): Form | undefined {
    const left = data.length - at;
    const candidates = left < HEAD ? this.#all : this.#byHead.get(data.readInt32BE(at));
    return candidates?.find(({ bytes }) => {
      const length = Math.min(bytes.length, left);
      if ((isEnd && length < bytes.length) || bytes[length - 1] !== data[at + length - 1]) return false;
      return bytes.compare(data, at, at + length, 0, length) === 0;
    });
  }
}

function slotOf(head: number): number {
  return Math.imul(head, 0x9e3779b1) >>> 16;
}

export class SecretStream {
  readonly #index: FormIndex;
  /** Bytes that could still be the start of a secret. */
  #held: Buffer = Buffer.alloc(0);
  /** How many of them belong to a secret whose label is already out. */
  #masked = 0;
  #lastLabel: Buffer | undefined;

  constructor(index: FormIndex) {
    this.#index = index;
  }

  push(chunk: Buffer): Buffer {
    return this.#scan(this.#held.length > 0 ? Buffer.concat([this.#held, chunk]) : chunk, false);
  }

  /** Ends the stream and gives what was held back. The next `push` starts a new one. */
  flush(): Buffer {
    return this.#scan(this.#held, true);
  }

  #scan(data: Buffer, isEnd: boolean): Buffer {
    const view = new DataView(data.buffer, data.byteOffset, data.length);
    const output: Buffer[] = [];
    let done = this.#masked;
    let at = this.#index.next(view, 0);
    // Every position is tried, also inside a match, so that secrets which overlap leave no part.
    for (; at < data.length; at = this.#index.next(view, at + 1)) {
      const form = this.#index.formAt(data, at, isEnd);
      if (!form) continue;
      const end = at + form.bytes.length;
      if (end > data.length) break;
      if (end <= done) continue;
      if (at > done) output.push(data.subarray(done, at));
      if (at >= done || form.label !== this.#lastLabel) output.push(form.label);
      this.#lastLabel = form.label;
      done = end;
    }
    this.#held = Buffer.from(data.subarray(at));
    this.#masked = Math.max(0, done - at);
    const rest = data.subarray(done, at);
    return output.length === 0 ? rest : Buffer.concat([...output, rest]);
  }
}
