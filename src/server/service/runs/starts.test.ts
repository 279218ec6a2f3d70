import { expect, onTestFinished, test, vi } from 'vitest';
import { Starts } from './starts.js';

test('a start waits until an earlier sandbox is up, has failed, or has taken a second', async () => {
  vi.useFakeTimers();
  onTestFinished(() => void vi.useRealTimers());
  const starts = new Starts(1);
  const begun: string[] = [];
  let comeUp = () => {};
  const open = (name: string) => async () => {
    begun.push(name);
    if (name === 'refused') throw new Error('No such folder.');
    const guest = new Promise<void>((resolve) => {
      comeUp = resolve;
    });
    return { sandbox: { runningGuest: () => guest } };
  };
  const first = starts.admit(open('quick'));
  const refusal = starts.admit(open('refused')).catch(String);
  for (const name of ['slow', 'last']) void starts.admit(open(name));

  await first;
  await vi.advanceTimersByTimeAsync(500);
  expect(begun).toEqual(['quick']);
  comeUp();
  expect(await refusal).toBe('Error: No such folder.');
  await vi.advanceTimersByTimeAsync(999);
  expect(begun).toEqual(['quick', 'refused', 'slow']);
  await vi.advanceTimersByTimeAsync(1);
  expect(begun).toEqual(['quick', 'refused', 'slow', 'last']);
});
