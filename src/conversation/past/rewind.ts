// Takes files and conversation back to just after an event. The log only grows, and the files as they stood are
// recorded first, so a rewind can itself be rewound.
import { lstatSync } from 'node:fs';
import { relative } from 'node:path';
import type { BodyOf } from '../../events/events.js';
import { editsOf } from '../../events/observations.js';
import type { WorkspaceMode } from '../../events/settings.js';
import { UsageError } from '../../host/errors.js';
import { contains, privateFolderOf } from '../../host/folders.js';
import { layerFolder, readLayer, writtenOf } from '../../sandbox/modes/layer.js';
import { checkWorkspace } from '../../sandbox/mounts/workspace.js';
import { type Change, type Checkpoints, EMPTY, type Span, type UndoPlan } from '../../workspace/checkpoints.js';
import { refuseChild } from '../delegation/lineage.js';
import { authorshipBetweenRuns } from '../folds/ledger.js';
import { loadState, rewindsOf } from '../folds/load.js';
import { type Rewind, Rewinds } from '../folds/rewinds.js';
import { skipPendingCalls } from '../gate.js';
import type { Home } from '../home.js';
import { Log } from '../log.js';
import { makeLayer, openCheckpoints } from '../open.js';
import type { State } from '../state.js';
import { checkSeq, type Records, ROOMY, recordsOf } from './records.js';

export interface RewindPlan {
  workspace: string;
  /** In any but `mount`, the files are the agent's own version of the workspace. */
  mode: WorkspaceMode;
  to: number;
  /** The last event now. A rewind to it takes this rewind back. */
  from: number;
  /** What the rewind does to the files as they are now. */
  changes: Change[];
  /** Left as they are: the user changed the same lines, or no checkpoint has them. */
  conflicts: string[];
  /** Also left, unless `all` is set: changed around a crash or while checkpoints had lapsed, so by anyone. */
  unattributed: string[];
  /** False if the agent acted after `to` and before the first checkpoint. Those changes stay. */
  isComplete: boolean;
}

export interface RewindOptions {
  /** Also take back the changes whose author is not known. */
  all?: boolean;
  /** Is shown the plan before anything changes. Without it, the rewind goes ahead. */
  confirm?(plan: RewindPlan): boolean | Promise<boolean>;
}

type Checkpoint = Omit<BodyOf<'checkpoint'>, 'type'>;

/** Undefined if `confirm` said no. */
export async function rewind(
  home: Home,
  idOrPrefix: string,
  to: number,
  { all = false, confirm }: RewindOptions,
): Promise<RewindPlan | undefined> {
  const { id, parent } = await home.find(idOrPrefix);
  refuseChild({ id, parent }, 'Rewind');
  const lease = await home.store.acquire(id);
  let log: Log | undefined;
  let files: Checkpoints | undefined;
  try {
    const records = await recordsOf(home, id);
    const { earlier, state } = await stateAfter(home, records, to);
    log = new Log(id, state, home.store, lease);
    files = await filesOf(home, records);
    const { plan, now, undo } = await planOf(home, records, { to, all, state, files });
    if (confirm && !(await confirm(plan))) return undefined;

    if (now && undo) {
      log.record({ type: 'checkpoint', ...now });
      await log.flush();
      await files?.restore(now.id, undo.target);
    }
    const seq = state.seq + 1;
    state.rewinds = new Rewinds([...earlier, { to, seq }]);
    log.record({ type: 'rewound', to });
    if (undo) log.record({ type: 'checkpoint', id: undo.target, after: seq, by: 'rewind' });
    skipPendingCalls(log, 'the user went back to before its result');
    return plan;
  } finally {
    await files?.close();
    await (log ? log.close() : lease.release());
  }
}

/** It changes nothing and takes no lease, so the owner's sandbox can stay up. */
export async function previewRewind(home: Home, id: string, to: number, all = false): Promise<RewindPlan> {
  refuseChild(await home.find(id), 'Rewind');
  const records = await recordsOf(home, id);
  const { state } = await stateAfter(home, records, to);
  const files = await filesOf(home, records);
  return (await planOf(home, records, { to, all, state, files }).finally(() => files?.close())).plan;
}

async function stateAfter(home: Home, records: Records, to: number): Promise<{ earlier: Rewind[]; state: State }> {
  const earlier = await rewindsOf(home, records.id);
  const coming = { to: checkSeq(to, records), seq: Number.POSITIVE_INFINITY };
  return { earlier, state: await loadState(home, records.id, [...earlier, coming]) };
}

async function filesOf({ env }: Home, { id, settings, checkpoints }: Records): Promise<Checkpoints | undefined> {
  if (checkpoints.length === 0) return undefined;
  const workspace = checkWorkspace(settings.workspace, env);
  if (settings.mode !== 'mount') await makeLayer(id, settings, env);
  return openCheckpoints(id, { ...settings, workspace, checkpoints: ROOMY }, env);
}

/** `now` is the workspace as it is, and `undo` the way back from there. With no checkpoints there is neither. */
async function planOf(
  home: Home,
  records: Records,
  { to, all, state, files }: { to: number; all: boolean; state: State; files: Checkpoints | undefined },
): Promise<{ plan: RewindPlan; now?: Checkpoint; undo?: UndoPlan }> {
  const { id, settings, checkpoints } = records;
  const [first] = checkpoints;
  const now = files && { id: (await files.record()).id, ...authorshipBetweenRuns(state) };
  const edited = await editedAfter(to, home, records);
  const undo =
    files &&
    now &&
    (await planFiles(files, [...checkpoints, now], { to, all, edited, isUsers: await usersIn(home, id, to) }));
  const isComplete = state.lastEffect <= to || (first !== undefined && first.after <= to);
  const { changes = [], conflicts = [], unattributed = [] } = undo ?? {};
  const from = state.seq + (now ? 1 : 0);
  const { workspace, mode } = settings;
  return { plan: { workspace, mode, to, from, changes, conflicts, unattributed, isComplete }, now, undo };
}

/** The last of `checkpoints` is the workspace as it is now. */
async function planFiles(
  files: Checkpoints,
  checkpoints: Checkpoint[],
  { to, all, edited, isUsers }: { to: number; all: boolean; edited: string[]; isUsers(path: Buffer): boolean },
): Promise<UndoPlan & Pick<RewindPlan, 'unattributed'>> {
  const now = checkpoints.at(-1)?.id ?? EMPTY;
  const later = checkpoints.flatMap((next, index): (Span & Checkpoint)[] => {
    const before = checkpoints[index - 1];
    return before && next.by !== 'user' && next.after > to ? [{ ...next, from: before.id, to: next.id }] : [];
  });
  const gaps = later.filter(({ by }) => by === 'unknown');
  const around = all ? gaps.find(({ since = 0 }) => since < to) : undefined;
  if (around) {
    throw new UsageError(
      `No checkpoint shows the files at event ${to}. Rewind to ${around.since} or to ${around.after}.`,
    );
  }
  const undo = await files.planUndo(all ? later : later.filter((span) => !gaps.includes(span)), now, isUsers);
  const unattributed = new Set<string>();
  for (const gap of all ? [] : gaps) {
    for (const { path } of await files.changes(gap.from, gap.to)) unattributed.add(path);
  }
  const held = new Set([...(await files.changes(EMPTY, now)), ...undo.changes].map(({ path }) => path));
  const unheld = edited.filter((path) => !held.has(path));
  return { ...undo, conflicts: [...new Set([...undo.conflicts, ...unheld])], unattributed: [...unattributed] };
}

/** The editor says what it has changed, also in a file that checkpoints leave out. */
async function editedAfter(seq: number, home: Home, { id, settings: { workspace } }: Records): Promise<string[]> {
  const paths: string[] = [];
  for await (const event of home.events(id, { after: seq })) {
    for (const { path } of event.type === 'observation' ? editsOf(event.observation) : []) {
      if (contains(workspace, path)) paths.push(relative(workspace, path));
    }
  }
  return paths;
}

/** Through the kernel's overlay the user's edits show during a run, but what the agent has written is known exactly. */
async function usersIn(home: Home, id: string, to: number): Promise<(path: Buffer) => boolean> {
  const layer = readLayer(layerFolder(privateFolderOf(id, home.env), 'workspace'));
  // What the agent did before a fork lies in the fork's own folder, below the overlay.
  const isBeforeFork = (await home.eventsOfType(id, 'copied')).some(({ seq }) => seq > to);
  if (layer?.kind !== 'overlay' || isBeforeFork) return () => false;
  const upper = Buffer.from(`${writtenOf(layer)}/`);
  return (path) => !lstatSync(Buffer.concat([upper, path]), { throwIfNoEntry: false });
}
