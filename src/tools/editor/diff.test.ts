import { applyPatch } from 'diff';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { diffOf } from './diff.js';

test.each([
  ['a new file', '', 'a\n', '@@ -0,0 +1,1 @@\n+a\n'],
  ['an emptied file', 'a\n', '', '@@ -1,1 +0,0 @@\n-a\n'],
  ['no change', 'a\n', 'a\n', ''],
  [
    'one line',
    '1\n2\n3\n4\n5\n6\n7\n8\n9\n',
    '1\n2\n3\n4\nx\n6\n7\n8\n9\n',
    '@@ -2,7 +2,7 @@\n 2\n 3\n 4\n-5\n+x\n 6\n 7\n 8\n',
  ],
])('the diff of %s', (_, before, after, diff) => {
  expect(diffOf(before, after)).toBe(diff);
});

test('a diff turns the old text into the new', () => {
  const text = fc.string({ unit: fc.constantFrom('a', 'b\n', 'c\n', '\n'), maxLength: 20, size: 'medium' });
  const property = fc.property(text, text, text, text, (left, old, added, right) => {
    const before = left + old + right;
    const after = left + added + right;
    expect(applyPatch(before, diffOf(before, after))).toBe(after);
  });
  fc.assert(property, { seed: 20_260_114, numRuns: 500 });
});

test.each([
  ['many lines', 'a\n'.repeat(100_000), 'b\n'.repeat(100_000)],
  ['long lines', '', `${'я'.repeat(5000)}\n`.repeat(100)],
])('a diff of %s is cut short and says so', (_, before, after) => {
  const diff = diffOf(before, after);
  expect(diff.split('\n').length).toBeLessThan(205);
  expect(Buffer.byteLength(diff)).toBeLessThan(16_384);
  expect(diff).toMatch(/^@@ .*The rest is not shown\n$/s);
});
