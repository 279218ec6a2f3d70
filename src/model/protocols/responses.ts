// OpenAI's Responses API. Nothing is stored at the provider: reasoning comes encrypted, and goes back with each request.
import type { JsonObject } from '../../events/json.js';
import type { ReplyPart, ToolSpec } from '../../events/reply.js';
import type { Encoder, Protocol, Recipient, Shown } from '../protocol.js';
import { effortWord } from '../reasoning.js';
import { remembered } from '../remembered.js';
import { ResponsesReader } from './responses-reader.js';
import { dataUrl, joinObjects, listField, toJson } from './wire.js';

export const responses: Protocol = {
  path: (basePath) => `${basePath.replace(/\/responses$/, '')}/responses`,
  encoder,
  reader: (onDelta) => new ResponsesReader(onDelta),
};

const LEAST_OUTPUT_TOKENS = 16;

// Strict is the default here, and would make every optional parameter required.
const encodeTool = remembered(({ name, description, parameters }: ToolSpec) =>
  toJson({ type: 'function', name, description, parameters, strict: false }),
);
const encodeItems = remembered((message: Shown) => itemsOf(message).map(toJson).join(','));

function encoder(recipient: Recipient): Encoder {
  const { id, dialect, temperature } = recipient;
  const effort = effortWord(recipient);
  return ({ system, tools, messages }, maxOutputTokens) =>
    joinObjects(
      toJson({ model: id, instructions: system || undefined }),
      listField(
        'tools',
        tools.map((tool) => encodeTool(tool)),
      ),
      listField(
        'input',
        messages.map((message) => encodeItems(message)),
      ),
      toJson({
        stream: dialect.stream,
        store: false,
        include: dialect.encryptedReasoning ? ['reasoning.encrypted_content'] : undefined,
        temperature,
        reasoning: effort && { effort },
        max_output_tokens: maxOutputTokens && Math.max(maxOutputTokens, LEAST_OUTPUT_TOKENS),
      }),
    );
}

function itemsOf(message: Shown): JsonObject[] {
  if (message.role === 'assistant') {
    // Reasoning must be followed by what it led to.
    const last = message.parts.findLastIndex((part) => part.type !== 'reasoning');
    return message.parts.slice(0, last + 1).flatMap(itemOf);
  }
  const images = message.pictures.map((picture) => ({
    type: 'input_image',
    image_url: dataUrl(picture),
    detail: 'auto',
  }));
  const content = images.length > 0 ? [{ type: 'input_text', text: message.text }, ...images] : message.text;
  if (message.role === 'user') return [{ role: 'user', content }];
  return [{ type: 'function_call_output', call_id: message.callId, output: content }];
}

/** Items go back without their ids, which would refer to a store and tie each item to its neighbours. */
function itemOf(part: ReplyPart): JsonObject[] {
  switch (part.type) {
    case 'text':
      return [{ role: 'assistant', content: part.text, phase: part.opaque?.phase }];
    case 'call':
      return [{ type: 'function_call', call_id: part.id, name: part.name, arguments: part.arguments }];
    case 'reasoning': {
      const summary = part.text ? [{ type: 'summary_text', text: part.text }] : [];
      const encrypted_content = part.opaque?.encrypted;
      return encrypted_content ? [{ type: 'reasoning', summary, encrypted_content }] : [];
    }
  }
}
