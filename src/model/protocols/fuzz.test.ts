// Each protocol's framing and reader, on replies that a provider or a gateway has damaged.
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { cuts, damagedBytes, damagedJson, holds, outcomeOf, piecesOf, UNHURRIED } from '../../../test/support/fuzz.js';
import { delta, frames, geminiChunk } from '../../../test/support/provider.js';
import { EventBody } from '../../events/events.js';
import { BrokenReply } from '../failures.js';
import { serverSentEvents } from '../framing.js';
import { PROTOCOLS } from '../providers.js';
import { Refusal } from '../refusal.js';

const detail = (more) => delta({ reasoning_details: [{ type: 'reasoning.text', index: 0, format: 'f', ...more }] });
const item = { type: 'function_call', call_id: 'c', name: 'ls', arguments: '{"a":"é"}' };
const partial = (jsonPath, stringValue) => ({
  functionCall: { partialArgs: [{ jsonPath, stringValue }], willContinue: true },
});
const FAILURE = {
  type: 'error',
  error: { code: 429, message: 'Retry in 2s', details: [{ retryDelay: '2s', n_ctx: 9 }] },
};
const QUOTA = {
  error: { status_code: 429, details: [{ violations: [{ quotaId: 'InputTokensPerMinute', quotaValue: 5 }] }] },
};

/** Each makes one call of `ls`, with `{"a":"é"}`. */
const REPLIES = {
  chat: [
    detail({ text: 'Hm' }),
    detail({ text: '.', signature: 's' }),
    delta({ content: '😀', tool_calls: [{ index: 0, id: 'c', function: { name: 'ls', arguments: '{"a":' } }] }),
    delta({ tool_calls: [{ index: 0, function: { arguments: '"é"}' }, extra_content: { a: 1 } }] }, 'tool_calls'),
    {
      usage: {
        prompt_tokens: 9,
        completion_tokens: 2,
        cost: 1,
        is_byok: true,
        cost_details: { upstream_inference_cost: 1 },
      },
    },
  ],
  responses: [
    { type: 'response.output_text.delta', delta: '😀' },
    {
      type: 'response.output_item.done',
      item: { type: 'reasoning', summary: [{ text: 'Hm' }], encrypted_content: 'e' },
    },
    { type: 'response.output_item.done', item },
    { type: 'response.completed', response: { status: 'completed', error: null, usage: { input_tokens: 9 } } },
  ],
  anthropic: [
    { type: 'message_start', message: { usage: { input_tokens: 9, cache_read_input_tokens: 1 } } },
    { type: 'content_block_start', index: 0, content_block: { type: 'thinking', thinking: '😀', signature: 's' } },
    { type: 'content_block_start', index: 1, content_block: { type: 'tool_use', id: 'c', name: 'ls', input: {} } },
    { type: 'content_block_delta', index: 1, delta: { partial_json: '{"a":"é"}' } },
    { type: 'message_delta', delta: { stop_reason: 'tool_use' }, usage: { output_tokens: 2 } },
    { type: 'message_stop' },
  ],
  gemini: [
    geminiChunk([{ text: '😀', thought: true }, { functionCall: { name: 'ls', args: { a: '' }, willContinue: true } }]),
    geminiChunk([{ ...partial('$.a', 'é'), thoughtSignature: 's' }]),
    geminiChunk([{ functionCall: {} }], 'STOP', { usageMetadata: { promptTokenCount: 9, candidatesTokenCount: 2 } }),
  ],
  ollama: [
    { message: { content: '😀', tool_calls: [{ function: { name: 'ls', arguments: { a: 'é' } } }] }, done: false },
    { done: true, done_reason: 'stop', prompt_eval_count: 9, eval_count: 2 },
  ],
  bedrock: [
    { contentBlockDelta: { contentBlockIndex: 0, delta: { reasoningContent: { text: '😀', signature: 's' } } } },
    { contentBlockStart: { contentBlockIndex: 1, start: { toolUse: { toolUseId: 'c', name: 'ls' } } } },
    { contentBlockDelta: { contentBlockIndex: 1, delta: { toolUse: { input: '{"a":"é"}' } } } },
    { messageStop: { stopReason: 'tool_use' } },
    { metadata: { usage: { inputTokens: 9, outputTokens: 2 } } },
  ],
};

function awsFrame(json) {
  const [, type = 'other', payload = json] = /^\{"(\w+)":(.*)\}$/s.exec(json) ?? [];
  const headers = Buffer.from(`\x0b:event-type\x07\0${String.fromCharCode(type.length)}${type}`);
  const bytes = Buffer.concat([Buffer.alloc(12), headers, Buffer.from(payload), Buffer.alloc(4)]);
  bytes.writeUInt32BE(bytes.length, 0);
  bytes.writeUInt32BE(headers.length, 4);
  return bytes;
}

function onTheWire(name, events) {
  if (name === 'bedrock') return Buffer.concat(events.map(awsFrame));
  return Buffer.from(name === 'ollama' ? `${events.join('\n')}\n` : frames(...events));
}

async function read({ framing = serverSentEvents, reader: readerFor }, chunks) {
  const reader = readerFor(() => {});
  let isOver = false;
  const splitter = framing.splitter((data) => {
    if (!isOver && data !== '') isOver = reader.event(data);
  });
  const whole = () => {
    for (const chunk of chunks) splitter.feed(chunk);
    splitter.end();
    return reader.reply();
  };
  const { value, error } = await outcomeOf(whole, BrokenReply, Refusal);
  return { reply: value, fault: error?.message };
}

test.each(Object.keys(REPLIES))(
  '%s: a reply that the log can hold or a clear fault, however it is cut',
  UNHURRIED,
  async (name) => {
    const protocol = await PROTOCOLS[name]();
    const events = REPLIES[name];
    const sound = onTheWire(
      name,
      events.map((event) => JSON.stringify(event)),
    );
    expect((await read(protocol, [sound])).reply.parts.at(-1)).toMatchObject({ name: 'ls', arguments: '{"a":"é"}' });

    const samples = fc.constantFrom(events, events, events, [FAILURE], [QUOTA]);
    const odd = damagedJson(samples).map((all) => onTheWire(name, all));
    const slipped = damagedBytes(fc.constant(sound), ['\r\n', '\n\n', 'data:', ': ping\n', '[DONE]']);
    await holds(
      fc.asyncProperty(
        fc.oneof(odd, odd, slipped).map((bytes) => bytes.toString('latin1')),
        cuts,
        async (wire, sizes) => {
          const bytes = Buffer.from(wire, 'latin1');
          const { reply, fault } = await read(protocol, [bytes]);
          if (reply) EventBody.parse(JSON.parse(JSON.stringify({ type: 'reply', ...reply })));
          expect(fault?.length ?? 0).toBeLessThan(20_000);
          if (bytes.length < 5000) expect(await read(protocol, piecesOf(bytes, sizes))).toEqual({ reply, fault });
        },
      ),
    );
  },
);

test('an object with a field named toString is no text and no number', async () => {
  const odd = { toString: 1, valueOf: 1 };
  const chat = frames(detail({ text: 'Hm', format: odd }), detail({ text: odd }), delta({ content: 'Hi.' }, 'stop'));
  expect((await read(await PROTOCOLS.chat(), [Buffer.from(chat)])).reply.parts.at(-1).text).toBe('Hi.');
  const refusal = new Refusal(JSON.stringify({ error: { message: 'No.', code: odd, n_ctx: odd } }));
  expect(refusal).toMatchObject({ message: 'No.', status: undefined, window: undefined });
});
