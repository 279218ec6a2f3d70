// The numbered blocks of a reply from Anthropic or Bedrock, which arrive in pieces.
import type { Delta } from '../../events/events.js';
import type { Reply, ReplyPart } from '../../events/reply.js';

export class Blocks {
  readonly #onDelta: (delta: Delta) => void;
  readonly #parts = new Map<number, ReplyPart>();

  constructor(onDelta: (delta: Delta) => void) {
    this.#onDelta = onDelta;
  }

  /** Does nothing if the block has begun. */
  begin(index: number, part: ReplyPart): void {
    if (!this.#parts.has(index)) this.#parts.set(index, part);
  }

  /** Adds to the block's text, or to its arguments. A block that never began is of a kind that is passed over. */
  extend(index: number, more: string | null | undefined, signature?: string | null): void {
    const part = this.#parts.get(index);
    if (!part) return;
    if (signature) part.opaque = { signature: `${part.opaque?.signature ?? ''}${signature}` };
    if (!more) return;
    if (part.type === 'call') part.arguments += more;
    else {
      part.text += more;
      this.#onDelta({ type: part.type, text: more });
    }
  }

  parts(ending: Reply['ending']): ReplyPart[] {
    const parts = [...this.#parts.values()].filter((part) => part.type === 'call' || part.text || part.opaque);
    for (const part of parts) {
      // A call with no arguments streams none. So does one that was cut off before them, which must not look whole.
      const mayBeCut = ending !== 'complete' && part === parts.at(-1);
      if (part.type === 'call' && !mayBeCut) part.arguments ||= '{}';
    }
    return parts;
  }
}
