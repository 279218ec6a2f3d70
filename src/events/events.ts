// The entries of a conversation's log. A schema here only checks: it has no default and no transform,
// so an event that is read back is byte for byte the event that was written.
import * as z from 'zod';
import { Action, HookEvent } from './actions.js';
import { Assessment } from './confirmation.js';
import { Ending } from './ending.js';
import { Image } from './image.js';
import { JsonObject } from './json.js';
import { Observation } from './observations.js';
import { Reply, ToolSpec, Usage } from './reply.js';
import { ModelSettings, Settings } from './settings.js';

export { Ending };

/** `idle` is new, or was rewound. `running` is also what a crashed run leaves behind. */
export type Status = 'idle' | 'running' | Ending;

export const EventBody = z.discriminatedUnion('type', [
  /** The first event, and again whenever a setting changes. */
  z.object({ type: z.literal('settings'), settings: Settings }),
  /** The system prompt and the tools, as the model is shown them from here on. */
  z.object({ type: z.literal('instructions'), text: z.string(), tools: z.array(ToolSpec) }),
  /** `isSequel` marks one that answers a late message, and shares the limits of the run before it. */
  z.object({ type: z.literal('run_started'), isSequel: z.boolean().optional() }),
  z.object({
    type: z.literal('run_ended'),
    status: Ending,
    message: z.string(),
    /** Absent after a crash, when the next owner writes this event. */
    seconds: z.number().optional(),
    /** It failed in a way that waiting may cure: the model was rate limited, down or out of reach. */
    isPassing: z.boolean().optional(),
    /** The user's command that passed. Without it, `finished` is only the agent's word. */
    verifiedBy: z.string().optional(),
    /** Since the conversation began. Absent if that was not looked at. */
    weakenedTests: z.array(z.object({ path: z.string(), finding: z.string() })).optional(),
  }),
  /** From the user to the agent. */
  z.object({ type: z.literal('message'), text: z.string(), images: z.array(Image).optional() }),
  /** From Glovebox to the agent. */
  z.object({
    type: z.literal('notice'),
    text: z.string(),
    reason: z.enum([
      'faulty_reply',
      'repetition',
      'verification',
      'resumed',
      'moved',
      'sandbox',
      'guidance',
      'setup',
      'hook',
      'permission',
    ]),
    /** The files whose instructions it holds. */
    paths: z.array(z.string()).optional(),
  }),
  /** From Glovebox to the user. The agent does not see it. */
  z.object({ type: z.literal('warning'), text: z.string() }),
  Reply,
  z.object({ type: z.literal('model_retry'), attempt: z.number(), waitSeconds: z.number(), cause: z.string() }),
  /** A reply to the condenser, the analyzer, a sub-agent or an outside agent, for what it cost. */
  z.object({
    type: z.literal('model_call'),
    purpose: z.enum(['condenser', 'analyzer', 'media', 'delegate', 'agent']),
    /** With `delegate`: the child conversation, whose own log has the reply. */
    child: z.string().optional(),
    model: z.string().optional(),
    usage: Usage.optional(),
    cost: z.number().optional(),
    /** The figures are an outside agent's word, and no count of the gateway's. */
    isReported: z.boolean().optional(),
  }),
  /** An outside agent is handed all that has been said to it so far, in its own session `session`. */
  z.object({ type: z.literal('agent_prompted'), session: z.string() }),
  /** Changes what the model is shown of the events after `after`, up to `through`. The user's messages stay. */
  z.object({
    type: z.literal('condensation'),
    after: z.number(),
    through: z.number(),
    /** What stands in for those events. Without it they stay, and only their bulk is hidden. */
    summary: z.string().optional(),
    condenser: z.string(),
    /** The most tokens that a request to this model may have, as learnt from a refusal. */
    learnt: z.object({ model: z.string(), window: z.number() }).optional(),
  }),
  /** This action, in this directory, waits for the user. It has not started. */
  z.object({
    type: z.literal('approval_requested'),
    callId: z.string(),
    action: Action,
    directory: z.string(),
    ...Assessment.shape,
    /** Set if a sub-agent asks, in event `seq` of its own log. `callId` is then that of the `delegate` call. */
    from: z.object({ child: z.string(), agent: z.string(), seq: z.number() }).optional(),
  }),
  /** A sub-agent's request needs no answer any more, since the policy has changed. */
  z.object({ type: z.literal('approval_withdrawn'), callId: z.string() }),
  z.object({ type: z.literal('approval'), callId: z.string(), approved: z.boolean(), reason: z.string().optional() }),
  /** Durable before the action starts, so it means "started". With `isReported`, an outside agent did it unasked. */
  z.object({ type: z.literal('action'), callId: z.string(), action: Action, isReported: z.boolean().optional() }),
  z.object({
    type: z.literal('observation'),
    callId: z.string(),
    observation: Observation,
    /** Exactly what the model is shown. */
    text: z.string(),
    /** The blob with the whole text, if it was too long to show. */
    fullText: z.string().optional(),
    images: z.array(Image).optional(),
  }),
  /** The conversation `child` works on a `delegate` call. It comes again when a resume carries that child on. */
  z.object({ type: z.literal('child_started'), callId: z.string(), child: z.string(), agent: z.string() }),
  /** Its run has ended. Unless the call's observation follows, the next run carries it on. */
  z.object({ type: z.literal('child_ended'), callId: z.string(), child: z.string(), status: Ending }),
  /** Each command passes the gate as the call `hook_SEQ_INDEX`. `about` is a call's id, or a message's `seq`. */
  z.object({
    type: z.literal('hooks_due'),
    hook: HookEvent,
    about: z.string().optional(),
    commands: z.array(
      z.object({ command: z.string(), directory: z.string(), seconds: z.number(), mayBlock: z.boolean() }),
    ),
  }),
  z.object({ type: z.literal('verification_started'), command: z.string() }),
  /** `exitCode` is absent if the command did not end. `output` is the end of what it printed. */
  z.object({
    type: z.literal('verification'),
    command: z.string(),
    exitCode: z.number().optional(),
    output: z.string(),
  }),
  /** The workspace's files as they were just after the event `after`, and who had changed them since the last one. */
  z.object({
    type: z.literal('checkpoint'),
    id: z.string(),
    after: z.number(),
    by: z.enum(['user', 'agent', 'rewind', 'unknown']),
    /** With `unknown`: from this event on nothing was recorded, and both the agent and the user may have changed files. */
    since: z.number().optional(),
    /** On the first one: the workspace was in a repository that had no commit yet. */
    hasNoCommit: z.boolean().optional(),
  }),
  /** Checkpoints are off, or have failed, from the event `since` on. */
  z.object({ type: z.literal('checkpoints_lapsed'), since: z.number() }),
  /** The conversation goes on from just after the event `to`. What was spent and what was set since then still holds. */
  z.object({ type: z.literal('rewound'), to: z.number() }),
  /** The events before this one are copied from the conversation `from`. */
  z.object({ type: z.literal('copied'), how: z.enum(['fork', 'import']), from: z.string() }),
  /** An event of an imported log that has no counterpart here. `kind` is its name there. The agent does not see it. */
  z.object({ type: z.literal('foreign'), kind: z.string(), stored: JsonObject }),
  /** This conversation is one of the attempts `ids`. `firstModel` is that of the first, whose key the others may lack. */
  z.object({
    type: z.literal('attempts'),
    ids: z.array(z.string()),
    appliesBest: z.boolean(),
    firstModel: ModelSettings.optional(),
  }),
  /** A stage of the sandbox's start that is taking a while. */
  z.object({ type: z.literal('sandbox_waiting'), stage: z.string() }),
  z.object({ type: z.literal('sandbox_started'), backend: z.string(), handle: z.string() }),
  z.object({ type: z.literal('network_allowed'), host: z.string(), port: z.number() }),
  z.object({ type: z.literal('network_refused'), host: z.string(), port: z.number(), reason: z.string() }),
  /** `port` of the sandbox is at `hostPort` on the host's loopback. */
  z.object({ type: z.literal('network_port_published'), port: z.number(), hostPort: z.number() }),
  /** One request to which the gateway attaches the credential for `url`. It is logged before it is sent. */
  z.object({ type: z.literal('network_credential_used'), url: z.string(), action: z.string() }),
  /** `url` is empty if the request was for none that has a credential. */
  z.object({ type: z.literal('network_credential_refused'), url: z.string(), reason: z.string() }),
  /** Stands in for a stored event that this version cannot read. */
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

/** Shown to viewers as it happens, and never logged: the event that follows holds the whole. */
export type Delta = { type: 'text' | 'reasoning' | 'output' | 'progress'; text: string };
export type ChildDelta = Delta & { conversation: string };
