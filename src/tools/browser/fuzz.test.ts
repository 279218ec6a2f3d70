import fc from 'fast-check';
import { expect, test } from 'vitest';
import { damagedText, holds, outcomeOf, UNHURRIED } from '../../../test/support/fuzz.js';
import { ToolError } from '../tool.js';
import { parseCalls } from './signatures.js';

const text = fc.string({ unit: fc.constantFrom(...'a "\'\\\n#(),]`é😀') });
const escaped = (value, quote) => quote + value.replace(/["'\\]/g, '\\$&').replaceAll('\n', '\\n') + quote;
/** Each is the way that it is written, and its value. */
const string = fc.oneof(
  fc.tuple(text, fc.constantFrom('"', "'", '"""')).map(([value, quote]) => [escaped(value, quote), value]),
  fc.string({ unit: fc.constantFrom(...'019'), minLength: 1, maxLength: 20, size: 'max' }).map((n) => [n, n]),
);
const number = fc.integer({ min: -99_999, max: 99_999 }).map((value) => [String(value / 4), value / 4]);
const ref = fc.constantFrom(['"e12"', 'e12'], ["'f1e2'", 'f1e2'], ['e3', 'e3'], ['"[ref=e4]"', 'e4']);
const list = fc.array(string).map((items) => [`[${items.map(([code]) => code)}]`, items.map(([, value]) => value)]);
const flag = fc.constantFrom(['True', true], ['false', false]);

const SIGNATURES = {
  fill: { bid: ref, value: string, enable_autocomplete_menu: flag },
  select_option: { bid: ref, options: list },
  scroll: { delta_x: number, delta_y: number },
  send_msg_to_user: { text: string },
  go_back: {},
};
const gap = fc.constantFrom('', ' ', '\n  ', ' # a ) remark\n');
const call = fc.oneof(
  ...Object.entries(SIGNATURES).map(([name, signature]) =>
    fc.tuple(fc.record(signature), fc.nat(3), gap).map(([given, positional, space]) => {
      const entries = Object.entries(given);
      const written = entries.map(([key, [code]], index) => (index < positional ? code : `${key}=${code}`));
      const meant = { name, arguments: Object.fromEntries(entries.map(([key, [, value]]) => [key, value])) };
      return { code: `${name}(${space}${written.join(`,${space}`)}${space})`, meant };
    }),
  ),
);
const program = fc
  .tuple(fc.array(call, { minLength: 1, maxLength: 4 }), fc.constantFrom('\n', '; ', '\r\n# next\r\n'))
  .map(([calls, between]) => ({
    code: calls.map(({ code }) => code).join(between),
    meant: calls.map(({ meant }) => meant),
  }));

test('calls mean what was written, in any style of quotes, names, gaps and remarks', UNHURRIED, () =>
  holds(fc.property(program, ({ code, meant }) => void expect(parseCalls(code)).toEqual(meant))),
);

test('damaged code gives calls that the log can hold, or is refused in a few words', UNHURRIED, () => {
  const addresses = fc.webUrl().map((url) => `goto("${url}")`);
  const samples = fc.oneof(
    program.map(({ code }) => code),
    addresses,
    fc.constant('goto("/tmp/a")'),
  );
  const words = ['1e999', '\\U00110000', '\\x', '\\ud83d', 'None', '=', 'r"', '"""', '```', '__proto__=1', '%', '//'];
  return holds(
    fc.asyncProperty(damagedText(samples, words), async (code) => {
      const { value, error } = await outcomeOf(() => parseCalls(code), ToolError);
      if (error) expect(error.message.length).toBeLessThan(800);
      else expect(JSON.stringify(value)).not.toMatch(/":(null|"Infinity")/);
    }),
    3,
  );
});
