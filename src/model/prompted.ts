// Tool calls for a model that has none of its own: the tools are described in the prompt, and calls and results
// are text. The form is the one that most open models have met in training.
import { isJsonObject, parseJson } from '../events/json.js';
import type { Call, ReplyPart, ToolSpec } from '../events/reply.js';
import type { Shown } from './protocol.js';
import { remembered } from './remembered.js';
import { firstObject, readArguments, resolveName } from './repair.js';

const HOW_TO_CALL = `To call a tool, write one JSON object between these tags:

<tool_call>
{"name": "the tool's name", "arguments": {"a parameter": "its value"}}
</tool_call>

You may make several calls in one reply. Then stop: the results come in the next message, each in <tool_response> tags. Never write a result yourself.`;

const describeTool = remembered(({ name, description, parameters }: ToolSpec) =>
  JSON.stringify({ name, description, parameters }),
);

export function describeTools(tools: readonly ToolSpec[]): string {
  if (tools.length === 0) return '';
  return `# Tools\n\n<tools>\n${tools.map(describeTool).join('\n')}\n</tools>\n\n${HOW_TO_CALL}`;
}

const worded = remembered((message: Shown): Shown => {
  if (message.role === 'user') return message;
  if (message.role === 'tool') {
    return { role: 'user', text: `<tool_response>\n${message.text}\n</tool_response>`, pictures: message.pictures };
  }
  const said = message.parts.filter((part) => part.type !== 'reasoning');
  const text = said.map((part) => (part.type === 'call' ? writtenCall(part) : part.text)).join('\n');
  const reasoning = message.parts.filter((part) => part.type === 'reasoning');
  return { role: 'assistant', parts: [...reasoning, { type: 'text', text }] };
});

function writtenCall(call: Call): string {
  return `<tool_call>\n{"name": ${JSON.stringify(call.name)}, "arguments": ${call.arguments}}\n</tool_call>`;
}

type Said = Extract<Shown, { role: 'user' }>;

/** Remembered by both, since a condensation may put another message before the second. */
const joinerFor = remembered((first: Said) =>
  remembered(
    (second: Said): Said => ({
      role: 'user',
      text: `${first.text}\n\n${second.text}`,
      pictures: [...first.pictures, ...second.pictures],
    }),
  ),
);

/** The templates of such models often insist that the sides alternate, so adjacent messages become one. */
export function inWords(history: readonly Shown[]): Shown[] {
  const messages: Shown[] = [];
  for (const message of history.map((each) => worded(each))) {
    const last = messages.at(-1);
    if (last?.role === 'user' && message.role === 'user') messages[messages.length - 1] = joinerFor(last)(message);
    else messages.push(message);
  }
  return messages;
}

const CALL_START = /<tool_call>\s*(?:```(?:json)?\s*)?(?=\{)/;
const CALL_HEAD = /^\{\s*"name"\s*:\s*"([^"\\]*)"\s*,\s*"(?:arguments|parameters)"\s*:\s*/;

/** A reply's parts, with the calls that its text holds. */
export function withCallsRead(parts: readonly ReplyPart[], tools: readonly ToolSpec[]): ReplyPart[] {
  return parts.flatMap((part) =>
    part.type === 'text' ? (taggedCalls(part.text) ?? bareCall(part.text, tools) ?? part) : part,
  );
}

/** What follows a result that the model made up rests on that result, so it is dropped. */
function taggedCalls(text: string): ReplyPart[] | undefined {
  // Some servers leave reasoning in the text, and a call that is only thought of must not run.
  const thought = /^\s*<think>[\s\S]*?(<\/think>|$)/.exec(text)?.[0] ?? '';
  let rest = text.slice(thought.length);
  let start = CALL_START.exec(rest);
  if (!start) return undefined;
  const lead = `${thought}${rest.slice(0, start.index)}`.trim();
  const parts: ReplyPart[] = lead ? [{ type: 'text', text: lead }] : [];
  while (start) {
    const written = rest.slice(start.index + start[0].length);
    rest = firstObject(written)?.rest ?? '';
    parts.push(callFrom(written.slice(0, written.length - rest.length)));
    start = CALL_START.exec(rest);
    if (start && rest.slice(0, start.index).includes('<tool_response')) break;
  }
  return parts;
}

/** Small models forget the tags. It counts only as the whole reply, and for a tool that exists. */
function bareCall(text: string, tools: readonly ToolSpec[]): Call | undefined {
  const written = text.trim().replace(/^```\w*\s*|```$/g, '');
  const name = CALL_HEAD.exec(written)?.[1] ?? '';
  const names = tools.map((tool) => tool.name);
  const isWhole = !firstObject(written)?.rest.trim();
  return isWhole && resolveName(name, names) ? callFrom(written) : undefined;
}

/** A call that is cut off or garbled keeps its faulty arguments, so that it is answered as such and never run. */
function callFrom(written: string): Call {
  const read = readArguments(written);
  if (!('input' in read)) {
    const name = /"name"\s*:\s*"([^"\\]*)"/.exec(written)?.[1] ?? '';
    return { type: 'call', id: '', name, arguments: written };
  }
  const { name, arguments: given, parameters, ...loose } = read.input;
  const input = given ?? parameters ?? loose;
  const json = typeof input === 'string' && isJsonObject(parseJson(input)) ? input : JSON.stringify(input);
  return { type: 'call', id: '', name: typeof name === 'string' ? name : '', arguments: json };
}
