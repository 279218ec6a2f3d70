import { expect } from 'vitest';

/** What Glovebox said names the cause and the next step, as `words` has them, and is no report of a fault in its code. */
export function expectClear(said, words) {
  expect(said).toMatch(words);
  expect(said).not.toMatch(/^\s+at |not expected/m);
}

/** The same for a command that has failed. */
export function expectRefusal({ code, stderr }, words) {
  expectClear(stderr, words);
  expect(code).toBe(1);
}
