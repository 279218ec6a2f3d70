// Plays what real providers once sent through the model layer. GLOVEBOX_RECORDINGS names a folder of
// PROVIDER/NAME.json files, each `{ exchanges: [{ status, headers, body }] }`.
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { callsOf } from '../../src/events/reply.js';
import { answered, HELLO, LS, provider, saying, trickled } from '../support/provider.js';

const FOLDER = process.env.GLOVEBOX_RECORDINGS;

const MODELS = {
  anthropic: 'anthropic/claude-haiku-4-5',
  azure: 'azure/grok',
  deepseek: 'deepseek/deepseek-reasoner',
  gemini: 'gemini/gemini-3-pro-preview',
  groq: 'groq/openai/gpt-oss-120b',
  lmstudio: 'openai/responses/local',
  mistral: 'mistral/mistral-small-latest',
  // These were recorded on Ollama's chat completions, not on its own API.
  ollama: 'openai/qwen3',
  'openai-chat': 'openai/gpt-4o-mini',
  'openai-responses': 'openai/responses/gpt-5',
  openrouter: 'openrouter/anthropic/claude-haiku-4.5',
};

const TWO_TURNS = ['call', 'text', 'call', 'text'];
const KEY = { error: { kind: 'key' } };
const tooLong = (window) => ({ error: { isTooLong: true, window } });

/** For each exchange: the parts of a whole reply, another ending, an error, a wait, or what the next try leaves out. */
const OUTCOMES = {
  'anthropic/error-auth': [KEY],
  'anthropic/error-context-length': [tooLong(200_000)],
  'anthropic/parallel-tools': ['call call', 'text'],
  'anthropic/prompt-cache': ['text', 'text'],
  'anthropic/redacted-thinking-stream': ['reasoning reasoning text'],
  'anthropic/thinking-stream': ['reasoning text'],
  'anthropic/tool-no-args': ['text call'],
  'anthropic/tools-multi-turn-stream': TWO_TURNS,
  'azure/error-rate-limit': [{ waits: 1 }],
  'deepseek/error-context-length': [tooLong(1_048_565)],
  'deepseek/reasoning-tool-call': ['reasoning call'],
  'deepseek/thinking-tools': ['reasoning text call', 'reasoning text call call', 'reasoning text'],
  'gemini/error-auth': [KEY],
  'gemini/error-quota': [{ ...tooLong(1_000_000), promptWords: 1_000_000 }],
  'gemini/partial-args': [{ inputs: [{ location: 'Boston' }, { location: 'San Francisco' }] }],
  'gemini/thought-signature-stream': ['call', 'text'],
  'gemini/tools-multi-turn-stream': TWO_TURNS,
  'groq/error-tool-use-failed': [{ ending: 'malformed_call' }, 'reasoning call', 'reasoning text'],
  'groq/error-tool-use-failed-stream': [{ ending: 'malformed_call' }, 'reasoning call', 'reasoning text'],
  'groq/tool-call': ['call'],
  'lmstudio/responses-tool-call': ['reasoning text call'],
  'mistral/thinking-stream': ['reasoning text'],
  'mistral/tools-multi-turn-stream': TWO_TURNS,
  'ollama/error-context-length': [tooLong(undefined)],
  'ollama/parallel-tools': ['reasoning call call', 'reasoning text'],
  'ollama/tools-multi-turn-stream': ['reasoning call', 'text', 'reasoning call', 'text'],
  'openai-chat/azure-router': ['text'],
  'openai-chat/error-unsupported-role': [{ drops: '"role":"system"' }],
  'openai-chat/prompt-cache': ['text', 'text'],
  'openai-chat/tool-stream': ['call', 'text'],
  'openai-responses/apply-patch': ['call'],
  'openai-responses/encrypted-reasoning': ['reasoning call', 'call', 'call', 'text'],
  'openai-responses/error-context-length': [tooLong(undefined)],
  'openai-responses/error-in-stream': [{ error: { kind: 'credit' } }],
  'openai-responses/reasoning-history-error': ['reasoning text', { drops: '"type":"reasoning"' }, 'reasoning text'],
  'openai-responses/tool-stream': ['call', 'text'],
  'openrouter/error-auth': [KEY],
  'openrouter/error-in-stream': [{ ending: 'length' }],
  'openrouter/reasoning-stream': ['reasoning text'],
  'openrouter/tools-multi-turn-stream': TWO_TURNS,
};

/** Every value in a body by its path, less the indexes. It knows no protocol, so it can judge them all. */
function valuesIn(body) {
  const values = new Map();
  function walk(value, path) {
    values.set(path, [...(values.get(path) ?? []), value]);
    if (Array.isArray(value)) for (const item of value) walk(item, `${path}[]`);
    else if (value && typeof value === 'object') for (const key in value) walk(value[key], `${path}.${key}`);
  }
  const documents = body.trimStart().startsWith('{')
    ? [body]
    : [...body.matchAll(/^data: (\{.*)/gm)].map(([, json]) => json);
  for (const json of documents.map((each) => JSON.parse(each))) walk(json, json.type ?? '');
  const at = (pattern) => [...values].filter(([path]) => pattern.test(path)).map(([, found]) => found);
  function together(found) {
    const strings = found.filter((value) => typeof value === 'string');
    return (strings.length > 0 ? strings : found.map((value) => JSON.stringify(value))).join('');
  }
  return {
    /** What arrived at each path, put together. */
    joined: at(/./).map((found) => together(found).replace(/\s/g, '')),
    last: (pattern) => at(pattern).flat().findLast(Boolean) ?? 0,
  };
}

function expectFaithful({ parts, usage }, body) {
  const { joined, last } = valuesIn(body);
  for (const type of ['text', 'reasoning', 'call']) {
    const written = parts.filter((part) => part.type === type).map((part) => part.arguments ?? part.text);
    if (written.join('')) expect(joined).toContain(written.join('').replace(/\s/g, ''));
  }
  for (const call of callsOf({ parts })) {
    expect(JSON.parse(call.arguments)).toBeTypeOf('object');
    expect(body).toContain(call.name || 'a name');
    expect(body).toContain(call.id);
  }
  const cachedApart = last(/usage\.cache_read_input_tokens$/) + last(/usage\.cache_creation_input_tokens$/);
  expect(usage).toMatchObject({
    prompt: last(/usage\.(input|prompt)_tokens$|promptTokenCount$/) + cachedApart,
    completion: last(/usage\.(output|completion)_tokens$|candidatesTokenCount$/) + last(/thoughtsTokenCount$/),
    cacheRead: last(/(cache_read_input|cached)_tokens$|cachedContentTokenCount$/),
    cacheWrite: last(/(cache_creation_input|cache_write)_tokens$/),
  });
}

/** The last signature of each kind that a reply came with. */
function signaturesIn(body) {
  const { last } = valuesIn(body);
  return [/\.signature$/, /thoughtSignature$/, /output\[\]\.encrypted_content$/, /content_block\.data$/]
    .map(last)
    .filter(Boolean);
}

const recordings = readdirSync(FOLDER, { recursive: true })
  .filter((file) => file.endsWith('.json'))
  .map((file) => file.replace(/\.json$/, ''))
  .sort();

test('the folder holds recordings', () => {
  expect(recordings).not.toEqual([]);
});

test.each(recordings)('%s', async (recording) => {
  const { exchanges } = JSON.parse(readFileSync(join(FOLDER, `${recording}.json`), 'utf8'));
  expect(OUTCOMES[recording], 'Add its outcomes to this test.').toHaveLength(exchanges.length);
  const name = MODELS[recording.split('/')[0]];
  let request = { ...HELLO, tools: [LS] };
  for (const [index, exchange] of exchanges.entries()) {
    const outcome = OUTCOMES[recording][index];
    const { complete, requests, retries } = await provider(name, [trickled(exchange, 61), saying(name)]);
    if (outcome.error) {
      const system = 'word '.repeat(outcome.promptWords ?? 1);
      await expect(complete({ ...request, system })).rejects.toMatchObject(outcome.error);
      expect(requests).toHaveLength(1);
      continue;
    }
    const reply = await complete(request);
    expect(retries.map(({ waitSeconds }) => waitSeconds)).toEqual(outcome.waits ? [outcome.waits] : []);
    expect(requests).toHaveLength(outcome.waits || outcome.drops ? 2 : 1);
    expect(reply.ending).toBe(outcome.ending ?? 'complete');
    if (outcome.drops) expect(requests.map(({ raw }) => raw.includes(outcome.drops))).toEqual([true, false]);
    if (outcome.inputs) expect(callsOf(reply).map((call) => JSON.parse(call.arguments))).toEqual(outcome.inputs);
    if (typeof outcome === 'string') {
      expect(reply.parts.map(({ type }) => type).join(' ')).toBe(outcome);
      expectFaithful(reply, exchange.body);
    }
    request = answered(request, reply);
    await complete(request);
    for (const signature of signaturesIn(exchange.body)) expect(requests.at(-1).raw).toContain(signature);
  }
});
