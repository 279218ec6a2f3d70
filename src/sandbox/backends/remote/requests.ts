// What the host asks of our program on the far machine. That program trusts these types; the host checks its answers.
import type { SandboxSettings } from '../../../events/settings.js';
import type { Channel } from '../../../protocol/channel.js';
import type { Mount } from '../../mounts/mounts.js';
import type { Change } from './entries.js';

/** The far program's first line. Whatever a login script printed before it is skipped. */
export const READY = 'glovebox-ready';
export const PING_EVERY_MS = 5000;
/** Either end gives up after so many beats with no word from the other. */
export const MAX_SILENT_BEATS = 12;

/** Unlike `pipeline`, it leaves the channel open for its answer, whatever happens. */
export async function pour(content: AsyncIterable<Buffer> | Buffer[], channel: Channel): Promise<void> {
  for await (const piece of content) {
    if (channel.destroyed) return;
    await Promise.race([new Promise((resolve) => channel.write(piece, resolve)), channel.result]);
  }
}

export type FarRequest =
  | { op: 'ping' }
  /** Makes the folder if need be, and answers with its epoch. */
  | { op: 'open' }
  /** The channel carries, as one JSON list, the entries that changed since the last scan. */
  | { op: 'scan' }
  | { op: 'read'; path: string; size: number }
  | { op: 'put'; change: Change }
  /** The `source` of a mount is relative to the far copy. Notes are stages, progress and, later, warnings. */
  | { op: 'attach'; settings: SandboxSettings; mounts: Mount[] }
  /** In place of `attach`, in a pod: lays out the mounts for another container. Answers with the guest's command. */
  | { op: 'furnish'; workspace: string; mounts: Mount[] }
  /** The channel is the guest's standard input and output. Notes are warnings. */
  | { op: 'stream' }
  /** A note names a file to read inside, and is answered by one with the name and the text. */
  | { op: 'counters' }
  /** Answers with why the guest never spoke, if it did not. */
  | { op: 'stop' }
  | { op: 'destroy'; settings: SandboxSettings };
