// Whatever the manual names exists: pages, anchors, files, commands, flags, variables and routes.
import { existsSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { expect, test } from 'vitest';
import { fromFlags } from '../src/choices/choices.js';
import { EXIT } from '../src/cli/exit-status.js';
import { fromOpenHands } from '../src/cli/openhands-flags.js';
import { BENCHMARKS } from '../src/eval/benchmarks/benchmarks.js';
import { EventBody } from '../src/events/events.js';
import { PROVIDERS } from '../src/model/providers.js';
import { BACKEND_NAMES } from '../src/sandbox/backends/backends.js';
import { ROUTES } from '../src/server/routes/routes.js';
import { defaultTools } from '../src/tools/default-tools.js';
import { ROOT } from './support/cli.js';
import { BLOCKS, commandsIn, PAGES } from './support/manual/pages.js';
import { COMMANDS, program } from './support/manual/program.js';
import { VARIABLES } from './support/manual/settings.js';
import { filesIn, SOURCES } from './support/manual/source.js';

const pageAt = (path) => PAGES.find((page) => page.path === path);
const flagsOf = ({ options }) => ['--help', '--version', ...options.map(({ long }) => long)];
const flagsIn = (text) => text.match(/(?<![\w-])--[a-z][a-z-]*[a-z]/g) ?? [];
/** What `faultsOf` finds on each page, with the page's name. */
const faults = (faultsOf) => PAGES.flatMap((page) => faultsOf(page).map((fault) => `${page.path}: ${fault}`));

test('each link leads to a file, and to a heading in it', () => {
  const isBroken = (from, link) => {
    const [file, anchor] = link.split('#');
    const path = file ? join(dirname(from), file) : from;
    return !existsSync(join(ROOT, path)) || (anchor !== undefined && !pageAt(path)?.anchors.includes(anchor));
  };
  expect(faults(({ path, links }) => links.filter((link) => !/^https?:/.test(link) && isBroken(path, link)))).toEqual(
    [],
  );
});

test('the index has every page', () => {
  const listed = pageAt('docs/README.md').links.map((link) => join('docs', link));
  expect(listed.sort()).toEqual(PAGES.flatMap(({ path }) => (path === 'docs/README.md' ? [] : [path])).sort());
});

test("each page that the code's messages name is there", () => {
  const named = [...SOURCES.values()].flatMap((text) => text.match(/\bdocs\/[\w-]+\.md/g) ?? []);
  expect(named.length).toBeGreaterThan(0);
  expect(named.filter((path) => !pageAt(path))).toEqual([]);
});

test('each file of this repository that a page names is there', () => {
  const paths = (text) =>
    text.match(/(?<![\w/.*"-])(?:src|test|bench|console|scripts|deploy|examples)\/[\w./-]*\w(?![\w./-]*\*)/g);
  const texts = ({ spans, blocks }) => [
    ...spans,
    ...blocks.filter((each) => each.language === 'sh').map(({ code }) => code),
  ];
  const isThere = (path) => ['', '.test.ts'].some((end) => existsSync(join(ROOT, path + end)));
  const missing = (page) =>
    texts(page)
      .flatMap((text) => paths(text) ?? [])
      .filter((path) => !isThere(path));
  expect(faults(missing)).toEqual([]);
});

test('the real parser takes each command in a block, and its settings', async () => {
  let taken = {};
  for (const command of COMMANDS.values()) {
    command.configureOutput({ writeErr() {} }).action(() => {
      taken = command.opts();
    });
  }
  const lines = BLOCKS.filter(({ language }) => language === 'sh').flatMap(({ place, code }) =>
    commandsIn(code).map((args) => ({ place, args })),
  );
  expect(lines.length).toBeGreaterThan(50);
  const takesValue = (flag) => COMMANDS.get('run').options.some(({ required, long }) => required && long === flag);
  const refused = [];
  for (const { place, args } of lines) {
    try {
      program.parse(args[0].startsWith('-') ? await fromOpenHands(args, takesValue) : args, { from: 'user' });
      // These two commands have a flag of their own under a setting's name.
      const own = { serve: 'port', eval: 'agent' }[args[0]];
      fromFlags({ ...taken, [own]: undefined });
    } catch (error) {
      refused.push(`${place}: ${args.join(' ')}: ${error.message}`);
    }
  }
  expect(refused).toEqual([]);
});

test('each command in a sentence exists, and has the flags that it is given', () => {
  const faultsIn = (span) => {
    const rest = /^glovebox ([a-z].*)/.exec(span)?.[1];
    if (rest === undefined || rest === 'eval') return [];
    const [, command] = [...COMMANDS].find(([name]) => `${rest} `.startsWith(`${name} `)) ?? [];
    return command && flagsIn(rest).every((flag) => flagsOf(command).includes(flag)) ? [] : [span];
  };
  expect(faults(({ spans }) => spans.flatMap(faultsIn))).toEqual([]);
});

test("each flag that a page names is ours, or OpenHands' that we read", () => {
  const ours = [...COMMANDS.values()].flatMap(flagsOf);
  const theirs = flagsIn(SOURCES.get('src/cli/openhands-flags.ts'));
  const ofEngines = ['--security-opt', '--rm'];
  const startsLikeOurs = (span) =>
    span.startsWith('-') || [...COMMANDS.keys()].some((name) => span.startsWith(`${name} `));
  const unknown = ({ path, spans }) => {
    const known = [...ours, ...ofEngines, ...(path === 'docs/openhands.md' ? theirs : [])];
    return spans
      .filter(startsLikeOurs)
      .flatMap(flagsIn)
      .filter((flag) => !known.includes(flag));
  };
  expect(faults(unknown)).toEqual([]);
});

test('each variable of ours that a page names is in the reference, or is one of the tests, benchmarks or deployments', () => {
  const others = [...filesIn('test', 'bench', 'deploy').values()].join('\n');
  const known = [...VARIABLES.flatMap(({ names }) => names), ...others.match(/\bGLOVEBOX_\w+/g)];
  const named = ({ spans, blocks }) =>
    [...spans, ...blocks.map(({ code }) => code)].join(' ').match(/GLOVEBOX_\w*[A-Z]\b/g);
  expect(faults((page) => (named(page) ?? []).filter((name) => !known.includes(name)))).toEqual([]);
});

test('each route of the API that a page names is there', () => {
  const plain = (path) => path.replace(/\?.*/, '').replace(/:\w+|\b[A-Z]+\b/g, '*');
  const routes = ROUTES.map(({ method, path }) => `${method.toUpperCase()} ${plain(path)}`);
  const isMissing = (span) => {
    const [, method, path] = /^(GET|POST|PUT|PATCH|DELETE) (?:\/v1)?(\/\S+)$/.exec(span) ?? [];
    if (!method || /^\/(?:health|ready|metrics|hooks)\b/.test(path)) return false;
    // A table may name what its routes are below.
    return !['', '/conversations/*'].some((start) => routes.includes(`${method} ${start}${plain(path)}`));
  };
  expect(faults(({ spans }) => spans.filter(isMissing))).toEqual([]);
});

test.each([
  ['type of event', ['log', 'network'], EventBody.options.map(({ shape }) => shape.type.value)],
  ['tool', ['tools'], defaultTools().map(({ name }) => name)],
  ['back end', ['sandbox'], BACKEND_NAMES],
  ['provider', ['models'], Array.from(PROVIDERS.keys(), (name) => `${name}/`)],
  ['benchmark', ['benchmarks'], Object.keys(BENCHMARKS).map((name) => name.replace(/^swe-bench-/, '-'))],
])('each %s is on its page', (_kind, pages, names) => {
  const named = pages.flatMap((page) => pageAt(`docs/${page}.md`).spans);
  expect(names.filter((name) => !named.includes(name))).toEqual([]);
});

test('the exit statuses are those of the table', () => {
  const rows = readFileSync(join(ROOT, 'docs/command-line.md'), 'utf8').match(/(?<=^\| )\d+(?= \|)/gm);
  expect(new Set(rows.map(Number))).toEqual(new Set(Object.values(EXIT)));
});
