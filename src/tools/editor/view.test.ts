import { expect, test } from 'vitest';
import { excerpt, viewLines } from './view.js';

const rows = (count) => Array.from({ length: count }, (_, index) => `row${index + 1}\n`).join('');

test.each([
  [undefined, undefined, '     1\ta\n     2\t\tb\n     3\tc'],
  [2, 2, '     2\t\tb'],
  [3, undefined, '     3\tc'],
  [3, 99, '     3\tc'],
  [0, 1, '     1\ta'],
])('lines %s to %s', (first, last, shown) => {
  expect(viewLines('a\n\tb\nc\n', first, last)).toBe(shown);
});

test.each([
  [3, 2],
  [4, 9],
  [-2, 3],
  [0, 0],
])('the range from %s to %s is refused with the length of the file', (first, last) => {
  expect(() => viewLines('a\nb\nc\n', first, last)).toThrow('The file has 3 lines');
});

test('following the hints of cut views shows every line once, under its own number', () => {
  const text = rows(6000);
  const seen = [];
  for (let first = 1; first; ) {
    const view = viewLines(text, first);
    expect(view.length).toBeLessThan(30_000);
    seen.push(...[...view.matchAll(/^ *(\d+)\trow\1$/gm)].map(([, line]) => Number(line)));
    first = Number(/view_range \[(\d+), 6000\]/.exec(view)?.[1]);
  }
  expect(seen).toEqual(Array.from({ length: 6000 }, (_, index) => index + 1));
});

test('a long line is cut between characters, and the next line still shows', () => {
  const view = viewLines(`a${'😀'.repeat(50_000)}\nnext`);
  expect(view).toMatch(/😀\[… 98,002 characters left out.*\n {5}2\tnext$/);
  expect(view.isWellFormed()).toBe(true);
});

test('an excerpt of a long span shows both of its ends', () => {
  const text = rows(1000);
  const shown = excerpt(text, { start: text.indexOf('row100\n'), end: text.indexOf('row901\n') }, 100);
  expect(shown).toMatch(/^ +97\trow97\n.*\n\[Lines 107 to 898 are not shown.\]\n +899\trow899\n.*903\trow903$/s);
});
