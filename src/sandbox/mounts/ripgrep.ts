// ripgrep ships with Glovebox, as a static program, so that every sandbox has `rg` whatever its image holds.
import { realpathSync } from 'node:fs';
import { createRequire } from 'node:module';
import { basename, dirname, join } from 'node:path';
import { packageFile } from '../../host/folders.js';
import type { Mount } from './mounts.js';

/** Last on PATH, so that an `rg` of the user's or the image's comes first. */
export const RIPGREP_FOLDER = '/run/glovebox/bin';

let located: { path?: string } | undefined;

/** Undefined if none is installed for this platform. */
export function findRipgrep(): string | undefined {
  located ??= { path: locate() };
  const { path } = located;
  // Where Glovebox is installed in the workspace, an agent may since have put a link there.
  return path && realOf(path) === path ? path : undefined;
}

/** For the far program, which is not installed by npm. */
export function useRipgrep(path: string): void {
  located = { path: realOf(path) };
}

export function ripgrepMounts(source: string | undefined): Mount[] {
  return source ? [{ kind: 'read-only', path: `${RIPGREP_FOLDER}/rg`, source }] : [];
}

function locate(): string | undefined {
  const name = `@vscode/ripgrep-${process.platform}-${process.arch}/bin/rg`;
  // Where npm puts it. Node's own search takes milliseconds to load, and this is on the way to the first request.
  const root = packageFile();
  const isInstalled = basename(dirname(root)) === 'node_modules';
  const usual = realOf(join(root, 'node_modules', name)) ?? (isInstalled && realOf(join(root, '..', name)));
  if (usual) return usual;
  try {
    const wrapper = createRequire(packageFile('package.json')).resolve('@vscode/ripgrep');
    return createRequire(wrapper).resolve(name);
  } catch {
    return undefined;
  }
}

function realOf(path: string): string | undefined {
  try {
    return realpathSync.native(path);
  } catch {
    return undefined;
  }
}
