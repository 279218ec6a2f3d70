import { getEventListeners } from 'node:events';
import { setImmediate as nextTurn } from 'node:timers/promises';
import { setFlagsFromString } from 'node:v8';
import { runInNewContext } from 'node:vm';
import { expect, test } from 'vitest';
import { onAbort } from './on-abort.js';

test('listeners that outlive a collection are removed when their time is over, and the rest are told', async () => {
  const lasting = new AbortController();
  const requests = Array.from({ length: 5 }, () => new AbortController());
  const told: number[] = [];
  for (const [index, { signal }] of requests.entries()) onAbort(lasting.signal, () => told.push(index), signal);
  await nextTurn();
  setFlagsFromString('--expose-gc');
  runInNewContext('gc')();

  for (const request of requests.slice(1)) request.abort();
  onAbort(lasting.signal, () => told.push(-1), AbortSignal.abort());
  expect(getEventListeners(lasting.signal, 'abort')).toHaveLength(1);
  lasting.abort();
  expect(told).toEqual([0]);
});
