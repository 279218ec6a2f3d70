// A model that says what a test tells it to, over OpenAI's chat-completions protocol, on loopback.
import { listen } from './loopback.js';

export const call = (name, args) => ({ calls: [{ name, args }] });
export const sh = (command, more = {}) => call('terminal', { command, ...more });
export const edit = (command, path, more = {}) => call('file_editor', { command, path, ...more });
export const together = (...turns) => ({ calls: turns.flatMap(({ calls }) => calls) });
export const say = (text) => ({ text });
/** For a run that may lose a reply: the turn is chosen by how many results the request holds, not counting "not run". */
export function byProgress(turns) {
  const isResult = (message) => message.role === 'tool' && !textOf(message).startsWith('[not run');
  return Array(100).fill(({ requests }) => turns[requests.at(-1).body.messages.filter(isResult).length] ?? say('done'));
}
export const fail = (status, error, headers = {}) => ({ status, error, headers });

/**
 * Each request takes the next of `turns`, and past their end the model says "done". A turn is made by a function
 * above, or is `{ calls: [{ name, args | raw, id }], text, finish, usage, dropConnection, midway }`, or is a
 * function of the model so far that gives one. The stream waits half-way until `midway()` resolves.
 * Like a real provider it refuses a malformed history, and a prompt of more than
 * `window` tokens; a refused request takes no turn. `aside`, if given, answers the requests that offer no tools.
 */
export async function scriptedModel(turns, { window = Number.POSITIVE_INFINITY, aside } = {}) {
  const model = { url: '', requests: [], results: [], violations: [], asides: [], overflows: 0 };
  const answered = new Set();
  const server = await listen(async (request, raw, response) => {
    if (request.url !== '/v1/chat/completions') return refuse(response, fail(404, { message: 'No such route.' }));
    const body = JSON.parse(raw);
    const violation = violationIn(body.messages);
    if (violation) {
      model.violations.push(violation);
      return refuse(response, fail(400, { message: violation, type: 'invalid_request_error' }));
    }
    const tokens = Math.ceil(raw.length / 4);
    if (tokens > window) {
      model.overflows += 1;
      const message = `This model's maximum context length is ${window} tokens. The messages hold ${tokens} tokens.`;
      return refuse(response, fail(400, { message, code: 'context_length_exceeded' }));
    }
    for (const message of body.messages) {
      if (message.role !== 'tool' || answered.has(message.tool_call_id)) continue;
      answered.add(message.tool_call_id);
      model.results.push(textOf(message));
    }
    const isAside = aside && !body.tools;
    const index = (isAside ? model.asides : model.requests).push({ body, raw, headers: request.headers }) - 1;
    const next = isAside ? aside : (turns[index] ?? say('done'));
    const turn = typeof next === 'function' ? await next(model) : next;
    if (turn.status) return refuse(response, turn);
    const usage = { prompt_tokens: tokens, completion_tokens: 20, total_tokens: tokens + 20 };
    stream(response, body, { usage, ...turn }, index);
  });
  model.url = `${server.url}/v1`;
  return model;
}

function textOf({ content }) {
  return typeof content === 'string' ? content : (content ?? []).map((part) => part.text ?? '').join('');
}

function violationIn(messages) {
  const used = new Set();
  const waiting = new Set();
  for (const message of messages) {
    if (!textOf(message).isWellFormed()) return 'A message holds half a surrogate pair.';
    if (message.role === 'tool') {
      if (!waiting.delete(message.tool_call_id)) return `Result ${message.tool_call_id} answers no open call.`;
      continue;
    }
    if (waiting.size > 0) break;
    if (!textOf(message) && !message.tool_calls?.length) return `A ${message.role} message is empty.`;
    for (const { id, function: called } of message.tool_calls ?? []) {
      if (!id || used.has(id)) return `The call id "${id}" is empty or used twice.`;
      if (!isObjectText(called.arguments)) return `The arguments of call ${id} are not a JSON object.`;
      used.add(id);
      waiting.add(id);
    }
  }
  return waiting.size > 0 ? `Call ${[...waiting][0]} has no result.` : undefined;
}

function isObjectText(text) {
  try {
    return JSON.parse(text)?.constructor === Object;
  } catch {
    return false;
  }
}

function refuse(response, { status, error, headers }) {
  response.writeHead(status, { 'content-type': 'application/json', ...headers }).end(JSON.stringify({ error }));
}

async function stream(response, body, turn, index) {
  const calls = turn.calls?.map(({ name, args, raw, id }, position) => ({
    index: position,
    id: id ?? `call_${index}_${position}`,
    type: 'function',
    function: { name, arguments: raw ?? JSON.stringify(args) },
  }));
  const chunk = (fields) => `data: ${JSON.stringify({ id: `reply-${index}`, model: body.model, ...fields })}\n\n`;
  const delta = { role: 'assistant', content: turn.text ?? null, tool_calls: calls };
  const opening = chunk({ choices: [{ index: 0, delta, finish_reason: null }] });
  response.writeHead(200, { 'content-type': 'text/event-stream' });
  if (turn.dropConnection) {
    response.write(opening, () => response.destroy());
    return;
  }
  const finish = turn.finish ?? (calls ? 'tool_calls' : 'stop');
  const closing = chunk({ choices: [{ index: 0, delta: {}, finish_reason: finish }] });
  const counts = body.stream_options?.include_usage ? chunk({ choices: [], usage: turn.usage }) : '';
  const whole = `${opening}${closing}${counts}data: [DONE]\n\n`;
  const sent = turn.midway ? opening.length : 0;
  if (turn.midway) await new Promise((written) => response.write(opening, written)).then(turn.midway);
  response.end(whole.slice(sent));
}
