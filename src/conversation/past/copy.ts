// Makes a new conversation out of another's events, blobs and checkpoints, for a fork or an import. It is all there
// or none of it is, and it ends in settings of our choosing, so those among the events never come into force.
import { createHash } from 'node:crypto';
import { rm } from 'node:fs/promises';
import type { BodyOf, Event, EventBody } from '../../events/events.js';
import { editsOf } from '../../events/observations.js';
import type { Settings } from '../../events/settings.js';
import { privateFolderOf } from '../../host/folders.js';
import { removePrivateFolder } from '../../sandbox/mounts/private-folder.js';
import type { Lease } from '../../store/store.js';
import { Rewinds } from '../folds/rewinds.js';
import { skipPendingCalls } from '../gate.js';
import type { Home } from '../home.js';
import { Log } from '../log.js';
import { newId } from '../open.js';
import { digestOf, emptyState } from '../state.js';
import { type ChildLog, childrenIn, childSettings, renamed } from './child-logs.js';
import { claimFolder, fillFolder, modeIn, storedFiles } from './records.js';

export interface Original extends Omit<BodyOf<'copied'>, 'type'> {
  /** Their `seq` must be their place in this list, from 1. */
  events: Event[];
  /** The logs of its sub-agents, each before its own children. */
  children?: ChildLog[];
  /** Its own, and its sub-agents'. */
  blobs: Iterable<Uint8Array> | AsyncIterable<Uint8Array>;
  /** Holds every checkpoint among the events. Absent if the files do not come along. */
  pack?: AsyncIterable<Uint8Array>;
}

export interface Copy {
  id: string;
  workspace: string;
  /** False if the folder was not empty, or there were no files to put in it. It is then as it was. */
  hasFiles: boolean;
}

export function checkpointsIn(events: readonly Event[]): string[] {
  return events.flatMap((event) => (event.type === 'checkpoint' ? [event.id] : []));
}

export function blobsOf(event: Event): string[] {
  if (event.type !== 'message' && event.type !== 'observation') return [];
  const images = event.images?.map(({ blob }) => blob) ?? [];
  if (event.type === 'message') return images;
  const removed = editsOf(event.observation).map(({ reversal }) => reversal?.removed);
  return [...images, event.fullText, ...removed].filter((hash) => hash !== undefined);
}

export async function createCopy(home: Home, id: string, original: Original, wanted: Settings): Promise<Copy> {
  const { workspace, isEmpty, made } = await claimFolder(wanted.workspace, home);
  const settings = { ...wanted, workspace, mode: modeIn({ isEmpty }, wanted.mode) };
  const checkpoints = checkpointsIn(original.events);
  const last = original.pack && checkpoints.at(-1);
  try {
    if (original.pack) {
      const files = await storedFiles(home, id, settings.sandbox);
      await files.unpack(original.pack, checkpoints).finally(() => files.close());
    }
    if (last && isEmpty) await fillFolder(home, id, settings, last);
    await writeLog(home, id, original, settings);
    return { id, workspace, hasFiles: Boolean(last) && isEmpty };
  } catch (error) {
    await removePrivateFolder(privateFolderOf(id, home.env));
    if (made) await rm(made, { recursive: true, force: true });
    throw error;
  }
}

async function writeLog(home: Home, id: string, original: Original, settings: Settings): Promise<void> {
  const { from, events, children = [], blobs } = original;
  const newIds = new Map([...children.map((child) => [child.id, newId()] as const), [from, id]]);
  const copies = [{ id, from, events, settings }];
  for (const child of children) {
    const parent = copies.find((copy) => childrenIn(copy.events).includes(child.id));
    if (!parent || copies.some((copy) => copy.from === child.id)) continue;
    const own = childSettings(child.events, parent.id, settings);
    copies.push({ id: newIds.get(child.id) ?? newId(), from: child.id, events: child.events, settings: own });
  }

  const opened: { log: Log; lease: Lease; copy: (typeof copies)[number]; named: Set<string> }[] = [];
  try {
    for (const copy of copies) {
      const state = { ...emptyState(), rewinds: new Rewinds(copy.events.filter((event) => event.type === 'rewound')) };
      const lease = await home.store.create(copy.id, digestOf({ ...state, settings: copy.settings }));
      const named = new Set(copy.events.flatMap(blobsOf));
      opened.push({ log: new Log(copy.id, state, home.store, lease), lease, copy, named });
    }
    for await (const bytes of blobs) {
      const hash = createHash('sha256').update(bytes).digest('hex');
      for (const { log, named } of opened) if (named.has(hash)) await log.putBlob(bytes);
    }
    for (const { log, copy } of opened.toReversed()) {
      // With no wait between them, these are one transaction.
      for (const event of copy.events) {
        const { conversation, seq, source, time, ...body } = renamed(event, newIds);
        log.record(original.pack ? body : withoutFiles(body), time);
      }
      log.record({ type: 'copied', how: original.how, from: copy.from });
      log.record({ type: 'settings', settings: copy.settings });
      skipPendingCalls(log, 'the conversation was copied before its result');
      await log.flush();
    }
  } catch (error) {
    for (const { lease } of opened) await lease.deleteConversation();
    throw error;
  } finally {
    for (const { log } of opened) await log.close();
  }
}

/** Each event keeps its number, since others refer to it. */
function withoutFiles(body: EventBody): EventBody {
  return body.type === 'checkpoint'
    ? { type: 'warning', text: 'The files of this checkpoint did not come along.' }
    : body;
}
