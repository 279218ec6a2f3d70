// Anthropic's Messages API.
import { type JsonObject, parseJson } from '../../events/json.js';
import type { ReplyPart, ToolSpec } from '../../events/reply.js';
import type { Message } from '../messages.js';
import type { Encoder, Protocol, Recipient } from '../protocol.js';
import { AnthropicReader } from './anthropic-reader.js';
import { joinObjects, NOTHING, orNothing, remembered, toJson, validCallId, validToolName } from './wire.js';

export const anthropic: Protocol = {
  // Every model since Claude 3.7 allows this much, and an older one states its own limit when it refuses.
  defaultOutputTokens: 32_000,
  path: (basePath) => `${basePath.replace(/\/v1(\/messages)?$/, '')}/v1/messages`,
  headers: (key) => ({ 'anthropic-version': '2023-06-01', ...(key && { 'x-api-key': key }) }),
  encoder,
  reader: (onDelta) => new AnthropicReader(onDelta),
};

const CALL_ID = /^[\w-]{1,64}$/;

/** The blocks of adjacent messages from one side, as JSON with commas between. */
interface Turn {
  role: 'user' | 'assistant';
  blocks: string;
}

const encodeTool = remembered(({ name, description, parameters }: ToolSpec) =>
  toJson({ name, description, input_schema: parameters }),
);

function encoder(recipient: Recipient): Encoder {
  const { dialect } = recipient;
  const encodeBlocks = remembered((message: Message) => blocksOf(message, recipient).map(toJson).join(','));
  const marked = (blocks: string): string =>
    dialect.cacheMarks ? `${blocks.slice(0, -1)},"cache_control":{"type":"ephemeral"}}` : blocks;
  return ({ system, tools, messages }, maxOutputTokens) => {
    const turns: Turn[] = [];
    for (const message of messages) {
      const role = message.role === 'assistant' ? 'assistant' : 'user';
      const last = turns.at(-1);
      if (last?.role === role) last.blocks += `,${encodeBlocks(message)}`;
      else turns.push({ role, blocks: encodeBlocks(message) });
    }
    // Three marks of the four allowed: after the tools and system prompt, at the end, and where the last request
    // ended. The cache looks back only 20 blocks from a mark, which many parallel calls would pass.
    for (const turn of turns.slice(-3)) if (turn.role === 'user') turn.blocks = marked(turn.blocks);
    return joinObjects(
      toJson({ model: recipient.id }),
      tools.length > 0 ? `{"tools":[${tools.map(encodeTool).join(',')}]}` : '{}',
      /\S/.test(system) ? `{"system":[${marked(toJson({ type: 'text', text: system }))}]}` : '{}',
      `{"messages":[${turns.map(({ role, blocks }) => `{"role":"${role}","content":[${blocks}]}`).join(',')}]}`,
      toJson({
        stream: dialect.stream,
        temperature: dialect.temperature ? recipient.temperature : undefined,
        max_tokens: maxOutputTokens,
      }),
    );
  };
}

/** Never empty. */
function blocksOf(message: Message, { name, dialect }: Recipient): JsonObject[] {
  switch (message.role) {
    case 'user':
      return [{ type: 'text', text: orNothing(message.text) }];
    case 'tool': {
      const id = validCallId(message.callId, CALL_ID);
      const isError = message.isError || undefined;
      return [{ type: 'tool_result', tool_use_id: id, content: orNothing(message.text), is_error: isError }];
    }
    case 'assistant': {
      const keepsThinking = message.model === name && dialect.signatures;
      const blocks = message.parts.map((part) => blockOf(part, keepsThinking)).filter((block) => block !== undefined);
      // A turn may be neither empty nor end in thinking.
      const endsWell = blocks.at(-1)?.type === 'text' || blocks.some((block) => block.type === 'tool_use');
      return endsWell ? blocks : [...blocks, { type: 'text', text: NOTHING }];
    }
  }
}

function blockOf(part: ReplyPart, keepsThinking: boolean): JsonObject | undefined {
  switch (part.type) {
    case 'text':
      return /\S/.test(part.text) ? { type: 'text', text: part.text } : undefined;
    case 'call': {
      const input = parseJson(part.arguments) ?? {};
      return { type: 'tool_use', id: validCallId(part.id, CALL_ID), name: validToolName(part.name), input };
    }
    case 'reasoning': {
      const { signature, redacted } = (keepsThinking && part.opaque) || {};
      if (redacted) return { type: 'redacted_thinking', data: redacted };
      return signature ? { type: 'thinking', thinking: part.text, signature } : undefined;
    }
  }
}
