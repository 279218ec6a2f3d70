// Model names in LiteLLM's style, `provider/model`. A provider that speaks a known protocol is one entry here.
import { UsageError } from '../host/errors.js';
import { shorten } from '../host/text.js';
import { type Dialect, USUAL_DIALECT } from './dialect.js';
import type { Protocol } from './protocol.js';

export const PROTOCOLS = {
  chat: async (): Promise<Protocol> => (await import('./protocols/chat.js')).chat,
  anthropic: async (): Promise<Protocol> => (await import('./protocols/anthropic.js')).anthropic,
};

export interface Provider {
  /** Chat completions, unless it says otherwise. */
  protocol?: keyof typeof PROTOCOLS;
  /** Absent where everyone runs their own server. */
  url?: string;
  /** The variable that usually holds its key. */
  key: string;
  keyIsOptional?: true;
  /** Its id in the price catalogue. */
  prices?: string;
  dialect?: Partial<Dialect>;
}

const MISTRAL: Partial<Dialect> = { streamOptions: false, shortCallIds: true, userAfterTool: false };
const THINKER: Partial<Dialect> = { reasoningContent: 'always' };

// biome-ignore format: one line a provider
const PROVIDERS = new Map<string, Provider>(Object.entries({
  anthropic: { url: 'https://api.anthropic.com', key: 'ANTHROPIC_API_KEY', prices: 'anthropic', protocol: 'anthropic' },
  openai: { url: 'https://api.openai.com/v1', key: 'OPENAI_API_KEY', prices: 'openai' },
  openrouter: { url: 'https://openrouter.ai/api/v1', key: 'OPENROUTER_API_KEY', prices: 'openrouter' },
  deepseek: { url: 'https://api.deepseek.com', key: 'DEEPSEEK_API_KEY', prices: 'deepseek', dialect: THINKER },
  groq: { url: 'https://api.groq.com/openai/v1', key: 'GROQ_API_KEY', prices: 'groq' },
  mistral: { url: 'https://api.mistral.ai/v1', key: 'MISTRAL_API_KEY', prices: 'mistral', dialect: MISTRAL },
  xai: { url: 'https://api.x.ai/v1', key: 'XAI_API_KEY', prices: 'x-ai' },
  together_ai: { url: 'https://api.together.xyz/v1', key: 'TOGETHERAI_API_KEY', prices: 'together' },
  fireworks_ai: { url: 'https://api.fireworks.ai/inference/v1', key: 'FIREWORKS_AI_API_KEY', prices: 'fireworks' },
  cerebras: { url: 'https://api.cerebras.ai/v1', key: 'CEREBRAS_API_KEY', prices: 'cerebras' },
  moonshot: { url: 'https://api.moonshot.ai/v1', key: 'MOONSHOT_API_KEY', prices: 'moonshotai' },
  lm_studio: { url: 'http://localhost:1234/v1', key: 'LM_STUDIO_API_KEY', keyIsOptional: true },
  hosted_vllm: { key: 'HOSTED_VLLM_API_KEY' },
  litellm_proxy: { key: 'LITELLM_PROXY_API_KEY' },
} satisfies Record<string, Provider>));

const BARE_NAMES: [RegExp, string][] = [
  [/^claude-[^/]*$/, 'anthropic'],
  [/^(gpt-|chatgpt-|o\d)[^/]*$/, 'openai'],
];

const compatible = (url: string): string => `Use openai/MODEL with the base URL ${url}.`;
const UNSUPPORTED: [RegExp, string, string][] = [
  [/^openai\/responses\//, "OpenAI's Responses API", 'Use openai/MODEL, which speaks chat completions.'],
  [/^gemini[/-]/, "Gemini's own API", compatible('https://generativelanguage.googleapis.com/v1beta/openai')],
  [/^ollama(_chat)?\//, "Ollama's own API", compatible('http://localhost:11434/v1')],
  [/^azure(_ai)?\//, "Azure's own API", compatible('https://RESOURCE.openai.azure.com/openai/v1')],
  [/^(bedrock|vertex_ai)\//, 'Signing in to Bedrock or Vertex', 'Use a gateway, as litellm_proxy/MODEL.'],
];

const MAX_NAME_LENGTH = 256;

export interface ModelName {
  provider: Provider;
  /** The name without its provider. */
  id: string;
  dialect: Dialect;
}

export function parseModelName(name: string): ModelName {
  const shown = JSON.stringify(shorten(name, 80));
  const form = 'Write it as provider/model, such as anthropic/claude-sonnet-5.';
  if (name.length > MAX_NAME_LENGTH || !/^[^\s\p{C}]*[^\s\p{C}/]$/u.test(name)) {
    throw new UsageError(`${shown} is not a model name: at most ${MAX_NAME_LENGTH} characters, no spaces. ${form}`);
  }
  const unsupported = UNSUPPORTED.find(([pattern]) => pattern.test(name));
  if (unsupported)
    throw new UsageError(`${unsupported[1]} is not supported, so ${shown} cannot run. ${unsupported[2]}`);
  const implied = BARE_NAMES.find(([pattern]) => pattern.test(name))?.[1];
  const [prefix = '', ...rest] = implied ? [implied, name] : name.split('/');
  const provider = PROVIDERS.get(prefix);
  if (!provider || rest.length === 0) {
    throw new UsageError(
      `The model ${shown} names no known provider. ${form} The providers are ${[...PROVIDERS.keys()].join(', ')}. ` +
        'For any other server that speaks chat completions, use openai/MODEL with a base URL.',
    );
  }
  const id = rest.join('/');
  const dialect: Dialect = {
    ...USUAL_DIALECT,
    outputField: /^(gpt-[5-9]|o\d)/.test(id) ? 'max_completion_tokens' : 'max_tokens',
    // Claude caches only what is marked, and these two gateways pass the marks on.
    cacheMarks: prefix === 'anthropic' || (/^(openrouter|litellm_proxy)$/.test(prefix) && id.includes('claude')),
    ...provider.dialect,
  };
  return { provider, id, dialect };
}
