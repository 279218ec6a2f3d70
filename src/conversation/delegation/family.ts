// The stored conversations below one: its sub-agents, and theirs.
import { existsSync } from 'node:fs';
import type { Settings } from '../../events/settings.js';
import { privateFolderOf } from '../../host/folders.js';
import { removePrivateFolder } from '../../sandbox/mounts/private-folder.js';
import { destroySandbox } from '../../sandbox/reclaim.js';
import { DEFAULT_SANDBOX } from '../../sandbox/settings.js';
import type { Summary } from '../../store/store.js';
import type { Home } from '../home.js';

/** Each comes before its own children. A log's word alone does not make a conversation its child. */
async function descendantsOf(home: Home, parent: string): Promise<Summary[]> {
  const found: Summary[] = [];
  const children = await home.store.list({ parent, limit: Number.MAX_SAFE_INTEGER });
  for (const child of children) found.push(child, ...(await descendantsOf(home, child.id)));
  return found;
}

/** Only a read-only sub-agent has a sandbox of its own, and that holds no work. */
export async function removeSandbox(home: Home, id: string, { sandbox }: Pick<Settings, 'sandbox'>): Promise<void> {
  const privateFolder = privateFolderOf(id, home.env);
  if (!existsSync(privateFolder)) return;
  await destroySandbox({ privateFolder, settings: sandbox, hostEnv: home.env });
  await removePrivateFolder(privateFolder);
}

/** From the bottom up, so that one that is cut short leaves none without its parent. */
export async function deleteDescendants(home: Home, parent: string, force: boolean): Promise<void> {
  for (const { id } of (await descendantsOf(home, parent)).reverse()) {
    const lease = await home.store.acquire(id);
    try {
      const sandbox = (await home.settings(id))?.sandbox ?? DEFAULT_SANDBOX;
      await removeSandbox(home, id, { sandbox }).catch((error: unknown) => {
        if (!force) throw error;
      });
      await lease.deleteConversation();
    } finally {
      await lease.release();
    }
  }
}
