// When a schedule is due. All of it is a pure function of the time.
import { Cron } from 'croner';
import { BadValue } from '../../choices/values.js';

/** A tick that is found later than this was missed: the server was down, or the machine asleep. */
const GRACE_MS = 5 * 60_000;

export interface Schedule {
  cron: string;
  timezone: string;
  /** What becomes of missed ticks: `once` makes one run for them all, and `skip` none. */
  missed: 'once' | 'skip';
}

export function checkCron(text: string): string {
  const cron = text.split(/\s+/).join(' ');
  const expected = 'five cron fields (minute, hour, day, month, weekday), such as "0 3 * * *"';
  // Croner would take a date, or a sixth field for the seconds.
  if (!/^(@\w+|\S+( \S+){4})$/.test(cron) || cron.includes(':')) throw new BadValue(expected);
  let next: Date | null;
  try {
    next = new Cron(cron, { timezone: 'UTC' }).nextRun();
  } catch {
    throw new BadValue(expected);
  }
  if (!next) throw new BadValue('a day that exists');
  return cron;
}

/** Gives the zone's name in its usual letter case. */
export function checkTimezone(text: string): string {
  try {
    const known = new Intl.DateTimeFormat('en', { timeZone: text }).resolvedOptions().timeZone;
    return known.toLowerCase() === text.toLowerCase() ? known : text;
  } catch {
    throw new BadValue('the name of a time zone, such as Europe/Berlin or UTC');
  }
}

/** The ticks after `time`. A time that a change of the clocks leaves out is due at the change; a repeated one, once. */
export function ticksAfter({ cron, timezone }: Schedule, time: number, count: number): number[] {
  return new Cron(cron, { timezone }).nextRuns(count, new Date(time)).map((tick) => tick.getTime());
}

export interface Due {
  /** The latest that has come. */
  tick: number;
  isMissed: boolean;
}

/** The latest tick after `since` and up to `now`, if there is one. */
export function dueAt(schedule: Schedule, since: number, now: number): Due | undefined {
  const next = (time: number) => ticksAfter(schedule, time, 1)[0] ?? Number.POSITIVE_INFINITY;
  let tick = next(since);
  if (tick > now) return undefined;
  // By halving, so that a year's stop of a schedule for each minute costs no more than a night's.
  for (let end = now; end - tick >= 1000; ) {
    const middle = Math.floor((tick + end) / 2);
    const later = next(middle);
    if (later <= now) tick = later;
    else end = middle;
  }
  return { tick, isMissed: now - tick > GRACE_MS };
}

/** Such as "2026-03-29 08:00". */
export function localTime(time: number, timeZone: string): string {
  return new Date(time).toLocaleString('sv-SE', { timeZone }).slice(0, 16);
}

export function localDay(time: number, timeZone: string): string {
  return localTime(time, timeZone).slice(0, 10);
}
