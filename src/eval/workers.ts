// Takes the tries that a folder still lacks from one queue, until they are done or something stops the run.
import { setMaxListeners } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import { messageOf, UsageError } from '../host/errors.js';
import type { Benchmark, Instance, Scored, Source } from './benchmark.js';
import type { EvaluateOptions } from './evaluate.js';
import { moduleOf } from './plan.js';
import { type Outcome, record } from './record.js';
import type { EvaluationReport } from './report/summary.js';
import { keyOf, type Line, scoredOf } from './results.js';
import type { Plan, RunFolder } from './run-folder.js';
import { Abandoned, type Setting, TrialRun } from './trial.js';

/** So many errors in a row have one cause, such as a wrong key, which more instances would not mend. */
const MAX_ERRORS_IN_A_ROW = 10;
const RETRY_WAIT_MS = 250;

interface Run {
  given: EvaluateOptions;
  benchmark: Benchmark;
  source: Source;
  folder: RunFolder;
  plan: Plan;
  warn(text: string): void;
}

interface Job {
  instance: Instance;
  repeat: number;
  /** It ended in an error in an earlier run. */
  hasFailed: boolean;
}

/** Gives the reason if it stopped early. */
export async function runWorkers(run: Run, chosen: Instance[]): Promise<EvaluationReport['stopped']> {
  const { given, folder, plan } = run;
  const { lines, jobs } = await whatIsLeft(run, chosen);
  const total = lines.length + jobs.length;
  const startedAt = performance.now();
  const showProgress = (result?: Scored) => {
    const left = total - lines.length;
    const ended = jobs.length - left;
    given.onProgress?.({
      total,
      result,
      done: lines.length,
      cost: folder.spent,
      resolved: lines.filter(({ resolved }) => resolved).length,
      errors: lines.filter(({ error }) => error !== null).length,
      secondsLeft: ended > 0 ? ((performance.now() - startedAt) / 1000 / ended) * left : undefined,
    });
  };
  const failure = new AbortController();
  const setting = settingOf(run, failure.signal, showProgress);
  let errorsInARow = 0;
  const reasonToStop = (): EvaluationReport['stopped'] => {
    if (setting.signal.aborted) return 'interrupted';
    if (setting.isOverBudget()) return 'budget';
    return errorsInARow >= MAX_ERRORS_IN_A_ROW ? 'errors' : undefined;
  };

  // If this one cannot run, it is the settings that are wrong. Which other ends first is chance, and must decide nothing.
  const firstEver = lines.some(({ error }) => error === null) ? undefined : jobs[0];
  const queue = jobs.values();
  const work = async () => {
    for (const job of queue) {
      if (reasonToStop()) return;
      const outcome = await tryJob(run, job, setting);
      if (!outcome) continue;
      if (outcome.cause instanceof UsageError && job === firstEver) throw outcome.cause;
      const line = record(folder, plan, given.data, outcome);
      lines.push(line);
      // Instances that always fail come in a row on a resume, and must not keep it from the rest.
      errorsInARow = line.error === null ? 0 : errorsInARow + Number(!job.hasFailed);
      showProgress(scoredOf(line));
    }
  };
  showProgress();
  await Promise.all(Array.from({ length: given.workers ?? 1 }, () => work().catch((error) => failure.abort(error))));
  failure.signal.throwIfAborted();
  return lines.length === total ? undefined : (reasonToStop() ?? 'interrupted');
}

/** Every instance has its first repeat before any has its second. */
async function whatIsLeft({ given, folder }: Run, chosen: Instance[]): Promise<{ lines: Line[]; jobs: Job[] }> {
  const jobs = new Map<string, Job>();
  for (let repeat = 1; repeat <= (given.repeats ?? 1); repeat++) {
    for (const instance of chosen) jobs.set(keyOf(instance.id, repeat), { instance, repeat, hasFailed: false });
  }
  const lines = await folder.keepLines((line) => {
    const job = jobs.get(keyOf(line.instance_id, line.repeat));
    if (job) job.hasFailed = line.error !== null;
    return !job?.hasFailed;
  });
  for (const line of lines) jobs.delete(keyOf(line.instance_id, line.repeat));
  return { lines, jobs: [...jobs.values()] };
}

function settingOf({ given, source, folder, warn }: Run, failure: AbortSignal, onSpent: () => void): Setting {
  const { agent, judge, keep = false, conversation: options = {}, totalBudget } = given;
  const signal = AbortSignal.any(given.signal ? [failure, given.signal] : [failure]);
  // Each worker listens.
  setMaxListeners(0, signal);
  return {
    agent,
    judge,
    keep,
    options,
    folder,
    signal,
    hidden: [folder.path, source.path, moduleOf(given)].filter((path) => path !== undefined),
    onWarning: warn,
    isOverBudget: () => totalBudget !== undefined && folder.spent >= totalBudget,
    onCharge({ model, cost }) {
      if (model && cost === undefined && totalBudget) warn(`${model} has no price, so no budget can stop it.`);
      if (!cost) return;
      folder.spend(cost);
      onSpent();
    },
  };
}

/** Undefined if it was stopped from outside. */
async function tryJob(
  { given, benchmark, source }: Run,
  { instance, repeat }: Job,
  setting: Setting,
): Promise<(Outcome & { cause?: unknown }) | undefined> {
  for (let attempt = 1; ; attempt++) {
    const trial = new TrialRun(setting, repeat);
    const startedAt = performance.now();
    const ended = () => ({ instance, trial, attempt, seconds: Math.round(performance.now() - startedAt) / 1000 });
    try {
      const score = await trial.run(await benchmark.task(instance, source));
      return { ...ended(), score };
    } catch (cause) {
      if (cause instanceof Abandoned) return undefined;
      const error = messageOf(cause) || 'It failed without a word.';
      const isFinal = cause instanceof UsageError || attempt > (given.errorRetries ?? 2);
      if (isFinal) return { ...ended(), score: { resolved: false }, error, cause };
    }
    await sleep(RETRY_WAIT_MS * attempt, undefined, { signal: setting.signal }).catch(() => {});
    if (setting.signal.aborted || setting.isOverBudget()) return undefined;
  }
}
