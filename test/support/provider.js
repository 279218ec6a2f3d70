// A provider that answers with exactly the bytes that a test gives it, for tests of the model layer itself.
import { createHash } from 'node:crypto';
import { vi } from 'vitest';
import { describeImage } from '../../src/model/images.js';
import { Model } from '../../src/model/model.js';
import { listen } from './loopback.js';
import { API_KEY } from './scratch.js';

export const HELLO = { system: 'Be brief.', tools: [], messages: [{ role: 'user', text: 'Hello.' }] };

export const frames = (...events) =>
  events.map((event) => `data: ${typeof event === 'string' ? event : JSON.stringify(event)}\n\n`).join('');
export const stream = (...events) => ({ body: frames(...events) });
export const json = (body, status = 200, headers = {}) => ({ status, headers, body: JSON.stringify(body) });
export const refusal = (status, message, more = {}, headers = {}) =>
  json({ error: { message, ...more } }, status, headers);

export const delta = (delta, finish_reason = null) => ({ choices: [{ delta, finish_reason }] });
export const chatSays = (content, usage) => stream(delta({ content }, 'stop'), { choices: [], usage }, '[DONE]');
export const claudeSays = (text) => json({ content: [{ type: 'text', text }], stop_reason: 'end_turn' });

export const geminiChunk = (parts, finishReason, more = {}) => ({
  candidates: [{ content: { parts }, finishReason }],
  ...more,
});
export const lines = (...objects) => ({ body: objects.map((object) => `${JSON.stringify(object)}\n`).join('') });

/** AWS's binary stream of `{ type: payload }` events. A type that ends in "Exception" is sent as one. */
export function awsStream(...events) {
  const header = (name, value) => [name.length, ...Buffer.from(name), 7, 0, value.length, ...Buffer.from(value)];
  const frame = ([type, payload]) => {
    const kind = type.endsWith('Exception') ? 'exception' : 'event';
    const headers = Buffer.from([...header(`:${kind}-type`, type), ...header(':message-type', kind)]);
    const bytes = Buffer.concat([Buffer.alloc(12), headers, Buffer.from(JSON.stringify(payload)), Buffer.alloc(4)]);
    bytes.writeUInt32BE(bytes.length, 0);
    bytes.writeUInt32BE(headers.length, 4);
    return bytes;
  };
  return { body: Buffer.concat(events.flatMap(Object.entries).map(frame)) };
}

/** A plain reply, in the protocol that the model speaks. */
export function saying(name, text = 'Hi.') {
  if (name.includes('/responses/')) return json({ output: [{ type: 'message', content: [{ text }] }] });
  if (/^(anthropic\/|vertex_ai\/claude)/.test(name)) return claudeSays(text);
  if (/^(gemini|vertex_ai)\//.test(name)) return stream(geminiChunk([{ text }], 'STOP'));
  if (name.startsWith('ollama')) return lines({ message: { content: text }, done: true });
  if (name.startsWith('bedrock')) return json({ output: { message: { content: [{ text }] } }, stopReason: 'end_turn' });
  return chatSays(text);
}

/** The answer, a few bytes at a time, so that characters and frames are split between reads. */
export const trickled =
  ({ status = 200, headers, body }, size = 7) =>
  async (response) => {
    const bytes = Buffer.from(body);
    response.writeHead(status, headers);
    for (let at = 0; at < bytes.length; at += size) {
      response.write(bytes.subarray(at, at + size));
      await new Promise(setImmediate);
    }
    response.end();
  };

const blobs = new Map();
export const readBlob = async (hash) => blobs.get(hash);

/** The start of a PNG, kept for `readBlob`. */
export function picture(width, height = 1) {
  const bytes = Buffer.from('\x89PNG\r\n\x1a\n\0\0\0\rIHDR........', 'latin1');
  bytes.writeUInt32BE(width, 16);
  bytes.writeUInt32BE(height, 20);
  const blob = createHash('sha256').update(bytes).digest('hex');
  blobs.set(blob, bytes);
  return { blob, ...describeImage(bytes) };
}
export const base64Of = ({ blob }) => blobs.get(blob).toString('base64');

export const LS = { name: 'ls', description: 'Lists files.', parameters: { type: 'object', properties: {} } };

/** The request that follows a reply, with a result for each call. Calls with no id get one, as in a conversation. */
export function answered(request, { parts, model }, result = {}) {
  const named = parts.map((part, k) =>
    part.type === 'call' ? { ...part, id: part.id || `c${request.messages.length}_${k}` } : part,
  );
  const calls = named.filter((part) => part.type === 'call');
  const results = calls.map(({ id }) => ({ role: 'tool', callId: id, text: 'Done.', isError: false, ...result }));
  const after = calls.length > 0 ? results : [{ role: 'user', text: 'More.' }];
  return { ...request, messages: [...request.messages, { role: 'assistant', parts: named, model }, ...after] };
}

/** Each request takes the next answer, and the last one repeats. An answer may be a function of the response. */
export async function provider(name, answers, options = {}) {
  const requests = [];
  const server = await listen((request, raw, response) => {
    const { url, headers, socket } = request;
    const index = requests.push({ url, headers, raw, body: JSON.parse(raw), port: socket.remotePort }) - 1;
    const answer = answers[Math.min(index, answers.length - 1)];
    if (typeof answer === 'function') answer(response);
    else response.writeHead(answer.status ?? 200, answer.headers).end(answer.body);
  });
  const env = { GOOGLE_CLOUD_PROJECT: 'shop' };
  const model = new Model(name, { apiKey: API_KEY, baseUrl: `${server.url}/v1`, env, ...options });
  const heard = { deltas: [], retries: [], warnings: [] };
  const complete = (request = HELLO, more = {}) =>
    model.complete(request, {
      onDelta: (piece) => heard.deltas.push(piece),
      onWarning: (text) => void heard.warnings.push(text),
      onRetry(retry) {
        heard.retries.push(retry);
        skipWait(retry);
      },
      ...more,
    });
  return { ...server, ...heard, model, requests, complete };
}

/** For `onRetry`: the wait that follows passes on a fake clock. */
export function skipWait({ waitSeconds }) {
  vi.useFakeTimers({ toFake: ['setTimeout', 'clearTimeout'] });
  setImmediate(() => {
    vi.advanceTimersByTime(waitSeconds * 1000 + 1);
    vi.useRealTimers();
  });
}
