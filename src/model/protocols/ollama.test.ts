import { expect, test } from 'vitest';
import {
  answered,
  chatSays,
  HELLO,
  json,
  LS,
  lines,
  provider,
  saying,
  trickled,
} from '../../../test/support/provider.js';

const NAME = 'ollama/qwen3';
const ASK = { ...HELLO, tools: [LS] };
const piece = (message) => ({ message: { role: 'assistant', content: '', ...message }, done: false });
const end = (more = {}) => ({
  ...piece({}),
  done: true,
  done_reason: 'stop',
  prompt_eval_count: 50,
  eval_count: 9,
  ...more,
});

test('a reply is read line by line, and goes back with its thinking and a named result', async () => {
  const tool_calls = [{ id: 'a', function: { name: 'ls', arguments: { path: 'ü' } } }];
  const answer = lines(
    piece({ thinking: 'Hm.' }),
    piece({ content: 'Grö' }),
    piece({ content: 'ße' }),
    piece({ tool_calls }),
    end(),
  );
  const { complete, requests } = await provider(NAME, [trickled(answer)]);
  const reply = await complete(ASK);
  await complete(answered(ASK, reply));
  expect(reply.usage).toMatchObject({ prompt: 50, completion: 9 });
  expect(requests[1].url).toBe('/api/chat');
  expect(requests[1].body.messages.slice(2)).toEqual([
    { role: 'assistant', content: 'Größe', thinking: 'Hm.', tool_calls },
    { role: 'tool', content: 'Done.', tool_name: 'ls', tool_call_id: 'a' },
  ]);
});

test.each([
  [{}, 32_768],
  [{ contextWindow: 8192 }, 8192],
])('with %j the window is set to %i, and cutting is turned off', async (options, window) => {
  const { complete, requests, model } = await provider(NAME, [saying(NAME)], options);
  expect(model.knownWindow).toBe(window);
  await complete();
  expect(requests[0].body).toMatchObject({ truncate: false, shift: false, options: { num_ctx: window } });
});

test('an older server that cuts the prompt all the same is noticed', async () => {
  const { complete, warnings } = await provider(NAME, [lines(end({ prompt_eval_count: 2050, done_reason: 'length' }))]);
  expect(await complete({ ...HELLO, system: 'word '.repeat(8000) })).toMatchObject({ ending: 'length' });
  expect(warnings).toEqual([expect.stringMatching(/counted only 2,050 tokens/)]);
});

test('an error in a line and a missing last line are tried again', async () => {
  const half = piece({ content: 'Half' });
  const { complete, retries } = await provider(NAME, [
    lines(half, { error: 'runner crashed' }),
    lines(half),
    saying(NAME),
  ]);
  expect((await complete()).parts).toEqual([{ type: 'text', text: 'Hi.' }]);
  expect(retries.map(({ cause }) => /runner crashed/.test(cause))).toEqual([true, false]);
});

test.each([
  ['context_overflow', json({ error: 'the input length exceeds the context length' }, 400)],
  ['context_overflow', json({ error: 'the prompt is longer than the context length currently available' }, 400)],
  ['not_found', json({ error: "model 'qwen3' not found" }, 404)],
  ['bad_reply', chatSays('Hi.')],
])('%s fails at once (%#)', async (kind, answer) => {
  await expect((await provider(NAME, [answer])).complete()).rejects.toMatchObject({ kind });
});
