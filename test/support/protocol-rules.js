// Each provider's rules for a request. They share no code with the model layer, so that they can judge it.
// A rule takes the body and `must(holds, what)`.

const NAME = /^[\w-]{1,64}$/;
const isText = (text) => typeof text === 'string' && /\S/.test(text);
const isObject = (value) => typeof value === 'object' && value !== null && !Array.isArray(value);
const occurrences = (body, field) => JSON.stringify(body).split(`"${field}":`).length - 1;

function parsed(json) {
  try {
    return JSON.parse(json);
  } catch {
    return undefined;
  }
}

/** Turns are `{ side, calls, results }`. A call has an `id`, `name` and `input`, and a result is the id that it answers. */
function pairing(turns, idForm, must) {
  must(turns[0]?.side === 'user' && !turns[0].results?.length, 'the user speaks first');
  must(turns.at(-1)?.side === 'user', 'the assistant does not speak last');
  const seen = new Set();
  let open = [];
  for (const { calls = [], results = [] } of turns) {
    must(results.length > 0 || open.length === 0, 'results follow their calls directly');
    for (const id of results) must(open.shift() === id, 'each result answers the next open call');
    for (const { id, name, input } of calls) {
      must(!idForm || (idForm.test(id ?? '') && !seen.has(id)), `a call's id is unique and like ${idForm}`);
      must(NAME.test(name), "a call's name is plain");
      must(isObject(input), "a call's arguments are an object");
      seen.add(id);
    }
    if (calls.length > 0) open = calls.map((call) => call.id);
  }
  must(open.length === 0, 'every call has a result');
}

function alternation(messages, must) {
  const alternates = messages.every(({ role }, at) => role === (at % 2 === 0 ? 'user' : 'assistant'));
  must(alternates, 'user and assistant alternate');
}

function chat({ messages }, idForm, must) {
  const talk = messages.slice(messages[0]?.role === 'system' ? 1 : 0);
  for (const { role, content, tool_calls } of talk) {
    const pieces = Array.isArray(content) ? content : [{ type: 'text', text: content }];
    must(['user', 'assistant', 'tool'].includes(role), 'only the first message is the system prompt');
    must(tool_calls || pieces.some((piece) => isText(piece.text)), 'no message is empty');
    must(tool_calls?.length !== 0, 'no list of calls is empty');
    must(role === 'user' || pieces.every((piece) => piece.type !== 'image_url'), 'only the user sends images');
  }
  const turns = talk.map(({ role, tool_calls, tool_call_id }) => ({
    side: role === 'assistant' ? 'assistant' : 'user',
    calls: tool_calls?.map(({ id, function: f }) => ({ id, name: f.name, input: parsed(f.arguments) })),
    results: role === 'tool' ? [tool_call_id] : [],
  }));
  pairing(turns, idForm, must);
}

export function openaiChat(body, must) {
  chat(body, /^.{1,40}$/s, must);
  must(body.tools?.length !== 0, 'no list of tools is empty');
}

export function mistralChat(body, must) {
  chat(body, /^[a-zA-Z\d]{9}$/, must);
  must(!/tool,user/.test(body.messages.map(({ role }) => role).join()), 'the user does not follow a result');
}

export function deepseekChat(body, must) {
  chat(body, /./s, must);
  for (const { tool_calls, reasoning_content, content } of body.messages) {
    must(!tool_calls || typeof reasoning_content === 'string', 'a reply with calls has its reasoning_content');
    must(!Array.isArray(content), 'there are no images');
  }
}

export function prompted(body, must) {
  chat(body, undefined, must);
  must(!body.tools && body.messages.every((message) => !message.tool_calls), 'there are no native tools or calls');
  alternation(
    body.messages.filter(({ role }) => role !== 'system'),
    must,
  );
}

export function responses({ input, store }, must) {
  must(store === false, 'nothing is stored');
  const turns = [];
  for (const [at, item] of input.entries()) {
    const isAssistants = (other) => other?.role === 'assistant' || /^(function_call|reasoning)$/.test(other?.type);
    must(!item.id, 'no item refers to the store');
    must(!item.role || isText(item.content) || isText(item.content?.[0]?.text), 'no message is empty');
    if (item.type === 'reasoning') {
      must(isText(item.encrypted_content) && Array.isArray(item.summary), 'reasoning is encrypted and has a summary');
      must(isAssistants(input[at + 1]), 'reasoning is followed by what it led to');
    }
    if (!isAssistants(item)) turns.push({ side: 'user', results: item.call_id ? [item.call_id] : [] });
    else if (turns.at(-1)?.side !== 'assistant') turns.push({ side: 'assistant', calls: [] });
    if (item.type === 'function_call') {
      turns.at(-1).calls.push({ id: item.call_id, name: item.name, input: parsed(item.arguments) });
    }
  }
  pairing(turns, /^.{1,64}$/s, must);
}

export function anthropic(body, must) {
  const { messages, thinking, max_tokens, temperature } = body;
  const ofType = (content, type) => content.filter((block) => block.type === type);
  alternation(messages, must);
  for (const { content } of messages) {
    const results = ofType(content, 'tool_result');
    must(content.length > 0 && ofType(content, 'text').every(({ text }) => isText(text)), 'no turn or text is empty');
    must(
      results.every((result, at) => content[at] === result),
      'results come first in their turn',
    );
    must(
      results.every((result) => result.content.length > 0),
      'no result is empty',
    );
    must(
      ofType(content, 'thinking').every(({ signature }) => isText(signature)),
      'thinking is signed',
    );
    must(!/thinking/.test(content.at(-1)?.type), 'no turn ends in thinking');
  }
  const turns = messages.map(({ role, content }) => ({
    side: role,
    calls: ofType(content, 'tool_use'),
    results: ofType(content, 'tool_result').map((result) => result.tool_use_id),
  }));
  pairing(turns, NAME, must);
  must(occurrences(body, 'cache_control') <= 4, 'there are at most four cache marks');
  if (thinking?.type !== 'enabled') return;
  must(thinking.budget_tokens >= 1024 && thinking.budget_tokens < max_tokens, 'the budget is within the output limit');
  must(temperature === undefined, 'thinking has no temperature');
  const loopStart = turns.findLastIndex(({ side, results }) => side === 'user' && results.length === 0) + 1;
  const opener = messages[loopStart]?.content[0];
  must(!opener || /thinking/.test(opener.type), 'the tool loop under way began with thinking');
}

/** Converse has Anthropic's rules under other names. */
export function bedrockClaude(body, must) {
  const translated = ({ text, toolUse, toolResult, reasoningContent, image }) => {
    if (toolUse) return [{ type: 'tool_use', id: toolUse.toolUseId, ...toolUse }];
    if (toolResult) return [{ type: 'tool_result', tool_use_id: toolResult.toolUseId, content: toolResult.content }];
    if (reasoningContent?.redactedContent) return [{ type: 'redacted_thinking' }];
    if (reasoningContent) return [{ type: 'thinking', ...reasoningContent.reasoningText }];
    if (image) return [{ type: 'image' }];
    return text === undefined ? [] : [{ type: 'text', text }];
  };
  const messages = body.messages.map(({ role, content }) => ({ role, content: content.flatMap(translated) }));
  const { maxTokens: max_tokens, temperature } = body.inferenceConfig;
  anthropic({ messages, max_tokens, temperature, thinking: body.additionalModelRequestFields?.thinking }, must);
  must(body.toolConfig || occurrences(body, 'toolUse') === 0, 'past calls need tools to be offered');
  must(occurrences(body, 'cachePoint') <= 4, 'there are at most four cache points');
}

export function bedrockLlama(body, must) {
  bedrockClaude(body, must);
  for (const { content } of body.messages) {
    const results = content.flatMap((block) => block.toolResult ?? []);
    must([0, content.length].includes(results.length), 'results have a turn to themselves');
    must(
      results.every((result) => !result.status && result.content.every((piece) => piece.text)),
      'results are plain',
    );
  }
  must(occurrences(body, 'cachePoint') === 0, 'there are no cache points');
}

/** Calls and results are paired by name and position. */
function gemini({ contents }, must) {
  const turns = contents.map(({ role, parts }) => ({
    side: role === 'model' ? 'assistant' : role,
    calls: parts.flatMap(({ functionCall: call }) =>
      call ? { ...call, id: `${call.name} ${call.id}`, input: call.args } : [],
    ),
    results: parts.flatMap(({ functionResponse: result }) => (result ? `${result.name} ${result.id}` : [])),
  }));
  pairing(turns, undefined, must);
  for (const [at, { role, parts }] of contents.entries()) {
    const { calls } = turns[at];
    must(role === 'user' || role === 'model', 'roles are user and model');
    must(parts.length > 0 && parts.every(({ text }) => text !== ''), 'no turn or text is empty');
    must(calls.length === 0 || contents[at - 1]?.role === 'user', "calls follow a user's turn");
    must(calls.length === 0 || contents[at + 1]?.parts.length === calls.length, 'the next turn is all the results');
  }
}

export function gemini3(body, must) {
  gemini(body, must);
  for (const { parts } of body.contents) {
    const first = parts.find((part) => part.functionCall);
    must(!first || isText(first.thoughtSignature), 'the first call of a reply is signed');
  }
}

export function vertexGemini2(body, must) {
  gemini(body, must);
  for (const { functionCall, functionResponse } of body.contents.flatMap(({ parts }) => parts)) {
    must(!functionCall?.id && !functionResponse?.id, 'calls and results have no ids');
    must(!functionResponse?.parts, 'results hold no images');
  }
}

export function ollama(body, must) {
  const stringified = ({ id, function: f }) => ({
    id,
    function: { name: f.name, arguments: JSON.stringify(f.arguments) },
  });
  const messages = body.messages.map((message) => ({ ...message, tool_calls: message.tool_calls?.map(stringified) }));
  chat({ messages }, /./s, must);
  must(
    messages.every(({ content }) => typeof content === 'string'),
    'content is a string',
  );
  must(
    messages.every(({ role, tool_name }) => role !== 'tool' || NAME.test(tool_name ?? '')),
    'results name their tool',
  );
  must(body.truncate === false && body.options.num_ctx > 0, 'the window is set and the prompt is never cut');
}
