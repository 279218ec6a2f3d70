import { execFileSync } from 'node:child_process';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { shellQuote } from '../../protocol/quote.js';
import { Capture } from './capture.js';
import { MarkerScanner } from './markers.js';
import { plainText } from './plain-text.js';

const SEEDED = { seed: 7, numRuns: 300 };

test('markers are found, and all else passes through, however the bytes are cut', () => {
  const output = fc
    .array(fc.constantFrom('a', '\n', '\0', '\x1e', '\x1enon', '\x1enonc', 'é'))
    .map((parts) => parts.join(''));
  const command = fc.record({ output, status: fc.nat(255), directory: fc.constantFrom('/', '/a;b', '/é\nx') });
  fc.assert(
    fc.property(fc.array(command), fc.integer({ min: 1, max: 30 }), (commands, size) => {
      const stream = Buffer.from(commands.map((c) => `${c.output}\x1enoncedone;${c.status};${c.directory}\0`).join(''));
      const scanner = new MarkerScanner('nonce');
      const found = [];
      let chunks = [];
      for (let at = 0; at < stream.length; at += size) {
        for (const piece of scanner.scan(stream.subarray(at, at + size))) {
          if (Buffer.isBuffer(piece)) chunks.push(piece);
          else {
            found.push({ output: Buffer.concat(chunks).toString(), status: piece.status, directory: piece.directory });
            chunks = [];
          }
        }
      }
      expect(found).toEqual(commands.map((each) => ({ ...each })));
    }),
    SEEDED,
  );
});

test.each([
  ['colours and a cursor query', '\x1b[6n\x1b[31mx\x1b[0m', 'x'],
  ['a title and a link', '\x1b]0;title\x07a\x1b]8;;http://example.com\x1b\\b', 'ab'],
  ['a progress bar', '10%\r50%\r\x1b[K99%\r\ndone\r\n', '99%\ndone\n'],
  ['a spinner', 'wait |\b/\b-\bok', 'wait ok'],
  ['a bar that moves the cursor', '1/3\x1b[1G3/3', '3/3'],
  ['stray control bytes', 'a\0b\x01\u009b', 'a␀b␁\ufffd'],
  ['a title that never ends', '\x1b]0;a\nnext line', '0;a\nnext line'],
])('%s', (_name, raw, plain) => {
  expect(plainText(raw)).toBe(plain);
});

test('no bytes leave a control character or half a character in the text', () => {
  fc.assert(
    fc.property(fc.uint8Array({ maxLength: 60 }), (bytes) => {
      const text = plainText(Buffer.from(bytes).toString());
      expect(text).not.toMatch(/[\0-\x08\x0b-\x1f\x7f-\x9f]/);
      expect(text.isWellFormed()).toBe(true);
    }),
    SEEDED,
  );
});

test('a capture keeps both ends, and counts what it drops', () => {
  const capture = new Capture();
  capture.add(Buffer.from('first'));
  for (let count = 0; count < 100; count++) capture.add(Buffer.alloc(99_991, 'x'));
  capture.add(Buffer.from('last'));
  const { text, bytes } = capture.output();
  expect(bytes).toBe(9_999_109);
  expect(text.replace(/x+/g, 'x')).toBe('firstx\n[… 4,756,229 bytes were not kept …]\nxlast');
});

test('bash reads a quoted text back exactly', () => {
  const character = fc.oneof(
    fc.constantFrom(...'\'\\"$`!\n\r\t\x01\x7f07 '),
    fc.string({ unit: 'grapheme', maxLength: 2 }),
  );
  const texts = fc.sample(fc.string({ unit: character }), SEEDED);
  const printed = execFileSync('bash', [], { input: `printf '%s\\0' ${texts.map(shellQuote).join(' ')}` });
  expect(printed.toString().split('\0').slice(0, -1)).toEqual(texts);
});
