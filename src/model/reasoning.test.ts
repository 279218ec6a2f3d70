import { expect, test } from 'vitest';
import { encodeFor } from '../../test/support/protocols.js';
import { answered, HELLO, LS, provider, refusal, saying } from '../../test/support/provider.js';

const budget = (budget_tokens) => ({ thinking: { type: 'enabled', budget_tokens } });
const gemini = (thinkingConfig) => ({ generationConfig: { thinkingConfig } });

test.each([
  ['anthropic/claude-haiku-4-5', 'high', budget(16_000)],
  ['anthropic/claude-sonnet-4-20250514', 'max', budget(24_000)],
  ['anthropic/claude-sonnet-4-6', 'minimal', { thinking: { type: 'adaptive' }, output_config: { effort: 'low' } }],
  ['vertex_ai/claude-opus-5', 'max', { thinking: { type: 'adaptive' }, output_config: { effort: 'max' } }],
  ['anthropic/claude-sonnet-5', 'none', { thinking: { type: 'disabled' } }],
  ['bedrock/us.anthropic.claude-sonnet-4-5-20250929-v1:0', 'low', { additionalModelRequestFields: budget(4000) }],
  ['bedrock/openai.gpt-oss-120b-1:0', 'max', { additionalModelRequestFields: { reasoning_effort: 'high' } }],
  ['openai/gpt-5', 'none', { reasoning_effort: 'minimal' }],
  ['openai/gpt-5.1', 'none', { reasoning_effort: 'none' }],
  ['openai/o3', 'minimal', { reasoning_effort: 'low' }],
  ['azure/responses/gpt-5.2', 'max', { reasoning: { effort: 'xhigh' } }],
  ['gemini/gemini-3-pro-preview', 'medium', gemini({ thinkingLevel: 'high' })],
  ['gemini/gemini-3-flash-preview', 'none', gemini({ thinkingLevel: 'minimal' })],
  ['gemini/gemini-2.5-flash', 'none', gemini({ thinkingBudget: 0 })],
  ['gemini/gemini-2.5-flash', 'max', gemini({ thinkingBudget: 24_576 })],
  ['vertex_ai/gemini-2.5-pro', 'none', gemini({ thinkingBudget: 128 })],
  ['openrouter/anthropic/claude-haiku-4.5', 'max', { reasoning: { effort: 'xhigh' } }],
  ['deepseek/deepseek-chat', 'none', { thinking: { type: 'disabled' } }],
  ['deepseek/deepseek-chat', 'max', { thinking: { type: 'enabled' }, reasoning_effort: 'max' }],
  ['groq/openai/gpt-oss-120b', 'none', { reasoning_effort: 'low' }],
  ['mistral/mistral-small-latest', 'low', { reasoning_effort: 'high' }],
  ['ollama/qwen3', 'none', { think: false }],
  ['ollama/gpt-oss:20b', 'medium', { think: 'medium' }],
])('%s at the effort %s is sent %j, and nothing of the kind by default', async (name, reasoningEffort, fields) => {
  expect(await encodeFor(name, HELLO, { reasoningEffort })).toMatchObject(fields);
  expect(JSON.stringify(await encodeFor(name, HELLO, {}))).not.toMatch(/think|effort/i);
});

test.each([
  [8000, 4000],
  [1400, 1024],
  [1024, undefined],
])('with an output limit of %i the budget is %s', async (maxOutputTokens, tokens) => {
  const body = await encodeFor('anthropic/claude-haiku-4-5', HELLO, { reasoningEffort: 'high', maxOutputTokens });
  expect(body.thinking?.budget_tokens).toBe(tokens);
});

test('a budget is left out while a tool loop that did not begin with signed thinking is under way', async () => {
  const name = 'anthropic/claude-haiku-4-5';
  const call = (id) => ({ type: 'call', id, name: 'ls', arguments: '{}' });
  const thought = { type: 'reasoning', text: 'Hm.', opaque: { signature: 'sig' } };
  const begun = answered({ ...HELLO, tools: [LS] }, { model: name, parts: [thought, call('a')] });
  const whole = answered(begun, { model: name, parts: [call('b')] });
  const cut = { ...whole, messages: whole.messages.toSpliced(1, 2) };
  const over = answered(cut, { model: name, parts: [{ type: 'text', text: 'Done.' }] });
  const bodies = await Promise.all([whole, cut, over].map((request) => encodeFor(name, request)));
  expect(bodies.map((body) => body.thinking?.type)).toEqual(['enabled', undefined, 'enabled']);
});

test.each([
  ['anthropic/claude-haiku-4-5', {}, 1],
  ['anthropic/claude-haiku-4-5', { reasoningEffort: 'low' }, undefined],
  ['anthropic/claude-opus-4-7', {}, undefined],
  ['openai/responses/gpt-5', {}, undefined],
  ['openai/gpt-4o', {}, 1.5],
])('%s with %j is sent the temperature 1.5 as %s, with a warning if it is left out', async (name, options, sent) => {
  const { complete, requests, warnings } = await provider(name, [saying(name)], { temperature: 1.5, ...options });
  await complete();
  await complete();
  expect(requests[0].body.temperature).toBe(sent);
  expect(warnings).toEqual(sent ? [] : [expect.stringMatching(/temperature/)]);
});

test('an effort that is refused is sent as a plainer one, and then not at all', async () => {
  const refused = refusal(400, "Unsupported parameter: 'reasoning_effort'");
  const { complete, requests, warnings } = await provider('openai/x', [refused, refused, saying('openai/x')], {
    reasoningEffort: 'none',
  });
  await complete();
  await complete();
  expect(requests.map(({ body }) => body.reasoning_effort)).toEqual(['none', 'low', undefined, undefined]);
  expect(warnings).toEqual([expect.stringMatching(/reasoning effort/)]);
});

test('Claude is asked in the other way if it refuses a budget, and only a budget needs the beta', async () => {
  const name = 'anthropic/claude-haiku-4-5';
  const refused = refusal(400, '"thinking.type.enabled" is not supported for this model.');
  const { complete, requests } = await provider(name, [refused, saying(name)], { reasoningEffort: 'low' });
  await complete();
  expect(requests.map(({ body, headers }) => [body.thinking.type, headers['anthropic-beta']])).toEqual([
    ['enabled', 'interleaved-thinking-2025-05-14'],
    ['adaptive', undefined],
  ]);
});
