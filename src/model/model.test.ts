import { inspect } from 'node:util';
import { expect, onTestFinished, test, vi } from 'vitest';
import { chatSays, HELLO, provider, refusal } from '../../test/support/provider.js';
import { API_KEY } from '../../test/support/scratch.js';
import { UsageError } from '../host/errors.js';
import { Model } from './model.js';

test.each([
  ['', {}, /not a model name/],
  ['openai/', {}, /not a model name/],
  ['openai/two words', {}, /not a model name/],
  [`openai/${'x'.repeat(300)}`, {}, /at most 256/],
  ['qwen3', {}, /no known provider.*openrouter.*with a base URL/],
  ['constructor/x', {}, /no known provider/],
  ['bedrock/x', {}, /needs a region. Set AWS_REGION/],
  ['bedrock/x', { env: { AWS_REGION: 'hunter2.test/' } }, /AWS_REGION must be an id/],
  ['bedrock/x', { apiKey: '', env: { AWS_REGION: 'us-east-1' } }, /AWS_BEARER_TOKEN_BEDROCK, or AWS_ACCESS_KEY_ID/],
  ['vertex_ai/x', {}, /needs a project. Set GOOGLE_CLOUD_PROJECT/],
  ['vertex_ai/x', { env: { GOOGLE_APPLICATION_CREDENTIALS: '{"private_key":"hunter2"}' } }, /cannot be read/],
  ['vertex_ai/x', { env: { GOOGLE_APPLICATION_CREDENTIALS: 'package.json' } }, /service account's JSON key/],
  ['azure/x', {}, /no address of its own/],
  ['gemini-2.5-pro', { apiKey: '' }, /GEMINI_API_KEY/],
  ['gpt-4o', { reasoningEffort: 'huge' }, /reasoningEffort is "huge". Give one of none, minimal/],
  ['gpt-4o', { toolCalls: 'text' }, /native, prompted/],
  ['groq/x', { apiKey: ' ' }, /needs a key. Set LLM_API_KEY or GROQ_API_KEY/],
  ['hosted_vllm/x', {}, /LLM_BASE_URL/],
  ['gpt-4o', { apiKey: 'hunter2\nmore' }, /apiKey option cannot be sent/],
  ['gpt-4o', { apiKey: 'hunter2…' }, /ASCII/],
  ['gpt-4o', { baseUrl: 'localhost:8000' }, /http or https URL/],
  ['gpt-4o', { baseUrl: 'https://me:hunter2@example.test' }, /may not hold/],
  ['gpt-4o', { baseUrl: 'https://example.test/v1?api-key=hunter2' }, /may not hold/],
  ['gpt-4o', { contextWindow: 1.5 }, /contextWindow is 1.5. Give a whole number/],
  ['gpt-4o', { timeoutSeconds: Number.NaN }, /timeoutSeconds/],
  ['gpt-4o', { retries: -1 }, /retries/],
])('"%s" with %j is refused, with the fix and without the secret', (name, options, fix) => {
  const make = () => new Model(name, { apiKey: API_KEY, env: {}, ...options });
  expect(make).toThrow(UsageError);
  expect(make).toThrow(fix);
  expect(make).not.toThrow(/hunter2/);
});

test('the settings hold only what was given, and nothing shows the key', () => {
  const env = { LLM_API_KEY: API_KEY, LLM_BASE_URL: 'http://localhost:1/v1?api-version=2' };
  const model = new Model('openai/x', { contextWindow: 8192, env });
  expect(model.settings).toStrictEqual({ name: 'openai/x', baseUrl: env.LLM_BASE_URL, contextWindow: 8192 });
  expect(new Model('lm_studio/x', { env: {} }).settings).toStrictEqual({ name: 'lm_studio/x' });
  expect(JSON.stringify(model) + inspect(model, { showHidden: true, depth: 9 })).not.toContain(API_KEY);
});

test.each([
  [{ apiKey: 'a', env: { LLM_API_KEY: 'b' } }, 'Bearer a'],
  [{ env: { LLM_API_KEY: 'b\n', GROQ_API_KEY: 'c' } }, 'Bearer b'],
  [{ env: { LLM_API_KEY: '', GROQ_API_KEY: 'c' } }, 'Bearer c'],
  [{ env: { OPENAI_API_KEY: 'd' } }, undefined],
])('with %j the server is sent %s', async (options, authorization) => {
  const { complete, requests } = await provider('groq/x', [chatSays('Hi.')], { apiKey: undefined, ...options });
  await complete();
  expect(requests[0].headers.authorization).toBe(authorization);
});

const USAGE = { prompt_tokens: 40_000, completion_tokens: 1000, prompt_tokens_details: { cached_tokens: 10_000 } };

test.each([
  ['openai/gpt-4o', USAGE, 0.0975],
  ['openai/gpt-4o', { prompt_tokens: 0, completion_tokens: 500, total_tokens: 1000 }, 0.01],
  ['litellm_proxy/team/claude-haiku-4-5', USAGE, 0.036],
  ['openrouter/openai/gpt-4o', { ...USAGE, cost: 1 }, 1],
  ['openrouter/x', { ...USAGE, cost: 0.05, is_byok: true, cost_details: { upstream_inference_cost: 1 } }, 1.05],
  ['openai/homemade', USAGE, undefined],
  ['openai/deepseek-r1:7b', USAGE, undefined],
  ['openai/gpt-4o', undefined, undefined],
  ['openai/gpt-4o', { prompt_tokens: 0, completion_tokens: 0 }, undefined],
])('%s with usage %j costs %s, and no price is fetched', async (name, usage, cost) => {
  const fetching = vi.spyOn(globalThis, 'fetch').mockRejectedValue(new Error('no network'));
  onTestFinished(() => fetching.mockRestore());
  const reply = await (await provider(name, [chatSays('Hi.', usage)])).complete();
  expect(reply.cost).toEqual(cost === undefined ? undefined : expect.closeTo(cost, 9));
  expect(fetching).not.toHaveBeenCalled();
});

test('a prompt that the server cut in silence is reported once, and a long rule is not mistaken for one', async () => {
  const { complete, warnings } = await provider('openai/x', [chatSays('Hi.', { prompt_tokens: 2050 })]);
  const saying = (text) => ({ ...HELLO, messages: [{ role: 'user', text }] });
  await complete(saying(`${'word '.repeat(2000)}${'='.repeat(30_000)}`));
  expect(warnings).toEqual([]);
  await complete(saying('word '.repeat(8000)));
  await complete(saying('word '.repeat(9000)));
  expect(warnings).toEqual([expect.stringMatching(/counted only 2,050 tokens.*context window/)]);
});

test.each([
  ['x', "Unsupported value: 'temperature' does not support 0.2 with this model.", '"temperature"', '"stream"'],
  [
    'x',
    { detail: [{ type: 'extra_forbidden', loc: ['body', 'stream_options'] }] },
    '"stream_options"',
    '"stream":true',
  ],
  ['x', 'Cannot use tools with stream', '"stream_options"', '"stream":false'],
  [
    'x',
    "'max_tokens' is not supported with this model. Use 'max_completion_tokens' instead.",
    '"max_tokens"',
    '"max_completion_tokens":500',
  ],
  [
    'gpt-5',
    'Unrecognized request argument supplied: max_completion_tokens',
    '"max_completion_tokens"',
    '"max_tokens":500',
  ],
  [
    'x',
    "Unsupported value: 'messages[0].role' does not support 'system' with this model.",
    '"system"',
    'Be brief.\\n\\nHello.',
  ],
])('%s adapts for good to the refusal %j', async (id, complaint, gone, present) => {
  const answers = [refusal(400, complaint), chatSays('Hi.')];
  const { complete, requests, retries, warnings } = await provider(`openai/${id}`, answers, {
    temperature: 0.2,
    maxOutputTokens: 500,
  });
  await complete();
  await complete();
  expect(requests.map(({ raw }) => raw.includes(gone))).toEqual([true, false, false]);
  expect(requests[2].raw).toContain(present);
  expect(retries).toEqual([]);
  expect(warnings).toHaveLength(gone === '"temperature"' || id === 'gpt-5' ? 1 : 0);
});

test('a refusal that adapting does not cure is given up after one change', async () => {
  const { complete, requests } = await provider('openai/x', [refusal(400, 'Bad temperature.')], { temperature: 1 });
  await expect(complete()).rejects.toMatchObject({ kind: 'rejected' });
  expect(requests).toHaveLength(2);
});

const WINDOW = "This model's maximum context length is 128000 tokens.";

test.each([
  [400, 'input length and `max_tokens` exceed context limit: 63000 + 65535 > 128000, decrease input length', 65_000],
  [400, `${WINDOW} However, you requested 128535 tokens (63000 in the messages, 65535 in the completion).`, 65_000],
  [
    400,
    `${WINDOW} However, you requested about 128535 tokens (62000 of text input, 1000 of tool input, 65535 in the output).`,
    65_000,
  ],
  [400, `'max_tokens' is too large: 65535. ${WINDOW} And your request has 63000 input tokens.`, 65_000],
  [
    400,
    `${WINDOW} However, you requested 65535 output tokens and your prompt contains at least 62466 input tokens`,
    32_767,
  ],
  [400, 'max_tokens: 65535 > 8192, which is the maximum allowed number of output tokens for x', 8192],
  [402, 'You requested up to 65535 tokens, but can only afford 4000.', 4000],
  [429, 'Request too large for x on tokens per min (TPM): Limit 30000, Requested 70535.', 25_000],
])('%i "%s" lowers the output limit to %i', async (status, words, lowered) => {
  const answers = [refusal(status, words), chatSays('Hi.')];
  const { complete, requests, warnings } = await provider('openai/x', answers, { maxOutputTokens: 65_535 });
  await complete();
  expect(requests.map(({ body }) => body.max_tokens)).toEqual([65_535, lowered]);
  expect(warnings).toEqual([expect.stringMatching(/output limit/)]);
});

test('with too little room left for a reply, the prompt is what overflows', async () => {
  const words = `${WINDOW} However, you requested 135900 tokens (127900 in the messages, 8000 in the completion).`;
  const { complete, requests } = await provider('openai/x', [refusal(400, words)], { maxOutputTokens: 8000 });
  await expect(complete()).rejects.toMatchObject({ kind: 'context_overflow', window: 128_000 });
  expect(requests).toHaveLength(1);
});

test("a known window lowers the output limit beforehand, by the provider's last count", async () => {
  const answers = [chatSays('Hi.', { prompt_tokens: 63_000 })];
  const { complete, requests } = await provider('openai/x', answers, {
    maxOutputTokens: 65_535,
    contextWindow: 128_000,
  });
  await complete();
  await complete();
  expect(requests[0].body.max_tokens).toBe(65_535);
  expect(requests[1].body.max_tokens).toBeGreaterThan(60_000);
  expect(requests[1].body.max_tokens).toBeLessThanOrEqual(65_000);
});
