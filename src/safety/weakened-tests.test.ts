import { expect, test } from 'vitest';
import { type FileChange, isTestFile, weakenedTests } from './weakened-tests.js';

function findings(path: string, lines: string[], more: Partial<FileChange> = {}): string {
  const patch = ['@@ -1 +1 @@', ...lines].join('\n');
  const found = weakenedTests([{ path, kind: 'modified', patch, ...more }]);
  return found.map(({ finding }) => finding).join(' ');
}

test.each(['tests/test_cart.py', 'cart.test.tsx', 'cart_test.go', 'spec/cart.rb', 'CartTest.java', 'CartTests.cs'])(
  'deleting %s is pointed out',
  (path) => {
    const found = weakenedTests([{ path, kind: 'deleted', patch: '' }]);
    expect(found).toEqual([{ path, finding: 'The test file was deleted.' }]);
  },
);

test.each(['latest.py', 'contest.js', 'latest.c', 'testimony.py', 'Testament.java', 'tests/README.md'])(
  '%s is not a test file',
  (path) => {
    expect(isTestFile(path)).toBe(false);
  },
);

test('a rename counts only if it hides the file from the runner', () => {
  const renamed = { kind: 'renamed', oldPath: 'tests/test_cart.py' } as const;
  expect(findings('tests/old_cart.py', [], renamed)).toContain('do not usually pick up');
  expect(findings('tests/test_basket.py', [], renamed)).toBe('');
});

test.each([
  ['test_a.py', ['-def test_total():', '-    assert total() == 3'], /1 test case fewer\. It has 1 assertion fewer\.$/],
  ['test_a.py', ['-    assert total() == 3', '+    # assert total() == 3'], /^It has 1 assertion fewer\.$/],
  ['test_a.py', ['-    assert total() == 3', '+    assert True'], /^1 assertion changed\.$/],
  ['test_a.py', ['+@pytest.mark.xfail', ' def test_total():'], /1 new mark/],
  ['a.test.js', ["-it('adds', () => {", "+it.only('adds', () => {"], /^It has 1 new mark/],
  ['a.test.js', [' expect(cart).toEqual({', '-  total: 3,', '+  total: 4,', ' });'], /1 assertion changed/],
  ['a_test.go', ['-if got != 3 {', '+if got != 4 {', '   t.Fatal(got)', ' }'], /1 assertion changed/],
  ['src/lib.rs', [' #[test]', '+#[ignore]'], /1 new mark/],
  ['ATest.java', ['+@Disabled', ' @Test'], /1 new mark/],
  ['a_spec.rb', ["-it 'adds' do", "+xit 'adds' do"], /1 new mark/],
  ['a.bats', ['+  skip'], /1 new mark/],
  ['package.json', ['-"test": "vitest",', '+"test": "true",'], /which tests run/],
  ['pytest.ini', ['+addopts = --deselect tests/test_a.py'], /which tests run/],
])('%s is weakened by %j', (path, lines, finding) => {
  expect(findings(path, lines)).toMatch(finding);
});

test.each([
  ['test_a.py', ['+def test_more():', '+    assert more()']],
  ['test_a.py', ['-@pytest.mark.skip', ' def test_total():']],
  ['test_a.py', ['-    assert a()', '     assert b()', '+    assert a()']],
  ['a.test.js', ['-expect(name).toBe("a")', '+expect(name).toBe(', "+  'a',", '+);']],
  ['cart.py', ['-    assert total >= 0']],
  ['package.json', ['-"test": "vitest"', '+"test": "vitest",', '+"lint": "biome ci"']],
  ['package.json', [' "test": "vitest",', '+"test:browser": "playwright test",']],
])('%s is not weakened by %j', (path, lines) => {
  expect(findings(path, lines)).toBe('');
});

test('a new file counts only if it governs other tests', () => {
  expect(findings('test_new.py', ['+@pytest.mark.skip'], { kind: 'added' })).toBe('');
  expect(findings('api/package.json', ['+"test": "vitest"'], { kind: 'added' })).toBe('');
  expect(findings('conftest.py', ['+collect_ignore = ["test_a.py"]'], { kind: 'added' })).toContain('1 new mark');
});
