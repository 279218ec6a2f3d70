// What a conversation had cost when it was deleted, for whoever has yet to account for it.
// A receipt is asked for beforehand, and removed by the one who asked. So an ordinary delete leaves nothing.
import * as z from 'zod';
import { Collection, type Records } from '../store/records.js';
import type { Home } from './home.js';

const Receipt = z.object({ cost: z.number(), unpricedCalls: z.number() });
export type Receipt = z.infer<typeof Receipt>;

export const BLANK_RECEIPT: Receipt = { cost: 0, unpricedCalls: 0 };

/** Each key is a conversation's id, a slash, and a name for the one who asks. */
export function receiptsIn(records: Records): Collection<Receipt> {
  return new Collection(records, 'receipt', Receipt);
}

export async function fillReceipts(home: Home, id: string): Promise<void> {
  const receipts = receiptsIn(home.store.records);
  for await (const { key } of receipts.all({ prefix: `${id}/` })) {
    const { cost, unpricedCalls } = await home.metrics(id);
    await receipts.update(key, (asked) => asked && { cost, unpricedCalls });
  }
}
