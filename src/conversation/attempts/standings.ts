// How a set of attempts stands, and which is the best. It is read from their logs, so it is the same after a crash.
import { createInterface } from 'node:readline';
import { Readable } from 'node:stream';
import type { EventOf, Status } from '../../events/events.js';
import { UsageError } from '../../host/errors.js';
import type { Home } from '../home.js';

export interface Attempt {
  /** Of its conversation. */
  id: string;
  /** From 1. */
  number: number;
  model?: string;
  status: Status;
  /** How its last run ended. */
  message: string;
  /** It finished, and the verify command passed. */
  isVerified: boolean;
  /** Absent if that could not be looked at. */
  weakenedTests?: { path: string; finding: string }[];
  /** Added and removed. Counted only if it is verified. */
  changedLines?: number;
  steps: number;
  /** US dollars. Null if a price is not known. */
  cost: number | null;
  isApplied: boolean;
}

export interface Standings {
  /** In the order of their numbers. One that was deleted is left out. */
  attempts: Attempt[];
  /** Absent if none is verified with its tests intact. */
  best?: Attempt;
}

/** Undefined unless the conversation is an attempt. A fork of one has the event too, and is none. */
export async function setOf(home: Home, id: string): Promise<EventOf<'attempts'> | undefined> {
  return (await home.eventsOfType(id, 'attempts')).find(({ ids }) => ids.includes(id));
}

export async function requireSet(home: Home, idOrPrefix: string): Promise<EventOf<'attempts'>> {
  const { id } = await home.find(idOrPrefix);
  const set = await setOf(home, id);
  if (!set)
    throw new UsageError(`${id} is not one of several attempts. Start those with \`glovebox run --attempts N\`.`);
  return set;
}

export async function standingsOf(home: Home, ids: string[]): Promise<Standings> {
  const { hasBeenApplied } = await import('../past/apply.js');
  const attempts: Attempt[] = [];
  for (const [index, id] of ids.entries()) {
    const [summary] = await home.store.list({ idPrefix: id, limit: 1 });
    if (!summary) continue;
    const { status, steps, cost } = summary;
    const last = (await home.eventsOfType(id, 'run_ended')).at(-1);
    // After a crash or a rewind, the last ending no longer speaks for the files.
    const ending = last?.status === status ? last : undefined;
    const isVerified = ending?.verifiedBy !== undefined;
    const weakenedTests = ending?.weakenedTests;
    attempts.push({
      id,
      number: index + 1,
      model: (await home.settings(id))?.model?.name,
      status,
      message: ending?.message ?? '',
      isVerified,
      weakenedTests,
      steps,
      cost,
      changedLines: isVerified && weakenedTests ? await changedLines(home, id) : undefined,
      isApplied: hasBeenApplied(home, id),
    });
  }
  return { attempts, best: bestOf(attempts) };
}

/** The smallest change, then the cheapest, then the first. No change at all comes last: the check passed without it. */
export function bestOf(attempts: Attempt[]): Attempt | undefined {
  const size = ({ changedLines }: Attempt) => changedLines || Number.MAX_SAFE_INTEGER;
  const price = ({ cost }: Attempt) => cost ?? Number.MAX_SAFE_INTEGER;
  return attempts
    .filter(({ isVerified, weakenedTests }) => isVerified && weakenedTests?.length === 0)
    .sort((one, other) => size(one) - size(other) || price(one) - price(other) || one.number - other.number)[0];
}

/** A file that changed with no lines to show, such as a binary or a renamed one, counts as one. */
async function changedLines(home: Home, id: string): Promise<number> {
  let count = 0;
  let isInHunks = false;
  for await (const line of createInterface({ input: Readable.from(home.diff(id)) })) {
    if (line.startsWith('diff --git ')) {
      isInHunks = false;
      count++;
    } else if (line.startsWith('@@') && !isInHunks) {
      isInHunks = true;
      count--;
    } else if (isInHunks && /^[+-]/.test(line)) {
      count++;
    }
  }
  return count;
}
