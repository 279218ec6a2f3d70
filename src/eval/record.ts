// Writes down a trial: its trajectory first, and then the line that names it.
import { join } from 'node:path';
import { addCharge, NO_METRICS } from '../conversation/folds/metrics.js';
import { sha256 } from '../host/hash.js';
import { toAtif } from '../interop/atif/export.js';
import type { Instance, Score } from './benchmark.js';
import { Line } from './results.js';
import { type Plan, type RunFolder, writeWhole } from './run-folder.js';
import type { TrialRun } from './trial.js';

export interface Outcome {
  instance: Instance;
  trial: TrialRun;
  attempt: number;
  seconds: number;
  score: Score;
  error?: string;
}

export function record(folder: RunFolder, plan: Plan, dataset: string | undefined, outcome: Outcome): Line {
  const { instance, trial, attempt, seconds, score, error = null } = outcome;
  const { resolved, reward = Number(resolved), failure = null, details } = score;
  const { events, childEvents, repeat } = trial;
  const charges = events.filter((event) => event.type === 'reply' || event.type === 'model_call');
  const { steps, cost, tokens, unpricedCalls } = charges.reduce(addCharge, NO_METRICS);
  const settings = events.find((event) => event.type === 'settings')?.settings;
  const hasBegun = events.some(({ type }) => type === 'message');
  const trajectory = hasBegun ? `trajectories/${fileNameOf(instance.id, repeat)}` : null;
  if (trajectory) writeWhole(join(folder.path, trajectory), JSON.stringify(toAtif(events, childEvents)));

  // The log is masked already, but a score may quote files from the sandbox.
  const masked = (_key: string, value: unknown) => (typeof value === 'string' ? trial.mask(value) : value);
  const line = Line.parse({
    instance_id: instance.id,
    repeat,
    attempt,
    resolved,
    reward,
    failure,
    steps,
    seconds,
    trajectory,
    error: error && trial.mask(error),
    ending: trial.ending ?? null,
    test_result: JSON.parse(JSON.stringify({ resolved, ...details }, masked)),
    metrics: {
      accumulated_cost: cost,
      accumulated_token_usage: {
        prompt_tokens: tokens.prompt,
        completion_tokens: tokens.completion,
        cache_read_tokens: tokens.cacheRead,
        cache_write_tokens: tokens.cacheWrite,
        reasoning_tokens: tokens.reasoning,
      },
      unpriced_calls: unpricedCalls,
      judge_cost: trial.judging.cost,
    },
  });
  const metadata = {
    dataset: dataset ?? plan.benchmark,
    agent_class: plan.settings.agent,
    llm: settings?.model ? { model: settings.model.name } : null,
    max_iterations: settings?.limits.iterations ?? null,
    eval_output_dir: folder.path,
    start_time: plan.started,
    details: plan.settings.options,
  };
  const bulk = { instruction: trial.mask(trial.instruction), instance: instance.record ?? null, history: events };
  folder.addLine(JSON.stringify({ ...line, conversation: events[0]?.conversation ?? null, metadata, ...bulk }));
  return line;
}

/** An id that had to be changed gets a hash, so that no two share a file. */
function fileNameOf(id: string, repeat: number): string {
  const safe = id.replace(/[^\w-]/g, '_').slice(0, 120);
  const name = safe === id ? id : `${safe}.${sha256(id).slice(0, 8)}`;
  return `${name}.${repeat}.json`;
}
