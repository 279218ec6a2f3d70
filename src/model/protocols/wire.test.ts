// What holds for every protocol.
import { LLMock } from '@copilotkit/aimock';
import fc from 'fast-check';
import { expect, onTestFinished, test, vi } from 'vitest';
import { encodeFor, optionsOf, PROTOCOL_MODELS, violationsIn } from '../../../test/support/protocols.js';
import { answered, HELLO, LS, picture, provider, readBlob, saying } from '../../../test/support/provider.js';
import { Model } from '../model.js';

const awkward = fc.string({
  unit: fc.constantFrom('a', ' ', '\n', '"', '\\', 'ud83d', '\ud83d', '\ude00', '}'),
  maxLength: 5,
});
const json = fc.dictionary(awkward, awkward).map((input) => JSON.stringify(input));
const call = fc.record({
  id: awkward,
  name: awkward,
  input: fc.oneof(json, awkward),
  result: awkward,
  hasImage: fc.boolean(),
});
const step = fc.record({
  isOwn: fc.boolean(),
  text: awkward,
  thought: fc.option(awkward),
  calls: fc.array(call, { maxLength: 3 }),
  followUp: fc.option(awkward),
});

function messagesOf({ isOwn, text, thought, calls, followUp }, turn, name) {
  const seal = isOwn ? thought && 'own-seal' : 'foreign-seal';
  const opaque = { signature: seal, encrypted: seal, thoughtSignature: seal };
  const made = calls.map(({ id, name, input }, k) => ({
    type: 'call',
    id: `${turn}_${k}_${id}`,
    name,
    arguments: input,
    opaque,
  }));
  const reasoning = thought === null ? [] : [{ type: 'reasoning', text: thought, opaque }];
  const results = calls.map(({ result, hasImage }, k) => ({
    role: 'tool',
    callId: made[k].id,
    text: result,
    isError: k === 1,
    images: hasImage ? [picture(9)] : [],
  }));
  return [
    { role: 'assistant', model: isOwn ? name : 'other/model', parts: [...reasoning, { type: 'text', text }, ...made] },
    ...results.reverse(),
    ...(followUp === null ? [] : [{ role: 'user', text: followUp }]),
  ];
}

const unmarked = ({ raw }) =>
  raw.replace(/,"cache_control":\{"type":"ephemeral"\}|,\{"cachePoint":\{"type":"default"\}\}/g, '');
const untilSettings = (raw) =>
  raw.slice(0, [...raw.matchAll(/\],"(stream|generationConfig|inferenceConfig)"/g)].at(-1).index);

test.each(PROTOCOL_MODELS)('%s: any history makes a valid request that extends the one before it', async (name) => {
  const { complete, requests } = await provider(name, [saying(name)], optionsOf(name));
  const property = fc.asyncProperty(fc.array(step, { minLength: 1, maxLength: 4 }), async (steps) => {
    const request = { ...HELLO, tools: [LS], messages: [...HELLO.messages], readBlob };
    await complete(request);
    for (const [turn, next] of steps.entries()) {
      const before = untilSettings(unmarked(requests.at(-1)));
      request.messages.push(...messagesOf(next, turn, name));
      await complete(request);
      expect(violationsIn(name, requests.at(-1).body)).toEqual([]);
      expect(requests.at(-1).raw).not.toContain('foreign-seal');
      expect(unmarked(requests.at(-1)).slice(0, before.length)).toBe(before);
    }
    // What a condensation may leave: no opening message, and no tools.
    const tail = { ...request, tools: [], messages: request.messages.slice(1) };
    expect(violationsIn(name, await encodeFor(name, tail))).toEqual([]);
  });
  await fc.assert(property, { seed: 7, numRuns: 25 });
});

test.each(PROTOCOL_MODELS.slice(0, -1))(
  '%s: the rules catch a call with no result, and a result with no call',
  async (name) => {
    const request = answered(
      { ...HELLO, tools: [LS] },
      { parts: [{ type: 'call', id: 'a', name: 'ls', arguments: '{}' }] },
    );
    for (const lost of [1, 2]) {
      const broken = { ...request, messages: request.messages.toSpliced(lost, 1) };
      expect(violationsIn(name, await encodeFor(name, broken))).not.toEqual([]);
    }
  },
);

test.each(PROTOCOL_MODELS)('%s: an old message is not encoded again', async (name) => {
  const { complete } = await provider(name, [saying(name)], optionsOf(name));
  let reads = 0;
  const watched = {
    type: 'call',
    id: 'a',
    name: 'ls',
    get arguments() {
      reads += 1;
      return '{"path":"a-path"}';
    },
  };
  const result = { role: 'tool', callId: 'a', text: 'Done.', isError: false };
  let request = {
    ...HELLO,
    tools: [LS],
    messages: [...HELLO.messages, { role: 'assistant', parts: [watched] }, result],
  };
  request = answered(request, await complete(request));
  const readsAtFirst = reads;
  const stringify = vi.spyOn(JSON, 'stringify');
  onTestFinished(() => stringify.mockRestore());
  await complete(request);
  expect(reads).toBe(readsAtFirst);
  expect(stringify.mock.results.filter(({ value }) => value?.includes('a-path'))).toEqual([]);
});

test.each([
  'openai/gpt-4o',
  'openai/responses/gpt-5',
  'anthropic/claude-haiku-4-5',
  'gemini/gemini-3-pro-preview',
  'vertex_ai/gemini-2.5-flash',
  'azure/my-deployment',
  'ollama/qwen3',
  'bedrock/us.anthropic.claude-haiku-4-5-20251001-v1:0',
])('%s: a call and its result pass an independent mock', async (name) => {
  const mock = new LLMock({ port: 0, host: '127.0.0.1', chunkSize: 3 });
  mock.on({ predicate: ({ messages }) => messages.at(-1).role === 'tool' }, { content: 'It is sunny.' });
  mock.onMessage('weather', { toolCalls: [{ name: 'weather', arguments: '{"city":"Köln"}' }] });
  await mock.start();
  onTestFinished(() => mock.stop());
  const ending = { openai: '/v1', azure: '?api-version=2024-10-21' }[name.split('/')[0]] ?? '';
  const model = new Model(name, { baseUrl: `${mock.url}${ending}`, retries: 0, env: { GOOGLE_CLOUD_PROJECT: 'shop' } });
  const request = { ...HELLO, tools: [{ ...LS, name: 'weather' }], messages: [{ role: 'user', text: 'The weather?' }] };
  const reply = await model.complete(request);
  expect(reply.parts.at(-1)).toMatchObject({ type: 'call', name: 'weather', arguments: '{"city":"Köln"}' });
  expect((await model.complete(answered(request, reply))).parts.at(-1)).toEqual({ type: 'text', text: 'It is sunny.' });
});
