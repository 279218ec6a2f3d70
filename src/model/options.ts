// Checks what a user says about a model. No refusal here repeats a key or a URL, which may hold one.
import { UsageError } from '../host/errors.js';
import type { Environment } from '../host/folders.js';
import { withCommas } from '../host/text.js';
import type { Provider } from './providers.js';

export interface ModelOptions {
  /** Default: LLM_API_KEY, else the provider's usual variable. */
  apiKey?: string;
  /** Default: LLM_BASE_URL, else the provider's own. */
  baseUrl?: string;
  contextWindow?: number;
  maxOutputTokens?: number;
  temperature?: number;
  /** How often one request is tried again after a passing failure. Default: 10. */
  retries?: number;
  /** The longest silence, before the reply or within it. Default: 1200. */
  timeoutSeconds?: number;
  /** Default: `process.env`. */
  env?: Environment;
}

const RANGES = [
  { option: 'contextWindow', least: 1, most: 100_000_000, whole: true },
  { option: 'maxOutputTokens', least: 1, most: 100_000_000, whole: true },
  { option: 'temperature', least: 0, most: 2, whole: false },
  { option: 'retries', least: 0, most: 1000, whole: true },
  { option: 'timeoutSeconds', least: 0.001, most: 86_400, whole: false },
] as const;

const MAX_URL_LENGTH = 2048;
const MAX_KEY_LENGTH = 8192;

export function checkNumbers(options: ModelOptions): void {
  for (const { option, least, most, whole } of RANGES) {
    const value = options[option];
    if (value === undefined) continue;
    if ((whole ? Number.isInteger(value) : Number.isFinite(value)) && value >= least && value <= most) continue;
    const kind = whole ? 'a whole number' : 'a number';
    throw new UsageError(`The model's ${option} is ${value}. Give ${kind} from ${least} to ${withCommas(most)}.`);
  }
}

export function parseBaseUrl(name: string, text: string | undefined): URL {
  const example = 'such as http://localhost:8000/v1';
  if (!text) throw new UsageError(`${name} has no address of its own. Set --base-url or LLM_BASE_URL, ${example}.`);
  if (text.length > MAX_URL_LENGTH || !/^https?:\/\//i.test(text) || !URL.canParse(text)) {
    throw new UsageError(
      `The base URL must be an http or https URL of at most ${withCommas(MAX_URL_LENGTH)} characters, ${example}.`,
    );
  }
  const url = new URL(text);
  const keyLike = /key|token|secret|passw|auth|credential|^sig|^code$/i;
  if (url.username || url.password || url.hash || [...url.searchParams.keys()].some((field) => keyLike.test(field))) {
    throw new UsageError(
      'The base URL is stored with the conversation, so it may not hold a user name, a password, a key or a #fragment. ' +
        'Take that out, and put the key in LLM_API_KEY.',
    );
  }
  return url;
}

export interface Key {
  value: string;
  /** Where it came from, which is where to mend it. */
  source: string;
}

export function findKey(given: string | undefined, provider: Provider, env: Environment): Key | undefined {
  const candidates = [
    { value: given?.trim(), source: 'the apiKey option' },
    { value: env.LLM_API_KEY?.trim(), source: 'LLM_API_KEY' },
    { value: env[provider.key]?.trim(), source: provider.key },
  ];
  for (const { value, source } of candidates) {
    if (!value) continue;
    if (value.length <= MAX_KEY_LENGTH && /^[ -~]+$/.test(value)) return { value, source };
    throw new UsageError(
      `The key in ${source} cannot be sent: it must be one line of at most ${withCommas(MAX_KEY_LENGTH)} ` +
        'printable ASCII characters. Copy it again.',
    );
  }
  return undefined;
}
