// The log as a model is shown it. It only ever grows at the end, and is a valid history whatever the log holds:
// every call has one result, directly after its reply, and no result stands without its call.
import type { Event, EventOf } from '../events/events.js';
import { isJsonObject, parseJson } from '../events/json.js';
import { type Call, callsOf } from '../events/reply.js';
import type { Message } from '../model/messages.js';
import { readArguments, resolveName } from '../model/repair.js';

const LOST_RESULT = 'The result of this call is missing from the log, so its outcome is unknown.';

export class History {
  readonly messages: Message[] = [];
  #toolNames: string[] = [];
  #callIds = new Set<string>();
  #unanswered = new Set<string>();
  /** Messages that came between a call and its result. */
  #held: Message[] = [];

  hasCall(id: string): boolean {
    return this.#callIds.has(id);
  }

  add(event: Event): void {
    switch (event.type) {
      case 'instructions':
        this.#toolNames = event.tools.map((tool) => tool.name);
        break;
      case 'message':
      case 'notice':
        this.#held.push({ role: 'user', text: event.text });
        break;
      case 'reply':
        this.#addReply(event);
        break;
      case 'observation':
        this.#answer(event.callId, event.text, event.observation.kind === 'error');
        break;
    }
    this.#releaseHeld();
  }

  #addReply({ parts, model }: EventOf<'reply'>): void {
    for (const callId of this.#unanswered) this.#answer(callId, LOST_RESULT, true);
    this.#releaseHeld();
    const replayed = parts.map((part) => (part.type === 'call' ? replayable(part, this.#toolNames) : part));
    this.messages.push({ role: 'assistant', parts: replayed, model });
    for (const { id } of callsOf({ parts })) {
      this.#callIds.add(id);
      this.#unanswered.add(id);
    }
  }

  #answer(callId: string, text: string, isError: boolean): void {
    if (this.#unanswered.delete(callId)) this.messages.push({ role: 'tool', callId, text, isError });
  }

  #releaseHeld(): void {
    if (this.#unanswered.size === 0) this.messages.push(...this.#held.splice(0));
  }
}

/** Providers refuse a history with a call whose name is odd or whose arguments are not a JSON object. */
function replayable(call: Call, toolNames: string[]): Call {
  const name = resolveName(call.name, toolNames) ?? (call.name.replace(/[^\w-]/g, '_').slice(0, 64) || 'unnamed');
  if (isJsonObject(parseJson(call.arguments))) return { ...call, name };
  const mended = readArguments(call.arguments);
  return { ...call, name, arguments: JSON.stringify('input' in mended ? mended.input : {}) };
}
