// A file's name is bytes, and need not be UTF-8. In this folder a path is a string with one character for each byte.

/** As a person reads it. Bytes that are not UTF-8 become U+FFFD. */
export function shown(path: string): string {
  return Buffer.from(path, 'latin1').toString();
}

export function split(list: string): string[] {
  return list.split('\0').slice(0, -1);
}

export function joined(paths: Iterable<string>): string {
  return Array.from(paths, (path) => `${path}\0`).join('');
}

/** The folders that hold a path, outermost first. */
export function foldersOf(path: string): string[] {
  return Array.from(path.matchAll(/\/(?=[^/])/g), (slash) => path.slice(0, slash.index));
}

/** Whether git's list names this path, or a folder above it. Folders end in a slash there. */
export function isListed(path: string, list: ReadonlySet<string>): boolean {
  return list.has(path) || foldersOf(path).some((folder) => list.has(`${folder}/`));
}

/** Beside the ignored files, git names a folder that merely holds nothing else. Such folders are dropped. */
export function ignoredIn(list: string): Set<string> {
  const ignored = new Set(split(list));
  for (const path of ignored) {
    for (const folder of foldersOf(path)) ignored.delete(`${folder}/`);
  }
  return ignored;
}
