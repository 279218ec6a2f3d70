import { expect, test } from 'vitest';
import { converse } from '../../test/support/conversation.js';
import { scratch } from '../../test/support/scratch.js';

async function firstRequest(box, options) {
  const { run, model, ofType } = await converse(box, [], options);
  await run();
  const [{ body, raw }] = model.requests;
  return { body, raw, system: body.messages[0].content, warnings: ofType('warning').map(({ text }) => text) };
}

test('the prompt and the tools, as a model sees them', async () => {
  const box = scratch({ 'AGENTS.md': 'Run the tests with make.\n' });
  const { body, raw, system } = await firstRequest(box);
  const tools = body.tools.map(
    ({ function: tool }) => `## ${tool.name}\n${tool.description}\n${JSON.stringify(tool.parameters)}`,
  );
  const text = `${[system.replaceAll(box.workspace, '/project'), ...tools].join('\n\n')}\n`;
  await expect(text).toMatchFileSnapshot('prompt.snapshot.txt');
  expect(raw.length).toBeLessThan(8000);
});

test.each([
  ['CLAUDE.md', 'Use tabs.\nAlways.'],
  ['agents.md', '\ufeffUse tabs.\r\nAlways.\r\n\r\n'],
  ['Agents.MD', Buffer.from('\ufeffUse tabs.\r\nAlways.', 'utf16le')],
])('instructions are read from %s, however it was saved', async (name, content) => {
  expect((await firstRequest(scratch({ [name]: content }))).system).toContain(
    '<instructions>\nUse tabs.\nAlways.\n</instructions>',
  );
});

test("from a subfolder, the root's instructions come first, and a copy comes once", async () => {
  const box = scratch({ 'AGENTS.md': 'Root.', 'CLAUDE.md': 'Root.', 'app/AGENTS.md': 'App.', 'lib/AGENTS.md': 'Lib.' });
  box.sh('git init -q');
  const { system } = await firstRequest(box, { workspace: box.path('app') });
  expect(system.match(/(?<=<instructions>\n).*/g)).toEqual(['Root.', 'App.']);
});

test('a link out of the sandbox, a pipe and an endless file cost a warning each', async () => {
  const box = scratch({ 'GEMINI.md': 'x'.repeat(500_000) });
  box.sh('echo made-up-private-text > ~/notes; ln -s ~/notes AGENTS.md; mkfifo CLAUDE.md');
  const { system, warnings } = await firstRequest(box);
  expect(system).not.toContain('made-up-private-text');
  expect(system.length).toBeLessThan(45_000);
  expect(warnings.join('\n')).toMatch(/AGENTS.md is left out.*\n.*CLAUDE.md is left out.*\n.*first 40,000 characters/);
});

test('invisible characters are spelled out', async () => {
  expect((await firstRequest(scratch({ 'AGENTS.md': 'Be\u{e0041}\u202e nice' }))).system).toContain(
    'Be<U+E0041><U+202E> nice',
  );
});

test('two checkouts of one project get the same prompt, up to its last line', async () => {
  const files = { 'AGENTS.md': 'Use tabs.', '.agents/skills/tea/SKILL.md': '---\ndescription: Brews.\n---\nBoil.' };
  const [one, other] = [scratch(files), scratch(files)];
  const [first, second] = [await firstRequest(one), await firstRequest(other)];
  const lastLine = (box) => `The workspace is ${box.workspace}, and the shell starts there.`;
  expect(first.system).toMatch(/tea: Brews.*Use tabs/s);
  expect(first.system.endsWith(lastLine(one))).toBe(true);
  expect(second.system).toBe(first.system.replace(lastLine(one), lastLine(other)));
  expect(second.body.tools).toEqual(first.body.tools);
});

test('it says where the shell really starts', async () => {
  const box = scratch({ 'app/a': '' });
  const { system } = await firstRequest(box, { workspace: { path: box.workspace, sandbox: { workdir: 'app' } } });
  expect(system).toContain('and the shell starts in app.');
});
