// An error from a provider, taken out of its wrappings and reduced to the facts that decide what happens next.
import type { IncomingHttpHeaders } from 'node:http';
import { isJsonObject, type JsonObject, parseJson, scalarText } from '../events/json.js';

const MAX_LAYERS = 6;
const MAX_WORDS_LENGTH = 16_384;

/** Its message is the provider's own words, on one line. They may repeat the key. */
export class Refusal extends Error {
  override name = 'Refusal';
  /** Absent for an error inside a successful response that gives no status of its own. */
  readonly status: number | undefined;
  /** Every code, type and reason in any layer. */
  readonly codes: string[];
  readonly waitSeconds: number | undefined;
  /** Whether the same request may succeed, if the provider says so outright. */
  readonly isPassing: boolean | undefined;
  /** The context window, if it is stated. */
  readonly window: number | undefined;
  /** Google's allowance of prompt tokens, if that is what ran out. It does not say how many were asked for. */
  readonly tokensAMinute: number | undefined;

  constructor(body: string, status?: number, headers: IncomingHttpHeaders = {}) {
    super();
    const layers = unwrap(body, MAX_LAYERS);
    const facts = layers.flatMap((layer) => [layer, layer.details, layer.metadata].flat().filter(isJsonObject));
    const field = (...names: string[]): unknown[] => facts.flatMap((fact) => names.map((name) => fact[name]));
    const words = layers.map(wordsOf).findLast(Boolean) ?? body.replace(/<[^<>]*>/g, ' ');
    this.message = words
      .slice(0, MAX_WORDS_LENGTH)
      .replace(/[\s\p{Cc}]+/gu, ' ')
      .trim();
    this.status =
      status ??
      field('code', 'status_code')
        .map(numberOf)
        .findLast((code) => code >= 400 && code <= 599);
    this.codes = field('code', 'type', 'status', 'reason', 'error_code', 'error_type').filter(isText);
    if (isText(layers[0]?.error)) this.codes.push(layers[0].error);
    // AWS names the kind of error only in a header.
    const awsType = headers['x-amzn-errortype'];
    if (isText(awsType)) this.codes.push(awsType.replace(/:.*/, ''));
    const shouldRetry = headers['x-should-retry'];
    this.isPassing = shouldRetry === 'true' || shouldRetry === 'false' ? shouldRetry === 'true' : undefined;
    this.waitSeconds = waitIn(headers) ?? durationIn(field('retryDelay').find(isText) ?? WAIT.exec(this.message)?.[1]);
    this.window = field('n_ctx').map(numberOf).find(Boolean) ?? numberIn(this.message, WINDOWS);
    const quotas = field('violations').flat().filter(isJsonObject);
    const quota = quotas.find(({ quotaId }) => /InputTokens.*PerMinute/.test(scalarText(quotaId)));
    this.tokensAMinute = numberOf(quota?.quotaValue) || undefined;
  }
}

const WAIT = /(?:try again|retry) (?:in|after) ((?:[\d.]+ ?(?:ms|h|m|s))+)/i;
const UNIT_SECONDS: Record<string, number> = { ms: 0.001, s: 1, m: 60, h: 3600 };

const WINDOWS = [
  /maximum (?:context|prompt) length (?:is|of) (\d+)/i,
  /tokens > (\d+) maximum/,
  /context limit: \d+ \+ \d+ > (\d+)/,
  /maximum number of tokens allowed \(?(\d+)/,
  /\b(\d+) maximum context length/,
  /configured limit of (\d+)/,
  /context size \((\d+)/,
  // An allowance for one minute bounds a request just as a window does.
  /request too large(?!.*on output tokens).*Limit:? ([1-9]\d*)/i,
];

/** The number that the first matching pattern captures. */
export function numberIn(words: string, patterns: RegExp[]): number | undefined {
  const digits = patterns.map((pattern) => pattern.exec(words)?.[1]).find(Boolean);
  return digits === undefined ? undefined : Number(digits);
}

/** Outermost first. Gateways nest the true error in an array, in `error`, or as JSON within a string. */
function unwrap(value: unknown, depth: number): JsonObject[] {
  if (depth === 0) return [];
  if (Array.isArray(value)) return unwrap(value[0], depth - 1);
  if (isText(value)) return unwrap(parseJson(value.slice(value.indexOf('{'), value.lastIndexOf('}') + 1)), depth - 1);
  if (!isJsonObject(value)) return [];
  const raw = isJsonObject(value.metadata) ? value.metadata.raw : undefined;
  const inner = raw ?? value.error ?? value.message;
  const layers = unwrap(inner, depth - 1);
  return [value, ...(layers.length === 0 && isText(raw) ? [{ message: raw }] : layers)];
}

function wordsOf(layer: JsonObject): string | undefined {
  const words = [layer.message, layer.Message, layer.error_description, layer.error, layer.detail].find(isText);
  // Validation errors come as a list, which names the field at fault.
  return words ?? (layer.detail ? JSON.stringify(layer.detail) : undefined);
}

function waitIn(headers: IncomingHttpHeaders): number | undefined {
  const milliseconds = Number(headers['retry-after-ms']);
  if (milliseconds > 0) return milliseconds / 1000;
  const after = headers['retry-after'] ?? '';
  const seconds = /^[\d.]+$/.test(after) ? Number(after) : (Date.parse(after) - Date.now()) / 1000;
  return seconds >= 0 ? seconds : undefined;
}

/** Reads `1.574s`, `7m12s` and `20ms`. */
function durationIn(text: string | undefined): number | undefined {
  const terms = [...(text ?? '').matchAll(/(?<!\d)(\d+(?:\.\d+)?) ?(ms|h|m|s)/g)];
  if (terms.length === 0) return undefined;
  return terms.reduce((sum, [, count, unit = '']) => sum + Number(count) * (UNIT_SECONDS[unit] ?? 0), 0);
}

function numberOf(value: unknown): number {
  return Number(scalarText(value));
}

function isText(value: unknown): value is string {
  return typeof value === 'string';
}
