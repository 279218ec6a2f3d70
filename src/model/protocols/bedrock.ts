// Amazon Bedrock's Converse API, which is the same for every model that it hosts.
import { type JsonObject, parseJson } from '../../events/json.js';
import type { ReplyPart, ToolSpec } from '../../events/reply.js';
import type { Encoder, Picture, Protocol, Recipient, Shown } from '../protocol.js';
import { claudeThinking, effortWord, INTERLEAVED_THINKING, wantsInterleaving } from '../reasoning.js';
import { remembered } from '../remembered.js';
import { awsEvents } from './aws-events.js';
import { BedrockReader } from './bedrock-reader.js';
import { joinObjects, listField, toJson, turnsOf } from './wire.js';

export const bedrock: Protocol = {
  framing: awsEvents,
  path: (basePath, { id, dialect }) =>
    `${basePath}/model/${encodeURIComponent(id)}/${dialect.stream ? 'converse-stream' : 'converse'}`,
  encoder,
  reader: (onDelta) => new BedrockReader(onDelta),
};

const encodeTool = remembered(({ name, description, parameters }: ToolSpec) =>
  toJson({ toolSpec: { name, description: description || undefined, inputSchema: { json: parameters } } }),
);

function encoder(recipient: Recipient): Encoder {
  const { id, dialect, temperature } = recipient;
  const isClaude = id.includes('claude');
  const encodeBlocks = remembered((message: Shown) => blocksOf(message, isClaude).map(toJson).join(','));
  const marked = (blocks: string): string =>
    dialect.cacheMarks ? `${blocks},{"cachePoint":{"type":"default"}}` : blocks;
  const anthropic_beta = wantsInterleaving(recipient) ? [INTERLEAVED_THINKING] : undefined;
  return ({ system, tools, messages }, maxTokens) => {
    const own = isClaude
      ? { ...claudeThinking(recipient, messages, maxTokens), anthropic_beta }
      : { reasoning_effort: effortWord(recipient) };
    return joinObjects(
      tools.length > 0
        ? `{"toolConfig":${listField(
            'tools',
            tools.map((tool) => encodeTool(tool)),
          )}}`
        : '{}',
      listField('system', system ? [marked(toJson({ text: system }))] : []),
      listField('messages', turnsOf(messages, encodeBlocks, marked)),
      toJson({
        inferenceConfig: { temperature: temperature && Math.min(temperature, 1), maxTokens },
        additionalModelRequestFields: Object.values(own).some(Boolean) ? own : undefined,
      }),
    );
  };
}

function blocksOf(message: Shown, isClaude: boolean): JsonObject[] {
  if (message.role === 'assistant') return message.parts.flatMap(blockOf);
  const content = [{ text: message.text }, ...message.pictures.map(imageBlock)];
  if (message.role === 'user') return content;
  // Most other models refuse a status, and Claude refuses an image in the result of a failed call.
  const status = isClaude && message.isError && content.length === 1 ? 'error' : undefined;
  return [{ toolResult: { toolUseId: message.callId, content, status } }];
}

function imageBlock({ mediaType, base64 }: Picture): JsonObject {
  return { image: { format: mediaType.replace('image/', ''), source: { bytes: base64 } } };
}

function blockOf(part: ReplyPart): JsonObject[] {
  switch (part.type) {
    case 'text':
      return [{ text: part.text }];
    case 'call':
      return [{ toolUse: { toolUseId: part.id, name: part.name, input: parseJson(part.arguments) } }];
    case 'reasoning': {
      const { signature, redacted } = part.opaque ?? {};
      if (redacted) return [{ reasoningContent: { redactedContent: redacted } }];
      return signature ? [{ reasoningContent: { reasoningText: { text: part.text, signature } } }] : [];
    }
  }
}
