// Each provider's errors, in its own shape and over its own protocol, and what is done about them.
import { expect, test } from 'vitest';
import { encodeFor, PROTOCOL_MODELS } from '../../test/support/protocols.js';
import { answered, HELLO, json, LS, provider, refusal, saying, stream } from '../../test/support/provider.js';

const OPENAI = 'openai/x';
const CLAUDE = 'anthropic/claude-haiku-4-5';
const GEMINI = 'gemini/gemini-2.5-pro';
const ROUTER = 'openrouter/x';
const OLLAMA = 'ollama/qwen3';

const claude = (status, type, message, headers = {}) =>
  json({ type: 'error', error: { type, message }, request_id: 'req_1' }, status, headers);
const gemini = (code, status, message, details?) => json([{ error: { code, message, status, details } }], code);
const routed = (code, message, metadata?) => json({ error: { code, message, metadata } }, code);
const QUOTA = 'You exceeded your current quota, please check your plan and billing details.';
const FULL = 'maximum context length is 8192 tokens. However, you requested 9000 tokens';
const TOO_BIG = { type: 'exceed_context_size_error', message: 'the request exceeds the available context size' };

test.each([
  [OPENAI, refusal(429, 'Please try again in 1.574s.', { type: 'tokens', code: 'rate_limit_exceeded' }), 1.58],
  [OPENAI, refusal(503, 'Busy.', { code: 'server_is_overloaded' }, { 'retry-after': '4' }), 4],
  [OPENAI, refusal(429, 'Easy.', { code: 'slow_down' })],
  [OPENAI, refusal(503, 'Loading model', { type: 'unavailable_error', code: 503 })],
  [CLAUDE, claude(429, 'rate_limit_error', 'Too fast.', { 'retry-after': '7' }), 7],
  [CLAUDE, claude(529, 'overloaded_error', 'Overloaded')],
  [CLAUDE, claude(500, 'api_error', 'Internal server error')],
  ['litellm_proxy/x', refusal(500, 'AnthropicError - {"type":"error","error":{"type":"overloaded_error"}}')],
  [GEMINI, gemini(429, 'RESOURCE_EXHAUSTED', QUOTA)],
  [GEMINI, gemini(503, 'UNAVAILABLE', 'The model is overloaded.')],
  ...[429, 408, 502, 503].map((status) => [ROUTER, routed(status, 'Not now.')]),
  [ROUTER, json({ error: { code: 502, message: 'The model is down.' } })],
  [ROUTER, stream({ error: { code: 429, message: 'Not now.' } })],
  ...[503, 429, 502].map((status) => [OLLAMA, json({ error: 'server busy' }, status)]),
])('%s is asked again after a wait (%#)', async (name, answer, asked = undefined) => {
  const { complete, retries } = await provider(name, [answer, saying(name)]);
  expect((await complete()).parts).toEqual([{ type: 'text', text: 'Hi.' }]);
  expect(retries).toMatchObject([{ waitSeconds: asked ?? expect.any(Number) }]);
});

test.each([
  [OPENAI, refusal(400, 'Your input exceeds the context window of this model.'), undefined],
  [CLAUDE, claude(400, 'invalid_request_error', 'prompt is too long: 9000 tokens > 8192 maximum'), 8192],
  [
    GEMINI,
    gemini(
      400,
      'INVALID_ARGUMENT',
      'The input token count (9000) exceeds the maximum number of tokens allowed (8192).',
    ),
    8192,
  ],
  [ROUTER, routed(400, `This endpoint's ${FULL}.`, { error_type: 'context_length_exceeded' }), 8192],
  [OLLAMA, json({ error: 'prompt too long; exceeded max context length by 9 tokens' }, 400), undefined],
  ...[400, 500, 200].map((status) => [OPENAI, json({ error: { ...TOO_BIG, code: 400, n_ctx: 8192 } }, status), 8192]),
  ['hosted_vllm/x', refusal(400, `This model's ${FULL}.`, { type: 'BadRequestError', code: 400 }), 8192],
])('%s needs a shorter history (%#)', async (name, answer, window) => {
  const { complete, requests } = await provider(name, [answer]);
  await expect(complete()).rejects.toMatchObject({ kind: 'context_overflow', window });
  expect(requests).toHaveLength(1);
});

test.each([
  ...['credit_balance_exhausted', 'organization_spend_limit_exceeded', 'organization_usage_limit_exceeded'].map(
    (code) => [OPENAI, refusal(429, QUOTA, { code })],
  ),
  [CLAUDE, claude(402, 'billing_error', 'Check your billing.')],
  [ROUTER, routed(402, 'Insufficient credits.')],
])('%s is out of money, and is not asked again (%#)', async (name, answer) => {
  const { complete, requests } = await provider(name, [answer]);
  await expect(complete()).rejects.toMatchObject({ kind: 'credit', message: expect.stringContaining('Add credit') });
  expect(requests).toHaveLength(1);
});

test("Gemini's daily quota is not waited for without end", async () => {
  const details = [{ violations: [{ quotaId: 'GenerateRequestsPerDayPerProjectPerModel' }] }, { retryDelay: '36s' }];
  const { complete, requests } = await provider(GEMINI, [gemini(429, 'RESOURCE_EXHAUSTED', QUOTA, details)]);
  await expect(complete()).rejects.toMatchObject({ kind: 'rate_limit' });
  expect(requests).toHaveLength(11);
});

test('a reply that ran into the end of the window is not complete', async () => {
  const answer = json({ content: [{ type: 'text', text: 'So' }], stop_reason: 'model_context_window_exceeded' });
  expect(await (await provider(CLAUDE, [answer])).complete()).toMatchObject({ ending: 'length' });
});

test('thinking that "cannot be modified" is left out, and the request is sent once more', async () => {
  const parts = [
    { type: 'reasoning', text: 'Hm.', opaque: { signature: 'made-up-seal' } },
    { type: 'call', id: 'a', name: 'ls', arguments: '{}' },
  ];
  const words = '`thinking` or `redacted_thinking` blocks in the latest assistant message cannot be modified.';
  const { complete, requests } = await provider(CLAUDE, [claude(400, 'invalid_request_error', words)]);
  await expect(complete(answered({ ...HELLO, tools: [LS] }, { model: CLAUDE, parts }))).rejects.toThrow('rejected');
  expect(requests.map(({ raw }) => raw.includes('made-up-seal'))).toEqual([true, false]);
});

test.each(PROTOCOL_MODELS)('%s is never sent half a character, which earns "no low surrogate"', async (name) => {
  const half = '😀'.slice(0, 1);
  const parts = [
    { type: 'text', text: `Said ${half}.` },
    { type: 'call', id: 'a', name: 'ls', arguments: JSON.stringify({ path: half }) },
  ];
  const opening = { system: `Rule ${half}.`, tools: [LS], messages: [{ role: 'user', text: `Asked ${half}.` }] };
  const sent = JSON.stringify(await encodeFor(name, answered(opening, { parts }, { text: `Got ${half}.` })));
  expect(sent).toContain('Got \ufffd.');
  // Where arguments travel as text, their own escapes are only characters of that text.
  expect(sent).not.toMatch(/(?<!\\)\\ud83d/);
});
