import type { Reply, Usage } from '../events/reply.js';

export interface Metrics {
  /** Replies of the agent. */
  steps: number;
  tokens: Usage;
  /** US dollars, for the replies whose price is known. */
  cost: number;
  /** Replies of a model whose price is not known. If there are any, `cost` is only a lower bound. */
  unpricedSteps: number;
}

export const NO_METRICS: Metrics = {
  steps: 0,
  tokens: { prompt: 0, completion: 0, cacheRead: 0, cacheWrite: 0, reasoning: 0 },
  cost: 0,
  unpricedSteps: 0,
};

export function addReply(metrics: Metrics, { model, usage = NO_METRICS.tokens, cost }: Reply): Metrics {
  const { tokens } = metrics;
  return {
    steps: metrics.steps + 1,
    tokens: {
      prompt: tokens.prompt + usage.prompt,
      completion: tokens.completion + usage.completion,
      cacheRead: tokens.cacheRead + usage.cacheRead,
      cacheWrite: tokens.cacheWrite + usage.cacheWrite,
      reasoning: tokens.reasoning + usage.reasoning,
    },
    cost: metrics.cost + (cost ?? 0),
    unpricedSteps: metrics.unpricedSteps + (model !== undefined && cost === undefined ? 1 : 0),
  };
}
