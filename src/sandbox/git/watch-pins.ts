// Git saves its settings by renaming a new file over the old. When the user does that on the host,
// the kernel drops the mount that made the file read-only in the sandbox, and the sandbox must not go on.
import { type FSWatcher, lstatSync, watch } from 'node:fs';
import { dirname } from 'node:path';

const POLL_MS = 200;

/** Calls `onReplaced` when a pinned path has been replaced or removed. Returns the function that stops watching. */
export function watchPins(paths: string[], onReplaced: (path: string) => void): () => void {
  const before = paths.map(identityOf);
  const check = (): void => {
    const replaced = paths.find((path, index) => identityOf(path) !== before[index]);
    if (replaced) onReplaced(replaced);
  };
  const watchers: FSWatcher[] = [];
  let timer: NodeJS.Timeout | undefined;
  // A user has only so many watches.
  const poll = (): void => {
    timer ??= setInterval(check, POLL_MS).unref();
  };
  try {
    for (const folder of new Set(paths.map(dirname))) {
      const notice = (_change: string, name: string | null): void => {
        if (name === null || paths.includes(`${folder}/${name}`)) check();
      };
      watchers.push(watch(folder, { persistent: false }, notice).on('error', poll));
    }
  } catch {
    poll();
  }
  return () => {
    clearInterval(timer);
    for (const watcher of watchers) watcher.close();
  };
}

/** A freed inode's number is soon used again, so the time of its birth goes with it. */
function identityOf(path: string): string | undefined {
  try {
    const { ino, birthtimeMs, ctimeMs } = lstatSync(path);
    return `${ino} ${birthtimeMs || ctimeMs}`;
  } catch {
    return undefined;
  }
}
