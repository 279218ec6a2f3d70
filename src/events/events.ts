// The entries of a conversation's log. A schema here only checks: it has no default and no transform,
// so an event that is read back is byte for byte the event that was written.
import * as z from 'zod';
import { Action } from './actions.js';
import { JsonObject } from './json.js';
import { Observation } from './observations.js';
import { Reply, ToolSpec } from './reply.js';
import { Settings } from './settings.js';

/** How a run ended. Every ending can be resumed. */
export const Ending = z.enum(['finished', 'blocked', 'limit', 'stuck', 'interrupted', 'failed']);
export type Ending = z.infer<typeof Ending>;

/** `idle` has never run. `running` is also what a crashed run leaves behind. */
export type Status = 'idle' | 'running' | Ending;

export const EventBody = z.discriminatedUnion('type', [
  /** The first event, and again whenever a setting changes. */
  z.object({ type: z.literal('settings'), settings: Settings }),
  /** The system prompt and the tools, as the model is shown them from here on. */
  z.object({ type: z.literal('instructions'), text: z.string(), tools: z.array(ToolSpec) }),
  z.object({ type: z.literal('run_started') }),
  /** After a crash the next owner writes this, and does not know the `seconds`. */
  z.object({ type: z.literal('run_ended'), status: Ending, message: z.string(), seconds: z.number().optional() }),
  /** From the user to the agent. */
  z.object({ type: z.literal('message'), text: z.string() }),
  /** From Glovebox to the agent. */
  z.object({ type: z.literal('notice'), text: z.string() }),
  /** From Glovebox to the user. The agent does not see it. */
  z.object({ type: z.literal('warning'), text: z.string() }),
  Reply,
  z.object({ type: z.literal('model_retry'), attempt: z.number(), waitSeconds: z.number(), cause: z.string() }),
  /** Durable before the action starts, so it means "started". */
  z.object({ type: z.literal('action'), callId: z.string(), action: Action }),
  z.object({
    type: z.literal('observation'),
    callId: z.string(),
    observation: Observation,
    /** Exactly what the model is shown. */
    text: z.string(),
    /** The blob with the whole text, if it was too long to show. */
    fullText: z.string().optional(),
  }),
  z.object({ type: z.literal('sandbox_started'), backend: z.string(), handle: z.string() }),
  z.object({ type: z.literal('network_allowed'), host: z.string(), port: z.number() }),
  z.object({ type: z.literal('network_refused'), host: z.string(), port: z.number(), reason: z.string() }),
  /** Stands in for a stored event that this version cannot read. It is never written. */
  z.object({ type: z.literal('unknown'), reason: z.enum(['newer', 'damaged']), stored: JsonObject.optional() }),
]);
export type EventBody = z.infer<typeof EventBody>;

export const Envelope = z.object({
  conversation: z.string(),
  /** Consecutive from 1. */
  seq: z.number(),
  /** ISO 8601, in UTC. */
  time: z.string(),
  source: z.enum(['user', 'agent', 'environment']),
});
export type Envelope = z.infer<typeof Envelope>;

export type Event = Envelope & EventBody;
export type EventOf<Type extends Event['type']> = Extract<Event, { type: Type }>;
export type BodyOf<Type extends Event['type']> = Extract<EventBody, { type: Type }>;

export function sourceOf(body: EventBody): Envelope['source'] {
  switch (body.type) {
    case 'settings':
    case 'message':
      return 'user';
    case 'instructions':
    case 'reply':
    case 'action':
      return 'agent';
    default:
      return 'environment';
  }
}

/** Shown to viewers as it happens, and never logged: the event that follows holds the whole. */
export type Delta = { type: 'text' | 'reasoning' | 'output'; text: string };
