// Anthropic's Messages API, at Anthropic and on Vertex AI.
import { type JsonObject, parseJson } from '../../events/json.js';
import type { ReplyPart, ToolSpec } from '../../events/reply.js';
import type { Encoder, Picture, Protocol, Recipient, Shown } from '../protocol.js';
import { claudeThinking, INTERLEAVED_THINKING, wantsInterleaving } from '../reasoning.js';
import { remembered } from '../remembered.js';
import { AnthropicReader } from './anthropic-reader.js';
import { joinObjects, listField, toJson, turnsOf } from './wire.js';

export const anthropic: Protocol = {
  path: (basePath) => `${basePath.replace(/\/v1(\/messages)?$/, '')}/v1/messages`,
  headers: (recipient) => ({ 'anthropic-version': '2023-06-01', ...betas(recipient) }),
  encoder: (recipient) => encoder(recipient, { model: recipient.id }),
  reader: (onDelta) => new AnthropicReader(onDelta),
};

export const vertexClaude: Protocol = {
  path(basePath, { id, dialect }) {
    const method = dialect.stream ? 'streamRawPredict' : 'rawPredict';
    return `${basePath}/publishers/anthropic/models/${encodeURIComponent(id).replace('%40', '@')}:${method}`;
  },
  headers: betas,
  encoder: (recipient) => encoder(recipient, { anthropic_version: 'vertex-2023-10-16' }),
  reader: anthropic.reader,
};

function betas(recipient: Recipient): Record<string, string> {
  return wantsInterleaving(recipient) ? { 'anthropic-beta': INTERLEAVED_THINKING } : {};
}

const encodeTool = remembered(({ name, description, parameters }: ToolSpec) =>
  toJson({ name, description, input_schema: parameters }),
);
const encodeBlocks = remembered((message: Shown) => blocksOf(message).map(toJson).join(','));

function encoder(recipient: Recipient, head: JsonObject): Encoder {
  const { dialect, temperature } = recipient;
  const marked = (blocks: string): string =>
    dialect.cacheMarks ? `${blocks.slice(0, -1)},"cache_control":{"type":"ephemeral"}}` : blocks;
  return ({ system, tools, messages }, maxOutputTokens) =>
    joinObjects(
      toJson(head),
      listField(
        'tools',
        tools.map((tool) => encodeTool(tool)),
      ),
      listField('system', system ? [marked(toJson({ type: 'text', text: system }))] : []),
      listField('messages', turnsOf(messages, encodeBlocks, marked)),
      toJson({
        stream: dialect.stream,
        temperature: temperature && Math.min(temperature, 1),
        ...claudeThinking(recipient, messages, maxOutputTokens),
        max_tokens: maxOutputTokens,
      }),
    );
}

function blocksOf(message: Shown): JsonObject[] {
  if (message.role === 'assistant') return message.parts.flatMap(blockOf);
  const blocks = [{ type: 'text', text: message.text }, ...message.pictures.map(imageBlock)];
  if (message.role === 'user') return blocks;
  // The result of a failed call may hold only text.
  const isPlain = message.pictures.length === 0;
  const is_error = (isPlain && message.isError) || undefined;
  return [{ type: 'tool_result', tool_use_id: message.callId, content: isPlain ? message.text : blocks, is_error }];
}

function imageBlock({ mediaType, base64 }: Picture): JsonObject {
  return { type: 'image', source: { type: 'base64', media_type: mediaType, data: base64 } };
}

function blockOf(part: ReplyPart): JsonObject[] {
  switch (part.type) {
    case 'text':
      return [{ type: 'text', text: part.text }];
    case 'call':
      return [{ type: 'tool_use', id: part.id, name: part.name, input: parseJson(part.arguments) }];
    case 'reasoning': {
      const { signature, redacted } = part.opaque ?? {};
      if (redacted) return [{ type: 'redacted_thinking', data: redacted }];
      return signature ? [{ type: 'thinking', thinking: part.text, signature }] : [];
    }
  }
}
