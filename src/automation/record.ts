// What is stored of an automation and of its runs.
import * as z from 'zod';
import * as Api from '../api/automations.js';

/** Whoever holds it carries the run on. It lapses when its process has ended, or has not renewed it. */
const Claim = z.object({ engine: z.string(), process: z.string(), expires: z.number() });

/** A run that has not ended. */
const Open = z.object({
  id: z.string(),
  trigger: Api.AutomationRun.shape.trigger,
  /** It has had its turn, and counts for the rule on overlap. */
  hasStarted: z.boolean().optional(),
  /** The dollars of the day's budget that are set aside for it. */
  allowance: z.number().optional(),
  /** After a failure that may pass. */
  notBefore: z.number().optional(),
  isCancelled: z.boolean().optional(),
  claim: Claim.optional(),
});
export type Open = z.infer<typeof Open>;

const Poll = z.object({
  next: z.number(),
  cursor: z.string().optional(),
  fault: z.string().optional(),
  /** In a row, of those that waiting will not cure. */
  failures: z.number().optional(),
});

/** A forge's webhook that is stored, and whose events have not all been taken in. */
const Unread = z.object({ id: z.string(), time: z.number(), notBefore: z.number(), fault: z.string().optional() });

/** Every change to an automation or its runs swaps this record, so changes from any process come one by one. */
export const Standing = z.object({
  name: z.string(),
  source: z.string(),
  /** Where its paths start. Only a file that the operator added on the command line has one. */
  folder: z.string().optional(),
  owner: z.string().optional(),
  state: Api.Automation.shape.state,
  reason: z.string().optional(),
  created: z.string(),
  updated: z.string(),
  /** In a row, of those that waiting will not cure. */
  failures: z.number(),
  /** Ticks up to this time are dealt with. */
  tickedAt: z.number(),
  poll: Poll.optional(),
  /** Oldest first. */
  unread: z.array(Unread).optional(),
  spent: z.object({ day: z.string(), dollars: z.number() }),
  lastId: z.string(),
  /** Oldest first. */
  open: z.array(Open),
  skips: z.array(Api.Skip),
});
export type Standing = z.infer<typeof Standing>;

export const Subject = z.object({
  kind: z.enum(['issue', 'pull']),
  number: z.number(),
  remark: z.object({ author: z.string(), text: z.string() }).optional(),
});
export type Subject = z.infer<typeof Subject>;

const Outcome = Api.AutomationRun.pick({ status: true, message: true, cost: true, url: true }).extend({
  /** As far as prices are known. */
  dollars: z.number(),
  /** Waiting may cure it. */
  isPassing: z.boolean().optional(),
});
export type Outcome = z.infer<typeof Outcome>;

export const Run = Api.AutomationRun.extend({
  /** The file when it was triggered: an edit does not change a run that is under way. Dropped at its end. */
  file: Standing.pick({ source: true, folder: true }).optional(),
  /** The body of a webhook. Dropped at its end. */
  payload: z.string().optional(),
  subject: Subject.optional(),
  /** The conversation's last event before this run's message. */
  after: z.number().optional(),
  /** What the conversation had cost by then. */
  costBefore: z.number().optional(),
  /** The last request for approval that was passed on. */
  announced: z.number().optional(),
  /** How the agent's part ended. Only publishing is left. */
  outcome: Outcome.optional(),
  retries: z.number().optional(),
  /** With the key `attempts`, those that have ended. */
  attempts: z.array(Outcome.extend({ conversation: z.string() })).optional(),
});
export type Run = z.infer<typeof Run>;

/** A message for the `notify` address, which is stored with what it tells of. */
export const Notice = z.object({
  event: z.enum(['run_ended', 'approval_needed', 'disabled']),
  /** None if it was polling that switched the automation off. */
  run: Api.AutomationRun.optional(),
  reason: z.string().optional(),
  tries: z.number(),
  notBefore: z.number(),
});
export type Notice = z.infer<typeof Notice>;

/** Without the fields that are only for carrying it on. */
export function shownRun(run: Run): Api.AutomationRun {
  return Api.AutomationRun.parse(run);
}

export function receiptKey({ automation, id }: Run, conversation: string): string {
  return `${conversation}/${automation}/${id}`;
}
