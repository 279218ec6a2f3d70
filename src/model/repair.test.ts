import fc from 'fast-check';
import { expect, test } from 'vitest';
import { readArguments, resolveName } from './repair.js';

test.each([
  ['a raw newline and tab', '{"command": "a\n\tb"}', { command: 'a\n\tb' }],
  [
    'a backslash that escapes nothing',
    String.raw`{"command": "grep '\d\.' \"x\""}`,
    { command: String.raw`grep '\d\.' "x"` },
  ],
  ['trailing commas', '{"range": [1, 2, ], "text": ",}",\n}', { range: [1, 2], text: ',}' }],
  ['a code fence', '```json\n{"a": 1}\n```', { a: 1 }],
  ['a spare brace and a closing tag', '{"a": 1}}\n</tool_call>', { a: 1 }],
  ['JSON inside a string', JSON.stringify('{"a": 1}'), { a: 1 }],
  ['nothing at all', ' ', {}],
])('%s is mended', (_name, raw, input) => {
  expect(readArguments(raw)).toEqual({ input });
});

test.each(['run it', '[1]', 'null', "{'a': 1}", '{"command": "rm -rf a"}/cache"}', '{"a": 1}{"a": 2}'])(
  '%s is not guessed at',
  (raw) => {
    expect(readArguments(raw)).toEqual({ problem: 'not_json' });
  },
);

test('no start of a call is ever taken for the whole', () => {
  const text = fc.string({ unit: fc.constantFrom(...'a "\\}{],\n') });
  const input = fc.dictionary(text, fc.oneof(text, fc.array(text), fc.dictionary(text, fc.integer())));
  fc.assert(
    fc.property(input, (value) => {
      const json = JSON.stringify(value);
      for (let end = 1; end < json.length; end++)
        expect(readArguments(json.slice(0, end))).toEqual({ problem: 'cut_off' });
      expect(readArguments(json)).toEqual({ input: { ...value } });
    }),
    { seed: 3, numRuns: 100 },
  );
});

test.each([
  ['terminal<|channel|>commentary', 'terminal'],
  ['functions.file_editor', 'file_editor'],
  ['FileEditor', 'file_editor'],
  ['terminal\n</parameter', 'terminal'],
  ['terminal,file_editor', undefined],
  ['terminal2', undefined],
  ['', undefined],
])('the name %j means %s', (written, name) => {
  expect(resolveName(written, ['terminal', 'file_editor'])).toBe(name);
});

test('neither deep nesting nor millions of spare brackets overflow the stack', () => {
  const nested = (depth) => `${'{"a":'.repeat(depth)}1${'}'.repeat(depth)}`;
  expect(readArguments(nested(200))).toHaveProperty('input');
  expect(readArguments(nested(201))).toEqual({ problem: 'not_json' });
  expect(readArguments('{}'.padEnd(20_000_000, '}'))).toEqual({ input: {} });
});
