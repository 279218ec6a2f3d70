import fc from 'fast-check';
import { expect, test } from 'vitest';
import { Secrets } from './secrets.js';

const TOKEN = 'made-up/töken "7f+3a" <&> $x?!';
const LABEL = '<secret:TOKEN>';
const secrets = new Secrets({ TOKEN });
const encoded = (text: string, encoding: BufferEncoding = 'base64') => Buffer.from(text).toString(encoding);

function streamed(masking: Secrets, bytes: Buffer, cuts: number[]): Buffer {
  const stream = masking.stream();
  const borders = [0, ...cuts.map((cut) => cut % (bytes.length + 1)).sort((a, b) => a - b)];
  const output = borders.map((start, at) => stream.push(bytes.subarray(start, borders[at + 1])));
  return Buffer.concat([...output, stream.flush()]);
}

const FORMS = Object.entries({
  'plain text': TOKEN,
  JSON: JSON.stringify(TOKEN).slice(1, -1),
  "Python's JSON": String.raw`made-up/t\u00f6ken \"7f+3a\" <&> $x?!`,
  "bash's export -p": String.raw`made-up/töken \"7f+3a\" <&> \$x?!`,
  'a URL': encodeURIComponent(TOKEN),
  'a form': new URLSearchParams({ v: TOKEN }).toString().slice(2),
  hex: encoded(TOKEN, 'hex'),
  base64: encoded(TOKEN),
  'base64 after echo': encoded(`${TOKEN}\n`),
});

test.each(FORMS)('a secret is masked in %s', (_name, form) => {
  expect(secrets.mask(`a=${form}; b=${form}`)).toBe(`a=${LABEL}; b=${LABEL}`);
});

test.each(['me:', 'you:', 'user:'])('and inside the base64 of %s and more', (user) => {
  for (const encoding of ['base64', 'base64url'] as const) {
    expect(secrets.mask(encoded(`${user}${TOKEN}@`, encoding))).toMatch(/^.{4,8}<secret:TOKEN>.{0,5}$/);
  }
});

test('and in base64 that is wrapped', () => {
  const KEY = 'made-up-key-'.repeat(10);
  const wrapped = encoded(`${KEY}\n`).replace(/.{76}/g, '$&\r\n');
  expect(new Secrets({ KEY }).mask(wrapped)).toBe('<secret:KEY>');
});

test('a secret of several lines is masked with any line ends, and line by line', () => {
  const masking = new Secrets({ KEY: 'made-up line one\nmade-up line two\n' });
  expect(masking.mask('made-up line one\r\nmade-up line two\r\n$')).toBe('<secret:KEY>$');
  expect(masking.mask('1\tmade-up line one\n2\tmade-up line two')).toBe('1\t<secret:KEY>\n2\t<secret:KEY>');
});

test('secrets that overlap or hold each other leave no part', () => {
  const masking = new Secrets({ A: 'aaaa-bbbb', B: 'bbbb-cccc', C: 'aaaa-bbbb-dddd' });
  expect(masking.mask('aaaa-bbbb-cccc aaaa-bbbb-dddd')).toBe('<secret:A><secret:B> <secret:C>');
});

test('other text is left as it is', () => {
  const text = `${TOKEN.slice(0, -1)} half a pair: \ud83d`;
  expect(secrets.mask(text)).toBe(text);
  const bytes = Buffer.from([0xff, 0, 0xc3]);
  expect(streamed(secrets, bytes, [1])).toEqual(bytes);
  expect(streamed(new Secrets({}), bytes, [1])).toEqual(bytes);
});

test('a stream holds back only what could still be a secret', () => {
  const stream = secrets.stream();
  expect(stream.push(Buffer.from('Name? ')).toString()).toBe('Name? ');
  expect(stream.push(Buffer.from('is made-')).toString()).toBe('is ');
  expect(stream.push(Buffer.from('to-order; made')).toString()).toBe('made-to-order; ');
  expect(stream.flush().toString()).toBe('made');
  expect(stream.flush()).toHaveLength(0);
});

test('every form is masked wherever the chunks end', () => {
  const piece = fc.tuple(fc.constantFrom(' ', '\n', ' 😀 ', ' made-up/ '), fc.constantFrom(...FORMS));
  const property = fc.property(fc.array(piece), fc.array(fc.nat(), { size: 'medium' }), (pieces, cuts) => {
    const text = pieces.map(([filler, [, form]]) => filler + form).join('');
    const expected = pieces.map(([filler]) => filler + LABEL).join('');
    expect(streamed(secrets, Buffer.from(text), cuts).toString()).toBe(expected);
  });
  fc.assert(property, { seed: 1, numRuns: 200 });
});

test('chunks change nothing, also where secrets overlap', () => {
  const letters = (minLength: number, maxLength: number) =>
    fc.string({ unit: fc.constantFrom('x', 'é'), minLength, maxLength });
  const values = fc.record({ A: letters(8, 9), B: letters(8, 12) });
  const pieces = fc.array(fc.oneof(fc.constantFrom('A', 'B'), letters(0, 6)));
  const property = fc.property(values, pieces, fc.array(fc.nat(), { size: 'medium' }), ({ A, B }, parts, cuts) => {
    const masking = new Secrets({ A, B });
    const text = parts.join('').replaceAll('A', A).replaceAll('B', B);
    const masked = streamed(masking, Buffer.from(text), cuts).toString();
    expect(masked).toBe(masking.mask(text));
    expect(masked).not.toMatch(new RegExp(`${A}|${B}`));
  });
  fc.assert(property, { seed: 1, numRuns: 200 });
});

test.each([
  [{ TOKEN: '' }, /TOKEN is empty/],
  [{ TOKEN: 'made-up' }, /8 to 16,384 characters/],
  [{ TOKEN: 'made-up'.repeat(3000) }, /8 to 16,384 characters/],
  [{ TOKEN: 'made-up\0value' }, /Encode it/],
  [{ PATH: 'made-up-value' }, /another name/],
  [{ 'made-up-value': 'made-up-value' }, /like a variable/],
  [Object.fromEntries(Array.from({ length: 101 }, (_, at) => [`S${at}`, 'made-up-value'])), /at most 100/],
])('a bad secret is refused without its value: %#', (values, message) => {
  expect(() => new Secrets(values)).toThrow(message);
  expect(() => new Secrets(values)).not.toThrow(/made-up/);
});
