import { expect, test } from 'vitest';
import { OPTIONS } from '../../choices/options.js';
import { parseAutomation } from './file.js';
import { TEMPLATES } from './templates.js';

const FILE = `name: nightly
on: { schedule: '0 3 * * *', timezone: Europe/Berlin }
task: Update the dependencies.
workspace: shop
`;
const ON_FORGE = 'name: fix\ntask: Fix it.\nrepository: https://github.com/team/shop\n';
const read = (source) => ({ ...parseAutomation(source, { folder: '/srv' }), at: undefined });

test('the flags of run are its keys, and paths start at the file', () => {
  expect(read(`${FILE}verify: npm test\nmax-budget: 2\nvolume: [data:/data:ro]\nplan: yes`)).toMatchObject({
    schedule: { cron: '0 3 * * *', timezone: 'Europe/Berlin', missed: 'once' },
    choices: { workspace: '/srv/shop', verify: 'npm test', budget: 2, volumes: ['/srv/data:/data:ro'], plan: true },
  });
  for (const { name } of OPTIONS.filter((option) => option.name !== 'workspace')) {
    expect(() => read(`${FILE}${name}: { a: b }`)).toThrow(`Line 5: ${name} takes one plain value.`);
  }
});

test.each([
  ['https://github.com/team/shop', '/issues/7#issuecomment-1', 'issue'],
  ['https://gitlab.com/team/web/shop', '/-/merge_requests/7', 'pull'],
])('issue names the repository %s too', (url, rest, kind) => {
  const { repository } = read(`name: fix\non: manual\ntask: Fix it.\nissue: ${url}${rest}`);
  expect(repository).toMatchObject({ url, issue: { kind, number: 7 } });
});

test('a mark, other line ends, other letter case and blank lines change nothing', () => {
  const saved = `\ufeff---\n\n${FILE.replace('name', 'Name').replace('Europe/Berlin', 'europe/berlin')}\n`;
  expect(read(saved.replaceAll('\n', '\r\n'))).toEqual(read(FILE));
  expect(read(['```yaml', FILE.replace(': ', ':\u00a0'), '```'].join('\n'))).toEqual(read(FILE));
});

test.each(TEMPLATES)('the template $name is a right file, with its comments taken in too', ({ name, source }) => {
  expect(read(source).name).toBe(name);
  expect(read(source.replace(/^( *)# /gm, '$1'))).toMatchObject({ webhook: 'WEBHOOK_SECRET' });
});

test.each([
  ['', /^Line 1: write "key: value"/],
  [`${FILE}max-bugdet: 2`, /^Line 5: there is no key "max-bugdet"/],
  [`${FILE}max-budget: lots`, /^Line 5: max-budget takes US dollars/],
  [`${FILE}TASK: Another.`, /^Line 5: task is set twice/],
  [`${FILE}overlap: maybe`, /^Line 5: overlap takes one of queue, skip, allow/],
  [`${FILE}verify: a: b`, /^Line 5: .*put quotes/],
  [`${FILE}base: main`, /^Line 5: base needs a repository/],
  [`${FILE}repository: https://github.com/team/shop`, /^Line 4: give either workspace/],
  [`${FILE}attempts: 17`, /^Line 5: attempts takes a number from 1 to 16/],
  [`${FILE}attempts: 2`, /^Line 5: attempts need verify/],
  [`${FILE}attempt-model: openai/gpt-5`, /^Line 5: 2 models need "attempts: 2"/],
  [`${ON_FORGE}attempts: 2`, /^Line 4: .*Take out repository/],
  [`${FILE}issue: 7`, /^Line 5: issue takes a URL/],
  [FILE.replace('nightly', '../x'), /^Line 1: name takes up to 64 letters/],
  [FILE.replace(/task.*\n/, ''), /task is missing/],
  [FILE.replace('0 3 * * *', '0 25 * * *'), /^Line 2: schedule takes five cron fields/],
  [FILE.replace('0 3 * * *', '* * * * * *'), /^Line 2: schedule takes five cron fields/],
  [FILE.replace('0 3 * * *', '0 0 30 2 *'), /^Line 2: schedule takes a day that exists/],
  [FILE.replace('Berlin', 'Bonn'), /^Line 2: timezone takes the name of a time zone/],
  [`${ON_FORGE}on:\n  webhook: {}`, /^Line 5: webhook needs "secret: NAME"/],
  [`${ON_FORGE}on:\n  events: [labelled]`, /^Line 5: labelled needs "label: NAME"/],
  [`${ON_FORGE}on:\n  label: go\n  authors: '*'`, /^Line 6: "\*" is only for "output: comment"/],
])('a wrong file is refused with its line and the cause (%#)', (source, error) => {
  expect(() => read(source)).toThrow(error);
});

test.each([
  `${ON_FORGE}on: manual\ntoken: made-up-value`,
  `${ON_FORGE}on: { webhook: { secret: made-up-value } }`,
  `${ON_FORGE.replace('//', '//me:made-up-value@')}on: manual`,
])('a secret in place of its name is refused, and not repeated (%#)', (source) => {
  expect(() => read(source)).toThrow(/^Line \d: (?!.*made-up)/);
});
