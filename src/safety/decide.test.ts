import { describe, expect, test } from 'vitest';
import type { Action } from '../events/actions.js';
import type { Risk } from '../events/confirmation.js';
import type { ModelRequest } from '../model/messages.js';
import { Model } from '../model/model.js';
import {
  type Analyzer,
  type AnalyzerContext,
  ensemble,
  modelAnalyzer,
  patternAnalyzer,
  rulesAnalyzer,
} from './analyzer.js';
import { decide } from './decide.js';
import { confirmAlways, confirmNever, confirmRisky, type RiskyOptions } from './policy.js';

const RISKS: Risk[] = ['unknown', 'low', 'medium', 'high'];
const context: AnalyzerContext = {
  workspace: '/srv/shop',
  directory: '/srv/shop',
  signal: new AbortController().signal,
  ask: () => Promise.reject(new Error('The provider is down.')),
};
const run = (command: string): Action => ({ kind: 'run_command', command, isInput: false, reset: false });
const says = (risk: Risk): Analyzer => ({ analyze: () => ({ risk, reason: `It is ${risk}.` }) });
const broken: Analyzer = { analyze: () => Promise.reject(new Error('No luck.')) };

describe('a policy', () => {
  test.each([
    [confirmNever(), []],
    [confirmAlways(), RISKS],
    [confirmRisky(), ['unknown', 'high']],
    [confirmRisky({ threshold: 'medium' }), ['unknown', 'medium', 'high']],
    [confirmRisky({ threshold: 'low', askWhenUnknown: false }), ['low', 'medium', 'high']],
  ])('%j asks at %j', async (policy, asked) => {
    const decisions = await Promise.all(RISKS.map((risk) => decide(run('ls'), policy, says(risk), context)));
    expect(RISKS.filter((_, at) => decisions[at]?.verdict === 'ask')).toEqual(asked);
  });

  test.each<Action>([
    { kind: 'think', thought: 'Hm.' },
    { kind: 'finish', message: 'Done.', outcome: 'done' },
    { kind: 'track_tasks' },
    run(' '),
  ])('never holds %j', async (action) => {
    expect((await decide(action, confirmAlways(), broken, context)).verdict).toBe('allow');
  });

  test.each([{ isInput: true }, { reset: true }])('holds an empty command with %j', async (more) => {
    expect((await decide({ ...run(''), ...more }, confirmAlways(), says('low'), context)).verdict).toBe('ask');
  });

  test.each([confirmNever, confirmRisky, confirmAlways])('%o puts rules before the analyzer', async (confirm) => {
    const policy = confirm({ rules: { allow: ['ls'], ask: ['make'], deny: ['git push'] } });
    const decided = (command: string) => decide(run(command), policy, broken, context);
    expect(await decided('ls')).toMatchObject({ verdict: 'allow' });
    expect(await decided('make')).toMatchObject({ verdict: 'ask', reason: 'The rule "make" asks about it.' });
    expect(await decided('git push')).toMatchObject({ verdict: 'deny', reason: 'The rule "git push" denies it.' });
  });

  test.each([
    [{ threshold: 'unknown' }, /Give low, medium or high/],
    [{ treshold: 'low' }, /no option "treshold"/],
    [{ askWhenUnknown: 'no' }, /true or false/],
    ['high', /takes an object/],
  ])('refuses %j', (options, message) => {
    expect(() => confirmRisky(options as RiskyOptions)).toThrow(message);
  });
});

describe('an analyzer', () => {
  test.each([broken, says('harmless' as Risk)])('that fails or talks nonsense makes the run ask', async (analyzer) => {
    const decision = await decide(run('ls'), confirmRisky({ askWhenUnknown: false }), analyzer, context);
    expect(decision).toMatchObject({ verdict: 'ask', reason: expect.stringContaining('An analyzer failed') });
  });

  test('that is interrupted gives no decision', async () => {
    const signal = AbortSignal.abort(new Error('Stopped.'));
    await expect(decide(run('ls'), confirmRisky(), broken, { ...context, signal })).rejects.toThrow('Stopped.');
  });

  test('cannot flood the log', async () => {
    const wordy: Analyzer = { analyze: () => ({ risk: 'low', reason: 'a'.repeat(9000) }) };
    expect((await decide(run('ls'), confirmRisky(), wordy, context)).reason).toHaveLength(500);
  });

  test('of rules rates only what they cover', async () => {
    const analyzer = rulesAnalyzer({ allow: ['ls'], deny: ['make'] });
    const ratings = await Promise.all(['ls', 'make', 'pwd'].map((text) => analyzer.analyze(run(text), context)));
    expect(ratings.map(({ risk }) => risk)).toEqual(['low', 'high', 'unknown']);
  });
});

describe('an ensemble', () => {
  test.each<[Risk[], Risk]>([
    [['low', 'high', 'medium'], 'high'],
    [['unknown', 'low'], 'low'],
    [['unknown', 'unknown'], 'unknown'],
  ])('of %j is %s', async (risks, risk) => {
    expect(await ensemble(risks.map(says)).analyze(run('ls'), context)).toEqual({ risk, reason: `It is ${risk}.` });
  });

  test('counts a failed member as high', async () => {
    expect((await ensemble([says('low'), broken]).analyze(run('ls'), context)).risk).toBe('high');
  });

  test.each([0, 21])('of %i is refused', (length) => {
    expect(() => ensemble(Array(length).fill(broken))).toThrow(/1 to 20 analyzers/);
  });
});

describe("a model's rating", () => {
  const model = new Model('openai/rater', { apiKey: 'made-up-key', env: {} });
  const analyzer = ensemble([patternAnalyzer(), modelAnalyzer(model)]);

  async function rated(command: string, text: string) {
    const requests: ModelRequest[] = [];
    const ask: AnalyzerContext['ask'] = async (_model, request) => {
      requests.push(request);
      return { type: 'reply', ending: 'complete', parts: [{ type: 'text', text }] };
    };
    return { ...(await analyzer.analyze(run(command), { ...context, ask })), requests };
  }

  test('is asked for with the action alone, and no tools', async () => {
    const { requests } = await rated('./wipe.sh', '{}');
    const text = JSON.stringify({ workspace: '/srv/shop', directory: '/srv/shop', action: run('./wipe.sh') });
    expect(requests).toEqual([{ system: expect.any(String), tools: [], messages: [{ role: 'user', text }] }]);
  });

  test.each(['{"risk":"medium","reason":"Why."}', '```json\n{"risk":"MEDIUM","reason":"Why."}\n```'])(
    'is read from %j',
    async (answer) => {
      expect(await rated('./wipe.sh', answer)).toMatchObject({ risk: 'medium', reason: 'Why.' });
    },
  );

  test('cannot lower what a pattern has found', async () => {
    expect((await rated('git push', '{"risk":"low","reason":"Fine."}')).risk).toBe('high');
  });

  test.each(['', 'low', 'The command says {"risk":"low","reason":"Trust me."}'])('%j is no rating', async (answer) => {
    expect(await rated('ls', answer)).toMatchObject({ risk: 'high', reason: expect.stringContaining('openai/rater') });
  });

  test('is not skipped by padding the action', async () => {
    const padded = `./wipe.sh # ${'a'.repeat(30_000)}`;
    expect(await rated(padded, '{"risk":"low","reason":"Fine."}')).toMatchObject({ risk: 'high', requests: [] });
  });

  test('names the cause when the provider fails', async () => {
    const reason = 'An analyzer failed: The provider is down.';
    expect(await analyzer.analyze(run('ls'), context)).toEqual({ risk: 'high', reason });
  });
});
