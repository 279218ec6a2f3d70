// report.json. Every rate is over all that was chosen: an error, or an instance that has not run, is not resolved.
import { resolve } from 'node:path';
import { type Line, readLines } from '../results.js';
import { type Plan, readPlan, readSpending } from '../run-folder.js';
import { mean, passAtK, sum, wilson } from './statistics.js';

export interface EvaluationReport {
  benchmark: string;
  label: string;
  /** Instances times repeats. */
  total: number;
  resolved: number;
  unresolved: number;
  /** Of the infrastructure. They are not among `unresolved`. */
  errors: number;
  /** Not run yet. */
  pending: number;
  /** Why some are pending. */
  stopped?: 'interrupted' | 'budget' | 'errors';
  instances: number;
  repeats: number;
  /** `resolved` over `total`. */
  score: number;
  /** At 95%. Repeats of one instance count as one observation. */
  interval: [number, number];
  meanReward: number;
  /** By k. */
  passAtK: Record<string, number>;
  /** Counts by kind, the commonest first. */
  failures: Record<string, number>;
  /** US dollars. `total` includes tries that came to nothing. With `unpricedCalls`, all are lower bounds. */
  cost: { total: number; agent: number; judge: number; unpricedCalls: number };
  tokens: { prompt: number; completion: number };
  meanSteps: number;
  meanSeconds: number;
  /** Tries that were made again after an error. */
  retries: number;
  /** The benchmark's own. */
  figures: Record<string, number>;
}

export interface StoredRun {
  folder: string;
  plan: Plan;
  /** In the order of the data. */
  lines: Line[];
  /** Every chosen id has an entry. */
  byId: Map<string, Line[]>;
  report: EvaluationReport;
}

export async function readRun(out: string): Promise<StoredRun> {
  const folder = resolve(out);
  const plan = readPlan(folder);
  const byId = new Map<string, Line[]>(plan.ids.map((id) => [id, []]));
  const stored = await readLines(folder);
  for (const line of stored.sort((one, other) => one.repeat - other.repeat)) byId.get(line.instance_id)?.push(line);
  const lines = [...byId.values()].flat();
  return { folder, plan, lines, byId, report: summarize(plan, byId, readSpending(folder)) };
}

export function resolvedIn(lines: readonly Line[]): number {
  return lines.filter((line) => line.resolved).length;
}

function summarize({ benchmark, label, repeats }: Plan, byId: Map<string, Line[]>, spent: number): EvaluationReport {
  const groups = [...byId.values()];
  const lines = groups.flat();
  const total = byId.size * repeats;
  const resolved = resolvedIn(lines);
  const errors = lines.filter(({ error }) => error !== null).length;
  const totalOf = (of: (line: Line) => number) => sum(lines.map(of));
  const ks = [1, 2, 3, 5, 10, 20, 50, 100].filter((k) => k < repeats).concat(repeats);
  const passAt = (k: number) => mean(groups.map((group) => passAtK(repeats, resolvedIn(group), k)));
  const failures = new Map<string, number>();
  for (const { failure } of lines) if (failure) failures.set(failure, (failures.get(failure) ?? 0) + 1);
  const agent = totalOf(({ metrics }) => metrics.accumulated_cost);
  const judge = totalOf(({ metrics }) => metrics.judge_cost);
  return {
    benchmark,
    label,
    total,
    resolved,
    unresolved: lines.length - resolved - errors,
    errors,
    pending: total - lines.length,
    instances: byId.size,
    repeats,
    score: resolved / total,
    interval: wilson(resolved / total, byId.size),
    meanReward: totalOf(({ reward }) => reward) / total,
    passAtK: Object.fromEntries(ks.map((k) => [k, passAt(k)])),
    failures: Object.fromEntries([...failures].sort(([, one], [, other]) => other - one)),
    cost: {
      total: Math.max(spent, agent + judge),
      agent,
      judge,
      unpricedCalls: totalOf(({ metrics }) => metrics.unpriced_calls),
    },
    tokens: {
      prompt: totalOf(({ metrics }) => metrics.accumulated_token_usage.prompt_tokens),
      completion: totalOf(({ metrics }) => metrics.accumulated_token_usage.completion_tokens),
    },
    meanSteps: mean(lines.map(({ steps }) => steps)),
    meanSeconds: mean(lines.map(({ seconds }) => seconds)),
    retries: totalOf(({ attempt }) => attempt - 1),
    figures: {},
  };
}
