import { describe, expect, test } from 'vitest';
import { applyEdit } from './edits.js';
import { decodeFile } from './text-file.js';

const raw = (text) => Buffer.from(text, 'latin1');
const utf16le = (text) => Buffer.from(`\ufeff${text}`, 'utf16le');
const utf16be = (text) => utf16le(text).swap16();

const replace = (oldText, newText) => ({ kind: 'replace', oldText, newText });
const insert = (afterLine, text) => ({ kind: 'insert', afterLine, text });
const lines = (startLine, endLine, text) => ({ kind: 'replace_lines', startLine, endLine, text });
const create = (text) => ({ kind: 'create', text });
const apply = (before, edit) => applyEdit(decodeFile(Buffer.from(before)), edit);

describe('an exact edit', () => {
  test.each([
    ['takes dollar signs as text', 'a x b', replace('x', "$& $$ $' $1"), "a $& $$ $' $1 b"],
    ['keeps tabs', 't:\n\tcc\n', replace('t:', 'u:'), 'u:\n\tcc\n'],
    ['adds no final line end', 'a\nb', replace('b', 'c'), 'a\nc'],
    ['wins over loose matches', 'x \ny\nx\ny\n', replace('x\ny', 'z'), 'x \ny\nz\n'],
    ['keeps CRLF', 'a\r\nb\r\n', replace('a\nb', 'a\nc\nd'), 'a\r\nc\r\nd\r\n'],
    ['takes CRLF in its arguments', 'a\r\nb\r\n', replace('a\r\nb', 'c\r\nd'), 'c\r\nd\r\n'],
    ['keeps LF', 'a\nb\n', replace('a', 'c\r\nd'), 'c\nd\nb\n'],
    ['keeps CR', 'a\rb\r', replace('a\nb', 'c\nd\ne'), 'c\rd\re\r'],
    ['keeps each of mixed line ends', 'a\r\nb\nc\r\nd\n', replace('a\nb\nc\nd', 'A\nb\nc\nD'), 'A\r\nb\nc\r\nD\n'],
    ['takes the line end where it lands', 'a\nb\r\nc\n', replace('b\n', 'b\nx\n'), 'a\nb\r\nx\r\nc\n'],
    ['takes the line end before an open last line', 'a\r\nb', replace('b', 'b\nc'), 'a\r\nb\r\nc'],
    ['keeps a byte order mark', '\ufeffa', replace('a', 'b'), '\ufeffb'],
    ['does not double a byte order mark', '\ufeffa', replace('\ufeffa', '\ufeffb'), '\ufeffb'],
    ['keeps UTF-16 LE', utf16le('a\r\nb\r\n'), replace('b', 'три\n😀'), utf16le('a\r\nтри\r\n😀\r\n')],
    ['keeps UTF-16 BE', utf16be('a\nb\n'), replace('b', 'три'), utf16be('a\nтри\n')],
    ['keeps an odd last byte of UTF-16', raw('\xfe\xff\0a\n'), replace('a', 'b'), raw('\xfe\xff\0b\n')],
    ['reads and writes Latin-1', raw('caf\xe9\n'), replace('café', 'naïve café'), raw('na\xefve caf\xe9\n')],
    ['keeps a stray byte in UTF-8', raw('\xff\xc3\xa9a'), replace('éa', 'éя'), raw('\xff\xc3\xa9\xd1\x8f')],
    ['keeps unreadable context', raw('\x93a\x94'), replace('\ufffda\ufffd', '\ufffdb\ufffd'), raw('\x93b\x94')],
    ['parts no surrogate pair at its start', '😀', replace('😀', '😁'), '😁'],
    ['parts no surrogate pair at its end', '\u{1f600}', replace('\u{1f600}', '\u{1fa00}'), '\u{1fa00}'],
    ['inserts at the top, after the mark', '\ufeffa\r\n', insert(0, 'b'), '\ufeffb\r\na\r\n'],
    ['inserts after an open last line', 'a', insert(1, 'b'), 'a\nb'],
    ['inserts whole lines', 'a\nb\n', insert(1, 'x\ny\n'), 'a\nx\ny\nb\n'],
    ['inserts into an empty file', '', insert(0, 'a'), 'a\n'],
    ['replaces lines', 'a\r\nb\r\nc\r\nd\r\n', lines(2, 3, 'x'), 'a\r\nx\r\nd\r\n'],
    ['replaces an open last line', 'a\nb', lines(2, 2, 'x'), 'a\nx'],
    ['deletes lines', 'a\nb\nc\n', lines(1, 2, ''), 'c\n'],
    ['counts lines as grep does', 'a\rb\nc\n', lines(2, 2, 'x'), 'a\rb\nx\n'],
    ['overwrites in the style of the file', utf16le('a\r\n'), create('x\ny\n'), utf16le('x\r\ny\r\n')],
    ['overwrites an empty file as given', '', create('x\r\ny\n'), 'x\r\ny\n'],
  ])('%s', (_, before, edit, after) => {
    expect(apply(before, edit)).toEqual({ bytes: Buffer.from(after), ignoring: undefined });
  });
});

describe('a loose match', () => {
  test.each([
    [
      'leaves other lines alone',
      'k  \nif x:  \n  y  \n',
      'if x:\n  y',
      'if z:\n  y',
      'k  \nif z:\n  y  \n',
      'trailing',
    ],
    ['can delete a line', 'a\n  b \n  c\n', '  b\n', '', 'a\n  c\n', 'trailing'],
    ['takes half of a CRLF', 'a\r\nb\r\n', 'a\r', 'x\r', 'x\r\nb\r\n', 'trailing'],
    ['goes by indentation first', '\ta \n\tb\n a\n b\n', '\ta\n\tb', 'x', 'x\n a\n b\n', 'trailing'],
    ["keeps the new text's indentation", '  a\n', '    a', '      b ', '      b \n', 'indentation'],
    ['spares the indentation before it', '\ta\n\tb\n', 'a\n  b', 'x', '\tx\n', 'indentation'],
    ['spares the indentation after it', '\ta\n\tb\n', '  a\n', '\tx\n', '\tx\n\tb\n', 'indentation'],
    ['takes the indentation that it ends in', '\ta\n\tb\n', '  a\n  ', '\tx\n\t', '\tx\n\tb\n', 'indentation'],
    ['adds no final line end', 'a\nb', 'b\n', 'c\n', 'a\nc', 'indentation'],
    ['adds no blank lines', 'a\nb\nc\n', '\n\nb\n\n', '\n\nx\n\n', 'a\nx\nc\n', 'indentation'],
    ['overlooks punctuation', '“k” “a”\u00a0– ‘b’;', `"a" - 'b'`, 'x', '“k” x;', 'quotes'],
  ])('%s', (_, before, oldText, newText, after, ignoring) => {
    const result = apply(before, replace(oldText, newText));
    expect(result.bytes.toString()).toBe(after);
    expect(result.ignoring).toContain(ignoring);
  });
});

describe('an edit is refused', () => {
  test.each([
    ['with empty old text', 'a', replace('', 'b'), 'is empty'],
    ['with the same old and new text', 'a\n', replace('a\r\n', 'a\n'), 'are the same'],
    ['if it changes nothing', 'a\n', lines(1, 1, 'a'), 'change nothing'],
    ['if the text occurs twice', 'x\ny\nx\n', replace('x', 'z'), '2 times: at lines 1, 3.'],
    ['if occurrences overlap', 'aaa', replace('aa', 'b'), '2 times: at line 1.'],
    ['if there are many', 'x\n'.repeat(2000), replace('x', 'z'), /2,000 times: at lines 1, .* 10 and later/],
    ['if a loose match is ambiguous', ' a\n\ta\n', replace('   a', 'b'), /ignoring indentation.*lines 1, 2/],
    ['if trimming would match part of a number', 'x = 12\n', replace('x = 1 ', 'y'), 'not in the file'],
    ['if trimming would match part of a name', 'self.x = 1\n', replace('  x = 1', 'y'), 'not in the file'],
    ['if only space is sought', 'a\n\nb\n', replace(' \n', 'y'), 'not in the file'],
    ['if nothing is alike', 'one two\n', replace('zebra crossing', 'y'), 'nor is anything like it'],
    ['if Latin-1 lacks a character', raw('\xe9a'), replace('a', '€'), /Latin-1, in which "€".*iconv/],
    ['if an overwrite would lose a character', raw('\xe9'), create('😀'), '"😀" cannot be written'],
    ['beyond ASCII in an unknown encoding', raw('\x93\xfa\x96\x7ba'), replace('a', 'é'), 'unknown encoding'],
    ['if it would rewrite unreadable bytes', raw('a\x93b'), replace('a\ufffdb', 'c\ufffdd'), 'would destroy'],
    ['after a line that is not there', 'a\n', insert(2, 'b'), 'from 0 to 1'],
    ['before the top', 'a\n', insert(-1, 'b'), 'from 0 to 1'],
    ['with nothing to insert', 'a\n', insert(1, ''), 'is empty'],
    ['from line 0', 'a\n', lines(0, 1, 'b'), 'has 1 line.'],
    ['past the last line', 'a\n', lines(1, 2, 'b'), 'has 1 line.'],
    ['with a reversed range', 'a\nb\n', lines(2, 1, 'c'), 'in that order'],
  ])('%s', (_, before, edit, message) => {
    expect(() => apply(before, edit)).toThrow(message);
  });
});

test('a failed match shows the nearest text and the first line that differs', () => {
  const filler = 'def other(value):\n    return value\n'.repeat(50);
  const file = `${filler}def total(items):\n    return sum(item.price for item in items)\n${filler}`;
  const attempt = () => apply(file, replace('def total(items):\n    return sum(i.price for i in items)', 'x'));
  expect(attempt).toThrow('   101\tdef total(items):\n   102\t    return sum(item.price for item in items)');
  expect(attempt).toThrow('differs is: return sum(i.price for i in items)');
});

test('a failed match of a rewritten function shows that function, not one with a like body', () => {
  const body = '    for term in terms:\n        parts.append(term)\n';
  const file = `def add(terms):\n    return sum(terms)\n${'\n'.repeat(20)}def join(words):\n${body}`;
  const remembered = `def add(terms):\n    # Zero is skipped quickly.\n${body}`;
  expect(() => apply(file, replace(remembered, 'x'))).toThrow('2\t    return sum(terms)');
});

test('a failed match deep in one long line shows that part of it', () => {
  const file = `${'f();'.repeat(5000)}const total = price * count;${'g();'.repeat(5000)}`;
  expect(() => apply(file, replace('const total = price * amount;', 'x'))).toThrow('price * count');
});

test.each([
  ['one letter', 'a', `${'a'.repeat(100_000)}b${'a'.repeat(100_000)}`],
  ['spaces', ' ', `${' '.repeat(100_000)}b `],
  ['line ends', '\n', `${'\n'.repeat(100_000)}b\n`],
])('a search through megabytes of %s comes to an end', (_, unit, oldText) => {
  expect(() => apply(`${unit.repeat(2_000_000)}z`, replace(oldText, 'x'))).toThrow('not in the file');
});
