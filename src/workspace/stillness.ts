// Tells, without starting a process, that a small workspace is as the last record found it.
// It reads names and times, through folders held open: it follows no link and opens no file. In doubt, git decides.
import { type Stats, statfsSync, statSync, utimesSync } from 'node:fs';
import { join } from 'node:path';
import { OpenFolder } from '../sandbox/git/open-folder.js';
import { inspect } from '../sandbox/git/repository.js';
import { folderOf, type Place, repositoryOf, storeOf } from './service.js';

/** The walk blocks the event loop, and with more names than this, git is about as quick. */
const MAX_NAMES = 1000;
/** A larger folder has too many names to be worth listing. */
const MAX_FOLDER_BYTES = 2 ** 17;
/** Ext4, XFS, Btrfs, F2FS, ZFS, tmpfs and overlay. Elsewhere, times may be cached or come from another clock. */
const LOCAL_FILE_SYSTEMS = [0xef53, 0x58465342, 0x9123683e, 0xf2f52010, 0x2fc12fc1, 0x01021994, 0x794c7630];

/** What a record depends on, beside the folders that it walks. */
export interface Reach {
  /** Ignored folders that hold nothing to record. Each ends in a slash. */
  closed: ReadonlySet<string>;
  /** Whether the user's index matters: it can name an ignored file as one to record. */
  readsUserIndex: boolean;
}

interface Survey {
  /** For each name, its inode and the time of its last change, which no program can set back. */
  stamps: number[];
  latest: number;
}

interface Known {
  stamps: number[];
  closed: ReadonlySet<string>;
  userIndex: string | undefined;
}

export class Stillness {
  #place: Place;
  #isPossible: boolean;
  #known: Known | undefined;

  constructor(place: Place) {
    this.#place = place;
    // The host cannot see into an overlay.
    this.#isPossible = process.platform === 'linux' && place.layer?.().kind !== 'overlay';
  }

  holds(): boolean {
    if (!this.#known) return false;
    const { stamps, closed, userIndex } = this.#known;
    const now = this.#survey(closed, userIndex)?.stamps;
    return now?.length === stamps.length && now.every((stamp, at) => stamp === stamps[at]);
  }

  /** Forgets what it knew. Returns a time that no later change can be dated before. */
  reset(): number {
    this.#known = undefined;
    try {
      // Files are dated by a clock that runs up to a tick behind ours, so we ask that one too.
      const store = storeOf(this.#place);
      utimesSync(store, new Date(), new Date());
      return Math.min(statSync(store).ctimeMs, Date.now());
    } catch {
      return 0;
    }
  }

  /** Call after a record that began at `began`, as `reset` gave it. */
  remember(began: number, { closed, readsUserIndex }: Reach): void {
    if (!this.#isPossible) return;
    const userIndex = readsUserIndex ? join(repositoryOf(this.#place).gitFolder, 'index') : undefined;
    const survey = this.#survey(closed, userIndex);
    // Git may have missed what changed since it began, and a second change within one tick leaves the same stamp.
    if (survey && survey.latest < began) this.#known = { stamps: survey.stamps, closed, userIndex };
  }

  #survey(closed: ReadonlySet<string>, userIndex: string | undefined): Survey | undefined {
    const survey: Survey = { stamps: [], latest: 0 };
    // Names need no stamp: a new name changes its folder.
    const note = ({ ino, ctimeMs }: Stats): void => {
      survey.stamps.push(ino, ctimeMs);
      // Some disks keep only whole seconds.
      survey.latest = Math.max(survey.latest, ctimeMs % 1000 === 0 ? ctimeMs + 1000 : ctimeMs);
    };
    let device: number | undefined;
    const walk = (folder: OpenFolder, prefix: string): boolean => {
      try {
        const own = present(folder.inspect('.'));
        device ??= own.dev;
        if (own.dev !== device || own.size > MAX_FOLDER_BYTES) return false;
        note(own);
        for (const entry of folder.entries()) {
          const path = prefix + entry.name;
          if (survey.stamps.length > 2 * MAX_NAMES) return false;
          if (entry.name === '.git' || (entry.isDirectory() && closed.has(`${path}/`))) continue;
          if (!entry.isDirectory()) note(present(folder.inspect(entry.name)));
          else if (!walk(folder.open(entry.name), `${path}/`)) return false;
        }
        return true;
      } finally {
        folder.close();
      }
    };
    try {
      const workspace = folderOf(this.#place);
      const index = userIndex && inspect(userIndex);
      if (index) note(index);
      this.#isPossible = LOCAL_FILE_SYSTEMS.includes(statfsSync(workspace).type) && walk(new OpenFolder(workspace), '');
      return this.#isPossible ? survey : undefined;
    } catch {
      // Something cannot be read, or changed during the walk.
      return undefined;
    }
  }
}

function present(stats: Stats | undefined): Stats {
  if (stats) return stats;
  throw new Error('It went during the walk.');
}
