// What the model layer would send in each protocol, and whether the provider would take it.
import { PROTOCOLS, parseModelName } from '../../src/model/providers.js';
import { RequestWriter } from '../../src/model/request-writer.js';
import * as rules from './protocol-rules.js';

const THINKING = { reasoningEffort: 'high' };

const MODELS = {
  'openai/gpt-4o': { rule: rules.openaiChat },
  'mistral/mistral-small-latest': { rule: rules.mistralChat },
  'deepseek/deepseek-reasoner': { rule: rules.deepseekChat },
  'openai/responses/gpt-5': { rule: rules.responses },
  'anthropic/claude-haiku-4-5': { rule: rules.anthropic, settings: THINKING },
  'vertex_ai/claude-sonnet-5': { rule: rules.anthropic, settings: THINKING },
  'gemini/gemini-3-pro-preview': { rule: rules.gemini3 },
  'vertex_ai/gemini-2.5-flash': { rule: rules.vertexGemini2 },
  'ollama/qwen3': { rule: rules.ollama },
  'bedrock/us.anthropic.claude-haiku-4-5-20251001-v1:0': { rule: rules.bedrockClaude, settings: THINKING },
  'bedrock/us.meta.llama4-maverick-17b-instruct-v1:0': { rule: rules.bedrockLlama },
  'hosted_vllm/gemma-3': { rule: rules.prompted, settings: { toolCalls: 'prompted' } },
};

/** One for each protocol, and for each variant with rules of its own. The last makes prompted calls. */
export const PROTOCOL_MODELS = Object.keys(MODELS);

/** The options that a model of the list is used with. */
export const optionsOf = (name) => MODELS[name]?.settings ?? {};

/** The parsed body that would be sent. */
export async function encodeFor(name, request, settings = optionsOf(name)) {
  const model = parseModelName(name);
  const writer = new RequestWriter(await PROTOCOLS[model.protocol](), model, { name, ...settings });
  return JSON.parse((await writer.draft(request)).body);
}

/** Each way in which the body breaks the rules of that model's provider. */
export function violationsIn(name, body) {
  const violations = [];
  const must = (holds, rule) => void (holds || violations.push(rule));
  JSON.stringify(body, (key, value) => {
    must(key.isWellFormed() && (typeof value !== 'string' || value.isWellFormed()), 'text is well-formed Unicode');
    return value;
  });
  MODELS[name].rule(body, must);
  return violations;
}
