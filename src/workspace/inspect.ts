// What is at some paths of the workspace, found without opening any of them.
import { joined, split } from './paths.js';
import type { Shell } from './shell.js';

const KINDS: Record<number, Found['kind']> = { 4: 'folder', 8: 'file', 10: 'link' };

/** Parsing a longer reply would hold up the event loop. */
const PATHS_AT_ONCE = 5000;

export interface Found {
  kind: 'file' | 'folder' | 'link' | 'special';
  permissions: number;
  size: number;
  /** In whole seconds, as git keeps them. */
  mtime: number;
  ctime: number;
  /** A file that cannot be read, or a folder that cannot be written. */
  isDenied: boolean;
}

/** Paths where nothing is are left out. */
export async function inspect(shell: Shell, paths: string[]): Promise<Map<string, Found>> {
  const found = new Map<string, Found>();
  for (let at = 0; at < paths.length; at += PATHS_AT_ONCE) {
    // With the dot, a file named "-" is not taken for standard input.
    const names = paths.slice(at, at + PATHS_AT_ONCE).map((path) => `./${path}`);
    parseInto(found, await shell.run('inspect', joined(names)));
  }
  return found;
}

/** Those of these paths at or below which anything has changed since that time. In doubt, all of them. */
export async function changedSince(shell: Shell, paths: string[], since: Date): Promise<string[]> {
  if (paths.length === 0) return [];
  const search = 'find "./$path" -cnewer "$TMPDIR/since" -print -quit 2>&1';
  const each = `for path; do [ -z "$(${search})" ] || printf "%s\\0" "$path"; done`;
  const command = `touch -d ${since.toISOString()} "$TMPDIR/since"; xargs -0 sh -c '${each}' sh`;
  return split(await shell.run(command, joined(paths)));
}

function parseInto(found: Map<string, Found>, output: string): void {
  for (const row of `\n${output}//`.split('\n//').slice(1, -1)) {
    const start = row.indexOf(' ./');
    const path = row.slice(start + 3);
    const [mode = '', size, mtime, ctime] = row.slice(0, start).split(' ');
    const known = found.get(path);
    if (mode === 'denied') {
      if (known) known.isDenied = known.kind !== 'link';
      continue;
    }
    const bits = Number.parseInt(mode, 16);
    const numbers = { permissions: bits & 0o777, size: Number(size), mtime: Number(mtime), ctime: Number(ctime) };
    found.set(path, { kind: KINDS[bits >> 12] ?? 'special', ...numbers, isDenied: false });
  }
}
