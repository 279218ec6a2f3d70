// A provider that answers with exactly the bytes that a test gives it, for tests of the model layer itself.
import { vi } from 'vitest';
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
  const model = new Model(name, { apiKey: API_KEY, baseUrl: `${server.url}/v1`, env: {}, ...options });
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
