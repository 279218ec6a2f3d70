// Makes a history fit for one model, whichever models wrote it, so that a protocol has only to spell it. A message
// is shown as the same object in every request, which lets the protocol encode it once.
import { isJsonObject, parseJson } from '../events/json.js';
import { type Call, callsOf, type ReplyPart, type ToolSpec } from '../events/reply.js';
import type { Illustrated } from './album.js';
import { describeTools, inWords } from './prompted.js';
import type { Prompt, Recipient, Shown } from './protocol.js';
import { toJson } from './protocols/wire.js';
import { remembered } from './remembered.js';

type Result = Extract<Shown, { role: 'tool' }>;
export type Presenter = (system: string, tools: readonly ToolSpec[], history: readonly Illustrated[]) => Prompt;

/** Providers refuse an empty message, and the turns have to keep their order. */
const NOTHING = '(empty)';
const GO_ON: Shown = { role: 'user', text: 'Go on.', pictures: [] };
const NOTED: Shown = { role: 'assistant', parts: [{ type: 'text', text: 'Noted.' }] };

export function presenterFor(recipient: Recipient): Presenter {
  const { dialect } = recipient;
  const fit = remembered((message: Illustrated, calls: readonly Call[]) => fitted(message, calls, recipient));
  const open = remembered((_first: Shown): { system?: string; opening?: Shown } => ({}));

  /** Templates with no system role also want the sides to alternate, so the two texts become one message. */
  function openedWith(system: string, [first = GO_ON, ...rest]: readonly Shown[]): Shown[] {
    if (first.role !== 'user') return [{ role: 'user', text: system, pictures: [] }, first, ...rest];
    const known = open(first);
    if (known.system !== system || !known.opening) known.opening = { ...first, text: `${system}\n\n${first.text}` };
    known.system = system;
    return [known.opening, ...rest];
  }

  return (instructions, tools, history) => {
    const asText = dialect.prompted || (dialect.callsNeedTools && tools.length === 0);
    let messages = inCallOrder(history, fit);
    if (asText) messages = inWords(messages);
    else if (!dialect.imagesInResults) messages = withPicturesApart(messages);
    messages = withTurnsKept(messages, dialect.userAfterTool);
    const system = [instructions, asText ? describeTools(tools) : ''].filter((text) => /\S/.test(text)).join('\n\n');
    const offered = asText ? [] : tools;
    if (!system || dialect.systemRole) return { system, tools: offered, messages };
    return { system: '', tools: offered, messages: openedWith(system, messages) };
  };
}

/** Gemini and Ollama pair a result with its call by position. */
function inCallOrder(history: readonly Illustrated[], fit: (message: Illustrated, calls: Call[]) => Shown): Shown[] {
  const messages: Shown[] = [];
  let calls: Call[] = [];
  let firstResultAt = 0;
  for (const [at, message] of history.entries()) {
    if (message.role === 'assistant') {
      calls = callsOf(message);
      firstResultAt = at + 1;
    }
    const position = message.role === 'tool' ? calls.findIndex((call) => call.id === message.callId) : -1;
    messages[position < 0 ? at : firstResultAt + position] = fit(message, calls);
  }
  return messages.filter(Boolean);
}

function fitted(message: Illustrated, calls: readonly Call[], { name, dialect }: Recipient): Shown {
  if (message.role === 'assistant') {
    const own = message.model === name ? message.parts : message.parts.flatMap(withoutSignature);
    const parts = own
      .filter((part) => part.type !== 'text' || /\S/.test(part.text))
      .map((part) => (part.type === 'call' ? validCall(part, dialect.callIds) : part));
    // A turn may be neither empty nor end in reasoning.
    const endsWell = parts.at(-1)?.type === 'text' || parts.some((part) => part.type === 'call');
    return { role: 'assistant', parts: endsWell ? parts : [...parts, { type: 'text', text: NOTHING }] };
  }
  const text = /\S/.test(message.text) ? message.text : NOTHING;
  const pictures = message.pictures ?? [];
  if (message.role === 'user') return { role: 'user', text, pictures };
  const tool = validName(calls.find((call) => call.id === message.callId)?.name ?? '');
  const callId = validId(message.callId, dialect.callIds);
  return { role: 'tool', callId, name: tool, text, isError: message.isError, pictures };
}

function withoutSignature(part: ReplyPart): ReplyPart[] {
  return part.type === 'reasoning' ? [] : [{ ...part, opaque: undefined }];
}

function validCall(call: Call, idForm: RegExp): Call {
  const input = parseJson(call.arguments);
  // The server parses the arguments in turn, and would find half a surrogate pair in an escape.
  const isSound = isJsonObject(input) && !/\\ud[89a-f]/i.test(call.arguments);
  const json = isSound ? call.arguments : toJson(isJsonObject(input) ? input : {});
  return { ...call, id: validId(call.id, idForm), name: validName(call.name), arguments: json };
}

/** A model may have called a tool by a name that no provider accepts back. */
function validName(name: string): string {
  return name.replace(/[^\w-]/g, '_').slice(0, 64) || 'unnamed';
}

/** `id` if it has the `form`, else nine letters and digits that depend on nothing else, so a result finds its call. */
function validId(id: string, form: RegExp): string {
  if (form.test(id)) return id;
  // FNV-1a, 64 bits.
  let hash = 0xcbf29ce484222325n;
  for (const byte of Buffer.from(id)) hash = BigInt.asUintN(64, (hash ^ BigInt(byte)) * 0x100000001b3n);
  return hash.toString(36).padStart(9, '0').slice(-9);
}

const partedFromPictures = remembered((result: Result): [Shown, Shown] => [
  { ...result, pictures: [] },
  { role: 'user', text: `Images from the call ${result.callId} of ${result.name}:`, pictures: result.pictures },
]);

/** Nothing may come between the results of one reply, so their pictures follow the last of them. */
function withPicturesApart(history: readonly Shown[]): Shown[] {
  const messages: Shown[] = [];
  const waiting: Shown[] = [];
  for (const message of history) {
    if (message.role !== 'tool') messages.push(...waiting.splice(0), message);
    else if (message.pictures.length === 0) messages.push(message);
    else {
      const [result, pictures] = partedFromPictures(message);
      messages.push(result);
      waiting.push(pictures);
    }
  }
  return [...messages, ...waiting];
}

function withTurnsKept(history: readonly Shown[], userAfterTool: boolean): Shown[] {
  const messages: Shown[] = [];
  const lastRole = (): Shown['role'] => messages.at(-1)?.role ?? 'assistant';
  for (const message of history) {
    if (message.role === 'assistant' && lastRole() === 'assistant') messages.push(GO_ON);
    if (message.role === 'user' && lastRole() === 'tool' && !userAfterTool) messages.push(NOTED);
    messages.push(message);
  }
  return lastRole() === 'assistant' ? [...messages, GO_ON] : messages;
}
