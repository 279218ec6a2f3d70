// What holds for every protocol.
import { LLMock } from '@copilotkit/aimock';
import fc from 'fast-check';
import { expect, onTestFinished, test } from 'vitest';
import { chatSays, claudeSays, provider } from '../../../test/support/provider.js';
import { Model } from '../model.js';

const awkward = fc.string({
  unit: fc.constantFrom('a', ' ', '\n', '"', '\\', 'ud83d', '\ud83d', '\ude00', '}'),
  maxLength: 5,
});
const step = fc.record({
  text: awkward,
  thought: fc.option(awkward),
  calls: fc.array(fc.record({ id: awkward, name: awkward, input: fc.dictionary(awkward, awkward), result: awkward }), {
    maxLength: 3,
  }),
  followUp: fc.option(awkward),
});

function messagesOf({ text, thought, calls, followUp }, turn, model) {
  const made = calls.map(({ id, name, input }, k) => ({
    type: 'call',
    id: `${turn}_${k}_${id}`,
    name,
    arguments: JSON.stringify(input),
  }));
  const reasoning = thought === null ? [] : [{ type: 'reasoning', text: thought, opaque: { signature: thought } }];
  return [
    { role: 'assistant', model, parts: [...reasoning, { type: 'text', text }, ...made] },
    ...made.map(({ id }, k) => ({ role: 'tool', callId: id, text: calls[k].result, isError: false })),
    ...(followUp !== null || made.length === 0 ? [{ role: 'user', text: followUp ?? '' }] : []),
  ];
}

function expectValid(raw) {
  const calls = [];
  const results = [];
  const { messages } = JSON.parse(raw, function (key, value) {
    expect(key.isWellFormed() && (typeof value !== 'string' || value.isWellFormed())).toBe(true);
    if (key === 'arguments') expect(JSON.stringify(JSON.parse(value))).not.toMatch(/(?<!\\)(\\\\)*\\ud[89a-f]/);
    if (key === 'content' && value !== null) expect(value.length).toBeGreaterThan(0);
    if (key === 'text') expect(value).toMatch(/\S/);
    if (key === 'signature') expect(value).not.toBe('');
    if (key === 'name' || key === 'tool_use_id') expect(value).toMatch(/^[\w-]{1,64}$/);
    if (key === 'id') calls.push(this.id);
    if (key === 'tool_call_id' || key === 'tool_use_id') results.push(value);
    return value;
  });
  expect(results).toEqual(calls);
  expect(new Set(calls).size).toBe(calls.length);
  expect(messages.every((message) => message.content || message.tool_calls)).toBe(true);
  expect(raw.split('"cache_control"').length - 1).toBeLessThanOrEqual(4);
}

test.each([
  ['openai/x', chatSays('Hi.')],
  ['mistral/x', chatSays('Hi.')],
  ['openrouter/anthropic/claude-x', chatSays('Hi.')],
  ['anthropic/x', claudeSays('Hi.')],
])('%s: any history makes a valid request that extends the one before it', async (name, answer) => {
  const { complete, requests } = await provider(name, [answer]);
  const unmarked = ({ raw }) => raw.replaceAll(',"cache_control":{"type":"ephemeral"}', '');
  const property = fc.asyncProperty(fc.array(step, { minLength: 1, maxLength: 4 }), async (steps) => {
    const messages = [{ role: 'user', text: 'Begin.' }];
    await complete({ system: 'Be brief.', tools: [], messages });
    for (const [turn, next] of steps.entries()) {
      const before = unmarked(requests.at(-1));
      messages.push(...messagesOf(next, turn, name));
      await complete({ system: 'Be brief.', tools: [], messages });
      expectValid(requests.at(-1).raw);
      expect(unmarked(requests.at(-1)).startsWith(before.slice(0, before.lastIndexOf('],"stream"')))).toBe(true);
    }
  });
  await fc.assert(property, { seed: 7, numRuns: 25 });
});

test.each(['openai/gpt-4o', 'anthropic/claude-haiku-4-5'])(
  '%s: a call and its result pass an independent mock',
  async (name) => {
    const mock = new LLMock({ port: 0, host: '127.0.0.1', chunkSize: 3 });
    mock.on({ toolCallId: 'call_1' }, { content: 'It is sunny.' });
    mock.onMessage('weather', { toolCalls: [{ id: 'call_1', name: 'weather', arguments: '{"city":"Köln"}' }] });
    await mock.start();
    onTestFinished(() => mock.stop());
    const model = new Model(name, { baseUrl: `${mock.url}/v1`, retries: 0, env: {} });
    const tools = [{ name: 'weather', description: 'Tells it.', parameters: { type: 'object' } }];
    const messages = [{ role: 'user', text: 'How is the weather?' }];
    const { parts } = await model.complete({ system: 'Be brief.', tools, messages });
    expect(parts).toEqual([{ type: 'call', id: 'call_1', name: 'weather', arguments: '{"city":"Köln"}' }]);
    messages.push(
      { role: 'assistant', parts, model: name },
      { role: 'tool', callId: 'call_1', text: 'Sun.', isError: false },
    );
    expect((await model.complete({ system: 'Be brief.', tools, messages })).parts).toEqual([
      { type: 'text', text: 'It is sunny.' },
    ]);
  },
);
