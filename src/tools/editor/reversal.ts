// Undo keeps no state. Each edit logs how to take it back, and the log says which edit is next to go.
import { editsOf, type Reversal } from '../../events/observations.js';
import { sha256 } from '../../host/hash.js';
import { type ToolContext, ToolError } from '../tool.js';
import { sharedEnds } from './shared-ends.js';

type Blobs = ToolContext['blobs'];

const NOTHING = Buffer.alloc(0);

/** `before` is undefined if the edit makes the file. */
export async function reversalOf(before: Buffer | undefined, after: Buffer, blobs: Blobs): Promise<Reversal> {
  const resultHash = sha256(after);
  if (!before) return { offset: 0, length: after.length, resultHash };
  const { head, tail } = sharedEnds(before, after);
  const removed = await blobs.put(before.subarray(head, before.length - tail));
  return { offset: head, length: after.length - head - tail, removed, resultHash };
}

export async function reversalOfRemoval(
  before: Buffer | undefined,
  mode: number | undefined,
  blobs: Blobs,
): Promise<Reversal> {
  return { ...(await reversalOf(before, NOTHING, blobs)), removedMode: mode ?? 0o644 };
}

/** The bytes from before the edit. Undefined stands for no file, then or now. */
export async function reverse(now: Buffer | undefined, reversal: Reversal, blobs: Blobs): Promise<Buffer | undefined> {
  const { offset, length, removed, resultHash, removedMode } = reversal;
  const bytes = now ?? NOTHING;
  if (sha256(bytes) !== resultHash || (now === undefined) !== (removedMode !== undefined)) {
    throw new ToolError('The file has changed since that edit, so it cannot be undone. View it and edit it back.');
  }
  if (removed === undefined) return undefined;
  const restored = await blobs.get(removed);
  if (!restored) throw new ToolError('The text that the edit removed is no longer stored. Edit the file back.');
  return Buffer.concat([bytes.subarray(0, offset), restored, bytes.subarray(offset + length)]);
}

/** Of the newest edit to the file that has not been undone. */
export async function lastReversal(realPath: string, context: ToolContext): Promise<Reversal | undefined> {
  let undone = 0;
  for await (const observation of context.earlierObservations()) {
    const edit = editsOf(observation).find(({ path }) => path === realPath);
    if (!edit) continue;
    if (!edit.reversal) undone++;
    else if (undone > 0) undone--;
    else return edit.reversal;
  }
  return undefined;
}
