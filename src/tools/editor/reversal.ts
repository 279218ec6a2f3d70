// Undo keeps no state. Each edit logs how to take it back, and the log says which edit is next to go.
import { createHash } from 'node:crypto';
import type { Reversal } from '../../events/observations.js';
import { type ToolContext, ToolError } from '../tool.js';
import { sharedEnds } from './shared-ends.js';

type Blobs = ToolContext['blobs'];

/** `before` is undefined if the edit makes the file. */
export async function reversalOf(before: Buffer | undefined, after: Buffer, blobs: Blobs): Promise<Reversal> {
  const resultHash = hashOf(after);
  if (!before) return { offset: 0, length: after.length, resultHash };
  const { head, tail } = sharedEnds(before, after);
  const removed = await blobs.put(before.subarray(head, before.length - tail));
  return { offset: head, length: after.length - head - tail, removed, resultHash };
}

/** The bytes from before the edit. Undefined if the edit made the file. */
export async function reverse(bytes: Buffer, reversal: Reversal, blobs: Blobs): Promise<Buffer | undefined> {
  const { offset, length, removed, resultHash } = reversal;
  if (hashOf(bytes) !== resultHash) {
    throw new ToolError('The file has changed since that edit, so it cannot be undone. View it and edit it back.');
  }
  if (removed === undefined) return undefined;
  const restored = await blobs.get(removed);
  if (!restored) throw new ToolError('The text that the edit removed is no longer stored. Edit the file back.');
  return Buffer.concat([bytes.subarray(0, offset), restored, bytes.subarray(offset + length)]);
}

/** Of the newest edit to the file that has not been undone. */
export async function lastReversal(realPath: string, context: ToolContext): Promise<Reversal> {
  let undone = 0;
  for await (const observation of context.earlierObservations()) {
    if (observation.kind !== 'file_edited' || observation.path !== realPath) continue;
    if (!observation.reversal) undone++;
    else if (undone > 0) undone--;
    else return observation.reversal;
  }
  throw new ToolError('This tool has made no edit to the file that is left to undo.');
}

function hashOf(bytes: Buffer): string {
  return createHash('sha256').update(bytes).digest('hex');
}
