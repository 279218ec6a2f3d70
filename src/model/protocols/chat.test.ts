import { setImmediate as tick } from 'node:timers/promises';
import { expect, test } from 'vitest';
import { chatSays, delta, frames, HELLO, json, provider, refusal, stream } from '../../../test/support/provider.js';
import { API_KEY } from '../../../test/support/scratch.js';

const piece = (index, id, name, args) => delta({ tool_calls: [{ index, id, function: { name, arguments: args } }] });
const call = (id, name, args) => ({ type: 'call', id, name, arguments: args });
const result = (callId) => ({ role: 'tool', callId, text: 'ok', isError: false });
const after = (reply, ...rest) => ({
  ...HELLO,
  messages: [...HELLO.messages, { role: 'assistant', parts: reply.parts, model: reply.model }, ...rest],
});

test('a request carries the key and the tools, and asks for usage in the stream', async () => {
  const { complete, requests } = await provider('openai/org/model', [chatSays('Hi.')], { temperature: 0 });
  const tool = { name: 'ls', description: 'Lists.', parameters: { type: 'object' } };
  expect(await complete({ ...HELLO, tools: [tool] })).toEqual({
    type: 'reply',
    parts: [{ type: 'text', text: 'Hi.' }],
    ending: 'complete',
    model: 'openai/org/model',
  });
  expect(requests[0]).toMatchObject({ url: '/v1/chat/completions', headers: { authorization: `Bearer ${API_KEY}` } });
  expect(requests[0].body).toEqual({
    model: 'org/model',
    tools: [{ type: 'function', function: tool }],
    messages: [
      { role: 'system', content: 'Be brief.' },
      { role: 'user', content: 'Hello.' },
    ],
    stream: true,
    stream_options: { include_usage: true },
    temperature: 0,
  });
});

test('a stream that arrives byte by byte is put together, and shown as it comes', async () => {
  const text = `: waiting\n\n${frames(delta({ reasoning: 'Hm' }), delta({ content: 'ä😀' }), delta({ content: '!' }, 'stop'))}`;
  const { complete, deltas } = await provider('openai/x', [
    async (response) => {
      for (const byte of Buffer.from(text.replaceAll('\n', '\r\n').trimEnd())) {
        response.write(Buffer.of(byte));
        await tick();
      }
      response.end();
    },
  ]);
  expect((await complete()).parts.map((part) => part.text)).toEqual(['Hm', 'ä😀!']);
  expect(deltas).toEqual([
    { type: 'reasoning', text: 'Hm' },
    { type: 'text', text: 'ä😀' },
    { type: 'text', text: '!' },
  ]);
});

test('plain JSON is accepted in place of a stream, with arguments as an object', async () => {
  const message = {
    content: 'Both.',
    tool_calls: ['a', 'b'].map((name) => ({ function: { name, arguments: { n: 1 } } })),
  };
  const { complete } = await provider('openai/x', [json({ choices: [{ message }] })]);
  expect((await complete()).parts).toEqual([
    { type: 'text', text: 'Both.' },
    call('', 'a', '{"n":1}'),
    call('', 'b', '{"n":1}'),
  ]);
});

test.each([
  [
    'interleaved',
    [piece(0, 'a', 'ls', '{'), piece(1, 'b', 'ls', '{'), piece(0, null, null, '}'), piece(1, '', '', '}')],
    'ab',
  ],
  ['with no index', [piece(null, 'a', 'ls', '{'), piece(null, null, null, '}'), piece(null, 'b', 'ls', '{}')], 'ab'],
  ['all at index 0', [piece(0, 'a', 'ls', '{}'), piece(0, 'b', 'ls', '{'), piece(0, null, null, '}')], 'ab'],
  ['with neither index nor id', [piece(null, null, 'ls', '{}'), piece(null, null, 'ls', '{}')], ['', '']],
  ['that share an id', [piece(0, 'a', 'ls', '{}'), piece(1, 'a', 'ls', '{}')], 'aa'],
  ['that repeat their name', [piece(0, 'a', 'ls', '{'), piece(0, 'a', 'ls', '}'), piece(0, 'a', 'ls', '')], 'a'],
  ['with a name in pieces', [piece(0, 'a', 'l', ''), piece(0, null, 's', '{}')], 'a'],
])('calls %s are told apart, with no finish reason at all', async (_how, pieces, ids) => {
  const { complete } = await provider('openai/x', [stream(...pieces, '[DONE]')]);
  expect(await complete()).toMatchObject({ ending: 'complete', parts: [...ids].map((id) => call(id, 'ls', '{}')) });
});

test.each([
  ['complete', stream(delta({ tool_calls: [] }, 'tool_calls'))],
  ['length', stream(delta({}, 'length'), { error: { code: 400, message: 'Token limit reached' } })],
  ['filtered', stream(delta({}, 'content_filter'))],
  ['filtered', stream(delta({ refusal: 'I will not.' }, 'stop'))],
  ['filtered', refusal(400, 'The prompt was filtered.', { code: 'content_filter' })],
  ['malformed_call', refusal(400, 'Failed to call a function.', { code: 'tool_use_failed' })],
  ['malformed_call', stream(delta({}), { error: { code: 'tool_use_failed', message: 'Bad call.', status_code: 400 } })],
  [
    'malformed_call',
    stream({ choices: [{ finish_reason: 'error', native_finish_reason: 'MALFORMED_FUNCTION_CALL' }] }),
  ],
])('ending %s is a reply and not a failure (%#)', async (ending, answer) => {
  const { complete, requests } = await provider('openai/x', [answer]);
  const reply = await complete();
  expect(reply).toMatchObject({ ending, parts: [] });
  expect(Boolean(reply.detail)).toBe(ending === 'filtered' || ending === 'malformed_call');
  expect(requests).toHaveLength(1);
});

test('reasoning_content goes back to the model that sent it, and always to DeepSeek', async () => {
  const thought = stream(delta({ reasoning_content: 'Hm.' }), piece(0, 'a', 'ls', '{}'), '[DONE]');
  const reply = await (await provider('openai/thinker', [thought])).complete();
  const sentTo = async (name) => {
    const { complete, requests } = await provider(name, [chatSays('Hi.')]);
    await complete(after(reply, result('a')));
    return requests[0].body.messages[2].reasoning_content;
  };
  expect(await sentTo('openai/thinker')).toBe('Hm.');
  expect(await sentTo('groq/other')).toBeUndefined();
  expect(await sentTo('deepseek/deepseek-reasoner')).toBe('');
});

test("OpenRouter's reasoning goes back in whole blocks, without those that were never signed", async () => {
  const block = { type: 'reasoning.text', format: 'anthropic-claude-v1', index: 0 };
  const sealed = { type: 'reasoning.encrypted', data: 'x', index: 0 };
  const details = [
    { ...block, text: 'One', signature: '' },
    { ...block, text: ' two' },
    { ...block, signature: 'sig' },
    sealed,
    sealed,
    { ...block, index: 1, text: 'Unsigned' },
  ];
  const answer = stream(...details.map((detail) => delta({ reasoning_details: [detail] })), '[DONE]');
  const { complete, requests } = await provider('openrouter/anthropic/claude-haiku-4.5', [answer]);
  await complete(after(await complete(), { role: 'user', text: 'Go on.' }));
  const { messages } = requests[1].body;
  expect(messages[2].reasoning_details).toEqual([{ ...block, text: 'One two', signature: 'sig' }, sealed, sealed]);
  expect(messages.map((message) => Boolean(message.content[0].cache_control))).toEqual([true, true, false, true]);
});

test('Mistral gets its thinking back, short ids, and no user message straight after a result', async () => {
  const thinking = { type: 'thinking', thinking: [{ type: 'text', text: 'Hm.' }] };
  const answer = stream(delta({ content: [thinking] }), piece(0, 'call_too_long', 'ls', '{}'), '[DONE]');
  const { complete, requests } = await provider('mistral/magistral-medium-latest', [answer]);
  await complete(after(await complete(), result('call_too_long'), { role: 'user', text: 'Stop.' }));
  const [, , reply, answered, ...rest] = requests[1].body.messages;
  expect(reply.content).toEqual([thinking]);
  expect(reply.tool_calls[0].id).toMatch(/^[a-z\d]{9}$/i);
  expect(answered.tool_call_id).toBe(reply.tool_calls[0].id);
  expect(rest.map((message) => message.role)).toEqual(['assistant', 'user']);
});

test("Gemini's signature stays on its call, and another model's call gets the placeholder", async () => {
  const extra_content = { google: { thought_signature: 'sig' } };
  const signed = delta({ tool_calls: [{ id: 'a', function: { name: 'ls', arguments: '{}' }, extra_content }] });
  const { complete, requests } = await provider('openai/gemini-3-pro', [
    stream(signed, piece(null, 'b', 'ls', '{}'), '[DONE]'),
    chatSays('Hi.'),
    json(
      [{ error: { code: 400, message: 'Function call is missing a thought_signature in functionCall parts.' } }],
      400,
    ),
    chatSays('Hi.'),
  ]);
  const reply = await complete();
  await complete(after(reply, result('a'), result('b')));
  await complete(after({ ...reply, model: 'openai/other' }, result('a'), result('b')));
  const signatures = ({ body }) =>
    body.messages[2].tool_calls.map((made) => made.extra_content?.google.thought_signature);
  expect(requests.slice(1).map(signatures)).toEqual([
    ['sig', undefined],
    [undefined, undefined],
    ['skip_thought_signature_validator', undefined],
  ]);
});
