// The output limit of each request. Prompt and output share the window, so a limit that was fine early in a
// conversation is refused later; lowering it costs less than giving up any history.
import { numberIn, type Refusal } from './refusal.js';

/** With less room than this, a reply could not hold a useful call: the prompt is what has to shrink. */
const LEAST_USEFUL = 1024;

const MODEL_CAPS = [
  /> (\d+), which is the maximum allowed number of output tokens/,
  /supports at most (\d+)/,
  /exceeds the model limit of (\d+)/,
  /range of max_tokens (?:is|should be) \[\d+, ?(\d+)\]/i,
  /max_(?:completion_)?tokens.? must be less than or equal to .?(\d+)/,
];
const PROMPT_SIZES = [/context limit: (\d+) \+/, /request has (\d+) input tokens/];
const TOTAL_SIZES = [/you requested (?:about )?(\d+) tokens/];
const OUTPUT_SIZES = [/\b(\d+) in the (?:completion|output)/];

export class OutputLimit {
  #tokens: number | undefined;
  #window: number | undefined;
  /** A guess at first, and then what the provider counted last. Being a ratio, it outlasts a condensation. */
  #tokensPerCharacter = 0.25;

  constructor(tokens: number | undefined, window: number | undefined) {
    this.#tokens = tokens;
    this.#window = window;
  }

  get usual(): number | undefined {
    return this.#tokens;
  }

  /** A lower limit than usual, if a body of this length is likely to need one. */
  tightenedFor(bodyLength: number): number | undefined {
    if (this.#tokens === undefined || this.#window === undefined) return undefined;
    const room = Math.max(LEAST_USEFUL, Math.floor(this.#window - this.tokensIn(bodyLength) * 1.02));
    return room < this.#tokens ? room : undefined;
  }

  tokensIn(bodyLength: number): number {
    return bodyLength * this.#tokensPerCharacter;
  }

  calibrate(bodyLength: number, promptTokens: number): void {
    if (promptTokens > 0) this.#tokensPerCharacter = promptTokens / bodyLength;
  }

  /** A limit below `sent` that would answer the refusal. What holds for later requests too is remembered. */
  loweredAfter(refusal: Refusal, sent: number | undefined): number | undefined {
    this.#window = refusal.window ?? this.#window;
    const cap = numberIn(refusal.message, MODEL_CAPS);
    if (cap && sent !== undefined && cap < sent) {
      this.#tokens = cap;
      return cap;
    }
    const room = roomIn(refusal, sent) ?? 0;
    return room >= LEAST_USEFUL && room < (sent ?? Number.POSITIVE_INFINITY) ? room : undefined;
  }
}

function roomIn({ message: words, window }: Refusal, sent: number | undefined): number | undefined {
  const affordable = numberIn(words, [/can only afford (\d+)/]);
  if (affordable !== undefined) return affordable;
  const allowance = /request too large.*Limit (\d+), Requested (\d+)/i.exec(words);
  if (allowance && sent) return sent - (Number(allowance[2]) - Number(allowance[1]));
  if (window === undefined) return undefined;
  // vLLM stops counting at the first token too many, so its figure says nothing of the room that is left.
  if (sent && /at least \d+ input tokens/.test(words)) return Math.floor(sent / 2);
  const prompt = numberIn(words, PROMPT_SIZES);
  if (prompt !== undefined) return window - prompt;
  const total = numberIn(words, TOTAL_SIZES);
  const output = numberIn(words, OUTPUT_SIZES);
  return total && output ? window - (total - output) : undefined;
}
