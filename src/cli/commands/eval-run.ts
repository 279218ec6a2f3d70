import { join } from 'node:path';
import { conversationOptions, judgeFrom, workspaceFrom } from '../../choices/assemble.js';
import { type Flags, fromFlags, gatherChoices } from '../../choices/choices.js';
import type { Choices } from '../../choices/options.js';
import { readTextFile } from '../../choices/text-file.js';
import { amount, BadValue, count, wholeNumber } from '../../choices/values.js';
import { CONTROLS } from '../../eval/controls.js';
import { type EvaluateOptions, evaluate } from '../../eval/evaluate.js';
import type { EvaluationReport } from '../../eval/report/summary.js';
import { intervalOf, percent, priceOf } from '../../eval/report/wording.js';
import { UsageError } from '../../host/errors.js';
import { counted, duration, shorten } from '../../host/text.js';
import { stopSignal } from '../attend.js';
import { EXIT } from '../exit-status.js';
import { print, printJson } from '../output.js';
import { ProgressBar } from '../views/eval-progress.js';

const MAX_IDS_BYTES = 16 * 2 ** 20;
/** These would change the benchmark or open a way to its answers, so only a flag sets them, and no config file. */
const ONLY_BY_FLAG = [
  ...['image', 'dockerfile', 'workdir', 'volumes', 'network', 'allowHosts', 'services', 'ports', 'gitRemotes'],
  ...['joinNetwork', 'secrets', 'mcpFiles', 'mcpServers', 'repositoryMcp', 'hooks', 'verify', 'iterations', 'seconds'],
  ...['confirm', 'confirmModel', 'allow', 'ask', 'deny', 'fallbackModel'],
];
const STOPS = {
  interrupted: { why: 'It was interrupted', next: 'The same command resumes it.', status: EXIT.interrupted },
  budget: { why: 'The total budget is spent', next: 'Raise --total-budget to go on.', status: EXIT.limit },
  errors: {
    why: 'It stopped after many errors in a row',
    next: 'Mend their cause, and run it again.',
    status: EXIT.failed,
  },
};

type Text = 'data' | 'config' | 'split' | 'ids' | 'limit' | 'workers' | 'repeats' | 'errorRetries' | 'totalBudget';
type EvalFlags = Flags &
  Partial<Record<Text | 'judgeModel', string> & Record<'agent' | 'set' | 'id', string[]>> & {
    out: string;
    keep?: boolean;
  };

export default async function evalRun(benchmark: string, flags: EvalFlags): Promise<number> {
  const { out, data, config, split, keep, json } = flags;
  const bar = new ProgressBar();
  const report = await evaluate({
    benchmark,
    out,
    data,
    config,
    split,
    keep,
    options: Object.fromEntries((flags.set ?? []).map(keyAndValue)),
    ids: await idsFrom(flags),
    limit: read('--limit', flags.limit, wholeNumber),
    workers: read('--workers', flags.workers, wholeNumber),
    repeats: read('--repeats', flags.repeats, wholeNumber),
    errorRetries: read('--error-retries', flags.errorRetries, count),
    totalBudget: read('--total-budget', flags.totalBudget, amount),
    ...(await contestantFrom(flags)),
    signal: stopSignal(),
    onProgress: json ? undefined : (progress) => bar.show(progress),
    onWarning: (text) => bar.warn(text),
  }).finally(() => bar.clear());
  if (json) printJson(report);
  else printReport(report, out);
  if (report.stopped) return STOPS[report.stopped].status;
  return report.errors > 0 ? EXIT.failed : EXIT.finished;
}

export async function contestantFrom(
  given: EvalFlags,
): Promise<Pick<EvaluateOptions, 'agent' | 'judge' | 'conversation'>> {
  const control = CONTROLS.find((name) => name === given.agent?.at(-1)?.trim().toLowerCase());
  const flags = control ? { ...given, agent: undefined } : given;
  const gathered = Object.entries(await gatherChoices(flags)).filter(([name]) => !ONLY_BY_FLAG.includes(name));
  const outright = Object.entries(fromFlags(flags)).filter(([name]) => ONLY_BY_FLAG.includes(name));
  const choices: Choices = Object.fromEntries([...gathered, ...outright]);
  const judge = flags.judgeModel === undefined ? undefined : judgeFrom(flags.judgeModel, choices);
  const { sandbox, network } = workspaceFrom(choices);
  const workspace = { sandbox, network };
  const { iterations, budget, seconds } = choices;
  if (control) return { agent: control, judge, conversation: { workspace, limits: { iterations, budget, seconds } } };
  const { agent, plan, checkpoints, ...rest } = conversationOptions(choices);
  return { agent, judge, conversation: { ...rest, workspace } };
}

export function read<Value>(
  flag: string,
  text: string | undefined,
  reader: (text: string) => Value,
): Value | undefined {
  try {
    return text === undefined ? undefined : reader(text.trim());
  } catch (error) {
    if (!(error instanceof BadValue)) throw error;
    throw new UsageError(`${flag} takes ${error.message}, not "${shorten(text ?? '', 80)}".`);
  }
}

function keyAndValue(text: string): [string, string] {
  const [, key, value = ''] = /^([^=]+)=(.*)$/s.exec(text) ?? [];
  if (!key)
    throw new UsageError(`--set takes KEY=VALUE, not "${shorten(text, 80)}". \`glovebox eval list\` has the keys.`);
  return [key.trim(), value];
}

async function idsFrom({ id, ids: file }: EvalFlags): Promise<string[] | undefined> {
  if (file === undefined) return id;
  const lines = (await readTextFile(file, MAX_IDS_BYTES)).split('\n').map((line) => line.trim());
  return [...(id ?? []), ...lines.filter((line) => line && !line.startsWith('#'))];
}

function printReport(report: EvaluationReport, out: string): void {
  const { resolved, total, errors, pending, stopped, cost, score, meanReward } = report;
  const pairs = (values: Record<string, number>, show: (name: string, value: number) => string) =>
    Object.entries(values)
      .map(([name, value]) => show(name, value))
      .join(', ');
  print(`\n${report.benchmark}, ${report.label}: ${resolved} of ${total} resolved, ${percent(score)}`, 'bold');
  const lines = [
    ` (95% interval: ${intervalOf(report)})`,
    report.repeats > 1 && pairs(report.passAtK, (k, rate) => `pass@${k} ${percent(rate)}`),
    meanReward !== score && `Mean reward: ${meanReward.toFixed(3)}`,
    pairs(report.figures, (name, value) => `${name}: ${Number(value.toFixed(3))}`),
    report.unresolved > 0 && `Unresolved: ${pairs(report.failures, (kind, number) => `${number} ${kind}`)}`,
    `Cost: ${priceOf(cost.total, cost.unpricedCalls)}. Mean steps: ${report.meanSteps.toFixed(1)}. Mean time: ${duration(report.meanSeconds)}.`,
    errors > 0 && `${counted(errors, 'infrastructure error')}, counted apart. The same command runs those again.`,
    stopped && `${STOPS[stopped].why}, with ${pending} not run. ${STOPS[stopped].next}`,
    !stopped && pending > 0 && `${pending} that an earlier command chose have not run, and count as not resolved.`,
    `Report: ${join(out, 'report.html')}`,
  ];
  print(`${lines.filter(Boolean).join('\n')}\n`);
}
