// Goes through a tree, without following a link, to the folders where git would look.
import { setImmediate as breathe } from 'node:timers/promises';
import { OpenFolder } from './open-folder.js';

const MAX_DEPTH = 200;

export type Entry = [folder: OpenFolder, name: string];

export interface Walk {
  /** How many folders are read before other work has its turn. */
  foldersPerBreath: number;
  signal?: AbortSignal;
  skips(path: string, depth: number): boolean;
  /** For a folder that may hold a `.git`, or be a git folder. It may rename what is in it. */
  onCandidate(folder: OpenFolder): void;
  onError(path: string, error: unknown, entry: Entry | undefined): void;
}

export async function walkTree(root: string, walk: Walk): Promise<void> {
  let visited = 0;
  const visit = async (path: string, depth: number, entry?: Entry): Promise<void> => {
    if (walk.skips(path, depth)) return;
    if (++visited % walk.foldersPerBreath === 0) await breathe();
    if (walk.signal?.aborted) return;
    let folder: OpenFolder | undefined;
    try {
      if (depth > MAX_DEPTH) throw new Error(`it is more than ${MAX_DEPTH} folders deep`);
      folder = entry ? entry[0].open(entry[1]) : new OpenFolder(path);
      let entries = folder.entries();
      if (entries.some(({ name }) => /^(\.git|head)$/i.test(name)) || path.endsWith('/.git')) {
        walk.onCandidate(folder);
        entries = folder.entries();
      }
      for (const { name } of entries.filter((each) => each.isDirectory())) {
        if (walk.signal?.aborted) return;
        await visit(folder.pathOf(name), depth + 1, [folder, name]);
      }
    } catch (error) {
      walk.onError(path, error, entry);
    } finally {
      folder?.close();
    }
  };
  await visit(root, 0);
}

/** As git decides it, so that a project's own `hooks` and `config` are left alone. */
export function isGitFolder(folder: OpenFolder): boolean {
  if (folder.path.endsWith('/.git')) return true;
  const has = (name: string): boolean => folder.inspect(name) !== undefined;
  return folder.inspect('HEAD')?.isDirectory() === false && (has('commondir') || (has('objects') && has('refs')));
}
