import { expect, onTestFinished, test, vi } from 'vitest';
import { chatSays, claudeSays, HELLO, provider, refusal } from '../../test/support/provider.js';
import { API_KEY } from '../../test/support/scratch.js';
import { ModelSettings } from '../events/settings.js';
import { Model } from './model.js';

async function pair(firstAnswers, secondAnswers = [claudeSays('Second.')]) {
  const second = await provider('anthropic/b', secondAnswers, { contextWindow: 8000, retries: 0 });
  const first = await provider('openai/a', firstAnswers, { contextWindow: 9000, retries: 1, fallback: second.model });
  return { ...first, second };
}

test.each([
  [2, refusal(503, 'Down.')],
  [1, refusal(401, 'Down.')],
  [1, refusal(402, 'Down.')],
])(
  'after %i attempts the fallback answers in its own name, for a quarter of an hour (%#)',
  async (attempts, failure) => {
    const { complete, requests, warnings, model } = await pair([...Array(attempts).fill(failure), chatSays('First.')]);
    expect([(await complete()).model, (await complete()).model]).toEqual(['anthropic/b', 'anthropic/b']);
    expect([requests.length, model.knownWindow]).toEqual([attempts, 8000]);
    expect(warnings).toEqual([expect.stringMatching(/Going on with anthropic\/b.*openai\/a gave up.*Down/)]);
    vi.setSystemTime(Date.now() + 15 * 60_000);
    onTestFinished(() => void vi.useRealTimers());
    expect([(await complete()).model, model.knownWindow]).toEqual(['openai/a', 9000]);
  },
);

test('when the fallback gives up in turn, the first is asked again, and only once', async () => {
  const down = refusal(401, 'Down.');
  const { complete, second } = await pair([down, chatSays('First.'), down], [claudeSays('Second.'), down]);
  expect([(await complete()).model, (await complete()).model]).toEqual(['anthropic/b', 'openai/a']);
  await expect(complete()).rejects.toMatchObject({ kind: 'key' });
  expect(second.requests).toHaveLength(3);
});

test('neither a request that is too long nor one that was stopped is passed on', async () => {
  const { complete, second } = await pair([refusal(400, 'prompt is too long: 9000 tokens > 4096 maximum')]);
  await expect(complete()).rejects.toMatchObject({ isTooLong: true, window: 4096 });
  await expect(complete(HELLO, { signal: AbortSignal.abort('Stop.') })).rejects.toBe('Stop.');
  expect(second.requests).toEqual([]);
});

test('the settings hold no key, and rebuild both models', () => {
  const fallback = new Model('ollama/qwen3', { toolCalls: 'prompted', env: {} });
  const options = { reasoningEffort: 'high', temperature: 0, retries: 0 };
  const { settings } = new Model('gpt-4o', { ...options, fallback, apiKey: API_KEY, env: {} });
  expect(settings).toStrictEqual({
    name: 'gpt-4o',
    ...options,
    fallback: { name: 'ollama/qwen3', toolCalls: 'prompted' },
  });
  const env = { OPENAI_API_KEY: API_KEY, LLM_BASE_URL: 'http://elsewhere.test' };
  const rebuilt = Model.fromSettings(ModelSettings.parse(settings), { env });
  expect(rebuilt.settings).toStrictEqual(settings);
  expect(() => new Model('gpt-5', { fallback: rebuilt, env })).toThrow(/has a fallback of its own/);
});

test.each([
  ['openai/b', '/v1', {}, 'Bearer first'],
  ['openai/b', '/other', {}, undefined],
  ['groq/b', '/v1', { GROQ_API_KEY: 'groq' }, 'Bearer groq'],
  ['openai/b', '/v1', { LLM_FALLBACK_API_KEY: 'second' }, 'Bearer second'],
])('the fallback %s at %s with %j is sent %s', async (name, path, more, authorization) => {
  const { url, requests } = await provider('openai/a', [refusal(402, 'Pay.'), chatSays('Hi.')]);
  const settings = { name: 'openai/a', baseUrl: `${url}/v1`, fallback: { name, baseUrl: url + path } };
  await Model.fromSettings(settings, { env: { LLM_API_KEY: 'first', ...more } }).complete(HELLO);
  expect(requests.map(({ headers }) => headers.authorization)).toEqual(['Bearer first', authorization]);
});
