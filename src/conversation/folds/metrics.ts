import type { Reply, Usage } from '../../events/reply.js';

export interface Spending {
  /** Replies of a model: to the agent, the condenser and the analyzer. */
  calls: number;
  tokens: Usage;
  /** US dollars, for the calls whose price is known. */
  cost: number;
  /** If there are any, `cost` is only a lower bound. */
  unpricedCalls: number;
}

export interface Metrics extends Spending {
  /** Replies of the agent. */
  steps: number;
  byModel: Readonly<Record<string, Spending>>;
}

export type Charge = Pick<Reply, 'model' | 'usage' | 'cost'> & { type: 'reply' | 'model_call' };

const NO_SPENDING: Spending = {
  calls: 0,
  tokens: { prompt: 0, completion: 0, cacheRead: 0, cacheWrite: 0, reasoning: 0 },
  cost: 0,
  unpricedCalls: 0,
};
export const NO_METRICS: Metrics = { steps: 0, ...NO_SPENDING, byModel: {} };

export function addCharge(metrics: Metrics, charge: Charge): Metrics {
  const { model } = charge;
  const steps = metrics.steps + (charge.type === 'reply' ? 1 : 0);
  const total = plus(metrics, charge);
  if (model === undefined) return { steps, ...total, byModel: metrics.byModel };
  const earlier = Object.hasOwn(metrics.byModel, model) ? metrics.byModel[model] : undefined;
  return { steps, ...total, byModel: { ...metrics.byModel, [model]: plus(earlier ?? NO_SPENDING, charge) } };
}

function plus({ calls, tokens, cost, unpricedCalls }: Spending, charge: Charge): Spending {
  const { model, usage = NO_SPENDING.tokens } = charge;
  return {
    calls: calls + (model === undefined ? 0 : 1),
    tokens: {
      prompt: tokens.prompt + usage.prompt,
      completion: tokens.completion + usage.completion,
      cacheRead: tokens.cacheRead + usage.cacheRead,
      cacheWrite: tokens.cacheWrite + usage.cacheWrite,
      reasoning: tokens.reasoning + usage.reasoning,
    },
    cost: cost + (charge.cost ?? 0),
    unpricedCalls: unpricedCalls + (model !== undefined && charge.cost === undefined ? 1 : 0),
  };
}
