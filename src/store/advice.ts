// What is wrong with a SQLite store, and what its user can do about it.
import { statSync } from 'node:fs';
import { dirname, join } from 'node:path';

/** Every page size is a multiple of this. */
const SMALLEST_PAGE_BYTES = 512;

/** Before SQLite opens it. It would delete the journal of an empty file, and write on in one that is cut short. */
export function refuseIfCutShort(path: string): void {
  // The journal first: a store that another process is making has its first page before it has a journal.
  const hasJournal = sizeOf(`${path}-wal`) > 0;
  const size = sizeOf(path);
  if (hasJournal && size === 0) throw new Error('it is malformed (empty or gone, while its journal holds data)');
  if (!hasJournal && size % SMALLEST_PAGE_BYTES !== 0) throw new Error('it is malformed (cut short, or no database)');
}

function sizeOf(path: string): number {
  return statSync(path, { throwIfNoEntry: false })?.size ?? 0;
}

export function adviceFor(cause: string, path: string): string {
  if (/malformed|not a database|corrupt/i.test(cause)) {
    return (
      `It is damaged. Restore it from a backup, try \`sqlite3 ${path} .recover\`, ` +
      'or move it away with its -wal and -shm files to start afresh.'
    );
  }
  if (/SQLITE_FULL|is full|ENOSPC|EDQUOT|I\/O/.test(cause)) {
    const sandboxes = join(dirname(path), 'sandboxes');
    return `Free some disk space and try again; all that was logged is safe. The agents' own files are in ${sandboxes}.`;
  }
  if (/locked|busy/i.test(cause)) return 'Another program is holding it. Close that program and try again.';
  return 'Check its permissions and that its disk is not read-only, or set GLOVEBOX_HOME to a folder that you can write to.';
}
