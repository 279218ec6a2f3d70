// The manual's examples: programs are type-checked and run, commands are run, and files are loaded.
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { parse as parseYaml } from 'yaml';
import { parseSkill } from '../src/agent/skills/skill.js';
import { parseSubagent } from '../src/agent/subagent-files.js';
import { Policy } from '../src/api/team.js';
import { parseAutomation } from '../src/automation/definition/file.js';
import { fromFlags } from '../src/choices/choices.js';
import { readConfigFile } from '../src/choices/config-file.js';
import { parseHooks } from '../src/conversation/repository/hooks-file.js';
import { readConfig } from '../src/mcp/config-text.js';
import { parseCalls } from '../src/tools/browser/signatures.js';
import { parsePatch } from '../src/tools/patch/parse.js';
import { ROOT, start } from './support/cli.js';
import { conversationsIn, link, runExample, setUp } from './support/manual/examples.js';
import { BLOCKS, commandsIn, PAGES } from './support/manual/pages.js';
import { COMMANDS } from './support/manual/program.js';
import { wholeProgram } from './support/manual/programs.js';
import { SDK_OPTIONS } from './support/manual/settings.js';
import { run } from './support/programs.js';
import { scratch } from './support/scratch.js';
import { serve } from './support/server.js';

const inLanguage = (...languages) => BLOCKS.filter(({ language }) => languages.includes(language));
const blockWith = (page, text) => BLOCKS.find((block) => block.page === page && block.code.includes(text)).code;

/** As in a sentence: `home.diff`, `client.team.usage()`. */
const MEMBER = /^(?:home|conversation|model|client)(?:\.\w+)+/;
const MEND = { name: 'terminal', args: { command: 'echo mended > cart.txt' } };

/** A statement that compiles only if the SDK has that option. */
function useOf(option) {
  if (option.includes('(')) return option.replace(/\{ (\w+) \}/, '{ $1: value }').replace('(name', "('name'");
  const nested = option.split('.').reduceRight((inner, key) => `{ ${key}: ${inner} }`, 'value');
  return `(${nested}) satisfies Deep<import('glovebox').ConversationOptions>`;
}

test('each TypeScript example, and each option and member that a page names, fits the published types', async () => {
  const box = scratch();
  const tsc = (...args) => run(process.execPath, [join(ROOT, 'node_modules/typescript/bin/tsc'), ...args]);
  const published = join(box.root, 'node_modules/glovebox');
  link(box, 'zod', '@types', '@standard-schema');
  await tsc('-p', join(ROOT, 'tsconfig.types.json'), '--noCheck', '--outDir', join(published, 'dist/types'));
  writeFileSync(join(published, 'package.json'), readFileSync(join(ROOT, 'package.json')));

  for (const { place, code } of inLanguage('ts')) box.write(`${place.replace(/\W/g, '-')}.mts`, wholeProgram(code));
  const options = [
    'type Deep<T> = T extends object ? { [Key in keyof T]?: Deep<T[Key]> } : T;',
    'declare const value: never;',
    ...Object.values(SDK_OPTIONS).flatMap((option) => (option ? [`${useOf(option)};`] : [])),
  ];
  box.write('reference.mts', wholeProgram(options.join('\n')));
  const members = PAGES.flatMap(({ spans }) => spans.flatMap((span) => MEMBER.exec(span)?.[0] ?? []));
  const conversation = 'const conversation = await Conversation.start({ agent });';
  box.write('members.mts', wholeProgram([conversation, ...members.map((member) => `${member};`)].join('\n')));
  const compilerOptions = { strict: true, noEmit: true, skipLibCheck: true, module: 'nodenext', target: 'esnext' };
  box.write('tsconfig.json', JSON.stringify({ compilerOptions: { ...compilerOptions, types: ['node'] } }));
  expect(await tsc('-p', box.workspace)).toBe('');
});

// The other pages' programs are run in integration/manual-programs.test.ts.
test("the README's program runs", () => runExample(blockWith('README.md', 'Conversation.start')));

describe('the commands run', () => {
  /** `ID` is the newest conversation's. Gives what each line printed. */
  async function runLines(box, lines) {
    const printed = [];
    for (const args of lines) {
      const id = args.includes('ID') && (await conversationsIn(box))[0].id;
      const { code, stdout, stderr } = await start(
        box,
        args.map((word) => (word === 'ID' ? id : word)),
      ).done;
      expect(code, `${args.join(' ')}\n${stdout}${stderr}`).toBe(0);
      printed.push(stdout);
    }
    return printed;
  }

  test('of the README', async () => {
    // The first turn is the doctor's.
    const { box, model } = await setUp([{ text: 'Ready.' }, MEND]);
    const lines = commandsIn(blockWith('README.md', 'glovebox doctor'));
    const [, ran, diff] = await runLines(box, lines.slice(0, -1));
    expect(ran).toContain('Finished and verified');
    expect(diff).toContain('+mended');
    expect(box.text('cart.txt')).toBe('broken\n');
    expect(model.strays).toEqual([]);

    const serving = lines.at(-1).map((word) => word.replace('~/code', box.workspace));
    const { url } = await serve(box, [...serving, '--port', '0']);
    expect((await fetch(url)).headers.get('content-type')).toContain('text/html');
  });

  test('of the command line', async () => {
    const { box } = await setUp();
    const [, listed, log] = await runLines(box, commandsIn(blockWith('docs/command-line.md', 'glovebox list')));
    expect([listed, log]).toEqual([expect.stringContaining('finished'), expect.stringContaining('Done.')]);
    expect(await conversationsIn(box)).toEqual([]);
  });

  test('of an overlay', async () => {
    const { box } = await setUp([MEND]);
    await runLines(box, commandsIn(blockWith('docs/workspace.md', '--mode overlay')));
    expect(box.text('cart.txt')).toBe('mended\n');
  });

  test('of an automation', async () => {
    const { box, model } = await setUp();
    box.write('nightly.yaml', blockWith('docs/automations.md', 'nightly-deps').replace('/srv/projects', box.root));
    await runLines(box, commandsIn(blockWith('docs/automations.md', 'automation add')).slice(0, -1));
    expect(model.requests[0].raw).toContain('Update the dependencies');
  });

  test('of a benchmark of your own', async () => {
    const { box } = await setUp();
    box.write('sums.mjs', blockWith('docs/evaluation.md', "name: 'sums'"));
    box.write('sums.jsonl', JSON.stringify({ id: 'small', numbers: [1, 2], hidden: [3, 4, 5], sum: 12 }));
    const line = 'eval run ./sums.mjs --data sums.jsonl --out runs/sums --agent reference --json';
    const [report] = await runLines(box, [line.split(' ')]);
    expect(JSON.parse(report)).toMatchObject({ total: 1, resolved: 1 });
  });
});

describe('a sample file loads', () => {
  const warn = (text) => expect.unreachable(text);
  const bytes = (code) => Buffer.from(code);

  /** By page and language. Each gives what it read. */
  const LOADERS = {
    'command-line yaml': (code) => readConfigFile(scratch({ 'config.yaml': code }).path('config.yaml')),
    'automations yaml': (code) => parseAutomation(code),
    'teams yaml': (code) => Policy.parse(parseYaml(code)),
    'skills markdown': (code) =>
      parseSkill({ path: 'SKILL.md', defaultName: 'release', format: 'skill' }, bytes(code), warn),
    'skills json': (code) => parseHooks(bytes(code), 'hooks.json', '/project', warn),
    'delegation markdown': (code) => parseSubagent(bytes(code), { path: 'tester.md', isUsers: false, warn }),
    'browser python': parseCalls,
    'tools diff': parsePatch,
    'mcp json'(code) {
      const { servers, faults } = readConfig(bytes(code), 'mcp.json');
      expect(faults).toEqual([]);
      return [...servers];
    },
    'ide json'(code) {
      const [name, ...args] = JSON.parse(code).agent_servers.Glovebox.args;
      expect(COMMANDS.get(name).parseOptions(args)).toEqual({ operands: [], unknown: [] });
      return fromFlags(COMMANDS.get(name).opts());
    },
    'pull-requests yaml'(code) {
      const given = parseYaml(code).jobs.resolve.steps[0].with;
      const { inputs } = parseYaml(readFileSync(join(ROOT, 'action.yml'), 'utf8'));
      expect(Object.keys(inputs)).toEqual(expect.arrayContaining(Object.keys(given)));
      return given;
    },
  };

  // The other Python is a program for OpenHands' SDK.
  const calls = inLanguage('python').filter(({ page }) => page === 'docs/browser.md');

  test.each([...inLanguage('yaml', 'json', 'markdown', 'diff'), ...calls])(
    '$place',
    async ({ page, language, code }) => {
      const load = LOADERS[`${/([\w-]+)\.md$/.exec(page)[1]} ${language}`];
      expect(load, 'A new kind of sample needs a loader.').toBeDefined();
      expect(Object.keys(await load(code))).not.toEqual([]);
    },
  );
});
