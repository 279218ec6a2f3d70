// Some local servers drop what does not fit their window and answer as if all were well. The only sign is that they
// count too few tokens. Words are compared, not characters: a long rule or indent can be a single token.
import type { Message, ModelRequest } from './messages.js';

/** No server has a window this small, and counts of short prompts are too rough to judge. */
const FEWEST_WORDS = 2000;
/** Every tokeniser spends at least about one token on a word. */
const FEWEST_TOKENS_A_WORD = 0.8;

const counts = new WeakMap<Message, number>();
let lastSystem = { text: '', words: 0 };

export function looksCut({ system, messages }: ModelRequest, promptTokens: number): boolean {
  if (system !== lastSystem.text) lastSystem = { text: system, words: wordsIn(system) };
  let { words } = lastSystem;
  for (const message of messages) {
    const count = counts.get(message) ?? wordsIn(visibleText(message));
    counts.set(message, count);
    words += count;
  }
  return promptTokens > 0 && words >= FEWEST_WORDS && promptTokens < words * FEWEST_TOKENS_A_WORD;
}

/** Reasoning is left out, because servers drop it by design. */
function visibleText(message: Message): string {
  if (message.role !== 'assistant') return message.text;
  const shown = message.parts.filter((part) => part.type !== 'reasoning');
  return shown.map((part) => (part.type === 'call' ? part.arguments : part.text)).join(' ');
}

function wordsIn(text: string): number {
  return text.match(/[a-z\d]{1,12}/gi)?.length ?? 0;
}
