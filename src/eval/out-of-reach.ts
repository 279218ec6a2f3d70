// The data holds the answers, and so does the output. No agent starts in a sandbox that shows either.
import { readdirSync, realpathSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { UsageError } from '../host/errors.js';
import { contains } from '../host/folders.js';
import { parseVolume } from '../sandbox/mounts/volumes.js';
import type { Sandbox } from '../sandbox/sandbox.js';

export async function checkOutOfReach(sandbox: Sandbox, paths: readonly string[]): Promise<void> {
  const volumes = sandbox.options.settings.volumes.map((text) => realpathSync(parseVolume(text).host));
  for (const path of paths.map((given) => realpathSync(given))) {
    const volume = volumes.find((host) => contains(host, path));
    if (volume) throw new UsageError(`The agent could read ${path} in the volume ${volume}. Move it out of there.`);
    // Bubblewrap shows the system's folders and toolchains at their own paths.
    if (sandbox.backend.name === 'bubblewrap' && (await shows(sandbox, path))) {
      throw new UsageError(`The agent could read ${path}, since its sandbox shows that folder. Move it elsewhere.`);
    }
  }
}

async function shows(sandbox: Sandbox, path: string): Promise<boolean> {
  const file = someFileIn(path);
  return file !== undefined && (await sandbox.files.stat(file).catch(() => undefined)) !== undefined;
}

/** A folder on the way to a toolchain exists inside too, so only a file is proof. */
function someFileIn(path: string): string | undefined {
  if (!statSync(path).isDirectory()) return path;
  const entries = readdirSync(path, { withFileTypes: true }).filter(({ name }) => !name.startsWith('.'));
  const file = entries.find((entry) => entry.isFile());
  if (file) return join(path, file.name);
  for (const entry of entries) {
    const found = entry.isDirectory() ? someFileIn(join(path, entry.name)) : undefined;
    if (found) return found;
  }
  return undefined;
}
