// The runs that the server owes, each a record until it is done, so that they outlive the process.
import { existsSync, readdirSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import * as z from 'zod';
import { Flags } from '../../../api/setup.js';
import { loadState } from '../../../conversation/folds/load.js';
import type { Home } from '../../../conversation/home.js';
import { Log } from '../../../conversation/log.js';
import { recover } from '../../../conversation/recovery.js';
import type { EventOf } from '../../../events/events.js';
import { parseJson } from '../../../events/json.js';
import { GloveboxError } from '../../../host/errors.js';
import { RUN_RECORDS, type Store } from '../../../store/store.js';
import { readText } from '../state-file.js';
import { Turns } from './turns.js';

const MAX_CUT_OFFS = 5;

export const Job = z.object({
  id: z.string().regex(/^\w+$/),
  /** Its place in the queue. */
  order: z.number(),
  /** The conversation's last event when the run was asked for. */
  after: z.number(),
  /** It goes on with the run before it, and shares that one's limits. */
  isSequel: z.boolean(),
  stopSandbox: z.boolean(),
  /** The user has paused it, so a restart does not carry it on. */
  isPaused: z.boolean().optional(),
  /** Settings that were changed during the run, and wait for the end of its step. */
  changes: z.array(Flags),
  /** Its replica is stopping, and has paused it for another to carry on. */
  isMoving: z.boolean().optional(),
  /** Among replicas, the process that has taken it on. */
  runner: z.string().optional(),
});
export type Job = z.infer<typeof Job>;

export function parseJob(json: string | undefined): Job | undefined {
  return Job.safeParse(parseJson(json ?? '')).data;
}

/** Among replicas, a job is changed only if it is still as this process last saw it. So a fenced-out one changes none. */
export class Jobs {
  readonly #store: Store;
  readonly #seen = new Map<string, string>();
  readonly #turns = new Turns();

  constructor(store: Store) {
    this.#store = store;
  }

  /** Earlier releases kept each in a file. */
  async importFiles(serverFolder: string): Promise<void> {
    const folder = join(serverFolder, 'runs');
    for (const name of existsSync(folder) ? readdirSync(folder).filter((each) => each.endsWith('.json')) : []) {
      const job = parseJob(readText(join(folder, name)));
      if (job) await this.add(job);
      rmSync(join(folder, name), { force: true });
    }
  }

  /** Oldest first. */
  async all(): Promise<Job[]> {
    const rows = await this.#store.records.list(RUN_RECORDS, { limit: Number.MAX_SAFE_INTEGER });
    return rows.flatMap(({ json }) => parseJob(json) ?? []).sort((one, other) => one.order - other.order);
  }

  /** In order to take it on. */
  get(id: string): Promise<Job | undefined> {
    return this.#turns.take(id, async () => {
      const json = await this.#store.records.get(RUN_RECORDS, id);
      this.#note(id, json ?? null);
      return parseJob(json);
    });
  }

  async exists(id: string): Promise<boolean> {
    return (await this.#store.records.get(RUN_RECORDS, id)) !== undefined;
  }

  isOurs(id: string): Promise<boolean> {
    return this.#turns.take(id, async () => (await this.#store.records.get(RUN_RECORDS, id)) === this.#seen.get(id));
  }

  /** False if it is no longer ours. */
  save(job: Job): Promise<boolean> {
    return this.#write(job.id, JSON.stringify(job), true);
  }

  /** For whoever has the conversation, unless it is owed a run already. */
  async add(job: Job): Promise<void> {
    await this.#store.records.write([{ kind: RUN_RECORDS, key: job.id, json: JSON.stringify(job), expected: null }]);
    this.#store.shared?.changed(job.id);
  }

  async remove(id: string): Promise<void> {
    await this.#write(id, null, true);
  }

  /** Whoever has it. */
  async cancel(id: string): Promise<void> {
    await this.#write(id, null, false);
  }

  forget(id: string): void {
    this.#seen.delete(id);
  }

  #write(id: string, json: string | null, isChecked: boolean): Promise<boolean> {
    const { records, shared } = this.#store;
    return this.#turns.take(id, async () => {
      const expected = isChecked && shared ? (this.#seen.get(id) ?? null) : undefined;
      const isWritten = await records.write([{ kind: RUN_RECORDS, key: id, json, expected }]);
      if (isWritten || json === null) this.#note(id, json);
      if (isWritten) shared?.changed(id);
      return isWritten;
    });
  }

  #note(id: string, json: string | null): void {
    if (json === null) this.#seen.delete(id);
    else this.#seen.set(id, json);
  }
}

export async function hasMail(home: Home, id: string): Promise<boolean> {
  const inbox = await home.store.inbox(id);
  return inbox.some((item) => item.type === 'message' || item.type === 'answer');
}

/** Whether it came to its end, and the server died before it could strike the job out. */
export async function isDone(home: Home, { id, after, changes, isMoving }: Job): Promise<boolean> {
  const { status } = await home.find(id);
  if (status === 'paused' && isMoving) return false;
  if (status === 'running' || status === 'interrupted' || changes.length > 0) return false;
  return (await newest(home, id, 'run_ended', { after })) !== undefined && !(await hasMail(home, id));
}

/** Whether the last word to an owner that never read it was a stop or a pause. The next run would discard it. */
export async function wasCalledOff(home: Home, { id, after, changes, isMoving }: Job): Promise<boolean> {
  if ((await home.find(id)).status !== 'running') return false;
  const isPauseOurs = isMoving || changes.length > 0;
  const word = (await home.store.inbox(id)).findLast(
    ({ type }) => type === 'message' || type === 'stop' || (type === 'pause' && !isPauseOurs),
  );
  // A stop strikes a job out, so one whose run has yet to begin was asked for afterwards.
  if (word?.type === 'stop') return (await newest(home, id, 'run_started', { after })) !== undefined;
  return word?.type === 'pause';
}

/** How long the run has taken that this job goes on with. Undefined if the job starts one with fresh limits. */
export async function secondsSoFar(home: Home, { id, after, isSequel }: Job): Promise<number | undefined> {
  const started = await newest(home, id, 'run_started', { after: isSequel ? 0 : after });
  if (!started) return undefined;
  const ended = await newest(home, id, 'run_ended', { after: started.seq });
  if (ended?.seconds !== undefined) return ended.seconds;
  // It was cut off, so its last event has to tell.
  const [last = started] = await home.store.read(id, { before: ended?.seq, newestFirst: true, limit: 1 });
  const earlier = started.isSequel ? await newest(home, id, 'run_ended', { before: started.seq }) : undefined;
  return (earlier?.seconds ?? 0) + Math.max(0, Date.parse(last.time) - Date.parse(started.time) || 0) / 1000;
}

/** A run that kills its process would otherwise go on to kill the next, for ever. One that gets work done is let be. */
export async function refuseIfDeadly(home: Home, { id, after }: Job): Promise<void> {
  const endings = await home.store.read(id, { after, type: 'run_ended', newestFirst: true, limit: MAX_CUT_OFFS });
  // A process that ends its own run says how long it took.
  const cutOffs = endings.filter((event) => event.type === 'run_ended' && event.seconds === undefined);
  const first = cutOffs[MAX_CUT_OFFS - 1];
  if (!first) return;
  for await (const event of home.events(id, { after: first.seq })) {
    if (event.type === 'observation' && event.observation.kind !== 'error') return;
  }
  throw new GloveboxError(
    `The run was cut off ${MAX_CUT_OFFS} times with no action finished in between, so it may be what kills the ` +
      "server. See the server's output and its memory, and then resume it.",
  );
}

/** For a run that could not even begin. Nobody is waiting for an answer, so the log has to say it. */
export async function logFailure(home: Home, id: string, message: string): Promise<void> {
  const lease = await home.store.acquire(id);
  try {
    const log = new Log(id, await loadState(home, id), home.store, lease);
    recover(log);
    log.record({ type: 'run_started' });
    log.record({ type: 'run_ended', status: 'failed', message });
    await log.close();
  } finally {
    await lease.release();
  }
}

async function newest<Type extends 'run_started' | 'run_ended'>(
  home: Home,
  id: string,
  type: Type,
  range: { after?: number; before?: number },
): Promise<EventOf<Type> | undefined> {
  const events = await home.store.read(id, { ...range, type, newestFirst: true, limit: 1 });
  return events.find((event): event is EventOf<Type> => event.type === type);
}
