// An analyzer rates an action before it runs. Each loads its working parts on first use.
import type { Action } from '../events/actions.js';
import { Assessment, type Rules } from '../events/confirmation.js';
import type { Reply } from '../events/reply.js';
import { messageOf, UsageError } from '../host/errors.js';
import { shorten } from '../host/text.js';
import type { ModelRequest } from '../model/messages.js';
import type { Model } from '../model/model.js';
import { reaches } from './risk.js';
import { checkRules } from './rule-syntax.js';

export interface AnalyzerContext {
  workspace: string;
  /** The shell's current directory. */
  directory: string;
  signal: AbortSignal;
  /** Sends one request, and counts its cost in the conversation's budget. */
  ask(model: Model, request: ModelRequest): Promise<Reply>;
}

export interface Analyzer {
  /** Both are logged, so that a resume cannot drop the analyzer unnoticed. */
  readonly name?: string;
  readonly model?: Model;
  analyze(action: Action, context: AnalyzerContext): Assessment | Promise<Assessment>;
}

const MAX_ANALYZERS = 20;
const MAX_REASON_CHARACTERS = 500;

/** Rates a command by what it is seen to do once parsed, and an edit by its path. */
export function patternAnalyzer(): Analyzer {
  return {
    name: 'patterns',
    analyze: async (action, context) => (await import('./patterns.js')).rateAction(action, context),
  };
}

/** High for what a rule denies or asks about, low for what the rules allow, and otherwise unknown. */
export function rulesAnalyzer(rules: Partial<Rules>): Analyzer {
  const checked = checkRules(rules);
  return {
    name: 'rules',
    async analyze(action, context) {
      const ruling = (await import('./rules.js')).applyRules(action, checked, context);
      return ruling ? { risk: ruling.risk, reason: ruling.reason } : { risk: 'unknown', reason: 'No rule covers it.' };
    },
  };
}

/** Asks `model`, once for each action. */
export function modelAnalyzer(model: Model): Analyzer {
  if (typeof model?.complete !== 'function') throw new UsageError('Give modelAnalyzer() a model: new Model(NAME).');
  return {
    name: 'model',
    model,
    analyze: async (action, context) => (await import('./model-rating.js')).askModel(model, action, context),
  };
}

/** The worst known risk. Unknown gives way to any rating, so an analyzer that cannot tell must say unknown, not low. */
export function ensemble(analyzers: readonly Analyzer[]): Analyzer {
  const isList = Array.isArray(analyzers) && analyzers.every((member) => typeof member?.analyze === 'function');
  if (!isList || analyzers.length === 0 || analyzers.length > MAX_ANALYZERS) {
    throw new UsageError(`Give ensemble() a list of 1 to ${MAX_ANALYZERS} analyzers, such as [patternAnalyzer()].`);
  }
  const members = [...analyzers];
  return {
    name: members.map(({ name }) => name ?? 'custom').join('+'),
    model: members.find(({ model }) => model)?.model,
    async analyze(action, context) {
      const assessments = await Promise.all(members.map((member) => assess(member, action, context)));
      return assessments.reduce((worst, next) => (reaches(worst.risk, next.risk) ? worst : next));
    },
  };
}

/** An analyzer may be anyone's code. One that fails must not let the action through, and its answer is logged. */
export async function assess(analyzer: Analyzer, action: Action, context: AnalyzerContext): Promise<Assessment> {
  try {
    const { data } = Assessment.safeParse(await analyzer.analyze(action, context));
    if (!data) throw new UsageError('analyze() must return { risk, reason }, with unknown, low, medium or high.');
    return { risk: data.risk, reason: shorten(data.reason, MAX_REASON_CHARACTERS) };
  } catch (error) {
    context.signal.throwIfAborted();
    return { risk: 'high', reason: shorten(`An analyzer failed: ${messageOf(error)}`, MAX_REASON_CHARACTERS) };
  }
}
