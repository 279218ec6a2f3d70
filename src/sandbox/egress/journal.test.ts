import { expect, test } from 'vitest';
import { Journal } from './journal.ts';

test('a loop on one host hides no refusal of another, and the log says what it leaves out', () => {
  const events = [];
  const journal = new Journal((event) => events.push(event));
  const refusal = (host) => ({ type: 'network_refused', host, port: 443, reason: 'no' });
  for (let count = 0; count < 5000; count++) journal.record(refusal('a'));
  journal.record(refusal('b'));
  expect(events.slice(1001)).toEqual([{ type: 'warning', text: expect.stringContaining('repeated') }, refusal('b')]);
});

test('a credential may be used only while the log takes its uses', () => {
  let logged = 0;
  const journal = new Journal(() => logged++);
  const granted = Array.from({ length: 10_050 }, () => journal.recordUse('https://example.com/a', 'fetch'));
  expect([granted.filter(Boolean).length, logged]).toEqual([10_000, 10_000]);
});
