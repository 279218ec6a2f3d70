// Whether an action runs, waits for a person, or is refused: first by the user's rules, then by the policy's mode.
import type { Action } from '../events/actions.js';
import type { Assessment, ConfirmationPolicy } from '../events/confirmation.js';
import { type Analyzer, type AnalyzerContext, assess } from './analyzer.js';
import { isHarmless, NO_EFFECT, reaches } from './risk.js';

export type Decision = { verdict: 'allow' | 'ask' | 'deny' } & Assessment;

/** Rejects only with the signal's reason. */
export async function decide(
  action: Action,
  policy: ConfirmationPolicy,
  analyzer: Analyzer,
  context: AnalyzerContext,
): Promise<Decision> {
  if (isHarmless(action)) return { verdict: 'allow', ...NO_EFFECT };
  const { mode, rules, threshold, askWhenUnknown } = policy;
  if (Object.values(rules).some((list) => list.length > 0)) {
    const ruling = (await import('./rules.js')).applyRules(action, rules, context);
    if (ruling) return ruling;
  }
  if (mode === 'never') return { verdict: 'allow', risk: 'unknown', reason: 'The policy never asks.' };

  const assessment = await assess(analyzer, action, context);
  const isRisky = assessment.risk === 'unknown' ? askWhenUnknown : reaches(assessment.risk, threshold);
  return { verdict: mode === 'always' || isRisky ? 'ask' : 'allow', ...assessment };
}
