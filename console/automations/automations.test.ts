import { expect, test } from 'vitest';
import { TEMPLATES } from '../../src/automation/definition/templates.js';
import { readFile, textAt, withText } from './file.js';
import { triggerInWords } from './words.js';

const TYPED = [
  '',
  ' ',
  '0.',
  'a: b ',
  '# not a comment',
  "it's",
  '  indented\n\nand more\n',
  '\n',
  '*/5 * * * *',
  '- x',
];

test.each(TEMPLATES)('a field of $name reads back just what was typed, and changes no other', ({ source }) => {
  for (const key of ['name', 'task', 'token', 'verify']) {
    let changed = source;
    for (const text of TYPED) {
      changed = withText(changed, [key], text);
      expect(textAt(readFile(changed), [key])).toBe(text);
      expect(readFile(changed)?.toJS()).toEqual({ ...readFile(source)?.toJS(), [key]: text });
      expect(changed).toContain('# webhook:');
    }
  }
});

test('only a plain schedule is put into words', () => {
  expect(triggerInWords('0 3 * * 1 (UTC)')).toBe('Every Monday at 03:00 (UTC)');
  expect(triggerInWords('30 18 * * 1-5 (Asia/Tokyo)')).toBe('Every weekday at 18:30 (Asia/Tokyo)');
  expect(triggerInWords('0 3 1 * * (UTC)')).toBe('0 3 1 * * (UTC)');
  expect(triggerInWords('mention, review (webhook)')).toBe('On a mention, a review (webhook)');
});
