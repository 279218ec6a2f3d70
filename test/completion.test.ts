// Completion, held to `--help` and to what the commands take.
import { expect, test } from 'vitest';
import { choose } from '../src/choices/option.js';
import { OPTIONS } from '../src/choices/options.js';
import { offerFor } from '../src/cli/completion/offer.js';
import { OWN_VALUES } from '../src/cli/completion/values.js';
import { glovebox } from './support/cli.js';
import { checkCompletion } from './support/completion.js';
import { COMMANDS, program } from './support/manual/program.js';
import { scratch } from './support/scratch.js';

const offer = (line) => offerFor(program, line.split(' '));
const words = (line) => offer(line).candidates.map(({ word }) => word);
const inHelp = (command, pattern) => Array.from(command.helpInformation().matchAll(pattern), ([, name]) => name);

test('Tab completes commands, flags, their values and paths in bash', () => checkCompletion('bash'));

test('it offers the commands and flags that --help shows, and no others', () => {
  const evalGroup = program.commands.find((each) => each.name() === 'eval');
  expect(words('').sort()).toEqual(inHelp(program, /^ {2}([a-z][\w-]*)/gm).sort());
  expect(words('eval ').sort()).toEqual(inHelp(evalGroup, /^ {2}([a-z][\w-]*)/gm).sort());
  for (const [name, command] of COMMANDS) {
    expect(words(`${name} -`).sort(), name).toEqual(inHelp(command, /^ {2}(?:-\w, )?(--[\w-]+)/gm).sort());
  }
});

test('a setting takes each word that is offered for it, and offers each that its refusal names', () => {
  for (const option of OPTIONS) {
    const offered = words(`run --${option.name} `);
    for (const word of offered) choose({}, option, word, option.name);
    try {
      choose({}, option, '?', option.name);
    } catch ({ message }) {
      const named = /one of (.*), not/.exec(message)?.[1].split(', ') ?? [];
      const otherSpellings = ['true', 'false', 'yes', 'no', 'acp:COMMAND'];
      if (option.value) expect(offered).toEqual(named.filter((word) => !otherSpellings.includes(word)));
    }
  }
});

test("a command's own values are those of its help", () => {
  for (const [place, { words = [] }] of OWN_VALUES) {
    const [name, command] = [...COMMANDS].find(([each]) => `${place} `.startsWith(`${each} `));
    const rest = place.slice(name.length + 1);
    const flag = command.options.find(({ long }) => long === rest);
    if (rest.startsWith('--')) expect(flag, place).toBeDefined();
    if (rest.startsWith('<')) expect(command.usage()).toContain(rest);
    // Benchmarks, agents and templates come from their own lists.
    if (name === 'eval run' || rest === 'template') continue;
    expect((flag?.description ?? command.description()).match(/[a-z]+/g), place).toEqual(expect.arrayContaining(words));
  }
});

test.each(['mcp', 'user', 'automation'])('it offers each action of %s', async (name) => {
  const { stderr } = await glovebox(scratch(), name, 'x');
  const forms = stderr.replace(/^.*(?:one of:|Use)|glovebox \w+| or /g, ' ');
  expect(words(`${name} `).sort()).toEqual(forms.match(/[a-z]+/g).sort());
});

test.each([
  ['confirm 3f2a ', ['never', 'risky', 'always'], undefined],
  ['eval run swe-bench-', ['swe-bench-lite', 'swe-bench-verified'], 'files'],
  ['eval compare runs/a ', [], 'folders'],
  ['automation template fix', ['fix-issue'], undefined],
  ['diff 3f2a a.ts ', [], 'files'],
  ['diff ', [], undefined],
  ['run --disable-tool b', ['browser'], undefined],
  ['run --verify --mo', [], undefined],
  ['run --verify --mode --pl', ['--plan'], undefined],
  ['run -- --mo', [], undefined],
  ['help rew', ['rewind'], undefined],
  ['nonsense ', [], undefined],
])('after "%s"', (line, expected, paths) => {
  expect([words(line), offer(line).paths]).toEqual([expected, paths]);
});

test('another shell is refused, with those that there are', async () => {
  const { code, stderr } = await glovebox(scratch(), 'completion', 'tcsh');
  expect([code, stderr]).toEqual([2, 'glovebox: There is no completion for "tcsh". Choose bash, zsh, fish.\n']);
});
