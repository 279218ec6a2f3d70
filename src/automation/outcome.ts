// How a run stands, as its conversation's log tells it.
import type { Home } from '../conversation/home.js';
import { BLANK_RECEIPT, type Receipt, receiptsIn } from '../conversation/receipts.js';
import type { EventOf } from '../events/events.js';
import { shorten } from '../host/text.js';
import { type Outcome, type Run, receiptKey } from './record.js';

const MAX_MESSAGE_CHARACTERS = 4000;

export function brief(...lines: string[]): string {
  return shorten(lines.join('\n').trim(), MAX_MESSAGE_CHARACTERS);
}

export async function hasTask({ store }: Home, { conversation, after }: Run): Promise<boolean> {
  if (!conversation) return false;
  // In this order, since a message moves from the inbox to the log.
  const isInInbox = (await store.inbox(conversation)).some(({ type }) => type === 'message');
  return isInInbox || (await store.read(conversation, { after, type: 'message', limit: 1 })).length > 0;
}

/** Of the conversation's last run since `after`. One that was cut off has begun, and has no end. */
export async function lastRunOf(
  { store }: Home,
  { conversation: id = '', after }: Run,
): Promise<{ hasBegun: boolean; ended?: EventOf<'run_ended'> }> {
  const [started] = await store.read(id, { after, type: 'run_started', newestFirst: true, limit: 1 });
  const [ended] = started ? await store.read(id, { after: started.seq, type: 'run_ended', limit: 1 }) : [];
  return { hasBegun: started !== undefined, ended: ended?.type === 'run_ended' ? ended : undefined };
}

/** With its earlier attempts. */
export async function costOf(home: Home, run: Run): Promise<Pick<Outcome, 'cost' | 'dollars'>> {
  const { conversation, costBefore = 0, attempts = [] } = run;
  const parts: Pick<Outcome, 'cost' | 'dollars'>[] = [...attempts];
  if (conversation && !attempts.some((each) => each.conversation === conversation)) {
    const { cost, unpricedCalls } = await spendingOf(home, run, conversation);
    const dollars = Math.max(0, cost - costBefore);
    parts.push({ cost: unpricedCalls > 0 ? null : dollars, dollars });
  }
  const dollars = parts.reduce((sum, part) => sum + part.dollars, 0);
  return { cost: parts.some(({ cost }) => cost === null) ? null : dollars, dollars };
}

export async function isDeleted({ store }: Home, conversation: string): Promise<boolean> {
  return (await store.list({ idPrefix: conversation, limit: 1 })).length === 0;
}

/** The log may be deleted before it is read, or meanwhile. */
async function spendingOf(home: Home, run: Run, conversation: string): Promise<Receipt> {
  const reading = home.metrics(conversation);
  await reading.catch(() => {});
  if (!(await isDeleted(home, conversation))) return reading;
  return (await receiptsIn(home.store.records).get(receiptKey(run, conversation))) ?? BLANK_RECEIPT;
}
