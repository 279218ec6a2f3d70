// What the commands that look back all need: a conversation's settings and checkpoints, and folders to put files in.
import { mkdir, readdir } from 'node:fs/promises';
import { join, resolve } from 'node:path';
import type { EventOf } from '../../events/events.js';
import type { Settings } from '../../events/settings.js';
import { codeOf, messageOf, UsageError } from '../../host/errors.js';
import { privateFolderOf } from '../../host/folders.js';
import { inheritDockerfiles } from '../../sandbox/images/resolve.js';
import { checkWorkspace } from '../../sandbox/mounts/workspace.js';
import { type Checkpoints, EMPTY } from '../../workspace/checkpoints.js';
import type { Home } from '../home.js';
import { openCheckpoints } from '../open.js';

/** The cap bounds a run. What the user asks for outright must still work when the store has reached it. */
export const ROOMY = { maxBytes: 2 ** 36 };

export interface Records {
  id: string;
  lastSeq: number;
  settings: Settings;
  /** Oldest first. */
  checkpoints: EventOf<'checkpoint'>[];
}

export async function recordsOf(home: Home, idOrPrefix: string): Promise<Records> {
  const { id, lastSeq } = await home.find(idOrPrefix);
  const settings = await home.settings(id);
  if (!settings) throw new UsageError(`The settings of ${id} cannot be read. Resume it first, and give them again.`);
  const checkpoints = (await home.eventsOfType(id, 'checkpoint')).filter(({ seq }) => seq <= lastSeq);
  return { id, lastSeq, settings, checkpoints };
}

export function checkSeq(seq: number, { id, lastSeq }: Records): number {
  if (Number.isInteger(seq) && seq >= 1 && seq <= lastSeq) return seq;
  throw new UsageError(
    `${id} has the events 1 to ${lastSeq}, and no event ${seq}. \`glovebox log ${id}\` shows their numbers.`,
  );
}

/** The files as they were just after an event. */
export function checkpointAt(seq: number, checkpoints: Records['checkpoints']): string | undefined {
  return checkpoints.findLast(({ after }) => after <= seq)?.id;
}

/** For reading alone, which must work when the workspace is long gone. */
export async function storedFiles(home: Home, id: string, sandbox: Settings['sandbox']): Promise<Checkpoints> {
  const workspace = join(privateFolderOf(id, home.env), 'empty');
  await mkdir(workspace, { recursive: true, mode: 0o700 });
  return openCheckpoints(id, { sandbox, workspace, mode: 'mount', checkpoints: ROOMY }, home.env);
}

/** Makes the folder if it is missing. `made` is the outermost folder that this made. */
export async function claimFolder(
  path: string,
  home: Home,
): Promise<{ workspace: string; isEmpty: boolean; made?: string }> {
  const made = await mkdir(resolve(path), { recursive: true }).catch((error: unknown) => {
    if (codeOf(error) === 'EEXIST') return undefined;
    throw new UsageError(
      `The workspace ${resolve(path)} cannot be made (${messageOf(error)}). Name another with --workspace.`,
    );
  });
  const workspace = checkWorkspace(path, home.env);
  return { workspace, isEmpty: (await readdir(workspace)).length === 0, made };
}

/** A folder that is filled from a checkpoint has no repository to clone, and is protected all the same. */
export function modeIn(folder: { isEmpty: boolean }, mode: Settings['mode']): Settings['mode'] {
  return folder.isEmpty && mode === 'clone' ? 'overlay' : mode;
}

/** Writes a checkpoint from the store of conversation `id` into an empty folder. */
export async function fillFolder(
  home: Home,
  id: string,
  place: Pick<Settings, 'sandbox' | 'workspace'>,
  checkpoint: string,
): Promise<void> {
  const files = await openCheckpoints(id, { ...place, mode: 'mount', checkpoints: ROOMY }, home.env);
  await files.restore(EMPTY, checkpoint).finally(() => files.close());
}

/** A build runs outside the sandbox, and the agent may have edited the Dockerfile since the user named it. */
export function inheritBuilds({ env }: Home, from: string, to: string): void {
  inheritDockerfiles(privateFolderOf(from, env), privateFolderOf(to, env));
}

/** The earlier side of a comparison. Before the first event, at 0, there is no file at all. */
export function checkpointFrom(seq: number | undefined, records: Records): string | undefined {
  if (seq === undefined) return records.checkpoints[0]?.id;
  return seq === 0 ? EMPTY : checkpointAt(checkSeq(seq, records), records.checkpoints);
}
