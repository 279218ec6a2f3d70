import fc from 'fast-check';
import { expect, test } from 'vitest';
import { scratch } from '../../../test/support/scratch.js';
import { formatSettings, parseSettings } from './config-file.ts';

const listed = (settings) =>
  settings
    .map(
      ({ section, subsection, name, value }) =>
        `${[section, subsection, name].filter((part) => part !== undefined).join('.')}\n${value}\0`,
    )
    .join('');

test.each([
  '[Core]\r\n\tPager = less -R ; why\r\n',
  '[core] pager = "a # b" c\\\n  d',
  '[remote "Or\\"igin"]url=x\n[branch.Main]\nmerge=\n',
  '[user]\nname = a # ends here \\\n[core]\npager = x\n',
  '[user]\nname = "a\\\\"\n[a][core]pager = \\tx\\n',
])('%j is read as git reads it', (text) => {
  const box = scratch({ config: text });
  expect(listed(parseSettings(text))).toBe(box.sh('git config -f config --list -z'));
});

test.each(['name = x', '[a]\nb = "open', '[a\n]', '[a]\nb = \\q', '[a]\nb = c\0', '[a]\n\rb = c'])(
  '%j is not understood',
  (text) => {
    expect(parseSettings(text)).toBeUndefined();
  },
);

test('what is written is read back the same', () => {
  const text = (extra) => fc.string({ unit: fc.constantFrom(...'ab "\\#;[]=\tä', ...extra) });
  const setting = fc.record({
    section: fc.constant('a'),
    subsection: fc.option(text(''), { nil: undefined }),
    name: fc.constant('b'),
    value: text('\n'),
  });
  const roundTrip = (settings) => void expect(parseSettings(formatSettings(settings))).toEqual(settings);
  fc.assert(fc.property(fc.array(setting), roundTrip), { seed: 1 });
});

test('a value of the greatest size is read', () => {
  expect(parseSettings(`[a]\nb = x${' '.repeat(1_000_000)}y`)?.[0].value).toHaveLength(1_000_002);
});
