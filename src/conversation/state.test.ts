import fc from 'fast-check';
import { expect, test } from 'vitest';
import { asEvents, logBodies } from '../../test/support/logs.js';
import { readEvent } from '../store/stored-event.js';
import { emptyState, fold } from './state.js';

const SEEDED = { seed: 11, numRuns: 300 };
const DAMAGED = { type: 'unknown', reason: 'damaged' };

function folded(events) {
  const state = emptyState();
  for (const event of events) fold(state, event);
  return state;
}

/** What every provider demands: each call is answered once, directly after its reply, and is valid JSON. */
function expectValid(messages) {
  let open = [];
  for (const message of messages) {
    if (message.role === 'tool') {
      expect(open).toContain(message.callId);
      open = open.filter((id) => id !== message.callId);
      continue;
    }
    expect(open).toEqual([]);
    const calls = message.role === 'assistant' ? message.parts.filter(({ type }) => type === 'call') : [];
    open = calls.map(({ id }) => id);
    for (const call of calls) {
      expect(call.name).toMatch(/^[\w-]{1,64}$/);
      expect(JSON.parse(call.arguments).constructor).toBe(Object);
    }
  }
  expect(open).toEqual([]);
}

test('the state of a stored log equals the state that was kept as it was written', () => {
  fc.assert(
    fc.property(logBodies(), (bodies) => {
      const events = asEvents(bodies);
      const stored = events.map((event) => readEvent('c', event.seq, JSON.stringify(event)));
      expect(stored.map((event) => JSON.stringify(event))).toEqual(events.map((event) => JSON.stringify(event)));
      expect(folded(stored)).toEqual(folded(events));
    }),
    SEEDED,
  );
});

test('the history only ever grows at its end', () => {
  fc.assert(
    fc.property(logBodies(), (bodies) => {
      const state = emptyState();
      for (const event of asEvents(bodies)) {
        const before = JSON.stringify(state.history.messages).slice(0, -1);
        fold(state, event);
        expect(JSON.stringify(state.history.messages).startsWith(before)).toBe(true);
      }
    }),
    { ...SEEDED, numRuns: 100 },
  );
});

test('metrics are the sums of the replies, and an unknown price is never taken for zero', () => {
  fc.assert(
    fc.property(logBodies(), (bodies) => {
      const { total, thisRun } = folded(asEvents(bodies));
      const replies = bodies.filter(({ type }) => type === 'reply');
      expect(total.cost).toBe(replies.filter(({ cost }) => cost).length * 0.25);
      expect(total.unpricedCalls).toBe(replies.filter(({ cost }) => cost === undefined).length);
      expect(total.tokens.prompt).toBe(replies.length * 10);
      const lastRun = bodies.slice(bodies.findLastIndex(({ type }) => type === 'run_started') + 1);
      expect(thisRun.steps).toBe(lastRun.filter(({ type }) => type === 'reply').length);
    }),
    SEEDED,
  );
});

test('cut anywhere and damaged anywhere, a log knows what may have started and gives a valid history', () => {
  fc.assert(
    fc.property(logBodies(), fc.nat(), fc.array(fc.nat(), { maxLength: 3 }), (bodies, cut, damaged) => {
      const written = bodies.slice(0, 1 + (cut % bodies.length));
      const lost = damaged.map((index) => index % written.length);
      const read = written.map((body, index) => (lost.includes(index) ? DAMAGED : body));
      const state = folded(asEvents(read));
      for (const { call, isStarted } of state.pending) {
        const wasStarted = written.some((body) => body.type === 'action' && body.callId === call.id);
        if (wasStarted || lost.length === 0) expect(isStarted).toBe(wasStarted);
        const observation = { kind: 'error', reason: 'outcome_unknown' };
        fold(state, asEvents([{ type: 'observation', callId: call.id, observation, text: '?' }], state.seq + 1)[0]);
      }
      expectValid(state.history.messages);
      const said = state.history.messages.filter(({ role }) => role === 'user').map(({ text }) => text);
      expect(said).toEqual(read.filter(({ type }) => type === 'message' || type === 'notice').map(({ text }) => text));
    }),
    SEEDED,
  );
});
