import { expect, test } from 'vitest';
import { Rewinds } from '../../src/conversation/folds/rewinds.js';
import { inForce, isSameRow, rowsOf } from './rows.js';

const numbered = (...bodies) => bodies.map((body, index) => ({ seq: index + 1, ...body }));
const step = (callId) => [
  { type: 'reply', parts: [{ type: 'call', id: callId, name: 'terminal', arguments: '{}' }] },
  { type: 'action', callId, action: { kind: 'run_command', command: callId } },
  { type: 'observation', callId, observation: { kind: 'command', exitCode: 0 }, text: '' },
];
const message = { type: 'message', text: 'Go.' };

test('wherever a page ends, its rows are the last rows of the whole log', () => {
  const events = numbered(message, ...step('a'), ...step('a'), message, ...step('b'));
  const whole = rowsOf(events, false);
  expect(whole.map(({ seq }) => seq)).toEqual([1, 3, 6, 8, 10]);
  for (let cut = 1; cut < events.length; cut += 1) {
    const rows = rowsOf(events.slice(cut), true);
    expect(rows).toEqual(whole.slice(whole.length - rows.length));
  }
});

test('it hides what the agent’s own fold hides, for every pair of rewinds', () => {
  for (let first = 1; first <= 3; first += 1) {
    for (let second = 1; second <= 6; second += 1) {
      const rewinds = [first, second].map((to) => ({ type: 'rewound', to }));
      const events = numbered(message, message, message, rewinds[0], message, message, rewinds[1], message);
      const fold = new Rewinds(events.filter(({ type }) => type === 'rewound'));
      expect(inForce(events)).toEqual(events.filter(({ seq }) => !fold.covers(seq)));
    }
  }
});

test('only the row that an event belongs to is drawn again', () => {
  const events = numbered(message, ...step('a'), ...step('b'));
  const before = rowsOf(events.slice(0, -1), false);
  expect(rowsOf(events, false).map((row, index) => isSameRow(row, before[index]))).toEqual([true, true, false]);
});
