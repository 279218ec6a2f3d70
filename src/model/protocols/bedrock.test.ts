import { expect, test } from 'vitest';
import {
  answered,
  awsStream,
  chatSays,
  HELLO,
  json,
  LS,
  provider,
  saying,
  trickled,
} from '../../../test/support/provider.js';

const NAME = 'bedrock/us.anthropic.claude-haiku-4-5-20251001-v1:0';
const ASK = { ...HELLO, tools: [LS] };
const more = (contentBlockIndex, delta) => ({ contentBlockDelta: { contentBlockIndex, delta } });
const use = (contentBlockIndex, toolUseId) => ({
  contentBlockStart: { contentBlockIndex, start: { toolUse: { toolUseId, name: 'ls' } } },
});
const stop = (stopReason) => ({ messageStop: { stopReason } });
const usage = { inputTokens: 10, outputTokens: 5, cacheReadInputTokens: 100, cacheWriteInputTokens: 1000 };

test('a stream is read across any split, and goes back with its signed reasoning and cache points', async () => {
  const answer = awsStream(
    { messageStart: { role: 'assistant' } },
    more(0, { reasoningContent: { text: 'Hm.' } }),
    more(0, { reasoningContent: { signature: 'sig' } }),
    more(1, { reasoningContent: { redactedContent: 'c2VhbGVk' } }),
    more(2, { text: 'Größe' }),
    use(3, 'a'),
    more(3, { toolUse: { input: '{"all"' } }),
    more(3, { toolUse: { input: ':true}' } }),
    use(4, 'b'),
    stop('tool_use'),
    { metadata: { usage } },
  );
  const { complete, requests } = await provider(NAME, [trickled(answer), answer]);
  const reply = await complete(ASK);
  await complete(answered(ASK, reply, { isError: true }));
  expect(reply.usage).toEqual({ prompt: 1110, completion: 5, cacheRead: 100, cacheWrite: 1000, reasoning: 0 });
  expect(reply.cost).toBeGreaterThan(0);
  expect(requests[1].url).toBe('/v1/model/us.anthropic.claude-haiku-4-5-20251001-v1%3A0/converse-stream');
  expect(requests[1].body.toolConfig.tools[0].toolSpec.inputSchema.json).toEqual(LS.parameters);
  expect(requests[1].body.messages.slice(1).map(({ content }) => content)).toEqual([
    [
      { reasoningContent: { reasoningText: { text: 'Hm.', signature: 'sig' } } },
      { reasoningContent: { redactedContent: 'c2VhbGVk' } },
      { text: 'Größe' },
      { toolUse: { toolUseId: 'a', name: 'ls', input: { all: true } } },
      { toolUse: { toolUseId: 'b', name: 'ls', input: {} } },
    ],
    [
      ...['a', 'b'].map((toolUseId) => ({ toolResult: { toolUseId, content: [{ text: 'Done.' }], status: 'error' } })),
      { cachePoint: { type: 'default' } },
    ],
  ]);
});

test('"too many tokens" is throttling, and a stream that stops early is tried again', async () => {
  const throttled = awsStream({ throttlingException: { message: 'Too many tokens, please wait.' } });
  const answers = [throttled, awsStream(more(0, { text: 'Half' })), awsStream(stop('guardrail_intervened'))];
  const { complete, retries } = await provider(NAME, answers);
  expect(await complete()).toMatchObject({ ending: 'filtered', parts: [] });
  expect(retries.map(({ cause }) => /rate limited/.test(cause))).toEqual([true, false]);
});

test.each([
  ['context_overflow', awsStream({ validationException: { message: 'Input is too long for requested model.' } })],
  ['not_found', json({ message: 'The provided model identifier is invalid.' }, 400)],
  ['key', json({ Message: 'The security token included in the request is expired' }, 403)],
  ['bad_reply', chatSays('Hi.')],
])('%s fails at once', async (kind, answer) => {
  await expect((await provider(NAME, [answer])).complete()).rejects.toMatchObject({ kind });
});

test('a model that has no tools in a stream is asked without one', async () => {
  const refused = json({ message: "This model doesn't support tool use in streaming mode." }, 400);
  const { complete, requests } = await provider('bedrock/converse/meta.llama3', [refused, saying(NAME)]);
  await complete(ASK);
  expect(requests.map(({ url }) => url)).toEqual([
    '/v1/model/meta.llama3/converse-stream',
    '/v1/model/meta.llama3/converse',
  ]);
  expect(requests[1].body.toolConfig).toBeDefined();
});
