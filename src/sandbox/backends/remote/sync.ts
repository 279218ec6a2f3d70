// Makes the two copies of a workspace alike. `base` is what both held when they last were, and shows who changed what.
// It is only ever behind the truth, so after a kill or a lost link the next pass finds the same work still to do.
import { mkdirSync } from 'node:fs';
import { join } from 'node:path';
import * as z from 'zod';
import { asText } from '../../../host/byte-strings.js';
import { messageOf } from '../../../host/errors.js';
import { shorten } from '../../../host/text.js';
import { type Change, type Entries, FOLDER, fileIn, lineageOf, type Side, SPECIAL, UNREADABLE } from './entries.js';
import { folded, steersGit, withinGit } from './guard.js';
import { readRecord, writeRecord } from './record.js';
import { Tree } from './tree.js';

/** Files on their way at once, so that a slow link's round trips overlap. */
const AT_ONCE = 64;
const PASSES = 2;
const NAMED_IN_A_WARNING = 5;

const Base = z.object({ epoch: z.string(), entries: z.array(z.tuple([z.string(), z.string()])) });

export interface SyncOptions {
  here: Side;
  /** A private folder, for the base and for the losing version in a conflict. */
  folder: string;
  /** Paths that the sandbox may not change. They are sent only at a start, when their mounts are decided. */
  pinned: string[];
  /** Paths that never travel, such as settings that hold a token. */
  withheld: string[];
  warn(text: string): void;
}

export interface Far extends Side {
  /** Changes when the far copy is made anew, which must not look as if the agent had deleted everything. */
  epoch: string;
}

interface Move extends Change {
  source: Side;
  target: Side;
  isConflict: boolean;
}

interface Occasion {
  isStart?: boolean;
  onBytes?(count: number): void;
}

export class Sync {
  #options: SyncOptions;
  #baseFile: string;
  #epoch: string | undefined;
  #base: Entries = new Map();
  #isBaseSaved = true;
  #told = new Set<string>();
  /** What the user is about to be told, with the paths that it is true of. */
  #news = new Map<string, string[]>();

  constructor(options: SyncOptions) {
    this.#options = options;
    this.#baseFile = join(options.folder, 'base.json');
    const saved = readRecord(this.#baseFile, Base);
    this.#epoch = saved?.epoch;
    this.#base = new Map(saved?.entries);
  }

  /** One at a time. Throws only if a side cannot be scanned; what else fails is warned of, and tried again next time. */
  async run(far: Far, occasion: Occasion = {}): Promise<void> {
    if (far.epoch !== this.#epoch) this.#base.clear();
    this.#epoch = far.epoch;
    try {
      for (let pass = 1; pass <= PASSES; pass += 1) {
        const failures = await this.#carryOut(await this.#plan(far, occasion), occasion);
        if (failures.size === 0) break;
        if (pass < PASSES) continue;
        // If it is the link that failed, this throws.
        await far.scan();
        for (const [path, cause] of failures) this.#tell(`Not copied, and left as it is on each side (${cause})`, path);
      }
    } finally {
      if (!this.#isBaseSaved) writeRecord(this.#baseFile, { epoch: this.#epoch, entries: [...this.#base] });
      this.#isBaseSaved = true;
      this.#warn();
    }
  }

  async #plan(far: Far, { isStart }: Occasion): Promise<Move[]> {
    const { here } = this.#options;
    const [theirs, ours] = await both(far.scan(), here.scan());
    const pinned = new Set(this.#options.pinned.map(folded));
    const withheld = new Set(this.#options.withheld.map(folded));
    const moves: Move[] = [];
    for (const path of new Set([...ours.keys(), ...theirs.keys(), ...this.#base.keys()])) {
      const [own, other, base] = [ours.get(path), theirs.get(path), this.#base.get(path)];
      if (own === UNREADABLE || other === UNREADABLE) this.#tell('Not copied, being unreadable or over 2 GiB', path);
      else if (own === other) this.#agree(path, own);
      if (own === other || own === SPECIAL || other === SPECIAL || isGitLock(path)) continue;
      const lineage = lineageOf(path);
      if (lineage.some((each) => ours.get(each) === UNREADABLE || theirs.get(each) === UNREADABLE)) continue;
      if (lineage.some((each) => withheld.has(folded(each)))) continue;

      const isPinned = lineage.some((each) => pinned.has(folded(each)));
      const isConflict = own !== base && other !== base;
      // An editor's `git status` rewrites the index all the time, and an old index would undo the agent's commits.
      const comesHere = own === base || (isConflict && Boolean(fileIn(other)) && withinGit(path)?.join() === 'index');
      if (isPinned ? isStart : !comesHere) {
        moves.push({ path, from: other, to: own, source: here, target: far, isConflict });
      } else if (!isPinned && !(other && steersGit(path, other))) {
        moves.push({ path, from: own, to: other, source: far, target: here, isConflict });
      } else if (other !== base && !path.endsWith('.sample')) {
        this.#tell("Not brought back, since git's hooks and settings could run a program here", path);
      }
    }
    return moves;
  }

  /** Gives the cause of each failure, by path. */
  async #carryOut(moves: Move[], { onBytes }: Occasion): Promise<Map<string, string>> {
    const failures = new Map<string, string>();
    // Sorted, a folder comes before what is in it.
    moves.sort((one, other) => (one.path < other.path ? -1 : 1));
    const isObject = ({ path }: Move) => withinGit(path)?.includes('objects');
    const contents = moves.filter(({ to }) => to && to !== FOLDER);
    const phases = [
      moves.filter(({ to, from }) => !to && from !== FOLDER),
      moves.filter(({ to, from }) => !to && from === FOLDER).reverse(),
      moves.filter(({ to }) => to === FOLDER),
      // No branch may name a commit that has yet to arrive.
      contents.filter(isObject),
      contents.filter((move) => !isObject(move)),
    ];
    for (const phase of phases) {
      const queue = phase.values();
      const work = async (): Promise<void> => {
        for (const move of queue) {
          await this.#move(move, onBytes).catch((error: unknown) => failures.set(move.path, causeOf(error)));
        }
      };
      await Promise.all(Array.from({ length: AT_ONCE }, work));
    }
    return failures;
  }

  async #move(move: Move, onBytes: Occasion['onBytes']): Promise<void> {
    const { path, from, to, source, target } = move;
    if (move.isConflict) await this.#keepAside(move);
    const file = fileIn(to);
    await target.put({ path, from, to }, file ? counted(source.read(path, file.size), onBytes) : []);
    this.#agree(path, to);
  }

  /** Saves the version that is about to be replaced. */
  async #keepAside({ path, from, target }: Move): Promise<void> {
    const file = fileIn(from);
    if (!file) return;
    const folder = join(this.#options.folder, 'conflicts');
    mkdirSync(folder, { recursive: true, mode: 0o700 });
    // Flat and with a suffix, so that nothing there is a repository or its settings.
    const name = `${path
      .replaceAll('/', '_')
      .slice(-150)
      .replace(/[^\w.-]/g, '_')}.${file.hash.slice(0, 12)}`;
    const copy = { path: name, to: `file 600 ${file.size} ${file.hash}` };
    await new Tree(folder, join(folder, 'unused')).put(copy, target.read(path, file.size));
    const [stands, other] = target === this.#options.here ? ["The sandbox's", 'yours'] : ['Yours', "the sandbox's"];
    this.#tell(`Changed both here and in the sandbox. ${stands} stands, and ${other} is kept in ${folder}`, path, name);
  }

  #agree(path: string, entry: string | undefined): void {
    if (this.#base.get(path) === entry) return;
    if (entry) this.#base.set(path, entry);
    else this.#base.delete(path);
    this.#isBaseSaved = false;
  }

  #tell(news: string, path: string, version = ''): void {
    const key = `${news}\0${path}\0${version}`;
    if (this.#told.has(key)) return;
    this.#told.add(key);
    const paths = this.#news.get(news) ?? [];
    paths.push(path);
    this.#news.set(news, paths);
  }

  #warn(): void {
    for (const [news, paths] of this.#news) {
      const names = paths.slice(0, NAMED_IN_A_WARNING).map((path) => JSON.stringify(shorten(asText(path), 200)));
      const more = paths.length - names.length;
      this.#options.warn(`${news}: ${names.join(', ')}${more > 0 ? ` and ${more} more` : ''}.`);
    }
    this.#news.clear();
  }
}

/** Waits for both even if one fails, so that no scan is still running when the next begins. */
async function both<Value>(one: Promise<Value>, other: Promise<Value>): Promise<[Value, Value]> {
  await Promise.allSettled([one, other]);
  return [await one, await other];
}

/** It means something only beside the git that holds it. */
function isGitLock(path: string): boolean {
  return path.endsWith('.lock') && withinGit(path) !== undefined;
}

/** Without the path that a system error ends in. */
function causeOf(error: unknown): string {
  return shorten(messageOf(error).split(',')[0] ?? '', 100);
}

async function* counted(pieces: AsyncIterable<Buffer>, onBytes: Occasion['onBytes']): AsyncIterable<Buffer> {
  for await (const piece of pieces) {
    onBytes?.(piece.length);
    yield piece;
  }
}
