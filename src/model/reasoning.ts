// The reasoning effort, in the terms that a model takes.
import type { JsonObject } from '../events/json.js';
import { ReasoningEffort } from '../events/settings.js';
import type { Recipient, Shown } from './protocol.js';

const LEAST_BUDGET = 1024;
const BUDGETS: Record<ReasoningEffort, number> = {
  none: 0,
  minimal: LEAST_BUDGET,
  low: 4000,
  medium: 8000,
  high: 16_000,
  max: 48_000,
};

/** Undefined if no effort is to be sent. */
export function effortWord({ effort, dialect }: Recipient): string | undefined {
  return effort && dialect.efforts[ReasoningEffort.options.indexOf(effort)];
}

/**
 * Thinking counts as output, so a quarter of the limit is kept for the answer. The budget is halved, not fitted,
 * because each change of it empties Claude's prompt cache. Zero if there is no room to think.
 */
export function thinkingBudget({ effort = 'none' }: Recipient, outputTokens = Number.POSITIVE_INFINITY): number {
  const room = outputTokens * 0.75;
  if (effort === 'none' || room < LEAST_BUDGET) return 0;
  let budget = BUDGETS[effort];
  while (budget > room) budget /= 2;
  return Math.max(LEAST_BUDGET, Math.floor(budget));
}

/** The fields that set Claude's thinking, which are the same on every platform. */
export function claudeThinking(recipient: Recipient, messages: readonly Shown[], outputTokens?: number): JsonObject {
  const effort = effortWord(recipient);
  if (!effort) return {};
  if (recipient.effort === 'none') return { thinking: { type: 'disabled' } };
  if (!recipient.dialect.thinkingBudget) return { thinking: { type: 'adaptive' }, output_config: { effort } };
  const budget = thinkingBudget(recipient, outputTokens);
  return budget > 0 && mayThink(messages) ? { thinking: { type: 'enabled', budget_tokens: budget } } : {};
}

/**
 * With a budget, a tool loop that is under way must have begun with signed thinking. It has not if another model
 * began it, or if its start was condensed.
 */
function mayThink(messages: readonly Shown[]): boolean {
  let opener: Extract<Shown, { role: 'assistant' }> | undefined;
  for (const message of messages.toReversed()) {
    if (message.role !== 'assistant') continue;
    if (!message.parts.some((part) => part.type === 'call')) break;
    opener = message;
  }
  if (!opener) return true;
  const [first] = opener.parts;
  return first?.type === 'reasoning' && Boolean(first.opaque?.signature || first.opaque?.redacted);
}

/** Without this beta, Claude with a budget thinks once, at the start of a tool loop that may last the whole run. */
export const INTERLEAVED_THINKING = 'interleaved-thinking-2025-05-14';

export function wantsInterleaving({ id, effort = 'none', dialect }: Recipient): boolean {
  return effort !== 'none' && dialect.thinkingBudget && /claude-[a-z]+-4/.test(id);
}
