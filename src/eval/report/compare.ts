// Two runs, instance by instance. Only instances on which they differ say anything about which is better.
import { isDeepStrictEqual } from 'node:util';
import { UsageError } from '../../host/errors.js';
import { counted } from '../../host/text.js';
import type { Line } from '../results.js';
import { mean, signTest } from './statistics.js';
import { type EvaluationReport, readRun, resolvedIn, type StoredRun } from './summary.js';

const SIGNIFICANT = 0.05;

export interface Comparison {
  a: EvaluationReport;
  b: EvaluationReport;
  /** Those that both have scored, with the share of its repeats that each resolved. */
  instances: { id: string; a: number; b: number }[];
  /** Those that one of them has not scored: not chosen, not run, or ended in an error. */
  leftOut: string[];
  aBetter: number;
  bBetter: number;
  /** B's rate less A's, over `instances`. */
  difference: number;
  /** The exact sign test, two-sided. With one repeat, that is McNemar's exact test. */
  pValue: number;
  couldBeChance: boolean;
  /** The settings in which the runs differ. */
  changed: string[];
}

/** Takes two output folders. */
export async function compareEvaluations(a: string, b: string): Promise<Comparison> {
  return compareRuns(await readRun(a), await readRun(b));
}

export function compareRuns(a: StoredRun, b: StoredRun): Comparison {
  if (a.plan.benchmark !== b.plan.benchmark) {
    throw new UsageError(
      `One run is of ${a.plan.benchmark} and the other of ${b.plan.benchmark}. Name two of one benchmark.`,
    );
  }
  const instances: Comparison['instances'] = [];
  const leftOut: string[] = [];
  for (const id of new Set([...a.plan.ids, ...b.plan.ids])) {
    const [ofA, ofB] = [rateOf(a.byId.get(id)), rateOf(b.byId.get(id))];
    if (ofA === undefined || ofB === undefined) leftOut.push(id);
    else instances.push({ id, a: ofA, b: ofB });
  }
  if (instances.length === 0) throw new UsageError('No instance is scored in both runs. Run both on the same ones.');
  const aBetter = instances.filter((each) => each.a > each.b).length;
  const bBetter = instances.filter((each) => each.b > each.a).length;
  const pValue = signTest(aBetter, bBetter);
  const names = Object.keys({ ...a.plan.settings, ...b.plan.settings });
  return {
    a: a.report,
    b: b.report,
    instances,
    leftOut,
    aBetter,
    bBetter,
    pValue,
    difference: mean(instances.map((each) => each.b - each.a)),
    couldBeChance: pValue >= SIGNIFICANT,
    changed: names.filter((name) => !isDeepStrictEqual(a.plan.settings[name], b.plan.settings[name])),
  };
}

function rateOf(lines: Line[] = []): number | undefined {
  const scored = lines.filter(({ error }) => error === null);
  return scored.length === 0 ? undefined : resolvedIn(scored) / scored.length;
}

/** In sentences, for the terminal and the page alike. */
export function verdictOf(comparison: Comparison): string[] {
  const { instances, leftOut, aBetter, bBetter, difference, pValue, couldBeChance, changed } = comparison;
  const p = pValue < 0.001 ? 'p < 0.001' : `p = ${pValue.toFixed(3)}`;
  const points = `${difference < 0 ? '-' : '+'}${Math.abs(difference * 100).toFixed(1)}`;
  return [
    couldBeChance
      ? `The difference could be chance (${p}, exact paired test).`
      : `${aBetter > bBetter ? 'A' : 'B'} is better, and that is unlikely to be chance (${p}, exact paired test).`,
    `Of ${counted(instances.length, 'instance')}, A did better on ${aBetter} and B on ${bBetter}. From A to B: ${points} points.`,
    leftOut.length > 0 ? `Left out, since one run has no score for them: ${counted(leftOut.length, 'instance')}.` : '',
    changed.length > 0 ? `The runs differ in: ${changed.join(', ')}.` : 'The runs have the same settings.',
    changed.includes('data') ? 'Their data is not the same, so check that an id names the same instance in both.' : '',
  ].filter(Boolean);
}
