// Runs in the sidecar, before the agent's container starts. A pod's mounts are fixed when it is made, so each names an
// entry on the claim, and here that entry is made: the text itself, or a link to what is to be shown.
import { createHash } from 'node:crypto';
import { mkdirSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { join, relative } from 'node:path';
import { asBytes } from '../../../host/byte-strings.js';
import { contains, type Environment, packageFile } from '../../../host/folders.js';
import { kitLeftovers, prepareKit } from '../../kit/kit.js';
import type { Mount } from '../../mounts/mounts.js';
import { FOLDER } from '../remote/entries.js';
import type { Tree } from '../remote/tree.js';
import { FURNISHED, MOUNTS, OWN_MOUNTS } from './layout.js';

const EMPTY_FILE = `file 644 0 ${createHash('sha256').digest('hex')}`;

interface Place {
  /** The conversation's, on the claim. */
  folder: string;
  /** The far copy. */
  tree: Tree;
  hostEnv: Environment;
}

export async function furnish({ folder, tree, hostEnv }: Place, workspace: string, mounts: Mount[]) {
  const entries = join(folder, MOUNTS);
  rmSync(entries, { recursive: true, force: true });
  mkdirSync(join(entries, OWN_MOUNTS.programs), { recursive: true });
  // The kubelet follows a link only if it stays on the claim, wherever that is mounted.
  const link = (name: string, target: string) => symlinkSync(relative(entries, target), join(entries, name));

  for (const [index, mount] of mounts.entries()) {
    const name = String(index);
    if ('source' in mount && mount.source) {
      link(name, mount.source);
      continue;
    }
    if (mount.kind === 'text') writeFileSync(join(entries, name), mount.text);
    else mkdirSync(join(entries, name));
    if (!contains(workspace, mount.path)) continue;
    // The runtime cannot make a mount point in a workspace that is read-only. One that is there already will do.
    const point = { path: asBytes(relative(workspace, mount.path)), to: mount.kind === 'text' ? EMPTY_FILE : FOLDER };
    await tree.put(point, []).catch(() => {});
  }
  for (const name of [OWN_MOUNTS.home, OWN_MOUNTS.tmp]) {
    mkdirSync(join(folder, name), { recursive: true });
    link(name, join(folder, name));
  }

  const unwatched = { signal: new AbortController().signal, stage() {}, progress() {} };
  const kit = await prepareKit({ ...unwatched, hostEnv, guestScript: packageFile('dist', 'guest.cjs') });
  for (const older of await kitLeftovers(hostEnv)) await older.remove();
  link(OWN_MOUNTS.kit, kit.folder);
  if (kit.ripgrep) symlinkSync(`${kit.mountPoint}/rg`, join(entries, OWN_MOUNTS.programs, 'rg'));
  writeFileSync(FURNISHED, '');
  return { command: kit.command, hasRipgrep: kit.ripgrep !== undefined };
}
