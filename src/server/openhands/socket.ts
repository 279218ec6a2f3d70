// /sockets/events/ID. The clients open it with no credentials and send their key as the first frame. Until that has
// passed, nothing is looked up and nothing is sent.
import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import type { IncomingMessage } from 'node:http';
import { isDeepStrictEqual } from 'node:util';
import { type WebSocket, WebSocketServer } from 'ws';
import * as z from 'zod';
import type { Frame } from '../../api/conversations.js';
import { type JsonObject, parseJson } from '../../events/json.js';
import { onAbort } from '../../host/on-abort.js';
import { ApiError, asApiError } from '../errors.js';
import { checkSource, type Doorman } from '../http/guard.js';
import { failureOf } from '../http/responses.js';
import { refuse, sendFrames, type Upgrade } from '../http/sockets.js';
import type { Caller } from '../service/access.js';
import type { Card } from './cards.js';
import { comparable } from './conversation-routes.js';
import { type Info, infoOf, statsOf } from './info.js';
import { parse } from './refusals.js';
import { Message } from './requests.js';
import type { Parts } from './route.js';
import type { Translation } from './translation.js';

const MAX_MESSAGE_BYTES = 2 ** 20;
const AUTH_MS = 10_000;
/** Python gives up on the first two, and connects again after any other. */
const CLOSE_CODES: Record<string, number> = { unauthorized: 4001, forbidden: 4001, not_found: 4004 };
const INTERNAL_ERROR = 1011;
const PUSHED = ['execution_status', 'confirmation_policy', 'security_analyzer', 'title', 'tags'] as const;

const Auth = z.object({ type: z.literal('auth'), session_api_key: z.string().optional() });

export function keyIn({ headers }: IncomingMessage): string | undefined {
  return headers['x-session-api-key']?.toString();
}

export function eventSockets(parts: Parts, doorman: Doorman): Upgrade {
  const { service, conversations } = parts;
  const server = new WebSocketServer({ noServer: true, maxPayload: MAX_MESSAGE_BYTES });

  async function serve(socket: WebSocket, request: IncomingMessage, id: string, query: URLSearchParams): Promise<void> {
    const left = new AbortController();
    socket.once('close', () => left.abort());
    // A frame may follow the key at once, before there is anything to do with it.
    const early: unknown[] = [];
    let onFrame = (frame: unknown): void => {
      if (early.push(frame) > 10) socket.terminate();
    };
    socket.on('message', (data) => onFrame(parseJson(data.toString())));
    let key = query.get('session_api_key') ?? keyIn(request);
    if (!key) {
      await once(socket, 'message', { signal: AbortSignal.timeout(AUTH_MS) }).catch(() => {});
      key = Auth.safeParse(early[0]).data?.session_api_key;
    }
    const caller = await doorman.identify(request, key ?? '');
    onAbort(caller.signedOut, () => socket.terminate(), left.signal);
    await service.admit(caller, 'read');
    const card = await conversations.find(caller, 'read', id);
    const translation = await conversations.translation(card);
    const viewer = new Viewer(parts, card, translation, firstToSend(translation, query));
    let taking = Promise.resolve();
    onFrame = (frame) => {
      // One at a time, and no more are read meanwhile.
      socket.pause();
      taking = taking
        .then(() => take(caller, id, frame))
        .catch((error: unknown) => socket.send(JSON.stringify(viewer.complaint(error))))
        .finally(() => socket.resume());
    };
    early.forEach(onFrame);
    await sendFrames(socket, viewer.batches(socket, left.signal));
    if (!left.signal.aborted) throw new ApiError('not_found', 'The conversation was deleted.');
  }

  /** Any frame but the key is a message, and starts a run. */
  async function take(caller: Caller, id: string, frame: unknown): Promise<void> {
    if (Auth.safeParse(frame).success) return;
    await conversations.send(await conversations.find(caller, 'steer', id), { ...parse(Message, frame), run: true });
  }

  return (request, connection, head) => {
    try {
      checkSource(request, service.options);
      const [, id, search] = /^\/sockets\/events\/([^/?]+)(?:\?(.*))?$/.exec(request.url ?? '') ?? [];
      if (!id) throw new ApiError('not_found', "Of OpenHands' sockets, Glovebox has only /sockets/events/ID.");
      server.handleUpgrade(request, connection, head, (socket) => {
        socket.on('error', () => socket.terminate());
        serve(socket, request, id, new URLSearchParams(search)).catch((error: unknown) => {
          const { code } = asApiError(error);
          if (code === 'internal' && socket.readyState === socket.OPEN) service.reportFault(error);
          socket.close(CLOSE_CODES[code] ?? INTERNAL_ERROR, code);
        });
      });
    } catch (error) {
      refuse(connection, failureOf(error, service));
    }
  };
}

function firstToSend({ events }: Translation, query: URLSearchParams): number {
  const mode = query.get('resend_mode') ?? (/^true$/i.test(query.get('resend_all') ?? '') ? 'all' : undefined);
  if (mode === 'all') return 0;
  if (mode !== 'since') return events.length;
  const since = comparable(query.get('after_timestamp') ?? '');
  return events.findLastIndex(({ timestamp }) => timestamp < since) + 1;
}

/**
 * What one socket has been told. Python takes any whole snapshot that is not `running` for the end of the run that it
 * waits for, however late it comes to read it. So there is one only at the start, and at each run's start and end.
 */
class Viewer {
  readonly #parts: Parts;
  readonly #translation: Translation;
  readonly #card: Card;
  #sent: number;
  #told: { info: Info; lastEnd: number; charges: number } | undefined;
  #isSnapshotDue = false;

  constructor(parts: Parts, card: Card, translation: Translation, sent: number) {
    this.#parts = parts;
    this.#card = card;
    this.#translation = translation;
    this.#sent = sent;
  }

  async *batches(socket: WebSocket, left: AbortSignal): AsyncGenerator<object[]> {
    const { service, conversations } = this.#parts;
    const { ours } = this.#card;
    const remind = (id: string) => {
      if (id !== ours) return;
      this.#isSnapshotDue = true;
      service.feeds.changed(ours);
    };
    conversations.reminders.add(remind);
    try {
      for await (const frames of service.feeds.watch(ours, { after: this.#translation.seq }, left)) {
        if (frames.some(({ kind }) => kind === 'deleted')) return;
        if (frames.some(({ kind }) => kind === 'ping')) socket.ping();
        yield frames.flatMap((frame) => this.#translate(frame));
      }
    } finally {
      conversations.reminders.delete(remind);
    }
  }

  complaint(error: unknown): JsonObject {
    const { service } = this.#parts;
    const { code, message } = asApiError(error);
    if (code === 'internal') service.reportFault(error);
    return this.#event('ServerErrorEvent', { code, detail: service.redact(message) });
  }

  #translate(frame: Frame): JsonObject[] {
    const translation = this.#translation;
    if (frame.kind === 'event' && frame.event.seq > translation.seq) translation.take(frame.event);
    const events = translation.events.slice(this.#sent);
    this.#sent += events.length;
    // A state from before the end of the last run is followed by another.
    if (frame.kind === 'state' && frame.state.lastSeq >= translation.lastEnd) {
      const card = this.#parts.conversations.fresh(this.#card);
      return [...events, ...this.#updates(card, infoOf(card, frame.state, translation))];
    }
    if (frame.kind !== 'delta' || !this.#card.streams) return events;
    const { type, text } = frame.delta;
    if (type !== 'text' && type !== 'reasoning') return events;
    const delta = { source: 'agent', [type === 'text' ? 'content' : 'reasoning_content']: text };
    return [...events, this.#event('StreamingDeltaEvent', delta)];
  }

  #updates(card: Card, info: Info): JsonObject[] {
    const { lastEnd, charges } = this.#translation;
    const update = (key: string, value: unknown) => this.#event('ConversationStateUpdateEvent', { key, value });
    const told = this.#told;
    const isRunning = info.execution_status === 'running';
    const hasEnded = !isRunning && (this.#isSnapshotDue || lastEnd !== told?.lastEnd);
    this.#told = { info, lastEnd, charges: charges.length };
    this.#isSnapshotDue = false;
    if (!told) return [update('full_state', info)];
    const changed = PUSHED.filter((key) => !isDeepStrictEqual(info[key], told.info[key]));
    if (hasEnded || isRunning !== (told.info.execution_status === 'running')) {
      // An `error` or `stuck` alone would end the run for Python too, and the snapshot then end the next.
      const isAlsoSingle = changed.includes('execution_status') && !['error', 'stuck'].includes(info.execution_status);
      return [...(isAlsoSingle ? [update('execution_status', info.execution_status)] : []), update('full_state', info)];
    }
    const stats = charges.length > told.charges ? [update('stats', statsOf(card, charges, true))] : [];
    return [...changed.map((key) => update(key, info[key])), ...stats];
  }

  #event(kind: string, fields: JsonObject): JsonObject {
    return { kind, id: randomUUID(), timestamp: this.#translation.latestTime, source: 'environment', ...fields };
  }
}
