// Writes a history as our events. Every call ends with a result, so nothing that a log asks for is ever run.
import { createHash } from 'node:crypto';
import { MAX_IMAGE_BYTES } from '../../../conversation/calls/pictures.js';
import { DEFAULT_SETTINGS } from '../../../conversation/settings.js';
import type { Action } from '../../../events/actions.js';
import type { BodyOf, Event, EventBody } from '../../../events/events.js';
import type { Image } from '../../../events/image.js';
import { isJsonObject, type JsonObject, scalarText } from '../../../events/json.js';
import type { ReplyPart } from '../../../events/reply.js';
import { sourceOf } from '../../../events/source.js';
import { firstCharacters, lastCharacters, withCommas } from '../../../host/text.js';
import { describeImage } from '../../../model/images.js';
import type { CallStep, Charge, Entry, History, ResultStep, Speech, Step } from './steps.js';
import { ownCall, ownResult } from './tools.js';

const MAX_RESULT_CHARACTERS = 50_000;
/** A snapshot of OpenHands' state holds its settings, with their keys. */
const SECRET_NAME = /(?:key|token|secrets?|password|authorization|secret_registry|^auth|^env|headers)$/i;
const NO_RESULT = "[OpenHands' log has no result for this call here, so its outcome is unknown.]";
const NOT_APPROVED = '[not run: this call was still waiting for approval. Make it again if you still need it.]';

interface OpenCall {
  id: string;
  action: Action;
  time: string;
  isWaiting?: boolean;
}

export async function retell(history: History): Promise<{ events: Event[]; blobs: Uint8Array[] }> {
  const telling = new Telling(history.directory);
  for (const entry of history.entries) await telling.add(entry);
  telling.closeCalls();
  for (const charge of history.asides) telling.record({ type: 'model_call', purpose: 'condenser', ...counted(charge) });
  return telling;
}

class Telling {
  readonly events: Event[] = [];
  readonly blobs: Uint8Array[] = [];
  #directory: string;
  #time: string | undefined;
  #reply: { id?: string; seq: number; parts: ReplyPart[] } | undefined;
  /** By the id that the log gave them. */
  #open = new Map<string, OpenCall>();
  #callIds = new Set<string>();
  /** By the id of a stored event: the step of the model's history that it is part of. */
  #stepOf = new Map<string, number>();
  #condensedAfter = Number.POSITIVE_INFINITY;

  constructor(directory: string | undefined) {
    this.#directory = directory && /^\/[^\p{Cc}]{1,4000}$/u.test(directory) ? directory : '/workspace';
  }

  async add(entry: Entry): Promise<void> {
    // OpenHands writes local time with no zone, which is also how Date reads it.
    const time = new Date(entry.time ?? Number.NaN);
    if (time.getUTCFullYear() >= 1970 && time.getUTCFullYear() <= 9999) this.#time = time.toISOString();
    if (this.events.length === 0) this.#begin(entry);
    for (const step of entry.steps) await this.#tell(step, entry);
  }

  record(body: EventBody, time = this.#time ?? new Date().toISOString()): number {
    const seq = this.events.length + 1;
    this.events.push({ conversation: '', seq, time, source: sourceOf(body), ...body });
    return seq;
  }

  closeCalls(): void {
    for (const { id: callId, action, time, isWaiting } of this.#open.values()) {
      if (!isWaiting) this.record({ type: 'action', callId, action }, time);
      const observation = { kind: 'error', reason: isWaiting ? 'not_run' : 'outcome_unknown' } as const;
      this.record({ type: 'observation', callId, observation, text: isWaiting ? NOT_APPROVED : NO_RESULT });
    }
    this.#open.clear();
    this.#reply = undefined;
  }

  /** From these two, the next run knows to tell the model that the workspace has moved. */
  #begin({ steps }: Entry): void {
    this.record({ type: 'settings', settings: { ...DEFAULT_SETTINGS, workspace: this.#directory } });
    if (steps[0]?.kind !== 'instructions') this.record({ type: 'instructions', text: '', tools: [] });
  }

  async #tell(step: Step, entry: Entry): Promise<void> {
    switch (step.kind) {
      case 'instructions':
        this.record({ type: 'instructions', text: step.text, tools: step.tools });
        break;
      case 'message': {
        const { text, images } = this.#withPictures(step);
        this.#stepOf.set(entry.id, this.record({ type: 'message', text: text.trim() ? text : '[no text]', images }));
        break;
      }
      case 'speech':
        this.#stepOf.set(entry.id, this.#openReply(step).seq);
        break;
      case 'call':
        return this.#call(step, entry);
      case 'result':
        return this.#result(step, entry);
      case 'notice':
        if (!step.text.trim()) return this.#keep('notice', entry);
        this.#stepOf.set(entry.id, this.record({ type: 'notice', reason: 'guidance', text: step.text }));
        break;
      case 'warning':
        this.record({ type: 'warning', text: step.text });
        break;
      case 'condensation':
        return this.#condense(step, entry);
      case 'foreign':
        return this.#keep(step.name, entry);
    }
  }

  #keep(kind: string, { stored }: Entry): void {
    this.record({ type: 'foreign', kind, stored: withoutKeys(stored) });
  }

  #openReply({ replyId: id, text, reasoning, charge }: Speech): { seq: number; parts: ReplyPart[] } {
    this.closeCalls();
    // A signature is left behind: it is good only for the account and the history that it was made for.
    const parts: ReplyPart[] = reasoning ? [{ type: 'reasoning', text: reasoning }] : [];
    if (text) parts.push({ type: 'text', text });
    this.#reply = { id, parts, seq: this.record({ type: 'reply', parts, ending: 'complete', ...counted(charge) }) };
    return this.#reply;
  }

  async #call(step: CallStep, entry: Entry): Promise<void> {
    const isSameReply = step.replyId !== undefined && step.replyId === this.#reply?.id && !this.#open.has(step.callId);
    const { seq, parts } = (isSameReply && this.#reply) || this.#openReply(step);
    const isTold = parts.some((part) => part.type === 'text' && part.text === step.text);
    if (step.text && !isTold) parts.push({ type: 'text', text: step.text });
    const { action, ...call } = await ownCall(step);
    // Some models use an id again, and no provider takes that.
    let id = step.callId;
    for (let n = parts.length; !/^[\w-]{1,64}$/.test(id) || this.#callIds.has(id); n++) id = `call_${seq}_${n}`;
    this.#callIds.add(id);
    parts.push({ type: 'call', id, ...call });
    this.#open.set(step.callId, {
      id,
      action,
      time: this.#time ?? new Date().toISOString(),
      isWaiting: step.isWaiting,
    });
    this.#stepOf.set(entry.id, seq);
  }

  /** An action is logged only now, since ours never overlap, and one that was refused never started. */
  async #result(step: ResultStep, entry: Entry): Promise<void> {
    const call = this.#open.get(step.callId ?? '');
    if (!call || !this.#reply) {
      // The model was told of it all the same, as of a command that the user ran.
      const isNotice = step.text.length <= MAX_RESULT_CHARACTERS && !step.images?.length;
      return this.#tell(isNotice ? { kind: 'notice', text: step.text } : { kind: 'foreign', name: 'result' }, entry);
    }
    this.#open.delete(step.callId ?? '');
    const { id: callId, action, time } = call;
    if (step.error === 'refused') {
      const why = { risk: 'unknown', reason: 'OpenHands held this action.' } as const;
      this.record({ type: 'approval_requested', callId, action, directory: this.#directory, ...why }, time);
      this.record({ type: 'approval', callId, approved: false });
    } else if (step.error !== 'invalid_call') this.record({ type: 'action', callId, action }, time);
    const { observation, text: told } = ownResult(action, step);
    const { text, images } = this.#withPictures({ text: told, images: step.images });
    this.record({ type: 'observation', callId, observation, ...this.#bounded(text), images });
    this.#stepOf.set(entry.id, this.#reply.seq);
  }

  #condense({ isForgotten, summary }: Extract<Step, { kind: 'condensation' }>, entry: Entry): void {
    const steps = [...this.#stepOf].flatMap(([id, step]) => (isForgotten(id) ? [step] : []));
    if (steps.length === 0) {
      this.#keep('condensation', entry);
      return;
    }
    this.closeCalls();
    // Each summary takes the place of the one before.
    const after = steps.reduce((least, step) => Math.min(least, step - 1), this.#condensedAfter);
    const through = steps.reduce((most, step) => Math.max(most, step));
    this.#condensedAfter = after;
    this.record({ type: 'condensation', after, through, summary: summary || undefined, condenser: 'OpenHands' });
  }

  #bounded(text: string): Pick<BodyOf<'observation'>, 'text' | 'fullText'> {
    if (text.length <= MAX_RESULT_CHARACTERS) return { text };
    const half = MAX_RESULT_CHARACTERS / 2;
    const gap = `\n[… ${withCommas(text.length - MAX_RESULT_CHARACTERS)} characters left out …]\n`;
    return {
      text: firstCharacters(text, half) + gap + lastCharacters(text, half),
      fullText: this.#put(Buffer.from(text)),
    };
  }

  /** Only a picture that the log itself holds comes along. An address is never fetched. */
  #withPictures({ text, images: urls = [] }: { text: string; images?: string[] }): { text: string; images?: Image[] } {
    const images: Image[] = [];
    const missing: string[] = [];
    for (const url of urls) {
      const bytes = Buffer.from(url.replace(/^data:[^,]*,/, ''), 'base64');
      const description = bytes.length <= MAX_IMAGE_BYTES && describeImage(bytes);
      if (description) images.push({ blob: this.#put(bytes), ...description });
      else missing.push(`[a picture that did not come along${/^https?:\S{1,2000}$/.test(url) ? `: ${url}` : ''}]`);
    }
    return { text: [text, ...missing].join('\n'), images: images.length > 0 ? images : undefined };
  }

  #put(bytes: Uint8Array): string {
    this.blobs.push(bytes);
    return createHash('sha256').update(bytes).digest('hex');
  }
}

/** By our rules: a prompt includes what was written to the cache, and a reply with no model was free. */
function counted({ model, usage, cost }: Charge = {}): Charge {
  const isWriteApart = usage && usage.cacheRead + usage.cacheWrite > usage.prompt;
  return {
    model: model ?? (cost === undefined ? 'unknown' : undefined),
    usage: isWriteApart ? { ...usage, prompt: usage.prompt + usage.cacheWrite } : usage,
    cost,
  };
}

function withoutKeys(stored: JsonObject): JsonObject {
  const hide = (value: unknown): unknown => {
    if (Array.isArray(value)) return value.map(hide);
    return isJsonObject(value) ? withoutKeys(value) : value;
  };
  // In an update of one field, `key` is that field's name.
  const isSecret = (name: string) =>
    name !== 'key' && SECRET_NAME.test(name === 'value' ? scalarText(stored.key) : name);
  return Object.fromEntries(
    Object.entries(stored).map(([name, value]) => [name, value && isSecret(name) ? '**********' : hide(value)]),
  );
}
