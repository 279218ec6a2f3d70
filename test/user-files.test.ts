// Every file that users write, as people really save it: the same result as a clean one, or a clear refusal.
import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { proseIn, shownText } from '../src/agent/guidance.js';
import { parseSkill } from '../src/agent/skills/skill.js';
import { parseSubagent } from '../src/agent/subagent-files.js';
import { parseAutomation } from '../src/automation/definition/file.js';
import { readConfigFile } from '../src/choices/config-file.js';
import { readMessage, readTextFile } from '../src/choices/text-file.js';
import { readPolicy } from '../src/cli/commands/policy.js';
import { parseHooks } from '../src/conversation/repository/hooks-file.js';
import { readRecords } from '../src/eval/data/formats.js';
import { UsageError } from '../src/host/errors.js';
import { readSettings } from '../src/interop/openhands/settings/file.js';
import { readConfig } from '../src/mcp/config-text.js';
import { modelFlags, start } from './support/cli.js';
import { damagedJson, damagedText, holds, outcomeOf, UNHURRIED } from './support/fuzz.js';
import { scratch } from './support/scratch.js';
import { scriptedModel } from './support/scripted-model.js';

const json = (value) => `${JSON.stringify(value, null, 2)}\n`;
const textAt = (path) => readTextFile(path, 2 ** 20);
const settingsAt = async ({ path }) => readSettings(path, await textAt(path));

/** By the file's name: its format, a clean sample, and the reader that the command line uses. */
const KINDS = {
  'config.yaml': [
    'yaml',
    'max-budget: 2.5\nallow-host:\n  - a.example\nverify: echo café\n',
    ({ path }) => readConfigFile(path),
  ],
  'automation.yaml': [
    'yaml',
    "name: menu\non:\n  schedule: '0 3 * * *'\n  timezone: Europe/Berlin\ntask: Fix the café.\nworkspace: /srv\n",
    async ({ path }) => parseAutomation(await textAt(path), { path }),
  ],
  'policy.yaml': [
    'yaml',
    'models:\n  - café/*\nnetwork: allowlist\nlimits:\n  budget: 2.5\n',
    ({ path }) => readPolicy(path),
  ],
  'task.md': ['prose', 'Fix the café.\n\nThen stop.\n', ({ path }) => readMessage(undefined, { file: path })],
  'AGENTS.md': [
    'prose',
    '# Rules\n\nSay café.\n',
    ({ bytes, path, warn }) => shownText(proseIn(bytes, path, warn), path, warn),
  ],
  'SKILL.md': [
    'front matter',
    '---\nname: menu\ndescription: A café menu.\ntriggers:\n  - fix\n---\nList tea.\n',
    ({ bytes, path, warn }) => parseSkill({ path, defaultName: 'menu', format: 'skill' }, bytes, warn),
  ],
  'critic.md': [
    'front matter',
    '---\ndescription: Reviews a café.\ntools:\n  - terminal\nread_only: true\n---\nBe strict.\n',
    ({ bytes, path, warn }) => parseSubagent(bytes, { path, isUsers: false, warn }),
  ],
  'hooks.json': [
    'json',
    json({
      hooks: { Stop: [{ matcher: '*', hooks: [{ type: 'command', command: 'echo café > hooked', timeout: 30 }] }] },
    }),
    ({ bytes, path, warn }) => parseHooks(bytes, path, '/srv', warn),
  ],
  'mcp.json': [
    'json',
    json({ mcpServers: { café: { type: 'stdio', command: 'node', args: ['a.js'], env: { A: '1' }, timeout: 30 } } }),
    ({ bytes, path }) => [...readConfig(bytes, path).servers],
  ],
  'settings.json': [
    'json',
    json({ max_iterations: 7, llm: { model: 'openai/café' }, tools: [{ name: 'terminal' }] }),
    settingsAt,
  ],
  'config.toml': [
    'toml',
    '[core]\nmax_iterations = 7\n[llm]\nmodel = "café/m"\n[mcp]\nstdio_servers = [{name="a", command="b"}]\n',
    settingsAt,
  ],
  'data.jsonl': ['data', '{"id": 1, "question": "Which café?"}\n{"id": 2}\n', ({ path }) => readRecords(path)],
  'data.json': [
    'data',
    json([{ id: 1, question: 'Which café?' }]),
    ({ path }) => readRecords(path, { numbersAsText: true }),
  ],
  'data.csv': ['data', 'id,question\n1,"Which café, here?"\n', ({ path }) => readRecords(path)],
};

const utf16 = (text) => Buffer.from(`\ufeff${text}`, 'utf16le');
const windows = (text) => text.replaceAll('\n', '\r\n');
const ALL = ['yaml', 'prose', 'front matter', 'json', 'toml', 'data'];
const KEYED = ['yaml', 'front matter'];

/** A way to save a file, and the formats in which it changes nothing. */
const FORMS = [
  ['with a byte-order mark and CRLF', (text) => `\ufeff${windows(text)}`, ALL],
  ['in UTF-16', (text) => utf16(windows(text)), ALL],
  ['in UTF-16, high byte first', (text) => utf16(text).swap16(), ALL],
  ['with CR alone', (text) => text.replaceAll('\n', '\r'), ALL],
  ['with mixed line ends, and none at its end', (text) => text.replace('\n', '\r\n').trimEnd(), ALL],
  ['between blank lines', (text) => `\n \n${text}\n \n\n`, ALL],
  ['inside a fence', (text) => `\`\`\`text\n${text}\`\`\`\n`, ALL.filter((format) => format !== 'prose')],
  ['with trailing spaces', (text) => text.replaceAll('\n', ' \n'), [...KEYED, 'json', 'toml']],
  [
    'with no-break spaces',
    (text) => text.replace(/^ +|(?<=:) /gm, (run) => '\u00a0'.repeat(run.length)),
    [...KEYED, 'json'],
  ],
  ['with a comment', (text) => text.replace('\n', '\n# Mine.\n'), [...KEYED, 'toml']],
  ['with comments and a trailing comma', (text) => `// Mine.\n${text.replace(/\n\}\n$/, ', /* more */\n}')}`, ['json']],
];

/** The result as plain data, and each warning or refusal. */
async function read(box, name, content) {
  box.write(name, content);
  const said = [];
  const file = { path: box.path(name), bytes: box.bytes(name), warn: (text) => said.push(text) };
  const { value, error } = await outcomeOf(() => KINDS[name][2](file), UsageError);
  return { value: JSON.stringify(value), said: error ? [...said, error.message] : said };
}

describe.each(Object.entries(KINDS))('%s', (name, [format, sample]) => {
  test.each(FORMS.filter(([, , formats]) => formats.includes(format)))('is the same %s', async (_, save) => {
    const box = scratch();
    const { value } = await read(box, name, sample);
    expect(value).toMatch(/café/);
    expect(await read(box, name, save(sample))).toEqual({ value, said: [] });
  });

  test.each(['latin1', 'utf16le'])('in %s with no mark is never misread in silence', async (encoding) => {
    const { said } = await read(scratch(), name, Buffer.from(sample, encoding));
    expect(said[0]).toMatch(/UTF-8 text/);
  });

  test('is read, or refused in a few words, whatever is done to it', UNHURRIED, () => {
    const box = scratch();
    const words = ['\n---\n', ': ', '- ', '? ', '&a ', '*a', '!!binary ', '<<: ', '|', '[[', '1e999', '= {toString=1}'];
    const damaged = [damagedText(fc.constant(sample), words)];
    if (name.endsWith('.json')) damaged.push(damagedJson(fc.constant([JSON.parse(sample)])).map(String));
    const property = fc.asyncProperty(fc.oneof(...damaged), async (text) => {
      const { said } = await read(box, name, text);
      for (const message of said) expect(message.length).toBeLessThan(2000);
      expect({}.polluted).toBeUndefined();
    });
    return holds(property, 0.2);
  });
});

test.each([
  ['critic.md', '', /no instructions/],
  ['critic.md', '\ufeff \r\n', /no instructions/],
  ['critic.md', '\0\0\0\0', /not UTF-8 text/],
  ['critic.md', '---\ntools:\n#  - terminal\n---\nLook.', /`tools` is empty/],
  ['critic.md', '# Critic\n---\nread_only: true\n---\nLook.', /`read_only` is not in front matter/],
  ['critic.md', '—\ntools: think\n—\nLook.', /`tools` is not in front matter/],
  ['SKILL.md', '', /needs front matter/],
  ['task.md', ' \n', /task.md is empty. Write/],
  ['task.md', Buffer.from('One\ncafé', 'latin1'), /task.md is not UTF-8 text, as line 2 shows. Save/],
  ['policy.yaml', '', /policy.yaml is empty/],
  [
    'policy.yaml',
    'network: none\nlimits:\n  budget: lots',
    /policy.yaml, line 3: limits.budget: .*Nothing was changed/,
  ],
  ['policy.yaml', 'network: none\nmodel: a', /policy.yaml, line 2: .*"model"/],
  ['automation.yaml', '', /automation.yaml, line 1: write/],
  ['config.yaml', 'allow-host:\n\t- a', /config.yaml, line 2: Tabs.*Indent with spaces/],
  ['hooks.json', '{\n"Stop": [}', /hooks.json: all hooks are skipped.*line 2, column 10. Correct/],
  ['settings.json', '{\n"llm_api_key": sk-1}', /settings.json is not JSON: invalid character 's' in line 2/],
  ['settings.json', `{"a":${'['.repeat(300)}${']'.repeat(300)}}`, /nested more than 200 levels/],
  ['data.json', `${'['.repeat(300)}${']'.repeat(300)}`, /data.json cannot be read: it is nested/],
  ['config.toml', '[core]\na = ', /config.toml is not TOML: see line 2. Correct/],
])('%s is refused with a reason (case %#)', async (name, content, message) => {
  expect((await read(scratch(), name, content)).said).toEqual([expect.stringMatching(message)]);
});

test('a run takes all its files as Windows saves them', async () => {
  const box = scratch();
  const places = {
    'config.yaml': '../home/config.yaml',
    'settings.json': '../home/.openhands/settings.json',
    'task.md': 'task.md',
    'AGENTS.md': 'Agents.MD',
    'SKILL.md': '.agents/skills/menu/skill.md',
    'critic.md': '.agents/agents/Critic.MD',
    'hooks.json': '.openhands/hooks.json',
  };
  for (const [name, place] of Object.entries(places)) box.write(place, utf16(windows(KINDS[name][1])));
  box.write('.openhands/setup.sh', Buffer.from('# Mine.\necho café > set-up\r\n', 'latin1'));
  const model = await scriptedModel([]);
  const env = { GLOVEBOX_CONFIG: `${box.home}/config.yaml` };
  const { code, stderr, events } = await start(box, ['run', '-f', 'task.md', '--json', ...modelFlags(model)], { env })
    .done;
  expect(code, stderr).toBe(0);
  expect(events().filter(({ type }) => type === 'warning')).toEqual([]);
  expect(events()[0].settings).toMatchObject({
    limits: { iterations: 7, budget: 2.5 },
    verify: { command: 'echo café' },
  });
  for (const words of ['Fix the café.\\n\\nThen', 'Say café.', 'A café menu.', 'Reviews a café.']) {
    expect(model.requests[0].raw).toContain(words);
  }
  expect([box.text('hooked'), box.bytes('set-up').toString('latin1')]).toEqual(['café\n', 'café\n']);
});
