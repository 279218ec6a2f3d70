// Ends a conversation, in any mode, as a local branch. Its checkpoints tell the agent's changes from the user's.
import { mkdtemp } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import type { Settings } from '../../events/settings.js';
import { GloveboxError, UsageError } from '../../host/errors.js';
import { type Environment, privateFolderOf } from '../../host/folders.js';
import { backendFor } from '../../sandbox/backends/backends.js';
import { isBranchName } from '../../sandbox/egress/git-remote.js';
import { findRepository, type Repository } from '../../sandbox/git/repository.js';
import { removePrivateFolder } from '../../sandbox/mounts/private-folder.js';
import { checkWorkspace } from '../../sandbox/mounts/workspace.js';
import { type Committed, checkBranchIsFree, commitAsBranch } from '../../workspace/branch.js';
import type { Place } from '../../workspace/service.js';
import type { Home } from '../home.js';
import { type Records, recordsOf } from './records.js';
import { commitMessage, resultOf, subjectOf } from './result.js';

export interface Branched extends Committed {
  branch: string;
}

export async function branch(home: Home, idOrPrefix: string, name: string): Promise<Branched> {
  const { id } = await home.find(idOrPrefix);
  const lease = await home.store.acquire(id);
  try {
    const records = await recordsOf(home, id);
    const repository = repositoryFor(name, records.settings, home.env);
    await checkRecorded(home, records);
    const result = await resultOf(home, id);
    const message = commitMessage(subjectOf(result.task), result);
    const place = await placeOf(records.settings, privateFolderOf(id, home.env), home.env);
    const committed = await commitAsBranch(place, repository, { name, message, stretches: stretchesOf(records) });
    return { branch: name, ...committed };
  } finally {
    await lease.release();
  }
}

/** For before a run, so that no money is spent on work that cannot end as asked. */
export async function checkBranch(name: string, settings: Settings, env: Environment): Promise<void> {
  const repository = repositoryFor(name, settings, env);
  if (!settings.checkpoints) throw new UsageError('A branch is made from checkpoints. Do not turn them off.');
  const scratch = await mkdtemp(join(tmpdir(), 'glovebox-branch-'));
  try {
    await checkBranchIsFree(await placeOf(settings, scratch, env), repository, name);
  } finally {
    await removePrivateFolder(scratch);
  }
}

function repositoryFor(name: string, { workspace }: Settings, env: Environment): Repository {
  if (typeof name !== 'string' || !isBranchName(name) || /^(HEAD$|refs\/)/.test(name)) {
    throw new UsageError('That cannot name a branch. Choose a name such as fix/cart-total, in ASCII.');
  }
  const found = findRepository(checkWorkspace(workspace, env), env);
  if (found && 'top' in found) return found;
  const cause = found?.problem ?? `${workspace} is not in one`;
  throw new UsageError(`A branch needs a git repository, and ${cause}. Run \`git init\` first.`);
}

async function placeOf({ sandbox, workspace }: Settings, privateFolder: string, hostEnv: Environment): Promise<Place> {
  return { backend: await backendFor(sandbox, hostEnv), settings: sandbox, workspace, privateFolder, hostEnv };
}

async function checkRecorded(home: Home, { id, settings, checkpoints }: Records): Promise<void> {
  const last = checkpoints.at(-1)?.seq ?? 0;
  const hasLapsed = (await home.eventsOfType(id, 'checkpoints_lapsed')).some(({ seq }) => seq > last);
  const hasCrashed = (await home.find(id)).status === 'running';
  if (settings.checkpoints && !hasLapsed && !hasCrashed) return;
  throw new GloveboxError(
    `The checkpoints of ${id} lack some of its work, so no branch was made. Resume it with checkpoints, or commit by hand.`,
  );
}

function stretchesOf({ checkpoints }: Records): string[][] {
  const stretches: string[][] = [];
  for (const { id, by } of checkpoints) {
    const last = stretches.at(-1);
    if (last && by !== 'user') last.push(id);
    else stretches.push([id]);
  }
  return stretches.filter(({ length }) => length > 1);
}
