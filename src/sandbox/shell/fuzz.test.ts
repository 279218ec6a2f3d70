import fc from 'fast-check';
import { expect, test } from 'vitest';
import { cuts, damagedBytes, damagedText, holds, piecesOf, UNHURRIED } from '../../../test/support/fuzz.js';
import { Capture } from './capture.js';
import { MarkerScanner } from './markers.js';
import { plainText } from './plain-text.js';

const UNSEEN = [
  '\x1b[1;38;5;9m',
  '\x1b[K',
  '\x1b[?25l',
  '\x1b]0;title\x07',
  '\x1b]8;;file:///a\x1b\\',
  '\x1b(B',
  '\x07',
];
const words = fc.string({ unit: fc.constantFrom(...'a 9[;m\té😀'), minLength: 1 });
/** What a program writes, and what a person then reads. */
const line = fc
  .record({
    before: fc.constantFrom('', '10%\r', '10%\x1b[1G', '\r', 'x\b', '😀\b \b'),
    pieces: fc.array(fc.tuple(words, fc.constantFrom('', ...UNSEEN)), { minLength: 1, maxLength: 4 }),
    end: fc.constantFrom('\n', '\r\n', '\r\r\n'),
  })
  .map(({ before, pieces, end }) => ({
    written: before + pieces.flat().join('') + end,
    read: `${pieces.map(([text]) => text).join('')}\n`,
  }));
const screen = fc.array(line).map((lines) => lines.map(({ written }) => written).join(''));

test('colours, titles and progress bars leave just the text', UNHURRIED, () =>
  holds(
    fc.property(fc.array(line), (lines) => {
      expect(plainText(lines.map(({ written }) => written).join(''))).toBe(lines.map(({ read }) => read).join(''));
    }),
  ),
);

test('damaged output is no longer than it was, drives no terminal, and is the same however it is cut', UNHURRIED, () =>
  holds(
    fc.property(damagedText(screen, ['\x1b', '\x1b[', '\x1b]', '\x9b', '\b', '\x1bP']), cuts, (raw, sizes) => {
      const bytes = Buffer.from(raw);
      const capture = new Capture();
      for (const piece of piecesOf(bytes, sizes)) capture.add(piece);
      const { text } = capture.output();
      expect(text).toBe(plainText(bytes.toString()));
      expect(text).not.toMatch(/[\0-\x08\x0b-\x1f\x7f-\x9f]/);
      expect([text.isWellFormed(), text.length <= raw.length]).toEqual([true, true]);
    }),
  ),
);

function scanned(chunks) {
  const scanner = new MarkerScanner('nonce');
  const shown = (piece) => (Buffer.isBuffer(piece) ? piece.toString('latin1') : JSON.stringify(piece));
  return [...chunks].flatMap((chunk) => [...scanner.scan(chunk)].map(shown)).join('');
}

test('false and broken markers are read alike however they are cut, and hide no later marker', UNHURRIED, () => {
  const marked = screen.map((text) => Buffer.from(`${text}\x1enoncedone;0;/a\0${text}`));
  const stream = damagedBytes(marked, ['\x1e', '\x1enon', '\x1enonce', 'x'.repeat(800)]);
  return holds(
    fc.property(stream, cuts, (damaged, sizes) => {
      const bytes = Buffer.concat([damaged, Buffer.from('\0\x1enoncedone;7;/end\0')]);
      const whole = scanned([bytes]);
      expect(scanned(piecesOf(bytes, sizes))).toBe(whole);
      expect(whole.endsWith('{"kind":"done","status":7,"directory":"/end"}')).toBe(true);
    }),
  );
});
