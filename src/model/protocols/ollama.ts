// Ollama's own API. Its chat completions cannot set the window, and cut a long prompt without a word.
import * as z from 'zod';
import type { Delta } from '../../events/events.js';
import { JsonObject, parseJson } from '../../events/json.js';
import { type Call, callsOf, textOf } from '../../events/reply.js';
import { BrokenReply } from '../failures.js';
import { jsonLines } from '../framing.js';
import type { Encoder, Protocol, Recipient, ReplyReader, Shown } from '../protocol.js';
import { effortWord } from '../reasoning.js';
import { remembered } from '../remembered.js';
import { count, functionTool, joinObjects, listField, parseWire, text, toJson, usageOf } from './wire.js';

export const ollama: Protocol = {
  framing: jsonLines,
  path: (basePath) => `${basePath.replace(/\/(v1|api|api\/chat)$/, '')}/api/chat`,
  encoder,
  reader,
};

const encodeMessage = remembered((message: Shown) => toJson(wireMessage(message)));

function encoder(recipient: Recipient): Encoder {
  const { id, window, temperature, dialect } = recipient;
  const effort = effortWord(recipient);
  // Only gpt-oss has levels; other models think or do not.
  const think = effort && (id.includes('gpt-oss') ? effort : recipient.effort !== 'none');
  return ({ system, tools, messages }, maxOutputTokens) => {
    const encoded = messages.map((message) => encodeMessage(message));
    if (system) encoded.unshift(toJson({ role: 'system', content: system }));
    const options = { num_ctx: window, temperature, num_predict: maxOutputTokens };
    return joinObjects(
      toJson({ model: id }),
      listField(
        'tools',
        tools.map((tool) => functionTool(tool)),
      ),
      listField('messages', encoded),
      toJson({ stream: dialect.stream, truncate: false, shift: false, think, options }),
    );
  };
}

function wireMessage(message: Shown): JsonObject {
  switch (message.role) {
    case 'user': {
      const images = message.pictures.map((picture) => picture.base64);
      return { role: 'user', content: message.text, images: images.length > 0 ? images : undefined };
    }
    case 'tool':
      return { role: 'tool', content: message.text, tool_name: message.name, tool_call_id: message.callId };
    case 'assistant': {
      const calls = callsOf(message).map(({ id, name, arguments: json }) => ({
        id,
        function: { name, arguments: parseJson(json) },
      }));
      const thinking = message.parts.find((part) => part.type === 'reasoning')?.text;
      return {
        role: 'assistant',
        content: textOf(message),
        thinking,
        tool_calls: calls.length > 0 ? calls : undefined,
      };
    }
  }
}

const WireCall = z.object({ id: text, function: z.object({ name: z.string(), arguments: JsonObject.nullish() }) });

const Line = z.object({
  message: z.object({ content: text, thinking: text, tool_calls: z.array(WireCall).nullish() }).nullish(),
  done: z.boolean(),
  done_reason: text,
  prompt_eval_count: count,
  eval_count: count,
  error: z.undefined().optional(),
});

function reader(onDelta: (delta: Delta) => void): ReplyReader {
  const written = { reasoning: '', text: '' };
  const calls: Call[] = [];
  let last: z.infer<typeof Line> | undefined;

  function add(type: keyof typeof written, more: string | null | undefined): void {
    if (!more) return;
    written[type] += more;
    onDelta({ type, text: more });
  }
  function event(data: string): boolean {
    if (data.startsWith('data:')) throw new BrokenReply('bad_reply', "it does not speak Ollama's own API");
    last = parseWire(Line, data);
    add('reasoning', last.message?.thinking);
    add('text', last.message?.content);
    for (const { id, function: called } of last.message?.tool_calls ?? []) {
      calls.push({ type: 'call', id: id ?? '', name: called.name, arguments: JSON.stringify(called.arguments ?? {}) });
    }
    return last.done;
  }
  return {
    event,
    whole: event,
    reply() {
      if (!last?.done) return undefined;
      const said = (['reasoning', 'text'] as const).map((type) => ({ type, text: written[type] }));
      return {
        parts: [...said.filter((part) => part.text), ...calls],
        ending: last.done_reason === 'length' ? 'length' : 'complete',
        usage: usageOf({ prompt: last.prompt_eval_count, completion: last.eval_count }),
      };
    },
  };
}
