// Puts a reply of Bedrock's Converse API together from its events.
import * as z from 'zod';
import type { Delta } from '../../events/events.js';
import { JsonObject } from '../../events/json.js';
import type { Reply } from '../../events/reply.js';
import type { ReplyReader, WireReply } from '../protocol.js';
import { Blocks } from './blocks.js';
import { count, parseWire, text, usageOf } from './wire.js';

const Thought = z.object({ text, signature: text });

/** The start of a block, a piece of one, or a whole one. */
const Piece = z.object({
  text,
  toolUse: z.object({ toolUseId: text, name: text, input: z.union([z.string(), JsonObject]).nullish() }).nullish(),
  reasoningContent: Thought.extend({ reasoningText: Thought.nullish(), redactedContent: text }).nullish(),
});
type Piece = z.infer<typeof Piece>;

const Counts = z.object({
  inputTokens: count,
  outputTokens: count,
  cacheReadInputTokens: count,
  cacheWriteInputTokens: count,
});

const StreamEvent = z.object({
  contentBlockStart: z.object({ contentBlockIndex: z.number(), start: Piece.nullish() }).optional(),
  contentBlockDelta: z.object({ contentBlockIndex: z.number(), delta: Piece.nullish() }).optional(),
  messageStop: z.object({ stopReason: z.string() }).optional(),
  metadata: z.object({ usage: Counts.nullish() }).optional(),
});

const Whole = z.object({
  output: z.object({ message: z.object({ content: z.array(Piece) }) }),
  stopReason: z.string(),
  usage: Counts.nullish(),
});

const ENDINGS: [RegExp, Reply['ending']][] = [
  [/max_tokens|context_window/, 'length'],
  [/content_filtered|guardrail|refusal/, 'filtered'],
  [/malformed/, 'malformed_call'],
];

export class BedrockReader implements ReplyReader {
  readonly #blocks: Blocks;
  #counts: z.infer<typeof Counts> | null | undefined;
  #stopReason: string | undefined;

  constructor(onDelta: (delta: Delta) => void) {
    this.#blocks = new Blocks(onDelta);
  }

  event(data: string): boolean {
    const { contentBlockStart: start, contentBlockDelta: more, messageStop, metadata } = parseWire(StreamEvent, data);
    if (start?.start) this.#add(start.contentBlockIndex, start.start);
    if (more?.delta) this.#add(more.contentBlockIndex, more.delta);
    this.#stopReason ??= messageStop?.stopReason;
    this.#counts ??= metadata?.usage;
    return Boolean(this.#stopReason && this.#counts);
  }

  whole(json: string): void {
    const { output, stopReason, usage } = parseWire(Whole, json);
    for (const [index, block] of output.message.content.entries()) this.#add(index, block);
    this.#stopReason = stopReason;
    this.#counts = usage;
  }

  reply(): WireReply | undefined {
    const reason = this.#stopReason;
    if (reason === undefined) return undefined;
    const ending = ENDINGS.find(([pattern]) => pattern.test(reason))?.[1] ?? 'complete';
    const {
      inputTokens,
      outputTokens,
      cacheReadInputTokens: cacheRead,
      cacheWriteInputTokens: cacheWrite,
    } = this.#counts ?? {};
    const prompt = (inputTokens ?? 0) + (cacheRead ?? 0) + (cacheWrite ?? 0);
    return {
      parts: this.#blocks.parts(ending),
      ending,
      detail: ending === 'filtered' || ending === 'malformed_call' ? reason : undefined,
      usage: usageOf({ prompt, completion: outputTokens, cacheRead, cacheWrite }),
    };
  }

  /** Only a call has a start of its own. Any other block begins with its first piece. */
  #add(index: number, { text: said, toolUse, reasoningContent }: Piece): void {
    if (toolUse) {
      const { toolUseId, name, input } = toolUse;
      this.#blocks.begin(index, { type: 'call', id: toolUseId ?? '', name: name ?? '', arguments: '' });
      this.#blocks.extend(index, input && typeof input === 'object' ? JSON.stringify(input) : input);
    } else if (reasoningContent) {
      const redacted = reasoningContent.redactedContent;
      const thought = reasoningContent.reasoningText ?? reasoningContent;
      this.#blocks.begin(index, { type: 'reasoning', text: '', ...(redacted && { opaque: { redacted } }) });
      this.#blocks.extend(index, thought.text, thought.signature);
    } else if (said) {
      this.#blocks.begin(index, { type: 'text', text: '' });
      this.#blocks.extend(index, said);
    }
  }
}
