import fc from 'fast-check';
import { expect, test } from 'vitest';
import { findText, trimLines } from './match.js';
import { reversalOf, reverse } from './reversal.js';
import { decodeFile, splice } from './text-file.js';

const SEEDED = { seed: 20_260_114, numRuns: 500 };

const textOf = (...units) => fc.string({ unit: fc.constantFrom(...units), maxLength: 20 });
const unicode = textOf('a', ' ', '\t', '\n', '\r\n', '\r', 'é', 'я', '€', '😀', '\ufffd', '\ufeff');
const anyBytes = fc.uint8Array({ min: 1, maxLength: 20 }).map((bytes) => Buffer.from(bytes));
const utf8 = (text) => Buffer.from(text);
const mixed = fc.array(fc.oneof(anyBytes, unicode.map(utf8)), { maxLength: 4 }).map((parts) => Buffer.concat(parts));
const anyUnits = fc
  .oneof(
    unicode,
    fc.array(fc.integer({ min: 1, max: 0xffff })).map((codes) => String.fromCharCode(...codes)),
  )
  .map((text) => Buffer.from(text, 'utf16le'));

const ENCODINGS = [
  ['no mark', '', mixed, utf8],
  ['UTF-8', 'efbbbf', mixed, utf8],
  ['UTF-16 LE', 'fffe', anyUnits, (text) => Buffer.from(text, 'utf16le')],
  ['UTF-16 BE', 'feff', anyUnits, (text) => Buffer.from(text, 'utf16le').swap16()],
];

test.each(ENCODINGS)('%s: whatever bytes stand around a span, they stay', (_, mark, around, encode) => {
  const property = fc.property(around, around, textOf('x', '$', '&', ' '), (left, right, text) => {
    const surround = (middle) => Buffer.concat([Buffer.from(mark, 'hex'), left, encode(middle), right]);
    const file = decodeFile(surround('<old text>'));
    const start = file?.text.indexOf('<old text>') ?? -1;
    fc.pre(start !== -1);
    expect(splice(file, { start, end: start + 10, text })).toEqual(surround(text));
  });
  fc.assert(property, SEEDED);
});

test.each(['\n', '\r\n', '\r'])('a splice is the same change to the text, with %j for every line end', (lineEnd) => {
  const plain = textOf('a', 'b', '\n', 'é', '😀', '😁', '\u{1fa00}');
  const property = fc.property(plain, plain, plain, plain, (left, old, right, text) => {
    const stored = (middle) => utf8(`${left}${middle}${right}\n`.replaceAll('\n', lineEnd));
    const replacement = { start: left.length, end: left.length + old.length, text };
    expect(splice(decodeFile(stored(old)), replacement)).toEqual(stored(text));
  });
  fc.assert(property, SEEDED);
});

test('a reversal restores the exact bytes, and stores only what went', async () => {
  const property = fc.asyncProperty(mixed, mixed, mixed, mixed, async (left, old, right, added) => {
    const stored = [];
    const blobs = { put: async (bytes) => String(stored.push(bytes) - 1), get: async (key) => stored[key] };
    const before = Buffer.concat([left, old, right]);
    const after = Buffer.concat([left, added, right]);
    expect(await reverse(after, await reversalOf(before, after, blobs), blobs)).toEqual(before);
    expect(stored[0].length).toBeLessThanOrEqual(old.length);
  });
  await fc.assert(property, SEEDED);
});

test('every exact occurrence is counted', () => {
  const property = fc.property(textOf('a', 'b'), textOf('a', 'b'), (text, long) => {
    const wanted = `a${long.slice(0, 4)}`;
    expect(findText(text, wanted).count).toBe([...text].filter((_, at) => text.startsWith(wanted, at)).length);
  });
  fc.assert(property, SEEDED);
});

test('a loose match differs from the old text in nothing but space', () => {
  const spaced = textOf('a', 'b', ' ', '\t', '\n');
  const property = fc.property(spaced, spaced, spaced, (left, wanted, right) => {
    fc.pre(wanted.trim() !== '');
    const text = `${left}\n${wanted.trim().replaceAll('\n', ' \n\t')}\n${right}`;
    const { matches } = findText(text, wanted);
    expect(matches).not.toEqual([]);
    for (const { start, end } of matches) {
      expect(trimLines(text.slice(start, end), true).trim()).toBe(trimLines(wanted, true).trim());
    }
  });
  fc.assert(property, SEEDED);
});
