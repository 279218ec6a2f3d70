import fc from 'fast-check';
import { expect, test } from 'vitest';
import { ToolError } from '../tool.js';
import { parseCalls } from './signatures.js';

const argumentsOf = (code: string) => parseCalls(code)[0]?.arguments;

test.each([
  ['click("e12")', { bid: 'e12', button: 'left', modifiers: [] }],
  [`click('f2e3', modifiers=('Shift',), button = "right",)`, { bid: 'f2e3', button: 'right', modifiers: ['Shift'] }],
  ['hover(e7)', { bid: 'e7' }],
  ['hover(ref="[ref=e7]")', { bid: 'e7' }],
  ['select_option("e1", "a")', { bid: 'e1', options: ['a'] }],
  ['upload_file("e1", [])', { bid: 'e1', file: [] }],
  ['fill("e1", 42, True)', { bid: 'e1', value: '42', enable_autocomplete_menu: true }],
  ['scroll(-50.2, 1e3)', { delta_x: -50.2, delta_y: 1000 }],
  ['noop(None)', { wait_ms: 1000 }],
  [String.raw`keyboard_type("a\n\"b\" \x41\u00e9\U0001F600 \d # )")`, { text: 'a\n"b" Aé😀 \\d # )' }],
  [String.raw`keyboard_type(r"a\n")`, { text: 'a\\n' }],
  ['keyboard_type("""one "two"\nthree""")', { text: 'one "two"\nthree' }],
])('%s', (code, expected) => {
  expect(argumentsOf(code)).toEqual(expected);
});

test('a fence, comments, semicolons, a BOM and CRLF change nothing', () => {
  const messy = '\ufeff```python\r\n# first\r\ngo_back( ) ; noop(\r\n  5, # short\r\n)\r\n\r\n```';
  expect(parseCalls(messy)).toEqual(parseCalls('go_back()\nnoop(5)'));
});

test.each([
  ['localhost:3000/a', 'http://localhost:3000/a'],
  ['web:8080', 'http://web:8080/'],
  ['shop.test/a b', 'https://shop.test/a%20b'],
  ['/srv/a#1.html', 'file:///srv/a%231.html'],
])('the address %s is completed', (url, expected) => {
  expect(argumentsOf(`goto("${url}")`)).toMatchObject({ url: expected });
});

test.each([
  ['', 'no call'],
  ['click("e1"', 'expected "," or ")"'],
  ['noop()\nfill("e1", "a)', 'Line 2: expected a string that ends in "'],
  ['goto("a" + "b")', 'This is not Python'],
  ['goto(open("x").read())', 'expected a string in quotes'],
  ['page.click("e1")', 'expected "("'],
  ['constructor()', 'There is no call constructor. The calls are: goto'],
  ['click("Submit")', 'bid: must be a ref from the tree'],
  ['click("e1 >> css=a")', 'must be a ref'],
  ['fill("e1")', 'value is missing'],
  ['hover("e1", 2)', 'too many arguments'],
  ['hover("e1", bid="e2")', 'bid is given twice'],
  ['hover("e1", force=True)', 'no argument force'],
  ['goto("javascript:alert(1)")', 'must be an http'],
  ['goto("./index.html")', 'must be an http'],
  ['noop(1e9)', 'wait_ms: Too big'],
  ['noop();'.repeat(51), '50 calls at most'],
  [' '.repeat(200_001), '200,000 characters at most'],
])('refusal %#', (code, reason) => {
  expect(() => parseCalls(code)).toThrow(reason);
});

test('any text survives quoting, and any code is either parsed or refused', () => {
  fc.assert(
    fc.property(fc.string({ unit: 'binary' }), (text) => {
      expect(argumentsOf(`keyboard_insert_text(${JSON.stringify(text)})`)).toEqual({ text });
    }),
    { seed: 1, numRuns: 500 },
  );
  const pieces = fc.constantFrom(
    'fill',
    'goto',
    '(',
    ')',
    '"',
    "'",
    '\\',
    '[',
    ']',
    ',',
    '=',
    'e1',
    '#',
    '\n',
    '-',
    '1',
  );
  fc.assert(
    fc.property(fc.array(pieces), (code) => {
      try {
        expect(parseCalls(`goto(${code.join('')})`)).not.toEqual([]);
      } catch (error) {
        expect(error).toBeInstanceOf(ToolError);
      }
    }),
    { seed: 1, numRuns: 1000 },
  );
});

test.each(['02134', '4111111111111111111'])('the number %s keeps each digit as text', (digits) => {
  expect(argumentsOf(`keyboard_insert_text(${digits})`)).toEqual({ text: digits });
});
