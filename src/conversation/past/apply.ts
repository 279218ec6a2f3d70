// Brings the changes that the agent made in an overlay or a clone into the user's workspace.
import { existsSync, renameSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import * as z from 'zod';
import { parseJson } from '../../events/json.js';
import type { WorkspaceMode } from '../../events/settings.js';
import { GloveboxError, UsageError } from '../../host/errors.js';
import { privateFolderOf } from '../../host/folders.js';
import { counted } from '../../host/text.js';
import { layerFolder, type MadeLayer, readLayer, writtenOf } from '../../sandbox/modes/layer.js';
import { checkWorkspace } from '../../sandbox/mounts/workspace.js';
import { readSmallFile } from '../../sandbox/small-file.js';
import type { Change } from '../../workspace/checkpoints.js';
import { bundleCommits, type Commits } from '../../workspace/commits.js';
import type { Home } from '../home.js';
import { openCheckpoints } from '../open.js';
import { type Records, ROOMY, recordsOf } from './records.js';

const MAX_NAMED = 10;
const CHANGES_FILES = ['action', 'verification_started', 'rewound'];

/** The agent's files as they were when they last agreed with the user's, and the last event of that time. */
const Agreed = z.object({ tree: z.string(), seq: z.number() });
type Agreed = z.infer<typeof Agreed>;

export interface ApplyOptions {
  /** Changes nothing, and returns any conflicts instead of throwing. */
  dryRun?: boolean;
}

export interface Applied {
  workspace: string;
  /** In `mount` there is nothing to apply. */
  mode: WorkspaceMode;
  changes: Change[];
  /** The user changed these too, in a way that cannot be merged. */
  conflicts: string[];
  /** What the agent changed and `apply` does not bring. A folder ends in a slash. */
  leftOut: { path: string; reason: string }[];
  /** Where the agent's version of those is. */
  agentsFiles?: string;
  /** They are not applied, but can be fetched. */
  commits?: Commits;
}

export async function apply(home: Home, idOrPrefix: string, { dryRun = false }: ApplyOptions): Promise<Applied> {
  const { id } = await home.find(idOrPrefix);
  const lease = await home.store.acquire(id);
  try {
    return await applyAll(home, id, dryRun);
  } finally {
    await lease.release();
  }
}

/** A dry run that takes no lease, so the owner's sandbox can stay up. */
export function previewApply(home: Home, id: string): Promise<Applied> {
  return applyAll(home, id, true);
}

async function applyAll(home: Home, id: string, dryRun: boolean): Promise<Applied> {
  const records = await recordsOf(home, id);
  const { workspace, mode } = records.settings;
  const nothing = { workspace, mode, changes: [], conflicts: [], leftOut: [] };
  const layer = readLayer(layerFolder(privateFolderOf(id, home.env), 'workspace'));
  const agreed = layer && (await lastAgreed(home, records, layer));
  return agreed ? { ...nothing, ...(await applySince(agreed, home, records, layer, dryRun)) } : nothing;
}

async function applySince(
  agreed: Agreed,
  home: Home,
  records: Records,
  layer: MadeLayer,
  dryRun: boolean,
): Promise<Partial<Applied>> {
  const { id, settings, checkpoints, lastSeq } = records;
  const { workspace, mode, sandbox } = settings;
  if (checkWorkspace(workspace, home.env) !== workspace) {
    throw new UsageError(`A link now leads from ${workspace} to another place. Put the workspace back first.`);
  }
  const place = { sandbox, workspace, checkpoints: ROOMY };
  // After a crash, the last checkpoint lacks the last action.
  const own = await openCheckpoints(id, { ...place, mode }, home.env);
  const now = await own.recordWithRest(new Date(layer.time)).finally(() => own.close());
  const later = checkpoints.filter(({ seq }) => seq > agreed.seq);
  const versions = [agreed.tree, ...later.map((checkpoint) => checkpoint.id), now.id];
  const rewoundAt = later.findLastIndex(({ by }) => by === 'rewind') + 1;
  const work = { versions, rewoundAt, stale: now.stale, showsUsers: layer.kind === 'overlay' };
  const service = { settings: sandbox, workspace, privateFolder: privateFolderOf(id, home.env), hostEnv: home.env };
  const commits = await bundleCommits(service, layer, mode === 'clone');

  const users = await openCheckpoints(id, { ...place, mode: 'mount' }, home.env);
  const { changes, conflicts, unsafe, agreed: tree } = await users.apply(work, { dryRun });
  if (!dryRun && conflicts.length > 0) throw refusal(id, conflicts);
  if (!dryRun) {
    const file = agreedFile(layer);
    writeFileSync(`${file}.new`, JSON.stringify({ tree, seq: lastSeq }), { flush: true });
    renameSync(`${file}.new`, file);
  }
  const leftOut = [...unsafe.map((path) => ({ path, reason: 'it could make your git run a program' })), ...now.rest];
  return { changes, conflicts, leftOut, agentsFiles: writtenOf(layer), commits };
}

/** Undefined if the agent has not acted in this layer, which in a fork is younger than the first events. */
async function lastAgreed(home: Home, { id, checkpoints }: Records, layer: MadeLayer): Promise<Agreed | undefined> {
  const applied = Agreed.safeParse(parseJson(readSmallFile(agreedFile(layer)) ?? '')).data;
  if (applied) return applied;
  const after = (await home.eventsOfType(id, 'copied')).at(-1)?.seq;
  for await (const { type, seq, time } of home.events(id, { after })) {
    if (!CHANGES_FILES.includes(type) || Date.parse(time) < layer.time) continue;
    const start = checkpoints.findLast((checkpoint) => checkpoint.after < seq);
    if (start) return { tree: start.id, seq: start.seq };
    throw new GloveboxError(
      `${id} has no checkpoint of its start, so its changes cannot be told. Its log says why. ` +
        `Copy what you want from ${writtenOf(layer)}.`,
    );
  }
  return undefined;
}

export function hasBeenApplied(home: Home, id: string): boolean {
  const layer = readLayer(layerFolder(privateFolderOf(id, home.env), 'workspace'));
  return layer !== undefined && existsSync(agreedFile(layer));
}

function agreedFile({ folder }: MadeLayer): string {
  return join(folder, 'applied.json');
}

function refusal(id: string, conflicts: string[]): GloveboxError {
  const names = conflicts.slice(0, MAX_NAMED).map((path) => JSON.stringify(path));
  if (conflicts.length > MAX_NAMED) names.push(`and ${counted(conflicts.length - MAX_NAMED, 'other')}`);
  return new GloveboxError(
    `Nothing was applied. Your changes to these conflict with the agent's: ${names.join(', ')}. ` +
      `Set yours aside and apply again, or merge by hand from \`glovebox diff ${id}\`.`,
  );
}
