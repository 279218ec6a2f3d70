// A conversation on a new, empty workspace. Disposing of it leaves nothing: no folder, container or line in the list.
import { mkdtempSync, realpathSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { basename, dirname, join } from 'node:path';
import { Conversation } from '../conversation/conversation.js';
import { Home } from '../conversation/home.js';
import type { ConversationOptions, WorkspaceOptions } from '../conversation/settings.js';
import type { NetworkPolicy } from '../events/settings.js';
import { UsageError } from '../host/errors.js';
import type { Environment } from '../host/folders.js';
import { NO_HOME_SKILLS, NO_REGISTRIES, SCRATCH_WORKSPACE } from '../host/left-out.js';
import { changed } from '../host/options.js';
import { findRepository } from '../sandbox/git/repository.js';
import { removePrivateFolder } from '../sandbox/mounts/private-folder.js';
import type { SandboxOptions } from '../sandbox/settings.js';
import type { TaskEnvironment, TaskSandbox } from './benchmark.js';
import { nullAgent } from './controls.js';
import { taskSandbox } from './task-sandbox.js';

const PREFIX = 'glovebox-eval-';

/** What the user has chosen for every conversation of a run. */
export interface SharedOptions extends Omit<ConversationOptions, 'agent' | 'workspace' | 'plan' | 'checkpoints'> {
  workspace?: Pick<WorkspaceOptions, 'sandbox' | 'network'>;
}

export interface ScratchPlace {
  id: string;
  workspace: string;
}

export interface Scratch extends ScratchPlace, AsyncDisposable {
  conversation: Conversation;
  sandbox: TaskSandbox;
}

export async function openScratch(
  environment: TaskEnvironment = {},
  options: SharedOptions & Partial<Pick<ConversationOptions, 'agent'>> = {},
): Promise<Scratch> {
  const { env = process.env, agent = nullAgent } = options;
  const workspace = newWorkspace(env);
  const variables = Object.entries(environment.variables ?? {}).map(([name, value]) => [`SANDBOX_ENV_${name}`, value]);
  const forwarded: Record<string, string> = Object.fromEntries(variables);
  const network = networkOf(environment.network, options.workspace?.network);
  // A registry may hold a later release, with the answer in it. A service alone is no reason to open one.
  const opensHosts = options.workspace?.network?.mode || network.mode === 'public' || network.allowHosts?.length;
  const conversation = await Conversation.start({
    ...options,
    agent,
    env: {
      ...env,
      ...forwarded,
      [NO_HOME_SKILLS]: '1',
      [SCRATCH_WORKSPACE]: '1',
      ...(!opensHosts && { [NO_REGISTRIES]: '1' }),
    },
    workspace: {
      path: workspace,
      sandbox: sandboxOf(environment.sandbox, options.workspace?.sandbox, Object.keys(forwarded)),
      network,
    },
    limits: changed(environment.limits ?? {}, options.limits ?? {}),
    disabledTools: both(environment.disabledTools, options.disabledTools),
    checkpoints: null,
    // The workspace is a benchmark's data, and no repository of the user's whose programs they would want started.
    hooks: options.hooks ?? false,
    repositoryMcp: options.repositoryMcp ?? false,
  }).catch(async (error: unknown) => {
    await removePrivateFolder(workspace);
    throw error;
  });
  const place = { id: conversation.id, workspace };
  const sandbox = taskSandbox(conversation.sandbox);
  return {
    ...place,
    conversation,
    sandbox,
    async [Symbol.asyncDispose]() {
      await conversation.close();
      // A benchmark may have started it again after an earlier close.
      await sandbox.stop();
      await removeScratch(place, env);
    },
  };
}

/** Safe to repeat. */
export async function removeScratch({ id, workspace }: ScratchPlace, env: Environment): Promise<void> {
  await using home = await Home.open({ env });
  const isStored = (await home.store.list({ idPrefix: id, limit: 1 })).some((summary) => summary.id === id);
  if (isStored) await home.delete(id);
  // After a crash the path is read from a file, so it is not taken on trust.
  const isOurs = basename(workspace).startsWith(PREFIX) && dirname(workspace) === temporaryFolder(env);
  if (isOurs) await removePrivateFolder(workspace);
}

function temporaryFolder(env: Environment): string {
  return realpathSync(env.TMPDIR || tmpdir());
}

function newWorkspace(env: Environment): string {
  const parent = temporaryFolder(env);
  // A sandbox shows the whole repository around its workspace.
  const around = findRepository(parent, env);
  if (around && 'top' in around) {
    throw new UsageError(`${parent} lies in a git repository, which agents would see. Set TMPDIR to another folder.`);
  }
  return mkdtempSync(join(parent, PREFIX));
}

function both<Item>(first: readonly Item[] = [], second: readonly Item[] = []): Item[] {
  return [...new Set([...first, ...second])];
}

function sandboxOf(task: SandboxOptions = {}, given: WorkspaceOptions['sandbox'], variables: string[]): SandboxOptions {
  const user = typeof given === 'string' ? { name: given } : (given ?? {});
  const own = user.image || user.dockerfile ? { ...task, image: undefined, dockerfile: undefined } : task;
  return {
    ...changed(own, user),
    volumes: both(task.volumes, user.volumes),
    packages: both(task.packages, user.packages),
    extras: both(task.extras, user.extras),
    forwardEnv: both(both(task.forwardEnv, user.forwardEnv), variables),
  };
}

function networkOf(task: Partial<NetworkPolicy> = {}, user: Partial<NetworkPolicy> = {}): Partial<NetworkPolicy> {
  const allowHosts = both(task.allowHosts, user.allowHosts);
  const services = both(task.services, user.services);
  const closed = allowHosts.length + services.length > 0 ? 'allowlist' : 'none';
  const mode = user.mode ?? (task.mode === 'none' ? undefined : task.mode) ?? closed;
  return { ...changed(task, user), mode, allowHosts, services };
}
