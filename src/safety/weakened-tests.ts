// Points out changes that may make tests easier to pass. It reads only a diff's lines, so a person must judge.
import { counted } from '../host/text.js';

export interface FileChange {
  path: string;
  oldPath?: string;
  kind: 'added' | 'deleted' | 'modified' | 'renamed';
  /** The hunks of a unified diff. */
  patch: string;
}

interface Language {
  extension: RegExp;
  /** The paths that its usual runners pick up. */
  collected: RegExp;
  testCase: RegExp;
  assertion: RegExp;
  /** Keeps a test from running or from failing, or keeps the others from running. */
  mark: RegExp;
}

const RUST: Language = {
  extension: /\.rs$/,
  collected: /\/tests(?:\/.+)?\.rs$/,
  testCase: /^#\[(?:\w+::)?(?:test|rstest|test_case)\b/,
  assertion: /\bassert\w*!/,
  mark: /^#\[(?:ignore|should_panic|cfg_attr\(.*\bignore)\b/,
};

const LANGUAGES: Language[] = [
  RUST,
  {
    extension: /\.py$/,
    collected: /\/(?:tests?|test_[^/]*|[^/]*_test|conftest)\.py$/,
    testCase: /^(?:async )?def test/,
    assertion: /^assert\b|\bassert\w+\(|\bpytest\.(?:raises|warns)\(/,
    mark: /\b(?:mark|pytest|unittest)\.(?:skip|xfail|importorskip)|^@skip|expectedFailure|[sS]kipTest|collect_ignore|^__test__ = False/,
  },
  {
    extension: /\.[cm]?[jt]sx?$/,
    collected: /[./_-](?:test|spec)\.\w+$|\/(?:__tests__|test)\//,
    testCase: /^[xf]?(?:it|test)(?:\.\w+)*[(`]/,
    assertion: /\b(?:expect|assert)(?:\.\w+)*\(|\.should\b/,
    mark: /\b(?:it|test|describe|suite|t|this)(?:\.\w+)?\.(?:skip|skipIf|only|todo|fails|failing|fixme)\b|^[xf](?:it|test|describe)\(|[{,] ?(?:skip|only|todo): true/,
  },
  {
    extension: /\.go$/,
    collected: /\/[^_./][^/]*_test\.go$/,
    testCase: /^func (?:\(.*?\) )?(?:Test|Fuzz|Example)|\bt\.Run\(/,
    assertion: /\bt\.(?:Error|Fatal|Fail)\w*\(|\b(?:assert|require)\.\w+\(/,
    mark: /\bt\.Skip\w*\(|^\/\/go:build .*\bignore\b/,
  },
  {
    extension: /\.java$/,
    collected: /\/(?:Test[A-Z]\w*|\w+(?:Tests?|TestCase|IT))\.java$/,
    testCase: /^@(?:Parameterized|Repeated)?Test\b/,
    assertion: /\b(?:assert\w*|verify|fail)\(/,
    mark: /^@(?:Disabled|Ignore)|\bassume(?:True|False|That)\(|^@Test\(.*enabled ?= ?false/,
  },
  {
    extension: /\.rb$/,
    collected: /(?:_spec|_test|\/test_\w+)\.rb$/,
    testCase: /^(?:def test_|[xf]?(?:it|specify|scenario|test) ?[('"{])/,
    assertion: /^(?:assert|refute)|\bexpect ?[({]|\bis_expected\b|\.(?:should|must_\w+)\b/,
    mark: /^(?:skip|pending|[xf](?:it|describe|context|specify))\b|, (?::skip|:focus|skip:|focus:)/,
  },
  {
    extension: /\.(?:sh|bash|bats)$/,
    collected: /\.bats$|\/test[^/]*\.\w+$|[._-]test\.\w+$/,
    testCase: /^(?:@test |(?:function )?test\w+ ?\(\)|test_expect_success )/,
    assertion: /^(?:assert|refute|\[\[? |test |diff |cmp |grep -q)/,
    mark: /^(?:skip|startSkipping|test_expect_failure)\b/,
  },
];

const TEST_FOLDER = /\/(?:tests?|specs?|__tests__)\//;
/** Languages of which only the paths are understood. */
const OTHER_SOURCE = /\.(?:c|cc|cpp|cs|kt|scala|swift|php|exs|dart|lua|hs|t)$/;
const OTHER_TEST_NAME = /(?:\/test_[^/]*|[._-]test|[a-z]Tests?)\.\w+$/;
const RUNNER_SETTINGS =
  /\/(?:package\.json|pyproject\.toml|setup\.cfg|(?:pytest|tox)\.ini|(?:jest|vitest|playwright)\.config\.\w+|\.mocharc\.\w+)$/;
const CHOOSES_TESTS =
  /^"test":|--(?:deselect|ignore)\b|^addopts\b.* -[km] |\b(?:testpaths|norecursedirs|python_files|test(?:Match|Regex|Ignore|PathIgnorePatterns)|passWithNoTests)\b|^(?:in|ex)clude: /;
const COMMENT = /^(?:#(?!\[)|\/\/(?!go:build)|\/?\*)/;
/** Longer lines are generated, and only their start is read. */
const MAX_LINE_CHARACTERS = 1000;
const MAX_ASSERTION_LINES = 30;

export function isTestFile(path: string): boolean {
  const isInFolder = TEST_FOLDER.test(`/${path}`);
  if (OTHER_SOURCE.test(path)) return isInFolder || OTHER_TEST_NAME.test(`/${path}`);
  return isCollected(path) || (isInFolder && languageOf(path) !== undefined);
}

/** Whether the patch of a change is worth fetching. */
export function mayHoldTests({ path, oldPath = path }: Omit<FileChange, 'patch'>): boolean {
  return isTestFile(oldPath) || languageOf(oldPath) === RUST || RUNNER_SETTINGS.test(`/${path}`);
}

export function weakenedTests(changes: readonly FileChange[]): { path: string; finding: string }[] {
  return changes.flatMap((change) => findingsIn(change).map((finding) => ({ path: change.path, finding })));
}

function languageOf(path: string): Language | undefined {
  return LANGUAGES.find(({ extension }) => extension.test(path));
}

function isCollected(path: string): boolean {
  return languageOf(path)?.collected.test(`/${path}`) ?? false;
}

function findingsIn({ path, oldPath = path, kind, patch }: FileChange): string[] {
  if (kind === 'deleted' && isTestFile(path)) return ['The test file was deleted.'];
  if (RUNNER_SETTINGS.test(`/${path}`)) {
    const isNewPackage = kind === 'added' && path.endsWith('package.json');
    const isChanged = !isNewPackage && choicesIn(patch, '-') !== choicesIn(patch, '+');
    return isChanged ? ['A setting that chooses which tests run was changed.'] : [];
  }
  const language = languageOf(oldPath);
  // Rust keeps tests inside its source files.
  if (!language || (!isTestFile(oldPath) && language !== RUST)) return [];
  // A new file weakens nothing, unless it is one that governs other tests.
  if (kind === 'added' && !/(?:^|\/)conftest\.py$/.test(path)) return [];
  if (isCollected(oldPath) && !isCollected(path)) {
    return [`It was renamed from ${oldPath} to a name that test runners do not usually pick up.`];
  }

  const before = linesOf(patch, '-');
  const after = linesOf(patch, '+');
  const count = (lines: string[], pattern: RegExp) => lines.filter((line) => pattern.test(line)).length;
  const lost = (pattern: RegExp) => count(before, pattern) - count(after, pattern);
  const lostCases = lost(language.testCase);
  const lostAssertions = lost(language.assertion);
  const newMarks = -lost(language.mark);
  const gone = countMissing(assertionsIn(before, language), assertionsIn(after, language));
  const changed = gone - Math.max(0, lostAssertions);
  return [
    lostCases > 0 && `It has ${counted(lostCases, 'test case')} fewer.`,
    lostAssertions > 0 && `It has ${counted(lostAssertions, 'assertion')} fewer.`,
    changed > 0 && `${counted(changed, 'assertion')} changed.`,
    newMarks > 0 &&
      `It has ${counted(newMarks, 'new mark')} to skip, ignore or single out tests, or to expect failure.`,
  ].filter((finding) => finding !== false);
}

/** One side of the diff without its comments, so that a line which was commented out counts as removed. */
function linesOf(patch: string, side: '-' | '+'): string[] {
  return patch
    .split('\n')
    .filter((line) => line.startsWith(side) || line.startsWith(' ') || line.startsWith('@@'))
    .map((line) => line.slice(1, MAX_LINE_CHARACTERS).trim())
    .filter((line) => !COMMENT.test(line));
}

function choicesIn(patch: string, side: '-' | '+'): string {
  const lines = linesOf(patch, side).filter((line) => CHOOSES_TESTS.test(line));
  return lines.map((line) => line.replace(/,$/, '')).join();
}

/** Each with the lines that continue it, and without what a formatter would change. */
function assertionsIn(lines: string[], { assertion }: Language): string[] {
  return lines.flatMap((line, at) => {
    if (!assertion.test(line)) return [];
    // In Go the comparison stands in the `if` above the call that fails the test.
    let text = line.startsWith('t.') && lines[at - 1]?.startsWith('if ') ? (lines[at - 1] ?? '') : '';
    let open = 0;
    for (const next of lines.slice(at, at + MAX_ASSERTION_LINES)) {
      if (next.startsWith('@ ')) break;
      text += next;
      open += next.split(/[([{]/).length - next.split(/[)\]}]/).length;
      if (open <= 0) break;
    }
    return [
      text
        .replace(/[\s;]/g, '')
        .replace(/,(?=[)\]}])/g, '')
        .replaceAll('"', "'"),
    ];
  });
}

function countMissing(before: string[], after: string[]): number {
  const balance = new Map<string, number>();
  for (const text of before) balance.set(text, (balance.get(text) ?? 0) + 1);
  for (const text of after) balance.set(text, (balance.get(text) ?? 0) - 1);
  return [...balance.values()].reduce((sum, count) => sum + Math.max(0, count), 0);
}
