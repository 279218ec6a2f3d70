/** How many items two strings or buffers share at the start, and how many of the rest at the end. */
export function sharedEnds<Item>(before: ArrayLike<Item>, after: ArrayLike<Item>): { head: number; tail: number } {
  const most = Math.min(before.length, after.length);
  let head = 0;
  while (head < most && before[head] === after[head]) head++;
  let tail = 0;
  while (head + tail < most && before[before.length - 1 - tail] === after[after.length - 1 - tail]) tail++;
  return { head, tail };
}
