// The history of the workspace's files, kept outside the user's repository and out of the agent's reach.
// Git runs only in a service sandbox, which can write in the workspace only during a restore.
import type { AgentsWork, Merged } from './apply.js';
import type { StoredEntry, StoredFile } from './browse.js';
import { changedSince } from './inspect.js';
import { type DiffOptions, planPatch } from './patch.js';
import { shown } from './paths.js';
import { Recorder } from './recorder.js';
import { restore } from './restore.js';
import { outputOf, type Place } from './service.js';
import { Shell } from './shell.js';
import { type Change, changesBetween, checked, EMPTY } from './trees.js';
import { CheckpointsUnavailable, type Limits } from './unavailable.js';
import { planUndo, type Span, type UndoPlan } from './undo.js';
import { unpack } from './unpack.js';

export { type Change, CheckpointsUnavailable, EMPTY, type Span, type UndoPlan };

interface Checkpoint {
  id: string;
  /** Only what the record before this one did not skip. */
  skipped: { path: string; reason: string }[];
}

interface Session {
  shell: Shell;
  recorder: Recorder;
}

/** Calls take turns. Several processes may use one store at once. */
export class Checkpoints {
  #place: Place;
  #limits: Limits;
  #session: Session | undefined;
  #lastTurn: Promise<unknown> = Promise.resolve();
  #skipped = new Set<string>();

  /** Starts nothing. `maxBytes` caps the store, and a file above `maxFileBytes` is skipped. */
  constructor({ maxBytes = 2 ** 30, maxFileBytes = 20 * 2 ** 20, ...place }: Place & Partial<Limits>) {
    this.#place = place;
    this.#limits = { maxBytes, maxFileBytes };
  }

  /** Records the workspace. Equal content gives an equal id. */
  record(signal?: AbortSignal): Promise<Checkpoint> {
    return this.#inTurn(async ({ recorder }) => {
      const id = await recorder.record();
      const news = [...recorder.skipped].filter(([path]) => !this.#skipped.has(path));
      this.#skipped = new Set(recorder.skipped.keys());
      return { id, skipped: news.map(([path, reason]) => ({ path: shown(path), reason })) };
    }, signal);
  }

  /** Whether the workspace is in a repository that has no commit yet. Where there is none, git's status is another. */
  hasNoCommit(signal?: AbortSignal): Promise<boolean> {
    const ask = 'GIT_DIR="$USER_GIT" git rev-parse -q --verify HEAD 2>/dev/null; echo $?';
    return this.#inTurn(async ({ shell }) => (await shell.run(ask)).trim() === '1', signal);
  }

  /** Records the workspace, and names what has changed in it since that time and is not in the checkpoint. */
  recordWithRest(since: Date): Promise<{ id: string; stale: Set<string>; rest: Checkpoint['skipped'] }> {
    return this.#inTurn(async ({ shell, recorder }) => {
      const id = await recorder.record();
      const { skipped, ignored } = recorder;
      const changed = await changedSince(shell, [...skipped.keys(), ...ignored], since);
      const rest = changed.map((path) => ({ path: shown(path), reason: skipped.get(path) ?? 'it is ignored' }));
      return { id, stale: new Set(skipped.keys()), rest };
    });
  }

  /** Makes in this workspace the changes that the agent made in another. With any conflict, it changes nothing. */
  async apply(work: AgentsWork, { dryRun }: { dryRun: boolean }): Promise<Merged> {
    const { planApply } = await import('./apply.js');
    const writer = await Shell.start(this.#place, 'writable');
    try {
      const plan = await planApply(writer, this.#place, work, this.#limits);
      const { current, target, conflicts } = plan;
      if (conflicts.length === 0) await restore(writer, current, target, this.#limits, { verb: 'applied', dryRun });
      return plan;
    } finally {
      await writer.stop();
    }
  }

  changes(from: string, to: string): Promise<Change[]> {
    return this.#inTurn(({ shell }) => changesBetween(shell, from, to));
  }

  /** One folder of a checkpoint. */
  list(id: string, path: string): Promise<StoredEntry[] | undefined> {
    return this.#inTurn(async ({ shell }) => (await import('./browse.js')).listStored(shell, id, path));
  }

  read(id: string, path: string, maxBytes: number): Promise<StoredFile | undefined> {
    return this.#inTurn(async ({ shell }) => (await import('./browse.js')).readStored(shell, id, path, maxBytes));
  }

  /** With `binary`, a patch that `git apply` accepts whole. Without, binary files and those over 5 MB get a row. */
  async *diff(from: string, to: string, options: DiffOptions = {}): AsyncIterable<Buffer> {
    const { script, rows } = await this.#inTurn(({ shell }) => planPatch(shell, from, to, options));
    yield* outputOf(this.#place, script);
    if (rows) yield Buffer.from(rows);
  }

  /**
   * What it takes to undo the agent's spans, oldest first, and keep what the user changed between and after them.
   * `current` is what `record` has just returned. The workspace is not changed, and no file that `isUsers` will be.
   */
  planUndo(spans: Span[], current: string, isUsers = (_path: Buffer) => false): Promise<UndoPlan> {
    return this.#inTurn(({ shell }) => planUndo(shell, spans, current, this.#skipped, isUsers));
  }

  /** Touches only the paths that differ. Refuses, and changes nothing, if that would lose anything unrecorded. */
  restore(current: string, target: string): Promise<void> {
    return this.#inTurn(async ({ recorder }) => {
      const writer = await Shell.start(this.#place, 'writable');
      const edits = await restore(writer, current, target, this.#limits).finally(() => writer.stop());
      await recorder.adopt(edits);
    });
  }

  /** These checkpoints as one stream, for `unpack`. */
  async *pack(ids: string[]): AsyncIterable<Buffer> {
    yield* outputOf(this.#place, 'git pack-objects -q --revs --stdout --delta-base-offset', linesOf(ids));
  }

  /** The bytes are not trusted: they must hold all of `ids`, within the limits, or nothing is taken in. */
  unpack(bytes: AsyncIterable<Uint8Array>, ids: string[]): Promise<void> {
    return this.#inTurn(({ shell }) => unpack(shell, bytes, linesOf(ids), this.#limits));
  }

  /** Waits for the calls made so far, and ends the service. A later call starts it again. */
  async close(): Promise<void> {
    this.#lastTurn = this.#lastTurn.then(() => this.#endSession());
    await this.#lastTurn;
  }

  #inTurn<Value>(work: (session: Session) => Promise<Value>, signal?: AbortSignal): Promise<Value> {
    const turn = this.#lastTurn.then(async () => {
      const abort = (): unknown => this.#session?.shell.stop(signal?.reason);
      signal?.throwIfAborted();
      signal?.addEventListener('abort', abort);
      try {
        this.#session ??= await this.#startSession();
        signal?.throwIfAborted();
        const value = await work(this.#session);
        signal?.throwIfAborted();
        // A mount of an overlay remembers names, and would miss what the agent's mount does next.
        if (this.#place.layer?.().kind === 'overlay') await this.#endSession();
        return value;
      } catch (error) {
        // Its index may be half updated. The next call starts from the last one that was saved.
        await this.#endSession();
        throw error;
      } finally {
        signal?.removeEventListener('abort', abort);
      }
    });
    this.#lastTurn = turn.catch(() => {});
    return turn;
  }

  async #startSession(): Promise<Session> {
    const shell = await Shell.start(this.#place, 'read-only');
    return { shell, recorder: new Recorder(shell, this.#place, this.#limits) };
  }

  async #endSession(): Promise<void> {
    await this.#session?.shell.stop();
    this.#session = undefined;
  }
}

function linesOf(ids: string[]): string {
  return [...new Set(ids)].map((id) => (id === EMPTY ? '' : `${checked(id)}\n`)).join('');
}
