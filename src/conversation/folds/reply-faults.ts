// A reply with no call ends the turn, unless it has one of these faults. Then the model is told, and tries again.
import { callsOf, type Reply, type ToolSpec, textOf } from '../../events/reply.js';

export interface ReplyFault {
  /** For the user: what the model did. */
  cause: string;
  /** For the model: what to do instead. */
  nudge: string;
}

/** What chat templates wrap a call in. It reaches us as text when the server fails to parse it. */
const CALL_MARKUP = /<tool_call>|<function[=>]|<function_calls>|<invoke name=|\[TOOL_CALLS\]|<\|python_tag\|>/;
const NAMED = /"(?:name|function|tool)"\s*:\s*"([\w-]{1,64})"/g;
const ARGUMENTS = /"(?:arguments|parameters|args|input)"\s*:/;
/** Reasoning that the server has left in the text. */
const THINKING = /^\s*<think(?:ing)?>[\s\S]*?(?:<\/think(?:ing)?>|$)/;

/** Prose about a tag keeps it in backticks. */
function holdsCall(text: string, tools: readonly ToolSpec[]): boolean {
  if (CALL_MARKUP.test(text.replace(/`[^`\n]{1,200}`/g, ''))) return true;
  const names = [...text.matchAll(NAMED)].map(([, name]) => name);
  return ARGUMENTS.test(text) && tools.some(({ name }) => names.includes(name));
}

export function faultOf(reply: Reply, tools: readonly ToolSpec[]): ReplyFault | undefined {
  if (callsOf(reply).length > 0) return undefined;
  const text = textOf(reply).replace(THINKING, '').trim();
  const detail = reply.detail ? ` (${reply.detail})` : '';
  switch (reply.ending) {
    case 'filtered':
      return {
        cause: `The provider's content filter blocked the reply${detail}.`,
        nudge: 'Your reply was blocked by a content filter. Go on another way, or call finish with outcome "blocked".',
      };
    case 'malformed_call':
      return {
        cause: `The provider could not parse the model's tool call${detail}.`,
        nudge: `Your tool call was malformed and did not run${detail}. Send it again, following the tool's schema.`,
      };
    case 'length':
      return {
        cause: 'The reply was cut off at the output limit, which --max-output-tokens can raise.',
        nudge: 'Your reply was cut off at the output limit. Carry on, in smaller pieces.',
      };
  }
  if (text === '') {
    return {
      cause: 'The model sent an empty reply.',
      nudge: 'Your reply was empty. Go on with the task by calling a tool, or call finish.',
    };
  }
  if (holdsCall(text, tools)) {
    return {
      cause:
        'The model wrote a tool call as text. Check that the server has a chat template with tools ' +
        '(llama.cpp: --jinja) and a context window that holds the whole prompt, or use --tool-calls prompted.',
      nudge: 'You wrote a tool call as text, so it did not run. Make a real tool call, with valid JSON arguments.',
    };
  }
  return undefined;
}
