import { expect, test } from 'vitest';
import type { Action } from '../../events/actions.js';
import { emptyLedger, foldLedger } from './ledger.js';

test.each<[Action, number]>([
  [{ kind: 'browse', code: 'noop()', calls: [] }, 1],
  [{ kind: 'read_file', path: 'a' }, 0],
])('a checkpoint is due after an action that may change files: %j', (action, lastEffect) => {
  const ledger = emptyLedger();
  foldLedger(ledger, { conversation: 'c', seq: 1, time: '', source: 'agent', type: 'action', callId: 'a', action });
  expect(ledger.lastEffect).toBe(lastEffect);
});
