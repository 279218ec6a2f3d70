// Turns a trigger into a stored run, a noted skip, or nothing if it has come before.
import type { RecordChange } from '../../store/records.js';
import type { Book } from '../book.js';
import { definitionOf } from '../definition/file.js';
import type { Run, Standing } from '../record.js';
import { noteSkip, whySkipped } from '../rules.js';
import { dueAt, localTime } from './schedule.js';

export interface Trigger extends Pick<Run, 'trigger' | 'cause' | 'payload' | 'subject'> {
  /** Of triggers that share it, only the first counts. */
  key?: string;
}

export type Intake = { kind: 'queued'; run: Run } | { kind: 'repeated' } | { kind: 'skipped'; reason: string };

/** It is durable when this returns. */
export function takeIn(book: Book, name: string, trigger: Trigger, now: number): Promise<Intake> {
  const { key, ...rest } = trigger;
  return book.change(name, async (standing, changes): Promise<Intake> => {
    const delivery = key && book.deliveryKey(name, key);
    if (delivery && (await book.deliveries.get(delivery))) return { kind: 'repeated' };
    const intake = admit(book, standing, changes, rest, now);
    // One that was skipped may be sent again, once the automation can take it.
    if (intake.kind === 'queued' && delivery) changes.push(book.deliveries.change(delivery, { time: now }));
    return intake;
  });
}

/** The tick and its run are stored together, so of several processes only one fires it. */
export function tick(book: Book, name: string, now: number): Promise<void> {
  return book.change(name, (standing, changes) => {
    const { schedule } = definitionOf(standing);
    const due = schedule && standing.state === 'active' && dueAt(schedule, standing.tickedAt, now);
    if (!due) return;
    standing.tickedAt = due.tick;
    const cause = `${due.isMissed ? 'Missed tick' : 'Tick'} of ${localTime(due.tick, schedule.timezone)}`;
    if (due.isMissed && schedule.missed === 'skip') noteSkip(standing, cause, 'No server was up at that time.', now);
    else admit(book, standing, changes, { trigger: 'schedule', cause }, now);
  });
}

function admit(book: Book, standing: Standing, changes: RecordChange[], trigger: Trigger, now: number): Intake {
  const reason = whySkipped(standing, definitionOf(standing), trigger.trigger, now);
  if (reason) {
    // Whoever asked by hand is told.
    if (trigger.trigger !== 'manual') noteSkip(standing, trigger.cause, reason, now);
    return { kind: 'skipped', reason };
  }
  const { name, source, folder } = standing;
  // From the time, so that an automation that is removed and added again does not use an id twice.
  const id = Math.max(now, Number.parseInt(standing.lastId, 36) + 1)
    .toString(36)
    .padStart(9, '0');
  const run: Run = {
    id,
    automation: name,
    ...trigger,
    file: { source, folder },
    status: 'queued',
    message: '',
    created: new Date(now).toISOString(),
    cost: 0,
  };
  standing.lastId = id;
  standing.open.push({ id, trigger: trigger.trigger });
  changes.push(book.saving(run));
  return { kind: 'queued', run };
}
