// Bubblewrap's first process inside waits for a word from the one outside, and only then asks to die with it. If
// Glovebox is killed in that moment, the word never comes. The process runs nothing, but would wait for ever.
import { readdirSync, readFileSync, readlinkSync, realpathSync } from 'node:fs';
import { kill } from '../../../host/processes.js';

/** Ends those that were started for a sandbox below `folder`. */
export function endStillborn(folder: string): void {
  if (process.platform !== 'linux') return;
  for (const pid of readdirSync('/proc').map(Number)) if (pid && isStillborn(pid, folder)) kill(pid);
}

function isStillborn(pid: number, folder: string): boolean {
  try {
    const status = readFileSync(`/proc/${pid}/status`, 'utf8');
    if (!status.startsWith('Name:\tbwrap\n') || !/^NSpid:.*\t1$/m.test(status)) return false;
    const parent = /^PPid:\t(\d+)/m.exec(status)?.[1];
    if (readFileSync(`/proc/${parent}/comm`, 'utf8') === 'bwrap\n') return false;
    // It has yet to read what `spawnSandbox` fed it.
    const files = readdirSync(`/proc/${pid}/fd`).map((name) => readlinkSync(`/proc/${pid}/fd/${name}`));
    return files.some((path) => path.startsWith(`${realpathSync(folder)}/`) && /\/feed-\d+ \(deleted\)$/.test(path));
  } catch {
    // It has ended, or is another user's.
    return false;
  }
}
