// Reads an answer out of the agent's words.
import type { Score, Trial } from './benchmark.js';

export type Words = Pick<Trial, 'reply' | 'said'>;

const DECIMAL = /^[-+]?(?:\d+(?:\.\d*)?|\.\d+)(?:e[-+]?\d+)?$/i;
const ASCII_PUNCTUATION = /[!-/:-@[-`{-~]/g;

/** The last such pair. A model may give its answer and then finish with a summary, so all of its turn is searched. */
export function between({ said }: Words, open: string, close: string): string | undefined {
  const end = said.lastIndexOf(close);
  const start = end < open.length ? -1 : said.lastIndexOf(open, end - open.length);
  return start < 0 ? undefined : said.slice(start + open.length, end).trim();
}

export const solutionIn = (words: Words) => between(words, '<solution>', '</solution>');

export const asSolution = (answer: string) => `<solution>${answer}</solution>`;

/** Also out of a Markdown fence. */
export function unfenced(code: string): string {
  return /^```[\w+-]*\r?\n([\s\S]*)```$/.exec(code)?.[1]?.trimEnd() ?? code;
}

/** Unlike `Number`, it takes neither "" nor "0x10" for one. */
export function numberOf(text: string): number | undefined {
  return DECIMAL.test(text.trim()) ? Number(text) : undefined;
}

export const withoutPunctuation = (text: string) => text.replace(ASCII_PUNCTUATION, '');

/** "B", "(b)" and "B) Paris" give B. "Based on…" and "A or B" give nothing. */
export function letterOf(answer: string): string | undefined {
  const plain = answer.replace(/[*"'`]/g, '').trim();
  return /^(?:(?:answer|option)\s*(?::\s*)?)?\(?([a-z])(?:\s*\)|[.:](?:\s|$)|$)/i.exec(plain)?.[1]?.toUpperCase();
}

/** Saying nothing is never right. */
export function scoreAnswer(answer: string | undefined, isRight: (answer: string) => boolean): Score {
  if (!answer) return { resolved: false, failure: 'no answer', details: { answer: '', result: false } };
  const resolved = isRight(answer);
  return { resolved, details: { answer, result: resolved } };
}
