import fc from 'fast-check';
import { expect, test } from 'vitest';
import { decodeFile } from '../editor/text-file.ts';
import { applyHunks } from './hunks.ts';
import { parsePatch } from './parse.ts';

const envelope = (body) => `*** Begin Patch\n${body}\n*** End Patch`;
function patched(before, body) {
  const [{ hunks }] = parsePatch(envelope(`*** Update File: f\n${body}`));
  return applyHunks(decodeFile(Buffer.from(before)), hunks, (text) => text).bytes;
}
const TWINS = 'class A:\n  def f():\n    pass\nclass B(A):\n  def f():\n    pass\n';
const SECOND = TWINS.replace(/pass\n$/, 'go\n');

test.each([
  ['no @@ at the start', 'a\nb\n', ' a\n+x', 'a\nx\nb\n'],
  ['two hunks', 'a\nb\nc\nd\n', '@@\n-b\n+B\n@@\n-d\n+D', 'a\nB\nc\nD\n'],
  ['a gap between hunks', 'a\nb\nc\n', '@@\n-a\n+A\n\n@@\n-c\n+C\n', 'A\nb\nC\n'],
  ['blank context with no space', 'a\n\nb\n', '@@\n a\n\n-b\n+B', 'a\n\nB\n'],
  ['stacked anchors, one a mere start', TWINS, '@@ class B\n@@ def f():\n-    pass\n+    go', SECOND],
  ['an anchor repeated as context', TWINS, '@@ class B(A):\n class B(A):\n   def f():\n-    pass\n+    go', SECOND],
  ['one anchor on two hunks', 'f\na\nb\n', '@@ f\n-a\n+A\n@@ f\n-b\n+B', 'f\nA\nB\n'],
  ['twins that both change', 'x\ny\nx\n', '@@\n-x\n+1\n@@\n-x\n+2', '1\ny\n2\n'],
  ['the end of the file', 'x\ny\nx\n', '@@\n-x\n+2\n*** End of File', 'x\ny\n2\n'],
  ["a unified diff's numbers", 'a\nb\n', '@@ -2,1 +2,1 @@\n-b\n+B', 'a\nB\n'],
  ['an addition with no context, then a change', 'a\nb\n', '@@\n+z\n@@\n-a\n+A', 'A\nb\nz\n'],
  ['an addition after an anchor', 'a\nb\n', '@@ a\n+x', 'a\nx\nb\n'],
  ['an empty file', '', '@@\n+x', 'x\n'],
  ['no last line end, changed', 'a\nb', '@@\n-b\n+B', 'a\nB'],
  ['no last line end, added to', 'a\nb', '@@\n b\n+c', 'a\nb\nc'],
  [
    'loose context keeps its bytes',
    '\t\u201cq\u201d  \r\nb\r\n',
    '@@\n "q"\n-b\n+B\n+C',
    '\t\u201cq\u201d  \r\nB\r\nC\r\n',
  ],
  ['context that looks like a header', '*** Add File: x\nb\n', '@@\n *** Add File: x\n-b', '*** Add File: x\n'],
  ['a byte order mark and mixed ends', '\ufeffa\r\nb\nc\r\n', '@@\n-a\n+A\n b\n-c\n+C', '\ufeffA\r\nb\nC\r\n'],
])('%s', (_, before, body, after) => {
  expect(patched(before, body).toString()).toBe(after);
});

test('a file keeps its encoding', () => {
  const body = '@@\n-caf\u00e9\n+tea\n b\n-c\n+th\u00e9';
  for (const [mark, encoding] of [
    ['', 'latin1'],
    ['\ufeff', 'utf16le'],
  ]) {
    const after = Buffer.from(`${mark}tea\nb\nth\u00e9\n`, encoding);
    expect(patched(Buffer.from(`${mark}caf\u00e9\nb\nc\n`, encoding), body)).toEqual(after);
  }
});

test.each([
  [TWINS, '@@\n-    pass\n+    go', 'both at line 3 and at line 6'],
  ['x = 12\n', '@@\n-x = 1\n+y', 'are not there'],
  ['let total = price * count;\n', '@@\n-let total = price * amount;\n+y', 'let total = price * count;'],
  ['a\nb\n', '@@\n-b\n@@\n-a', "hunks go in the file's order"],
  ['a\nb\n', '@@\n-a\n*** End of File', 'at its end'],
  ['a\n', '@@ nowhere\n-a', 'no line "nowhere"'],
])('%j refuses %j', (before, body, cause) => {
  expect(() => patched(before, body)).toThrow(cause);
});

test('any choice of lines to keep, drop and add comes out as chosen, in either kind of line end', () => {
  const signs = fc.array(fc.constantFrom(' ', '-', '+'), { minLength: 1, maxLength: 20 });
  const property = fc.property(signs, fc.constantFrom('\n', '\r\n'), (chosen, end) => {
    const lines = [' top', ...chosen.map((sign, index) => `${sign}line ${index}`)];
    const without = (sign) => lines.flatMap((line) => (line[0] === sign ? [] : [line.slice(1) + end])).join('');
    expect(patched(without('+'), lines.join('\n')).toString()).toBe(without('-'));
  });
  fc.assert(property, { seed: 1, numRuns: 200 });
});

test('a patch is read through padding, CRLF, a fence and a here-document', () => {
  const plain = envelope('*** Add File: a b\n+x\n+\n*** Delete File: c');
  const padded = plain.replace(/^\*\*\*.*/gm, ' $& ');
  const wrapped = [`apply_patch <<'EOF'\n${plain}\nEOF\n`, `\`\`\`diff\n${plain}\n\`\`\``];
  for (const text of [plain, padded, `\ufeff${plain.replaceAll('\n', '\r\n')}\r\n`, ...wrapped]) {
    expect(parsePatch(text)).toEqual([
      { kind: 'add', path: 'a b', text: 'x\n\n' },
      { kind: 'delete', path: 'c' },
    ]);
  }
});

test.each([
  ['--- a/f', 'The first line'],
  ['*** Begin Patch\n*** Add File: a\n+cut of', 'The last line'],
  [envelope(''), 'names no file'],
  [envelope('*** Rename File: a'), 'Line 2'],
  [envelope('*** Add File: a\n+x\ny'), 'Line 4 of the patch must start with +'],
  [envelope('*** Add File: a/\n+x'), 'the path of a file'],
  [envelope('*** Update File: a'), 'no change'],
  [envelope('*** Update File: a\n@@\nx'), 'must start with a space'],
  [envelope('*** Add File: a\n+\0'), 'NUL'],
  [envelope('*** Delete File: a\n'.repeat(201)), '200 files'],
])('a malformed patch is refused: %#', (text, cause) => {
  expect(() => parsePatch(text)).toThrow(cause);
});

test('a large file takes fewer hunks and anchors, since each is a pass over it', () => {
  const large = 'line\n'.repeat(2 ** 20);
  expect(() => patched(large, `${'@@ li\n'.repeat(100)}+x`)).toThrow('100 hunks and changes at most');
});
