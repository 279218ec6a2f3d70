// Reclaims disk space. No log, checkpoint or unapplied work is touched.
import { readdir, stat } from 'node:fs/promises';
import { dirname } from 'node:path';
import { messageOf, UsageError } from '../../host/errors.js';
import { privateFolderOf } from '../../host/folders.js';
import { checkKeys } from '../../host/options.js';
import type { Leftover } from '../../sandbox/backend.js';
import { kitLeftovers } from '../../sandbox/kit/kit.js';
import { removePrivateFolder } from '../../sandbox/mounts/private-folder.js';
import { everyBackend, sandboxLeftover, sizeOf } from '../../sandbox/reclaim.js';
import { DEFAULT_SANDBOX } from '../../sandbox/settings.js';
import type { Summary } from '../../store/store.js';
import type { Home } from '../home.js';

const DEFAULT_IDLE_SECONDS = 7 * 24 * 60 * 60;
/** A new conversation, a fork or an import has its folder a while before it is in the store. */
const UNCLAIMED_MS = 24 * 60 * 60 * 1000;

export interface GcOptions {
  /** Clear the sandboxes of conversations that have been idle this long. Default: seven days. */
  idleSeconds?: number;
  /** Only say what would go. */
  dryRun?: boolean;
}

export interface Reclaimed {
  description: string;
  /** Absent where the engine does not say. */
  bytes?: number;
  /** Why it could not be removed, or looked for. The rest goes on. */
  fault?: string;
}

export async function gc(home: Home, options: GcOptions): Promise<Reclaimed[]> {
  checkKeys(options, ['idleSeconds', 'dryRun'], 'The options of gc()');
  const { idleSeconds = DEFAULT_IDLE_SECONDS, dryRun = false } = options;
  if (!(idleSeconds >= 0)) throw new UsageError('`idleSeconds` must be 0 or more.');
  const results: Reclaimed[] = [];
  const reclaim = async (what: string, find: () => Promise<Leftover[]>) => {
    const fail = (description: string) => (error: unknown) =>
      void results.push({ description, fault: messageOf(error) });
    for (const { description, bytes, remove } of (await find().catch(fail(what))) ?? []) {
      const removal = dryRun ? Promise.resolve() : remove();
      await removal.then(() => results.push({ description, bytes }), fail(description));
    }
  };

  const all = await home.store.list({ limit: Number.MAX_SAFE_INTEGER });
  const backends = await everyBackend(home.env);
  // However recent: a rented machine costs money for as long as it runs.
  for (const { id } of all.filter(({ isOwned }) => !isOwned)) {
    const place = { privateFolder: privateFolderOf(id, home.env), hostEnv: home.env };
    const find = async () => backends.flatMap(({ billed }) => billed?.(place) ?? []);
    await reclaim(`machines of ${id}`, async () => (await find()).map((found) => underLease(home, id, found)));
  }
  // One that crashed may have changes on another machine, and one that waits must run its action as it was shown.
  const isResting = ({ isOwned, status, updated }: Summary) =>
    !isOwned && status !== 'running' && status !== 'waiting' && Date.parse(updated) <= Date.now() - idleSeconds * 1000;
  // A sub-agent is only ever carried on by its parent, whatever its own log ends in.
  const byId = new Map(all.map((summary) => [summary.id, summary]));
  const isIdle = (summary: Summary): boolean => {
    const parent = byId.get(summary.parent ?? '');
    return parent ? isIdle(parent) : isResting(summary);
  };
  for (const { id } of all.filter(isIdle)) await reclaim(`sandbox of ${id}`, () => sandboxOf(home, id));
  const keep = new Set(all.filter((summary) => !isIdle(summary)).map(({ id }) => id));
  for (const { name, leftovers } of backends) {
    if (leftovers) await reclaim(`what ${name} holds`, () => leftovers(home.env, keep));
  }
  await reclaim('old kits', () => kitLeftovers(home.env));
  await reclaim('folders of no conversation', () => unclaimedFolders(home, all));
  return results;
}

async function sandboxOf(home: Home, id: string): Promise<Leftover[]> {
  const settings = (await home.settings(id))?.sandbox ?? DEFAULT_SANDBOX;
  const place = { privateFolder: privateFolderOf(id, home.env), settings, hostEnv: home.env };
  const leftover = await sandboxLeftover(place, `sandbox of ${id}`);
  return leftover ? [underLease(home, id, leftover)] : [];
}

/** So that nobody resumes the conversation meanwhile. */
function underLease(home: Home, id: string, leftover: Leftover): Leftover {
  const remove = async () => {
    const lease = await home.store.acquire(id);
    await leftover.remove().finally(() => lease.release());
  };
  return { ...leftover, remove };
}

async function unclaimedFolders(home: Home, all: Summary[]): Promise<Leftover[]> {
  const claimed = new Set(all.map(({ id }) => id));
  const found: Leftover[] = [];
  for (const name of await readdir(dirname(privateFolderOf('id', home.env))).catch(() => [])) {
    const folder = privateFolderOf(name, home.env);
    if (claimed.has(name) || Date.now() - (await stat(folder)).mtimeMs < UNCLAIMED_MS) continue;
    // Its store may only have been moved away, so whatever could be someone's work stays.
    if ((await readdir(folder)).some((entry) => ['checkpoints', 'layers', 'remote'].includes(entry))) continue;
    found.push({
      description: `folder ${folder}`,
      bytes: await sizeOf(folder),
      remove: () => removePrivateFolder(folder),
    });
  }
  return found;
}
