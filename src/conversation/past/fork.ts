// A new conversation, and a new folder, that go on from an event of an old one.
import type { Event } from '../../events/events.js';
import { UsageError } from '../../host/errors.js';
import { privateFolderOf } from '../../host/folders.js';
import { inheritMcpServers } from '../calls/mcp-servers.js';
import { refuseChild } from '../delegation/lineage.js';
import type { Home } from '../home.js';
import { newId } from '../open.js';
import { type ChildLog, childLogs } from './child-logs.js';
import { blobsOf, type Copy, checkpointsIn, createCopy } from './copy.js';
import { checkSeq, inheritBuilds, recordsOf, storedFiles } from './records.js';

export interface ForkOptions {
  /** The `seq` of the last event to keep. Default: the last there is. */
  at?: number;
  /** Default: a new folder beside the old workspace. */
  workspace?: string;
}

export async function fork(home: Home, idOrPrefix: string, options: ForkOptions): Promise<Copy> {
  const records = await recordsOf(home, idOrPrefix);
  const { id: from, settings } = records;
  refuseChild({ id: from, parent: settings.parent?.conversation }, 'Fork');
  const at = checkSeq(options.at ?? records.lastSeq, records);
  const events: Event[] = [];
  for await (const event of home.events(from)) {
    if (event.seq > at) break;
    events.push(event);
  }
  // A checkpoint is logged a little after the moment that it shows.
  for (const late of records.checkpoints.filter(({ seq, after }) => seq > at && after <= at)) {
    events.push({ ...late, seq: events.length + 1 });
  }
  const checkpoints = checkpointsIn(events);
  if (checkpoints.length === 0 && options.workspace === undefined) {
    throw new UsageError(`${from} has no checkpoint of that time. Name a folder that has the files with --workspace.`);
  }

  const children = await childLogs(home, from, events);
  const id = newId();
  const workspace = options.workspace ?? `${settings.workspace}-${id.slice(0, 6)}`;
  inheritBuilds(home, from, id);
  inheritMcpServers(privateFolderOf(from, home.env), privateFolderOf(id, home.env));
  const files = await storedFiles(home, from, settings.sandbox);
  const pack = checkpoints.length > 0 ? files.pack(checkpoints) : undefined;
  const original = {
    how: 'fork',
    from,
    events,
    children,
    blobs: everyBlob(home, [{ id: from, events }, ...children]),
    pack,
  } as const;
  return createCopy(home, id, original, { ...settings, workspace }).finally(() => files.close());
}

export async function* storedBlobs(home: Home, id: string, hashes: Iterable<string>): AsyncGenerator<Uint8Array> {
  for (const hash of new Set(hashes)) {
    const bytes = await home.store.getBlob(id, hash);
    if (bytes) yield bytes;
  }
}

export async function* everyBlob(home: Home, logs: ChildLog[]): AsyncGenerator<Uint8Array> {
  for (const { id, events } of logs) yield* storedBlobs(home, id, events.flatMap(blobsOf));
}
