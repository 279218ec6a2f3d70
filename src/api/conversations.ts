// What the server takes and gives for conversations. The client imports only the types.
import * as z from 'zod';
import { Task } from '../events/actions.js';
import { type Delta, Ending, Envelope, type Event, EventBody, type EventOf } from '../events/events.js';
import { Usage } from '../events/reply.js';
import { Settings, WorkspaceMode } from '../events/settings.js';
import { Flags } from './setup.js';

export const Seq = z.number().int().min(0).max(Number.MAX_SAFE_INTEGER);
export const Path = z
  .string()
  .max(4096)
  .refine((path) => !path.includes('\0'), 'A path cannot hold a NUL');

/** `isCut` marks one whose long texts were cut to `maxText`. */
export type ShownEvent = Event & { isCut?: boolean };
export const ShownEvent: z.ZodType<ShownEvent> = z.intersection(
  Envelope.extend({ isCut: z.boolean().optional() }),
  EventBody,
);

export const Summary = z.object({
  id: z.string(),
  title: z.string(),
  workspace: z.string(),
  /** `queued` waits for a free place. A run that was cut off and that nobody will resume is `interrupted`. */
  status: z.enum(['idle', 'queued', 'running', ...Ending.options]),
  steps: z.number(),
  /** US dollars. Null if any reply had no known price. */
  cost: z.number().nullable(),
  /** Set for a sub-agent: the conversation that it works for. */
  parent: z.string().optional(),
  created: z.string(),
  updated: z.string(),
  lastSeq: z.number(),
  /** Who has it open. One that is open `elsewhere`, as in a terminal, can be watched, written to, answered and stopped. */
  owner: z.enum(['server', 'elsewhere']).nullable(),
});
export type Summary = z.infer<typeof Summary>;

const Spending = z.object({ calls: z.number(), tokens: Usage, cost: z.number(), unpricedCalls: z.number() });
export const Metrics = Spending.extend({ steps: z.number(), byModel: z.record(z.string(), Spending) });
export type Metrics = z.infer<typeof Metrics>;

const ApprovalRequest = ShownEvent.refine((event) => event.type === 'approval_requested');

export const Detail = Summary.extend({
  /** Of two answers or frames, the one with the higher stamp is the later. */
  stamp: z.number(),
  /** Absent if they cannot be read. */
  settings: Settings.optional(),
  /** The action that waits for an answer. */
  request: ApprovalRequest.optional(),
  /** The agent's task list, if it keeps one. */
  tasks: z.array(Task).optional(),
  /** Messages that the agent has yet to be given. */
  inbox: z.array(z.object({ text: z.string(), images: z.number() })),
});
export type Detail = Omit<z.infer<typeof Detail>, 'request'> & { request?: EventOf<'approval_requested'> };

export const ListQuery = z.object({
  /** Words that the title, the workspace or the id must all hold. */
  search: z.string().max(200).optional(),
  status: Summary.shape.status.optional(),
  /** The sub-agents of this conversation. Without it, none are listed. */
  parent: z.string().max(100).optional(),
  /** The `next` of the page before. */
  cursor: z.string().max(200).optional(),
  /** Default: 50. */
  limit: z.number().int().min(1).max(500).optional(),
});
export type ListQuery = z.infer<typeof ListQuery>;

export const ConversationPage = z.object({ conversations: z.array(Summary), next: z.string().nullable() });
export type ConversationPage = z.infer<typeof ConversationPage>;

const MaxText = z.number().int().min(100).max(100_000_000).optional();

export const EventQuery = z.object({
  after: Seq.optional(),
  before: Seq.optional(),
  /** Which end of that range the page is taken from. Default: `start`. Its events are oldest first either way. */
  from: z.enum(['start', 'end']).optional(),
  /** Only events of this type, such as `checkpoint` for a timeline. */
  type: z.string().max(100).optional(),
  /** Default: 200. A page also ends at about 8 MB. */
  limit: z.number().int().min(1).max(1000).optional(),
  /** Cuts each longer text to this many characters. */
  maxText: MaxText,
});
export type EventQuery = z.infer<typeof EventQuery>;

/** `hasMore` is in the direction of the paging. */
export const EventPage = z.object({ events: z.array(ShownEvent), hasMore: z.boolean(), lastSeq: z.number() });
export type EventPage = z.infer<typeof EventPage>;

export const StreamQuery = z.object({ after: Seq.optional(), maxText: MaxText });
export type StreamQuery = z.infer<typeof StreamQuery>;

/** One message of a conversation's stream. */
export type Frame =
  | { kind: 'event'; event: ShownEvent }
  | { kind: 'delta'; delta: Delta }
  /** The viewer has every event so far. It drops its deltas: those of the step under way follow again. */
  | { kind: 'live' }
  /** At the start, and when the status, the owner or the inbox changes. It follows the events that it counts. */
  | { kind: 'state'; state: Detail }
  | { kind: 'deleted' }
  | { kind: 'ping' };

/** One message of the stream of all conversations. After `live`, a viewer reads the list anew. */
export type ListFrame =
  { kind: 'live' } | { kind: 'changed'; conversation: Summary } | { kind: 'deleted'; id: string } | { kind: 'ping' };

export const Message = z.strictObject({
  text: z.string().min(1).max(1_000_000),
  /** For the model to see: PNG, JPEG, GIF or WebP, of 10 MB each. */
  images: z.array(z.base64()).max(20).optional(),
  /** They are put in the sandbox, outside the workspace, and the message names their paths. */
  files: z
    .array(z.strictObject({ name: z.string().min(1).max(200), content: z.base64() }))
    .max(20)
    .optional(),
});
export type Message = z.infer<typeof Message>;

/** Whether the agent is started, if it is not running. Default: true. */
const run = z.boolean().optional();

export const Start = z.strictObject({ settings: Flags.optional(), message: Message.optional(), run });
export type Start = z.infer<typeof Start>;

export const StartAttempts = z.strictObject({
  /** They need `verify`, and `max-budget` is for all together. The mode `mount` becomes `overlay`. */
  settings: Flags,
  message: Message,
  attempts: z.number().int().min(1).max(16),
  /** Further models, which the attempts take in turn after that of `settings`. */
  models: z
    .array(z.strictObject({ model: z.string().max(500), baseUrl: z.string().max(2000).optional() }))
    .max(15)
    .optional(),
});
export type StartAttempts = z.infer<typeof StartAttempts>;

const Attempt = z.object({
  id: z.string(),
  /** From 1. */
  number: z.number(),
  model: z.string().optional(),
  status: Summary.shape.status,
  message: z.string(),
  isVerified: z.boolean(),
  weakenedTests: z.array(z.object({ path: z.string(), finding: z.string() })).optional(),
  changedLines: z.number().optional(),
  steps: z.number(),
  cost: z.number().nullable(),
  isApplied: z.boolean(),
});

/** `best` is the best so far, and is absent if none is verified with its tests intact. */
export const Standings = z.object({ attempts: z.array(Attempt), best: Attempt.optional() });
export type Standings = z.infer<typeof Standings>;

export const Send = Message.extend({ run });
export type Send = z.infer<typeof Send>;

export const Run = z.strictObject({ stopSandbox: z.boolean().optional() });
export type Run = z.infer<typeof Run>;

export const Answer = z.strictObject({
  approved: z.boolean(),
  reason: z.string().max(10_000).optional(),
  /** The `seq` of the request, so that the answer cannot pass to another action. */
  request: Seq.optional(),
  run,
});
export type Answer = z.infer<typeof Answer>;

export const Charges = z.object({
  total: Metrics,
  /** Each reply of a model, oldest first. */
  charges: z.array(
    z.object({
      seq: z.number(),
      time: z.string(),
      /** `agent`, or what else asked, such as `condenser`. */
      purpose: z.string(),
      model: z.string().optional(),
      usage: Usage.optional(),
      cost: z.number().optional(),
    }),
  ),
});
export type Charges = z.infer<typeof Charges>;

export const Copy = z.object({ id: z.string(), workspace: z.string(), hasFiles: z.boolean() });
export type Copy = z.infer<typeof Copy>;

export const Fork = z.strictObject({ at: Seq.optional(), workspace: Path.optional() });
export type Fork = z.infer<typeof Fork>;

export const Replay = z.strictObject({ workspace: Path.optional() });
export type Replay = z.infer<typeof Replay>;

export const Change = z.object({
  path: z.string(),
  oldPath: z.string().optional(),
  kind: z.enum(['added', 'deleted', 'modified', 'renamed']),
});
export type Change = z.infer<typeof Change>;

export const Rewind = z.strictObject({
  to: Seq,
  /** Also take back the changes whose author is not known. */
  all: z.boolean().optional(),
  /** Only give the plan. */
  dryRun: z.boolean().optional(),
});
export type Rewind = z.infer<typeof Rewind>;

export const RewindPlan = z.object({
  workspace: z.string(),
  mode: WorkspaceMode,
  to: z.number(),
  /** A rewind to this event takes the rewind back. */
  from: z.number(),
  changes: z.array(Change),
  conflicts: z.array(z.string()),
  unattributed: z.array(z.string()),
  isComplete: z.boolean(),
});
export type RewindPlan = z.infer<typeof RewindPlan>;

export const Applied = z.object({
  workspace: z.string(),
  mode: WorkspaceMode,
  changes: z.array(Change),
  conflicts: z.array(z.string()),
  leftOut: z.array(z.object({ path: z.string(), reason: z.string() })),
});
export type Applied = z.infer<typeof Applied>;

/** Numbers of events. Default: from the start to the last checkpoint. From 0, every file is added. */
export const Range = z.object({ from: Seq.optional(), to: Seq.optional() });
export type Range = z.infer<typeof Range>;

/** `text` is absent if the file is binary or over 2 MB. */
export const FileText = z.object({
  kind: z.enum(['text', 'binary', 'too_large']),
  bytes: z.number(),
  text: z.string().optional(),
});
export type FileText = z.infer<typeof FileText>;

/** A side is null where the file does not exist. */
export const Sides = z.object({ before: FileText.nullable(), after: FileText.nullable() });
export type Sides = z.infer<typeof Sides>;

/** Relative to the workspace. With `at`, as it was just after that event; without, as it is now. */
export const FileQuery = z.object({ path: Path.optional(), at: Seq.optional() });
export type FileQuery = z.infer<typeof FileQuery>;

export const Listing = z.object({
  entries: z.array(z.object({ name: z.string(), kind: z.enum(['file', 'folder', 'link', 'other']) })),
  /** There are more than 5,000. */
  isCut: z.boolean(),
  /** Checkpoints leave out ignored files. The last one stands in for a sandbox that this server cannot open. */
  source: z.enum(['sandbox', 'checkpoint']),
});
export type Listing = z.infer<typeof Listing>;
