// Puts together the parts of a conversation, new or stored. If that fails, nothing is left held or running.
import { randomBytes } from 'node:crypto';
import type { Settings } from '../events/settings.js';
import { GloveboxError, UsageError } from '../host/errors.js';
import { type Environment, privateFolderOf } from '../host/folders.js';
import { backendFor } from '../sandbox/backends/backends.js';
import type { Layer } from '../sandbox/modes/layer.js';
import { removePrivateFolder } from '../sandbox/mounts/private-folder.js';
import { Sandbox, type SandboxEvent } from '../sandbox/sandbox.js';
import type { Lease } from '../store/store.js';
import type { Checkpoints } from '../workspace/checkpoints.js';
import { McpServers } from './calls/mcp-servers.js';
import { Checkpointer } from './checkpointer.js';
import { refuseChild } from './delegation/lineage.js';
import { sandboxFor } from './driver.js';
import { loadState } from './folds/load.js';
import type { Home } from './home.js';
import { Log } from './log.js';
import { resolveParts } from './parts.js';
import { checkEnforceable } from './plan.js';
import { type ConversationOptions, checkOptions, type Parts, resolveSettings } from './settings.js';
import { digestOf, emptyState } from './state.js';

interface Prepared {
  settings: Settings;
  parts: Parts;
  sandbox: Sandbox;
  mcp: McpServers;
  /** What the sandbox reports is held back until this is called. */
  reportTo(log: Log, onProgress: (line: string) => void): void;
}

export interface Opened extends Prepared {
  home: Home;
  log: Log;
  checkpointer: Checkpointer;
}

export function newId(): string {
  return randomBytes(6).toString('hex');
}

/** `onId` may put things in the private folder before the sandbox starts. */
export async function openNew(options: ConversationOptions, onId?: (id: string) => unknown): Promise<Opened> {
  checkOptions(options);
  const { env = process.env } = options;
  const id = newId();
  const prepared = await prepare(id, options, undefined, env);
  const { settings, parts, sandbox } = prepared;
  if (onId) await onId(id);
  // The guest boots while the store opens. If it fails, the first run tries again and reports why.
  sandbox.start().catch(() => {});
  let home: Home | undefined;
  try {
    await new Promise(setImmediate);
    home = await openHome(env);
    const state = emptyState();
    const lease = await home.store.create(id, digestOf({ ...state, settings }));
    return completed(prepared, home, new Log(id, state, home.store, lease, parts.secrets));
  } catch (error) {
    await sandbox.stop();
    await removePrivateFolder(privateFolderOf(id, env)).catch(() => {});
    await home?.close();
    throw error;
  }
}

export async function openStored(idOrPrefix: string, options: ConversationOptions): Promise<Opened> {
  checkOptions(options);
  const { env = process.env, workspace } = options;
  const home = await openHome(env);
  let lease: Lease | undefined;
  try {
    const { id, parent, status } = await home.find(idOrPrefix);
    refuseChild({ id, parent }, 'Resume');
    lease = await home.store.acquire(id);
    if (status === 'running') (await import('../sandbox/backends/bubblewrap/stillborn.js')).endStillborn(home.folder);
    const earlier = await home.settings(id);
    // Falling back to the defaults, or to older settings, could loosen a policy without a word.
    if (!earlier && (typeof workspace === 'string' ? workspace : workspace?.path) === undefined) {
      throw new UsageError(`The settings of ${id} cannot be read. Give its workspace and other settings again.`);
    }
    const prepared = await prepare(id, options, earlier, env);
    return completed(prepared, home, new Log(id, await loadState(home, id), home.store, lease, prepared.parts.secrets));
  } catch (error) {
    await lease?.release();
    await home.close();
    throw error;
  }
}

/** Of the files that an agent sees in that mode. Its code is loaded only now, when the first request has left. */
export async function openCheckpoints(
  id: string,
  { sandbox, workspace, mode, checkpoints }: Pick<Settings, 'sandbox' | 'workspace' | 'mode' | 'checkpoints'>,
  hostEnv: Environment,
): Promise<Checkpoints> {
  const { Checkpoints } = await import('../workspace/checkpoints.js');
  const backend = await backendFor(sandbox, hostEnv);
  const place = { backend, settings: sandbox, workspace, privateFolder: privateFolderOf(id, hostEnv), hostEnv };
  if (mode === 'mount') return new Checkpoints({ ...place, ...checkpoints });
  const { layerFolder, readLayer } = await import('../sandbox/modes/layer.js');
  let made: Layer | undefined;
  const layer = (): Layer => {
    made ??= readLayer(layerFolder(place.privateFolder, 'workspace'));
    if (made) return made;
    throw new GloveboxError(`The workspace's ${mode} has not been made.`);
  };
  return new Checkpoints({ ...place, layer, ...checkpoints });
}

/** For a fork that has not run, whose sandbox has yet to make the agent's version of the workspace. */
export async function makeLayer(
  id: string,
  { sandbox, workspace, mode }: Settings,
  hostEnv: Environment,
): Promise<void> {
  const { layerFolder, readLayer } = await import('../sandbox/modes/layer.js');
  const privateFolder = privateFolderOf(id, hostEnv);
  if (readLayer(layerFolder(privateFolder, 'workspace'))) return;
  const { workspaceLayer } = await import('../sandbox/modes/private-workspace.js');
  const unwatched = { signal: new AbortController().signal, stage() {}, progress() {}, warn() {} };
  const canOverlay = (await backendFor(sandbox, hostEnv)).name === 'bubblewrap';
  await workspaceLayer({ settings: sandbox, workspace, mode, privateFolder, hostEnv, ...unwatched }, canOverlay);
}

/** The store's code and schemas are loaded only now, so that a new conversation's sandbox starts before them. */
async function openHome(env: Environment): Promise<Home> {
  return (await import('./home.js')).Home.open({ env });
}

async function prepare(
  id: string,
  options: ConversationOptions,
  earlier: Settings | undefined,
  hostEnv: Environment,
): Promise<Prepared> {
  const parts = resolveParts(options, earlier, hostEnv);
  const settings = resolveSettings(options, parts, earlier, hostEnv);
  const { workspace, mode, network } = settings;
  const backend = await backendFor(settings.sandbox, hostEnv);
  checkEnforceable(settings.plan, backend);
  if (!backend.isolated && network.mode !== 'public') {
    throw new UsageError(
      `The network mode "${network.mode}" cannot be enforced without a sandbox. ` +
        'Use the sandbox "auto", or the network mode "public".',
    );
  }
  const privateFolder = privateFolderOf(id, hostEnv);
  if (mode !== 'mount')
    (await import('../sandbox/modes/check.js')).checkMode(settings, backend, privateFolder, hostEnv);
  if (network.mode === 'none' && settings.sandbox.joinNetwork) {
    throw new UsageError('A sandbox that joins a network has one, so its mode cannot be "none". Use "allowlist".');
  }
  const mcp = await McpServers.open(options, { settings, earlier, privateFolder, hostEnv });
  if (mcp.settings) settings.mcp = mcp.settings;
  const held: SandboxEvent[] = [];
  let target: Log | undefined;
  let showProgress = (_line: string) => {};
  const report = (event: SandboxEvent) => (target ? target.record(event) : held.push(event));
  if (earlier?.sandbox.name === 'hosted') {
    const { leaveBehind } = await import('../sandbox/backends/hosted/hosted.js');
    const text = await leaveBehind(id, earlier.sandbox, { settings: settings.sandbox, privateFolder, hostEnv });
    if (text) report({ type: 'warning', text });
  }
  return {
    settings,
    parts,
    mcp,
    sandbox: new Sandbox({
      backend,
      settings: sandboxFor(parts.agent, settings, backend, hostEnv),
      workspace,
      mode,
      readOnly: settings.plan,
      privateFolder,
      network,
      hostEnv,
      secrets: parts.secrets,
      report,
      onProgress: (line) => showProgress(line),
      checkLease: async () => target?.checkLease(),
    }),
    reportTo(log, onProgress) {
      showProgress = onProgress;
      target = log;
      held.splice(0).forEach(report);
    },
  };
}

function completed(prepared: Prepared, home: Home, log: Log): Opened {
  const checkpointer = new Checkpointer(log, prepared.sandbox, () =>
    openCheckpoints(log.id, prepared.settings, home.env),
  );
  return { ...prepared, home, log, checkpointer };
}
