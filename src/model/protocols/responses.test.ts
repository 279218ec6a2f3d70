import { expect, test } from 'vitest';
import {
  answered,
  HELLO,
  json,
  LS,
  provider,
  refusal,
  saying,
  stream,
  trickled,
} from '../../../test/support/provider.js';

const NAME = 'openai/responses/gpt-5';
const ASK = { ...HELLO, tools: [LS] };
const THOUGHT = {
  type: 'reasoning',
  id: 'rs_1',
  summary: [{ type: 'summary_text', text: 'Look.' }],
  encrypted_content: 'sealed',
};
const SAID = { type: 'message', id: 'msg_1', phase: 'commentary', content: [{ type: 'output_text', text: 'Größe…' }] };
const CALL = { type: 'function_call', id: 'fc_1', call_id: 'call_1', name: 'ls', arguments: '{}' };
const usage = {
  input_tokens: 100,
  output_tokens: 30,
  input_tokens_details: { cached_tokens: 60 },
  output_tokens_details: { reasoning_tokens: 20 },
};
const ended = (status, more = {}) => ({ type: `response.${status}`, response: { status, ...more } });
const done = (item) => ({ type: 'response.output_item.done', item });

test.each([
  ['in the last event', [ended('completed', { output: [THOUGHT, SAID, CALL], usage })]],
  ['only one by one', [done(THOUGHT), done(SAID), done(CALL), ended('completed', { output: [], usage })]],
])('items that come %s go back in order, with encrypted reasoning and without ids', async (_how, events) => {
  const answer = trickled(stream({ type: 'response.output_text.delta', delta: 'Größe…' }, ...events));
  const { complete, requests, deltas } = await provider(NAME, [answer, saying(NAME)]);
  const reply = await complete(ASK);
  await complete(answered(ASK, reply));
  expect(deltas).toEqual([{ type: 'text', text: 'Größe…' }]);
  expect(reply.usage).toEqual({ prompt: 100, completion: 30, cacheRead: 60, cacheWrite: 0, reasoning: 20 });
  expect(requests[1].url).toBe('/v1/responses');
  expect(requests[1].body).toEqual({
    model: 'gpt-5',
    instructions: 'Be brief.',
    tools: [{ type: 'function', ...LS, strict: false }],
    input: [
      { role: 'user', content: 'Hello.' },
      { ...THOUGHT, id: undefined },
      { role: 'assistant', content: 'Größe…', phase: 'commentary' },
      { ...CALL, id: undefined },
      { type: 'function_call_output', call_id: 'call_1', output: 'Done.' },
    ],
    stream: true,
    store: false,
    include: ['reasoning.encrypted_content'],
  });
});

test('reasoning that can no longer be decrypted is left out, and later reasoning is still sent', async () => {
  const stale = refusal(400, 'The encrypted content gAAA could not be verified.');
  const fresh = json({ output: [{ ...THOUGHT, encrypted_content: 'fresh' }, SAID] });
  const { complete, requests } = await provider(NAME, [json({ output: [THOUGHT, CALL] }), stale, fresh]);
  const second = answered(ASK, await complete(ASK));
  await complete(answered(second, await complete(second)));
  expect(requests.map(({ raw }) => raw.match(/sealed|fresh/g))).toEqual([null, ['sealed'], null, ['fresh']]);
});

test.each([
  ['length', ended('incomplete', { incomplete_details: { reason: 'max_output_tokens' }, output: [THOUGHT] })],
  ['filtered', ended('incomplete', { incomplete_details: { reason: 'content_filter' } })],
  ['filtered', ended('completed', { output: [{ type: 'message', content: [{ type: 'refusal', refusal: 'No.' }] }] })],
])('a reply ends as %s (%#)', async (ending, event) => {
  expect(await (await provider(NAME, [stream(event)])).complete()).toMatchObject({ ending });
});

test('a failure and a stream that stops early are tried again, and an overflow in the stream is too long', async () => {
  const { complete, retries } = await provider(NAME, [
    stream(ended('failed', { error: { code: 'server_error', message: 'Oops.' } })),
    stream(done(CALL)),
    stream({ type: 'error', code: 'context_length_exceeded', message: 'Your input exceeds the context window.' }),
  ]);
  await expect(complete()).rejects.toMatchObject({ isTooLong: true });
  expect(retries).toHaveLength(2);
});
