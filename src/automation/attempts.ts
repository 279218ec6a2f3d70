// A run of several attempts. Each is a conversation on its own version of the workspace. They go one after another, so
// a run still has one conversation at a time to follow, stop, or carry on after a crash.
import { isSameAccount, override } from '../choices/choices.js';
import { standingsOf } from '../conversation/attempts/standings.js';
import { DEFAULT_LIMITS } from '../conversation/settings.js';
import { GloveboxError } from '../host/errors.js';
import type { Claim } from './claim.js';
import type { Definition } from './definition/file.js';
import { brief, costOf } from './outcome.js';
import type { Outcome } from './record.js';
import { LEAST_DOLLARS } from './rules.js';
import type { Author, Runner } from './runner.js';

interface Scene {
  claim: Claim;
  runner: Runner;
  file: Definition;
  author: Author;
}

/** `converse` takes one attempt to its end. When it gives undefined, so does this. */
export async function attemptAll(
  scene: Scene,
  converse: (file: Definition, budget: number | undefined) => Promise<Outcome | undefined>,
): Promise<Outcome | undefined> {
  const { claim, runner, file, author } = scene;
  const { count = 0 } = file.attempts ?? {};
  const { budget = DEFAULT_LIMITS.budget } = await runner.choices(file, author);
  const whole = Math.min(budget ?? Number.POSITIVE_INFINITY, claim.allowance ?? Number.POSITIVE_INFINITY);
  for (;;) {
    const { attempts = [] } = claim.run;
    const left = whole - attempts.reduce((sum, { dollars }) => sum + dollars, 0);
    if (attempts.length >= count || left <= LEAST_DOLLARS) return keepBest(scene);
    const share = Number.isFinite(left) ? left / (count - attempts.length) : undefined;
    const outcome = await converse(await fileFor(scene, attempts.length), share);
    if (!outcome || outcome.status === 'interrupted') return outcome;
    const { conversation = '' } = claim.run;
    await runner.close(conversation);
    const own = await costOf(runner.home, { ...claim.run, attempts: [] });
    const ended = [...attempts, { ...outcome, ...own, conversation }];
    await claim.save({ attempts: ended, conversation: undefined, announced: undefined });
  }
}

async function fileFor({ runner, file, author }: Scene, index: number): Promise<Definition> {
  const first = await runner.choices(file, author);
  const mode = (first.mode ?? 'mount') === 'mount' ? 'overlay' : first.mode;
  const apart = { ...file, flags: { ...file.flags, ...(mode && { mode }) }, choices: { ...file.choices, mode } };
  const models = file.attempts?.models ?? [];
  const further = models[(index % (models.length + 1)) - 1];
  if (!further) return apart;
  // What was set for the first model, and its key, do not pass to another.
  const chosen = override(first, further);
  const { model = '', baseUrl, contextWindow, maxOutputTokens, toolCalls } = chosen;
  const own = { model, baseUrl, contextWindow, maxOutputTokens, toolCalls, hasOwnKey: !isSameAccount(chosen, first) };
  const dropped = [
    ...(baseUrl ? [] : ['base-url']),
    ...(model === first.model ? [] : ['context-window', 'max-output-tokens', 'tool-calls']),
  ];
  const kept = Object.fromEntries(Object.entries(apart.flags).filter(([name]) => !dropped.includes(name)));
  const flags = { ...kept, model, ...(further.baseUrl && { 'base-url': further.baseUrl }) };
  return { ...apart, flags, choices: { ...apart.choices, ...own } };
}

async function keepBest({ claim, runner, file, author }: Scene): Promise<Outcome> {
  const { attempts = [] } = claim.run;
  const ids = attempts.map(({ conversation }) => conversation);
  const { best } = await standingsOf(runner.home, ids);
  await claim.save({ conversation: best?.id ?? ids.at(-1) });
  const cost = await costOf(runner.home, claim.run);
  const all = `The attempts: ${attempts.map(({ conversation, status }) => `${conversation} (${status})`).join(', ')}.`;
  const end = (status: Outcome['status'], text: string) => ({ status, message: brief(text, all), ...cost });
  if (!best && attempts.every(({ status }) => status === 'failed')) {
    return { ...end('failed', attempts[0]?.message ?? ''), isPassing: attempts.some(({ isPassing }) => isPassing) };
  }
  if (!best) return end('unverified', 'No attempt passed with its tests intact, so nothing was applied.');
  const { mode = 'mount' } = await runner.choices(file, author);
  if (mode !== 'mount') return end('finished', `${best.id} is the best. To keep it: glovebox apply ${best.id}`);
  try {
    if (!best.isApplied) await runner.apply(best.id);
    return end('finished', `${best.id} is the best, and is applied.`);
  } catch (error) {
    if (!(error instanceof GloveboxError) || runner.isPassing(error)) throw error;
    return end('blocked', `${best.id} is the best. ${error.message}`);
  }
}
