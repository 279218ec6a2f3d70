import { expect, test } from 'vitest';
import { answered, chatSays, HELLO, json, LS, provider, refusal, saying } from '../../test/support/provider.js';
import { readArguments } from './repair.js';

const ASK = { ...HELLO, tools: [LS] };
const PROMPTED = { toolCalls: 'prompted' };
const tagged = (input) => `<tool_call>\n{"name": "ls", "arguments": ${input}}\n</tool_call>`;
const partsOf = async (text) => (await (await provider('openai/x', [chatSays(text)], PROMPTED)).complete(ASK)).parts;

test.each(['openai/x', 'openai/responses/x', 'anthropic/x', 'gemini/x', 'ollama/x', 'bedrock/x'])(
  '%s: tools, calls and results are all text',
  async (name) => {
    const written = `Looking.\n${tagged('{"path":"a"}')}\n${tagged('{}')}`;
    const { complete, requests } = await provider(name, [saying(name, written)], PROMPTED);
    const reply = await complete(ASK);
    await complete(answered(ASK, reply));
    expect(reply.parts).toMatchObject([
      { text: 'Looking.' },
      { name: 'ls', arguments: '{"path":"a"}' },
      { arguments: '{}' },
    ]);
    const { raw, body } = requests[1];
    const result = '<tool_response>\nDone.\n</tool_response>';
    expect(body.tools ?? body.toolConfig).toBeUndefined();
    for (const text of ['Lists files.', written, `${result}\n\n${result}`])
      expect(raw).toContain(JSON.stringify(text).slice(1, -1));
  },
);

test.each([
  ['a closing tag in a string', tagged('{"text":"</tool_call> }"}'), [{ text: '</tool_call> }' }]],
  ['a raw newline', tagged('{"text":"a\nb"}'), [{ text: 'a\nb' }]],
  ['no closing tag', '<tool_call>{"arguments": {"a": 1}, "name": "ls"}', [{ a: 1 }]],
  ['arguments as a string', tagged('"{\\"a\\":1}"'), [{ a: 1 }]],
  ['a fence and no tags', '```json\n{"name": "ls", "parameters": {"a": 1}}\n```', [{ a: 1 }]],
  ['a result that it made up', `${tagged('{"a":1}')}<tool_response>x</tool_response>${tagged('{"a":2}')}`, [{ a: 1 }]],
  ['a call that is only thought of', `<think>${tagged('{"a":1}')}</think>${tagged('{"a":2}')}`, [{ a: 2 }]],
  ['talk of the tag', 'Calls start with <tool_call> tags.', []],
  ['JSON that names no tool', '{"name": "Ada", "arguments": {}}', []],
  ['a call quoted in an answer', '{"name": "ls", "arguments": {}} would list them.', []],
])('a reply with %s is read', async (_case, text, inputs) => {
  const calls = (await partsOf(text)).filter((part) => part.type === 'call');
  expect(calls.map((call) => [call.name, JSON.parse(call.arguments)])).toEqual(inputs.map((input) => ['ls', input]));
});

test.each(['{"path": "bui', '{"path": "build"', '{"path": "build"}'])(
  'a call cut off after %s cannot run',
  async (rest) => {
    const [call] = await partsOf(`<tool_call>{"name": "ls", "arguments": ${rest}`);
    expect([call.name, readArguments(call.arguments)]).toEqual(['ls', { problem: 'cut_off' }]);
  },
);

test('a request with no tools has no word of them, and its reply holds no calls', async () => {
  const { complete, requests } = await provider('openai/x', [chatSays(tagged('{}'))], PROMPTED);
  expect((await complete()).parts).toEqual([{ type: 'text', text: tagged('{}') }]);
  expect(requests[0].body.messages[0].content).toBe('Be brief.');
});

test.each([
  [json({ error: 'gemma3 does not support tools' }, 400)],
  [refusal(404, 'No endpoints found that support tool use.')],
  [refusal(500, 'tools param requires --jinja flag')],
])('a server that refuses tools gets them in the prompt, unless the user said native (%#)', async (refused) => {
  const { complete, warnings } = await provider('openai/x', [refused, chatSays(tagged('{}'))]);
  expect((await complete(ASK)).parts).toMatchObject([{ type: 'call' }]);
  expect(warnings).toEqual([expect.stringMatching(/no native tool calls/)]);
  const native = await provider('openai/x', [refused], { toolCalls: 'native' });
  await expect(native.complete(ASK)).rejects.toMatchObject({ kind: 'rejected' });
  expect(native.requests).toHaveLength(1);
});
