// One run on a server: how it begins, and what follows from its ending. `Runs` decides when, and where.
import type { Flags } from '../../../api/setup.js';
import type { Conversation } from '../../../conversation/conversation.js';
import type { Home } from '../../../conversation/home.js';
import type { Ending } from '../../../events/events.js';
import { messageOf } from '../../../host/errors.js';
import { type Held, isLeaseTaken } from './held.js';
import { hasMail, isDone, type Job, type Jobs, logFailure, refuseIfDeadly, secondsSoFar } from './jobs.js';
import type { Mail } from './mail.js';

export interface Active {
  job: Job;
  stop: AbortController;
  /** The user has paused it. */
  isPausing: boolean;
  /** A run was asked for during this one, which may have been too far along to see why. */
  isWantedAgain: boolean;
  /** The policy has changed during it, perhaps just after it asked for approval. */
  hasNewPolicy?: boolean;
  ended: Promise<void>;
}

export interface RunParts {
  home: Home;
  held: Held;
  jobs: Jobs;
  mail: Mail;
  concurrency: number;
  /** Puts changed settings into force. */
  configure(id: string, changes: Flags[]): Promise<Conversation>;
  /** Just before a run, which may go on with an earlier one. */
  prepare(conversation: Conversation, isSequel: boolean): Promise<void>;
  redact(text: string): string;
  onChange(id: string): void;
  onFault(error: unknown): void;
}

export async function carryOut(parts: RunParts, active: Active): Promise<Ending> {
  const { home, held, configure } = parts;
  const { job, stop } = active;
  const { id, stopSandbox } = job;
  const sequelAfter = await secondsSoFar(home, job);
  using loan = await held.inTurn(id, async () => {
    const changes = job.changes.splice(0);
    if (changes.length > 0) await configure(id, changes);
    return held.lend(await held.openFresh(id));
  });
  // Now that the lease is ours, nobody else can take the job. Before, somebody could.
  if (home.store.shared && !(await parts.jobs.isOurs(id))) throw new Error(`Another replica has taken on ${id}.`);
  if (sequelAfter !== undefined) await refuseIfDeadly(home, job);
  await parts.prepare(loan.conversation, sequelAfter !== undefined);
  // A run's start discards any earlier request to pause.
  const stopListening = loan.conversation.on('event', ({ type }) => {
    if (type !== 'run_started' || !(active.isPausing || job.isMoving || job.changes.length > 0)) return;
    home.pause(id).catch(parts.onFault);
  });
  const run = loan.conversation.run({ signal: stop.signal, stopSandbox, sequelAfter });
  return (await run.finally(stopListening)).status;
}

/** Gives the job that follows at once, if one does. */
export async function wrapUp(parts: RunParts, active: Active, status: Ending): Promise<Job | undefined> {
  const { home, held, configure } = parts;
  const { job, stop, isPausing, isWantedAgain } = active;
  const { id, changes } = job;
  const isCutShort = isPausing || stop.signal.aborted;
  const isPausedByUs = (changes.length > 0 || job.isMoving === true) && status === 'paused' && !isCutShort;
  const next = { ...job, after: (await home.find(id)).lastSeq, isSequel: isPausedByUs || status === 'waiting' };
  if (isPausedByUs || (isWantedAgain && (isCutShort || (await hasMail(home, id))))) return next;
  // An answer from the command line may come just as the run ends, and still needs a run of its own.
  if (isCutShort || !['waiting', 'finished', 'blocked'].includes(status)) await parts.mail.passOver(id);
  if (changes.length > 0) await configure(id, changes);
  if (active.hasNewPolicy && !isCutShort && (await waitsUnderOldPolicy(parts, id))) return { ...next, changes: [] };
  if (job.stopSandbox) await held.release(id);
  return undefined;
}

/** False if the fault is not the run's own: the lease has passed on, or the database was away. */
export async function giveUp(parts: RunParts, id: string, error: unknown, isClosed: boolean): Promise<boolean> {
  const { home, held, jobs, redact, onFault } = parts;
  const isLost = home.store.shared && (isLeaseTaken(error) || held.get(id)?.isBroken || !(await jobs.isOurs(id)));
  await held.close(id).catch(onFault);
  if (!isLost && !isClosed) await logFailure(home, id, redact(messageOf(error)));
  return !isLost;
}

export async function waitsUnderOldPolicy(parts: RunParts, id: string): Promise<boolean> {
  const { home, held } = parts;
  const conversation = held.get(id);
  if (conversation?.status !== 'waiting' || !conversation.request) return false;
  return conversation.isRequestStale || (await home.store.inbox(id)).some(({ type }) => type === 'confirmation');
}

/** For a job that another process began. Undefined while that one, or a third, has the lease. */
export async function isStillOwed(parts: RunParts, job: Job): Promise<boolean | undefined> {
  const { home, held, configure, onFault } = parts;
  const [summary] = await home.store.list({ idPrefix: job.id, limit: 1 });
  if (summary?.isOwned && !held.get(job.id)) return undefined;
  if (job.isPaused && job.changes.length > 0) await configure(job.id, job.changes).catch(onFault);
  return summary !== undefined && !job.isPaused && !(await isDone(home, job));
}
