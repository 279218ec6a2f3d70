// What the rest of Glovebox needs from a database. It is asynchronous so that a networked one can stand behind it.
import * as z from 'zod';
import { ConfirmationPolicy } from '../events/confirmation.js';
import { Ending, type Event } from '../events/events.js';
import { parseJson } from '../events/json.js';
import type { Records } from './records.js';

/** The few facts that a list shows. They are folded from the log and saved with each append. */
export const Digest = z.object({
  title: z.string(),
  workspace: z.string(),
  status: z.enum(['idle', 'running', ...Ending.options]),
  steps: z.number(),
  /** US dollars. Null if any reply had no known price. */
  cost: z.number().nullable(),
  /** Set for a sub-agent: the conversation that it works for. */
  parent: z.string().optional(),
  /** The `seq` of the observation with the current task list, so that nobody has to search the log for it. */
  tasksAt: z.number().optional(),
});
export type Digest = z.infer<typeof Digest>;

const UNREADABLE: Digest = { title: '', workspace: '', status: 'idle', steps: 0, cost: null };

export function readDigest(json: string): Digest {
  return Digest.safeParse(parseJson(json)).data ?? UNREADABLE;
}

/** The kind of the records, by conversation, of the runs that a server owes. */
export const RUN_RECORDS = 'owed-run';

export interface Summary extends Omit<Digest, 'tasksAt'> {
  id: string;
  created: string;
  updated: string;
  /** The number of events. */
  lastSeq: number;
  /** Whether a live process holds the lease. A `running` conversation with no owner has crashed. */
  isOwned: boolean;
  /** @internal */
  tasksAt?: Digest['tasksAt'];
  /** @internal With `withRuns`, its record among `RUN_RECORDS`. */
  run?: string;
  /** @internal With `withRuns`, where its owner is reached, if that is a replica. */
  address?: string;
}

/** What anyone but the owner can say to a conversation. */
export const Post = z.discriminatedUnion('type', [
  /** The images are in base64: only the owner can store a blob. */
  z.object({ type: z.literal('message'), text: z.string(), images: z.array(z.string()).optional() }),
  z.object({ type: z.literal('stop') }),
  z.object({ type: z.literal('pause') }),
  z.object({ type: z.literal('confirmation'), policy: ConfirmationPolicy }),
  /** `request` is the `seq` of the event that asked, so an answer can never pass to another action. */
  z.object({ type: z.literal('answer'), request: z.number(), approved: z.boolean(), reason: z.string().optional() }),
]);
export type Post = z.infer<typeof Post>;
export type InboxItem = Post & { id: number };

export interface Page {
  after?: number;
  before?: number;
  type?: Event['type'];
  newestFirst?: boolean;
  limit: number;
}

export interface ListQuery {
  idPrefix?: string;
  /** Only its sub-agents, and with null, only those that have no parent. */
  parent?: string | null;
  /** Plain ASCII in lower case. To save work, a store may leave out those whose id and digest lack one of them. */
  hints?: string[];
  /** The last of the page before. */
  after?: Pick<Summary, 'updated' | 'id'>;
  /** In a shared store, also what each is owed at that same moment. */
  withRuns?: boolean;
  limit: number;
}

export interface Batch {
  /** They must continue the log without a gap. */
  events: readonly Event[];
  /** Inbox items that these events deal with. They leave the inbox in the same transaction. */
  taken: readonly number[];
  digest: Digest;
}

/** The right to write one conversation. Every write fails once another owner has taken over. */
export interface Lease {
  readonly renewEveryMs: number;
  /** All or nothing, and durable when it returns. */
  append(batch: Batch): Promise<void>;
  /** Returns the content's hash. */
  putBlob(bytes: Uint8Array): Promise<string>;
  /** Needed for processes that cannot see whether this one is alive. */
  renew(): Promise<void>;
  release(): Promise<void>;
  deleteConversation(): Promise<void>;
}

export interface Listener {
  onNotice(notice: unknown): void;
  /** Notices may have been missed. */
  onGap(): void;
}

/** What replicas need of a database that they share. */
export interface Shared {
  readonly leaseSeconds: number;
  /** Where this process is reached. The leases that it takes from now on name it. */
  address: string | undefined;
  /** The conversations that are owed a run, and have no owner. */
  unattended(): Promise<{ id: string; run: string }[]>;
  /** Those of them that are owed a run, or whose inbox holds something. */
  withWork(ids: readonly string[]): Promise<string[]>;
  /** Whether its inbox holds something. It waits a moment, so that one statement answers all who ask. */
  hasMail(id: string): Promise<boolean>;
  /** The other processes get `{ changed: [id] }`. A write to a conversation does this by itself. */
  changed(id: string): void;
  /** To the other processes. Its JSON must be under 7,900 bytes. */
  publish(notice: object): Promise<void>;
  listen(listener: Listener, signal: AbortSignal): Promise<void>;
  /** For the queue's library. After a lost connection, the statement is sent again. */
  executeSql(sql: string, values?: unknown[]): Promise<{ rows: unknown[] }>;
  /** From now on, nothing waits for a database that is away. */
  stopWaiting(): void;
}

export interface Store {
  /** Only PostgreSQL has it. */
  readonly shared?: Shared;
  readonly records: Records;
  create(id: string, digest: Digest): Promise<Lease>;
  /** Takes over at once from a dead owner, and refuses while there is a live one. */
  acquire(id: string): Promise<Lease>;
  /** Most recently updated first. */
  list(query: ListQuery): Promise<Summary[]>;
  /** An event that cannot be read comes back as a stub of type `unknown`. */
  read(id: string, page: Page): Promise<Event[]>;
  getBlob(id: string, hash: string): Promise<Uint8Array | undefined>;
  post(id: string, post: Post): Promise<void>;
  /** Oldest first. */
  inbox(id: string): Promise<InboxItem[]>;
  /** Throws if the store is damaged or cannot be written. */
  check(): Promise<void>;
  close(): Promise<void>;
}
