import { expect, test } from 'vitest';
import { dueAt, localDay, ticksAfter } from './schedule.js';

const scheduleOf = (cron, timezone = 'Europe/Berlin') => ({ cron, timezone, missed: 'once' });
const ticks = (cron, from, count, zone) =>
  ticksAfter(scheduleOf(cron, zone), Date.parse(from), count).map((tick) => new Date(tick).toISOString().slice(5, 16));

test('08:00 stays 08:00 on the wall when the clocks change', () => {
  expect(ticks('0 8 * * *', '2026-03-27T12:00Z', 2)).toEqual(['03-28T07:00', '03-29T06:00']);
  expect(ticks('0 8 * * *', '2026-10-23T12:00Z', 2)).toEqual(['10-24T06:00', '10-25T07:00']);
  expect(ticks('0 8 * * *', '2026-04-03T00:00Z', 2, 'Australia/Lord_Howe')).toEqual(['04-03T21:00', '04-04T21:30']);
});

test('a time that spring leaves out is due at the change', () => {
  expect(ticks('30 2 * * *', '2026-03-28T12:00Z', 2)).toEqual(['03-29T01:00', '03-30T00:30']);
  expect(ticks('30 2 * * *', '2026-03-07T12:00Z', 2, 'America/New_York')).toEqual(['03-08T07:00', '03-09T06:30']);
});

test('a time that autumn repeats is due once, even for a server that starts between the two', () => {
  expect(ticks('30 2 * * *', '2026-10-24T12:00Z', 2)).toEqual(['10-25T00:30', '10-26T01:30']);
  expect(ticks('30 2 * * *', '2026-10-25T01:10Z', 1)).toEqual(['10-26T01:30']);
});

test('an hourly schedule keeps its pace through both changes', () => {
  expect(ticks('0 * * * *', '2026-03-28T23:30Z', 3)).toEqual(['03-29T00:00', '03-29T01:00', '03-29T02:00']);
  expect(ticks('0 * * * *', '2026-10-24T23:30Z', 3)).toEqual(['10-25T00:00', '10-25T01:00', '10-25T02:00']);
});

test.each([
  ['0 8 * * *', '2026-06-01T06:00Z', '2026-06-02T05:59:59Z', undefined],
  ['0 8 * * *', '2026-06-01T06:00Z', '2026-06-02T06:00Z', ['2026-06-02T06:00Z', false]],
  ['0 8 * * *', '2026-06-01T06:00Z', '2026-06-09T06:06Z', ['2026-06-09T06:00Z', true]],
  ['* * * * *', '2025-06-01T06:00Z', '2026-06-09T06:06:30Z', ['2026-06-09T06:06Z', false]],
  ['0 8 * * *', '2026-06-01T06:00Z', '2026-05-01T06:00Z', undefined],
])('of %s since %s, only the latest tick is due at %s', (cron, since, now, due) => {
  const expected = due && { tick: Date.parse(due[0]), isMissed: due[1] };
  expect(dueAt(scheduleOf(cron), Date.parse(since), Date.parse(now))).toEqual(expected);
});

test("a day is the zone's", () => {
  expect(localDay(Date.parse('2026-06-01T22:30Z'), 'Europe/Berlin')).toBe('2026-06-02');
});
