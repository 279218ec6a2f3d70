// Puts together the parts of a conversation, new or stored. If that fails, nothing is left held or running.
import { randomBytes } from 'node:crypto';
import type { Settings } from '../events/settings.js';
import { UsageError } from '../host/errors.js';
import { type Environment, privateFolderOf } from '../host/folders.js';
import type { Backend } from '../sandbox/backend.js';
import { removePrivateFolder } from '../sandbox/private-folder.js';
import { Sandbox, type SandboxEvent } from '../sandbox/sandbox.js';
import type { Lease } from '../store/store.js';
import { Home } from './home.js';
import { Log } from './log.js';
import { type ConversationOptions, resolveSettings } from './settings.js';
import { digestOf, emptyState, fold } from './state.js';

export interface Opened {
  settings: Settings;
  home: Home;
  log: Log;
  sandbox: Sandbox;
  /** What the sandbox reports is held back until this is called. */
  reportTo(log: Log): void;
}

export async function openNew(options: ConversationOptions): Promise<Opened> {
  const { env = process.env } = options;
  const id = randomBytes(6).toString('hex');
  const { settings, backend } = await resolveSettings(options, undefined, env);
  const { sandbox, reportTo } = sandboxFor(id, settings, backend, env);
  // The guest boots while the store opens. If it fails, the first run tries again and reports why.
  sandbox.start().catch(() => {});
  let home: Home | undefined;
  try {
    await new Promise(setImmediate);
    home = await Home.open({ env });
    const state = emptyState();
    const lease = await home.store.create(id, digestOf({ ...state, settings }));
    return { settings, home, log: new Log(id, state, home.store, lease), sandbox, reportTo };
  } catch (error) {
    await sandbox.stop();
    await removePrivateFolder(privateFolderOf(id, env)).catch(() => {});
    await home?.close();
    throw error;
  }
}

export async function openStored(idOrPrefix: string, options: ConversationOptions): Promise<Opened> {
  const { env = process.env, workspace } = options;
  const home = await Home.open({ env });
  let lease: Lease | undefined;
  try {
    const { id } = await home.find(idOrPrefix);
    lease = await home.store.acquire(id);
    const earlier = await home.settings(id);
    // Falling back to the defaults, or to older settings, could loosen a policy without a word.
    if (!earlier && (typeof workspace === 'string' ? workspace : workspace?.path) === undefined) {
      throw new UsageError(`The settings of ${id} cannot be read. Give its workspace and other settings again.`);
    }
    const { settings, backend } = await resolveSettings(options, earlier, env);
    const state = emptyState();
    for await (const event of home.events(id)) fold(state, event);
    return { settings, home, log: new Log(id, state, home.store, lease), ...sandboxFor(id, settings, backend, env) };
  } catch (error) {
    await lease?.release();
    await home.close();
    throw error;
  }
}

function sandboxFor(
  id: string,
  { workspace, network }: Settings,
  backend: Backend,
  hostEnv: Environment,
): Pick<Opened, 'sandbox' | 'reportTo'> {
  const held: SandboxEvent[] = [];
  let target: Log | undefined;
  const report = (event: SandboxEvent) => (target ? target.record(event) : held.push(event));
  return {
    sandbox: new Sandbox({ backend, workspace, privateFolder: privateFolderOf(id, hostEnv), network, hostEnv, report }),
    reportTo(log) {
      target = log;
      held.splice(0).forEach(report);
    },
  };
}
