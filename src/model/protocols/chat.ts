// OpenAI's chat completions, which most other providers and local servers speak too.
import { type JsonObject, parseJson } from '../../events/json.js';
import { type Call, callsOf, type ToolSpec, textOf } from '../../events/reply.js';
import type { Dialect } from '../dialect.js';
import type { Message } from '../messages.js';
import type { Encoder, Protocol, Recipient } from '../protocol.js';
import { ChatReader } from './chat-reader.js';
import { joinObjects, NOTHING, orNothing, remembered, toJson, validCallId, validToolName } from './wire.js';

export const chat: Protocol = {
  path: (basePath) => `${basePath.replace(/\/chat\/completions$/, '')}/chat/completions`,
  headers: (key) => ({ ...(key && { authorization: `Bearer ${key}` }) }),
  encoder,
  reader: (onDelta) => new ChatReader(onDelta),
};

const ACKNOWLEDGEMENT = toJson({ role: 'assistant', content: 'Noted.' });
const PLACEHOLDER_SIGNATURE = { google: { thought_signature: 'skip_thought_signature_validator' } };

const encodeTool = remembered(({ name, description, parameters }: ToolSpec) =>
  toJson({ type: 'function', function: { name, description, parameters } }),
);

function encoder(recipient: Recipient): Encoder {
  const { dialect } = recipient;
  const encodeUnmarked = remembered((message: Message) => toJson(wireMessage(message, recipient, false)));
  return ({ system, tools, messages: history }, maxOutputTokens) => {
    const messages = system && !dialect.systemRole ? openedWith(system, history) : history;
    const encoded: string[] = [];
    if (system && dialect.systemRole) encoded.push(toJson({ role: 'system', content: content(system, dialect, true) }));
    // The second mark stands where the last request ended, which is where the cache has its entry.
    const lastEnd = messages.findLastIndex((message) => message.role === 'assistant') - 1;
    messages.forEach((message, index) => {
      const followsTool = message.role === 'user' && messages[index - 1]?.role === 'tool';
      if (followsTool && !dialect.userAfterTool) encoded.push(ACKNOWLEDGEMENT);
      const isMarked = dialect.cacheMarks && (index === messages.length - 1 || index === lastEnd);
      encoded.push(isMarked ? toJson(wireMessage(message, recipient, true)) : encodeUnmarked(message));
    });
    return joinObjects(
      toJson({ model: recipient.id }),
      tools.length > 0 ? `{"tools":[${tools.map(encodeTool).join(',')}]}` : '{}',
      `{"messages":[${encoded.join(',')}]}`,
      toJson({
        stream: dialect.stream,
        stream_options: dialect.stream && dialect.streamOptions ? { include_usage: true } : undefined,
        temperature: dialect.temperature ? recipient.temperature : undefined,
        [dialect.outputField]: maxOutputTokens,
      }),
    );
  };
}

/** Templates with no system role also want user and assistant to alternate, so the two texts become one message. */
function openedWith(system: string, messages: readonly Message[]): Message[] {
  const [first, ...rest] = messages;
  if (first?.role !== 'user') return [{ role: 'user', text: system }, ...messages];
  return [{ role: 'user', text: `${system}\n\n${first.text}` }, ...rest];
}

function wireMessage(message: Message, recipient: Recipient, isMarked: boolean): JsonObject {
  const { dialect } = recipient;
  switch (message.role) {
    case 'user':
      return { role: 'user', content: content(message.text, dialect, isMarked) };
    case 'tool':
      return {
        role: 'tool',
        tool_call_id: callId(message.callId, dialect),
        content: content(message.text, dialect, isMarked),
      };
    case 'assistant':
      return wireReply(message, recipient);
  }
}

/** Where marks are in use every text is a list, so that a message keeps its form when the mark moves on. */
function content(text: string, dialect: Dialect, isMarked: boolean): string | JsonObject[] {
  if (!dialect.cacheMarks) return orNothing(text);
  return [{ type: 'text', text: orNothing(text), cache_control: isMarked ? { type: 'ephemeral' } : undefined }];
}

function wireReply(message: Extract<Message, { role: 'assistant' }>, { name, dialect }: Recipient): JsonObject {
  const isOwn = message.model === name;
  const keepsSignatures = isOwn && dialect.signatures;
  const reasoning = isOwn ? message.parts.find((part) => part.type === 'reasoning') : undefined;
  const calls = callsOf(message);
  const written = textOf(message);
  const text = /\S/.test(written) ? written : calls.length > 0 ? '' : NOTHING;
  const ownContent = reasoning?.opaque?.field === 'reasoning_content' ? reasoning.text : undefined;
  const thinking = { type: 'thinking', thinking: [{ type: 'text', text: reasoning?.text }] };
  const wireCall = (call: Call, index: number): JsonObject => ({
    id: callId(call.id, dialect),
    type: 'function',
    function: { name: validToolName(call.name), arguments: wellFormedArguments(call.arguments) },
    extra_content:
      (keepsSignatures ? call.opaque?.extra_content : undefined) ??
      (dialect.placeholderSignatures && index === 0 ? PLACEHOLDER_SIGNATURE : undefined),
  });
  return {
    role: 'assistant',
    content:
      reasoning?.opaque?.field === 'thinking' ? [thinking, ...(text ? [{ type: 'text', text }] : [])] : text || null,
    reasoning_content: { never: undefined, own: ownContent, always: ownContent ?? '' }[dialect.reasoningContent],
    reasoning_details: keepsSignatures ? reasoning?.opaque?.details : undefined,
    tool_calls: calls.length > 0 ? calls.map(wireCall) : undefined,
  };
}

function callId(id: string, dialect: Dialect): string {
  return dialect.shortCallIds ? validCallId(id, /^[a-z\d]{9}$/i) : id;
}

/** The server parses the arguments in turn, and would find half a surrogate pair in an escape. */
function wellFormedArguments(json: string): string {
  return /\\ud[89a-f]/i.test(json) ? toJson(parseJson(json) ?? {}) : json;
}
