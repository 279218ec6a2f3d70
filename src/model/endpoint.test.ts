import { expect, test } from 'vitest';
import { answered, chatSays, HELLO, json, provider, refusal } from '../../test/support/provider.js';

const overflow = (window) => refusal(400, `This model's maximum context length is ${window} tokens.`);

test('the catalogue tells the window once a request has left, and a refusal outranks it', async () => {
  const { complete, model } = await provider('openai/gpt-4o', [chatSays('Hi.'), overflow(32_000)]);
  expect(await model.contextWindow()).toBeUndefined();
  await complete();
  expect([await model.contextWindow(), model.knownWindow]).toEqual([128_000, 128_000]);
  await expect(complete()).rejects.toMatchObject({ isTooLong: true, window: 32_000 });
  expect(await model.contextWindow()).toBe(32_000);
});

test.each([
  [200_000, chatSays('Hi.'), 200_000],
  [200_000, overflow(32_000), 32_000],
  [200_000, refusal(413, 'Request too large for x on output tokens per minute: Limit 1000, Requested 2048'), 200_000],
  [16_000, overflow(32_000), 16_000],
  [
    200_000,
    refusal(429, 'Request too large for x: Limit 30000, Requested 40000.', { code: 'rate_limit_exceeded' }),
    30_000,
  ],
])('a window set to %i holds unless a refusal names a smaller one (%#)', async (contextWindow, answer, window) => {
  const { complete, model } = await provider('openai/gpt-4o', [answer], { contextWindow });
  await complete().catch((error) => expect(error.isTooLong).toBe(true));
  expect(await model.contextWindow()).toBe(window);
});

test('after a condensation the output limit is whole again, and a short prompt is not taken for a cut one', async () => {
  const answers = [chatSays('Hi.', { prompt_tokens: 25_000 }), chatSays('Hi.', { prompt_tokens: 30 })];
  const { complete, requests, warnings } = await provider('openai/x', answers, {
    contextWindow: 32_000,
    maxOutputTokens: 16_000,
  });
  await complete({ ...HELLO, messages: [{ role: 'user', text: 'word '.repeat(20_000) }] });
  await complete();
  expect(requests[0].body.max_tokens).toBeLessThan(7000);
  expect([requests[1].body.max_tokens, warnings]).toEqual([16_000, []]);
});

const counting = (input_tokens, cache_read_input_tokens = 0) =>
  json({ content: [{ type: 'text', text: 'Hi.' }], usage: { input_tokens, cache_read_input_tokens } });

test.each([
  ['never hits', 'anthropic/x', [counting(5000)], true, 1],
  ['hit once', 'anthropic/x', [counting(5000), counting(10, 5000), counting(5000)], true, 0],
  ['is given prompts too short for it', 'anthropic/x', [counting(900)], true, 0],
  ['is given unrelated prompts', 'anthropic/x', [counting(5000)], false, 0],
  ['may not exist', 'openai/x', [chatSays('Hi.', { prompt_tokens: 5000 })], true, 0],
])('a cache that %s', async (_case, name, answers, isOneConversation, count) => {
  const { complete, warnings } = await provider(name, answers);
  let request = HELLO;
  for (let step = 0; step < 10; step++) {
    const next = answered(request, await complete(request));
    request = isOneConversation ? next : structuredClone(next);
  }
  expect(warnings).toEqual(Array(count).fill(expect.stringMatching(/read nothing from its prompt cache/)));
});
