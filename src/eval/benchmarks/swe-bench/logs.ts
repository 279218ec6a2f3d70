// Reads the outcome of each test from a log. The data sets list tests by the names that the official parsers give
// them, so these cut and change names in the same ways, odd as some are.

const STATUSES = ['PASSED', 'FAILED', 'SKIPPED', 'ERROR', 'XFAIL'] as const;
export type Status = (typeof STATUSES)[number];
export type Outcomes = Map<string, Status>;
export type Parser = (log: string) => Outcomes;

const statusOf = (word: string | undefined) => STATUSES.find((status) => status === word);
const wordsOf = (line: string) => line.trim().split(/\s+/);
const linesOf = (log: string) => log.split(/\r\n?|\n/);

/** `SKIPPED [3] path:line: reason` counts tests, and names none. */
const isSkipCount = (status: Status, name: string) => status === 'SKIPPED' && /^\[\d+\]$/.test(name);

/** The summary of `pytest -rA`. A name ends at its first space. */
function pytest(log: string, rename = (name: string) => name): Outcomes {
  const outcomes: Outcomes = new Map();
  for (const line of linesOf(log)) {
    const [, word, name] = /^([A-Z]+)\s+(\S+)/.exec(line) ?? [];
    const status = statusOf(word);
    if (status && name && !isSkipCount(status, name)) outcomes.set(rename(name), status);
  }
  return outcomes;
}

/** A parameter that is an absolute path differs between machines, so only its last part counts. */
function withShortPath(name: string): string {
  const open = name.indexOf('[');
  const close = name.lastIndexOf(']');
  if (open < 0 || close < open) return name;
  const parameter = name.slice(open + 1, close);
  const isPath = /^\/(?!\/)/.test(parameter) && !parameter.includes('*');
  return `${name.slice(0, open)}[${isPath ? parameter.slice(parameter.lastIndexOf('/')) : parameter}]`;
}

/** Keeps the spaces in a name, drops colours, and also reads the `name STATUS` of old versions. */
function pytestWholeNames(log: string): Outcomes {
  const outcomes: Outcomes = new Map();
  for (const coloured of linesOf(log)) {
    const line = coloured.replace(/\[\d+m|\p{Cc}/gu, '');
    const words = wordsOf(line.startsWith('FAILED') ? line.replace(/ - .*/, '') : line);
    if (words.length < 2) continue;
    const leading = line.startsWith(' ') ? undefined : statusOf(words[0]);
    const trailing = statusOf(words.at(-1));
    if (leading && !isSkipCount(leading, words[1] ?? '')) outcomes.set(words.slice(1).join(' '), leading);
    if (!leading && trailing) outcomes.set(words.slice(0, -1).join(' '), trailing);
  }
  return outcomes;
}

function seaborn(log: string): Outcomes {
  const outcomes: Outcomes = new Map();
  for (const line of linesOf(log)) {
    const [first, second] = wordsOf(line);
    if (!first || !second) continue;
    if (line.startsWith('FAILED')) outcomes.set(second, 'FAILED');
    else if (second === 'PASSED' && line.includes(' PASSED ')) outcomes.set(first, 'PASSED');
    else if (line.startsWith('PASSED')) outcomes.set(second, 'PASSED');
  }
  return outcomes;
}

const DJANGO_ENDINGS: [RegExp, Status][] = [
  [/ \.\.\. (ok| ?OK)$/, 'PASSED'],
  [/ \.\.\. skipped/, 'SKIPPED'],
  [/ \.\.\. FAIL$/, 'FAILED'],
  [/ \.\.\. ERROR$/, 'ERROR'],
];
/** Two tests whose lines are broken up by other output, and which the official parser reads by hand. */
const DJANGO_VERSION_TEST = '--version is equivalent to version';
const DJANGO_MIGRATION = /^Applying sites\.0002_alter_domain_unique\.\.\.(?=test_no_migrations)/;
/** What Django may print between a test's name and its `ok`, with further dots among it. */
const DJANGO_CHATTER = / \.\.\. Testing against Django installed in /;

/** `name ... ok`, where the name may be a docstring and the `ok` may come lines later. */
function django(log: string): Outcomes {
  const outcomes: Outcomes = new Map();
  let latest: string | undefined;
  let interrupted: string | undefined;
  let previous = '';
  for (const raw of linesOf(log)) {
    const line = raw.trim().replace(DJANGO_MIGRATION, '');
    if (line.includes(DJANGO_VERSION_TEST)) outcomes.set(DJANGO_VERSION_TEST, 'PASSED');
    if (line.includes(' ... ')) latest = line.slice(0, line.indexOf(' ... '));
    if (DJANGO_CHATTER.test(line)) interrupted = latest;
    for (const [ending, status] of DJANGO_ENDINGS) {
      const found = ending.exec(line);
      if (found) outcomes.set(line.slice(0, found.index), status);
    }
    const [, banner, name] = /^(FAIL|ERROR):\s+(\S+)/.exec(line) ?? [];
    if (name) outcomes.set(name, banner === 'FAIL' ? 'FAILED' : 'ERROR');
    if (line.startsWith('ok') && latest !== undefined) outcomes.set(latest, 'PASSED');
    if (line === 'ok' && interrupted !== undefined && previous.endsWith(' silenced).')) {
      outcomes.set(interrupted, 'PASSED');
      interrupted = undefined;
    }
    previous = line;
  }
  return outcomes;
}

const SYMPY_MARKS = new Map<string | undefined, Status>([
  ['ok', 'PASSED'],
  ['F', 'FAILED'],
  ['E', 'ERROR'],
]);

function sympy(log: string): Outcomes {
  const outcomes: Outcomes = new Map();
  for (const line of linesOf(log)) {
    const banner = /^_* (\S+) _*$/.exec(line)?.[1];
    if (banner && /.\.py:./.test(banner)) outcomes.set(banner, 'FAILED');
    const [name, ...rest] = wordsOf(line);
    const status = SYMPY_MARKS.get(rest.at(-1));
    if (status && name?.startsWith('test_')) outcomes.set(name, status);
  }
  return outcomes;
}

export const PARSERS = {
  pytest: (log) => pytest(log),
  pytest_options: (log) => pytest(log, withShortPath),
  pytest_v2: pytestWholeNames,
  matplotlib: (log) => pytest(log.replaceAll('MouseButton.LEFT', '1').replaceAll('MouseButton.RIGHT', '3')),
  seaborn,
  django,
  sympy,
} satisfies Record<string, Parser>;
