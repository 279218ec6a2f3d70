// Google's generateContent, at the Gemini API and on Vertex AI.
import { type JsonObject, parseJson } from '../../events/json.js';
import type { ReplyPart, ToolSpec } from '../../events/reply.js';
import type { Encoder, Protocol, Recipient, Shown } from '../protocol.js';
import { effortWord, thinkingBudget } from '../reasoning.js';
import { remembered } from '../remembered.js';
import { GeminiReader } from './gemini-reader.js';
import { joinObjects, listField, PLACEHOLDER_SIGNATURE, toJson } from './wire.js';

export const gemini: Protocol = {
  path: (basePath, recipient) => `${/\/v1\w*$/.test(basePath) ? basePath : `${basePath}/v1beta`}/${method(recipient)}`,
  encoder: (recipient) => encoder(recipient, true),
  reader: (onDelta) => new GeminiReader(onDelta),
};

/** Vertex refuses the ids of calls. */
export const vertexGemini: Protocol = {
  path: (basePath, recipient) => `${basePath}/publishers/google/${method(recipient)}`,
  encoder: (recipient) => encoder(recipient, false),
  reader: gemini.reader,
};

/** Of Gemini 2.5, Flash takes no larger budget, and Pro cannot stop thinking. */
const MAX_BUDGET = 24_576;
const LEAST_BUDGET_OF_PRO = 128;

function method({ id, dialect }: Recipient): string {
  const model = encodeURIComponent(id.replace(/^models\//, ''));
  return `models/${model}:${dialect.stream ? 'streamGenerateContent?alt=sse' : 'generateContent'}`;
}

// The field `parameters` would take only a subset of JSON Schema.
const encodeTool = remembered(({ name, description, parameters }: ToolSpec) =>
  toJson({ name, description, parametersJsonSchema: parameters }),
);

function encoder(recipient: Recipient, hasIds: boolean): Encoder {
  const encodeParts = remembered((message: Shown) => partsOf(message, recipient, hasIds).map(toJson).join(','));
  return ({ system, tools, messages }, maxOutputTokens) => {
    // The results of one reply are one turn, which may hold nothing else.
    const turns: { role: Shown['role']; parts: string }[] = [];
    for (const message of messages) {
      const last = turns.at(-1);
      if (last?.role === message.role) last.parts += `,${encodeParts(message)}`;
      else turns.push({ role: message.role, parts: encodeParts(message) });
    }
    const contents = turns.map(
      ({ role, parts }) => `{"role":"${role === 'assistant' ? 'model' : 'user'}","parts":[${parts}]}`,
    );
    const declarations = listField(
      'functionDeclarations',
      tools.map((tool) => encodeTool(tool)),
    );
    const thinkingConfig = thinking(recipient, maxOutputTokens);
    return joinObjects(
      toJson({ systemInstruction: system ? { parts: [{ text: system }] } : undefined }),
      listField('tools', tools.length > 0 ? [declarations] : []),
      listField('contents', contents),
      toJson({ generationConfig: { temperature: recipient.temperature, thinkingConfig, maxOutputTokens } }),
    );
  };
}

function thinking(recipient: Recipient, outputTokens: number | undefined): JsonObject | undefined {
  const thinkingLevel = effortWord(recipient);
  if (!thinkingLevel) return undefined;
  if (!recipient.dialect.thinkingBudget) return { thinkingLevel, includeThoughts: true };
  const least = recipient.id.includes('-pro') ? LEAST_BUDGET_OF_PRO : 0;
  const budget = Math.max(least, Math.min(thinkingBudget(recipient, outputTokens), MAX_BUDGET));
  return { thinkingBudget: budget, includeThoughts: budget > 0 };
}

function partsOf(message: Shown, { dialect }: Recipient, hasIds: boolean): JsonObject[] {
  if (message.role === 'assistant') {
    // Of parallel calls Gemini signs only the first, and checks only that one.
    const first = dialect.placeholderSignatures && message.parts.find((part) => part.type === 'call');
    return message.parts.flatMap((part) => partOf(part, part === first ? PLACEHOLDER_SIGNATURE : undefined, hasIds));
  }
  const images = message.pictures.map(({ mediaType, base64 }) => ({
    inlineData: { mimeType: mediaType, data: base64 },
  }));
  if (message.role === 'user') return [{ text: message.text }, ...images];
  const functionResponse = {
    id: hasIds ? message.callId : undefined,
    name: message.name,
    response: { [message.isError ? 'error' : 'output']: message.text },
    parts: images.length > 0 ? images : undefined,
  };
  return [{ functionResponse }];
}

function partOf(part: ReplyPart, placeholder: string | undefined, hasIds: boolean): JsonObject[] {
  const thoughtSignature = part.opaque?.thoughtSignature || placeholder;
  switch (part.type) {
    case 'text':
      return [{ text: part.text, thoughtSignature }];
    case 'reasoning':
      return thoughtSignature && part.text ? [{ text: part.text, thought: true, thoughtSignature }] : [];
    case 'call': {
      const functionCall = { id: hasIds ? part.id : undefined, name: part.name, args: parseJson(part.arguments) };
      return [{ functionCall, thoughtSignature }];
    }
  }
}
