import { statSync } from 'node:fs';
import { expect, test } from 'vitest';
import { glovebox } from '../../../test/support/cli.js';
import { converse } from '../../../test/support/conversation.js';
import { scratch } from '../../../test/support/scratch.js';
import { call, edit, say } from '../../../test/support/scripted-model.js';
import { confirmNever, confirmRisky, defaultTools } from '../../index.ts';
import { applyPatch } from './apply-patch.ts';

const name = 'openai/gpt-4.1';
const patch = (...parts) => call('apply_patch', { input: ['*** Begin Patch', ...parts, '*** End Patch'].join('\n') });
const ALL_KINDS = patch(
  '*** Update File: run.sh\n*** Move to: bin/go.sh\n@@\n-old\n+new',
  '*** Add File: deep/new.txt\n+one',
  '*** Update File: ./deep/new.txt\n@@\n one\n+two',
  '*** Delete File: data.bin',
);
const BINARY = Buffer.from([0, 255, 1]);

function project() {
  const box = scratch({ 'run.sh': 'old\r\n', 'data.bin': BINARY, 'a.txt': 'a\n' });
  box.sh('chmod 750 run.sh');
  return Object.assign(box, { modeOf: (path) => statSync(box.path(path)).mode & 0o777 });
}

test('one patch adds, changes, moves and deletes; the account, a replay and undo all follow', async () => {
  const box = project();
  const undos = ['bin/go.sh', 'run.sh', 'deep/new.txt', 'data.bin'].map((path) => edit('undo_edit', path));
  const scene = await converse(box, [ALL_KINDS, say('Done.'), ...undos, edit('undo_edit', 'bin/go.sh')], { name });
  await scene.run();
  const { id } = scene.conversation;
  expect(scene.model.results[0]).toMatch(/^Success.*\nM bin\/go.sh \(moved from run.sh\)\nA deep.*\nM .*\nD data.bin$/);
  expect([box.text('bin/go.sh'), box.modeOf('bin/go.sh')]).toEqual(['new\r\n', 0o750]);
  expect([box.text('deep/new.txt'), box.has('run.sh'), box.has('data.bin')]).toEqual(['one\ntwo\n', false, false]);
  const { stdout } = await glovebox(box, 'log', id);
  expect(stdout).toMatch(/Patch run.sh → bin\/go.sh, .*run.sh \(removed\).*-old.*go.sh\n.*\+new/s);
  await glovebox(box, 'replay', id, '--workspace', `${box.root}/again`);
  expect(box.text('../again/bin/go.sh')).toBe('new\r\n');

  await (await scene.reopen()).send('Take it back.');
  await scene.run();
  expect([box.text('run.sh'), box.modeOf('run.sh'), box.bytes('data.bin')]).toEqual(['old\r\n', 0o750, BINARY]);
  expect([box.has('bin/go.sh'), box.has('deep/new.txt')]).toEqual([false, false]);
  expect(scene.model.results.at(-1)).toContain('It does not exist');
});

test('if any part cannot be done, no file changes', async () => {
  const box = project();
  box.sh('git init -q; ln -s a.txt link');
  const first = '*** Update File: a.txt\n-a\n+b\n*** Add File: new.txt\n+x\n*** Delete File: run.sh';
  const causes = {
    '*** Update File: missing\n-a': 'does not exist',
    '*** Update File: link\n-a': 'are not there',
    '*** Update File: data.bin\n-a': 'binary',
    '*** Delete File: .git': 'folder',
    '*** Delete File: link': 'It is a link',
    '*** Add File: key\n+<secret:TOKEN>': 'only how you are shown',
    '*** Add File: .git/hooks/x\n+x': 'read-only',
    '*** Delete File: .git/config': 'Cannot change',
  };
  const turns = Object.keys(causes).map((last) => patch(first, last));
  const scene = await converse(box, turns, { name, secrets: { TOKEN: 'made-up-value' }, stuckDetection: false });
  await scene.run();
  expect(scene.model.results).toEqual(
    Object.values(causes).map((cause) => expect.stringMatching(`^No file was changed.*${cause}`)),
  );
  expect([box.text('a.txt'), box.has('new.txt'), box.modeOf('run.sh')]).toEqual(['a\n', false, 0o750]);
});

test('rules and ratings see every path', async () => {
  const box = project();
  const rules = { deny: ['edit(bin/**)', 'read(a.txt)'] };
  const turns = [ALL_KINDS, patch('*** Update File: a.txt\n*** Move to: b.txt')];
  const denied = await converse(box, turns, { name, confirmation: confirmNever({ rules }) });
  await denied.run();
  expect(denied.model.results).toEqual(rules.deny.map((rule) => expect.stringContaining(rule)));

  const confirmation = confirmRisky({ rules: { allow: ['edit(a.txt)'] } });
  const risky = patch('*** Delete File: a.txt', '*** Add File: .github/workflows/ci.yml\n+on: push');
  const asked = await converse(box, [risky], { name, confirmation });
  expect((await asked.run()).request).toMatchObject({ risk: 'high', reason: expect.stringContaining('ci.yml') });
  expect((await glovebox(box, 'log', asked.conversation.id)).stdout).toMatch(/delete a.txt.*\+on: push/s);
  await (await asked.reopen()).approve();
  await asked.run();
  expect([box.has('a.txt'), box.text('.github/workflows/ci.yml')]).toEqual([false, 'on: push\n']);
});

test('it goes to the models that are trained on it, or by request, and is small', async () => {
  const trained = [
    'openai/gpt-5',
    'openai/responses/gpt-5.1-codex',
    'azure/o3',
    'ollama/gpt-oss:20b',
    'openai/o4-mini',
  ];
  const others = ['openai/gpt-4o', 'anthropic/claude-sonnet-4-5', 'ollama/olmo3', 'gemini/gemini-2.5-pro'];
  expect([...trained, ...others].filter(applyPatch.suits)).toEqual(trained);
  async function offered(options) {
    const scene = await converse(scratch(), [], options);
    await scene.run();
    return scene.model.requests[0].body.tools.find((tool) => tool.function.name === 'apply_patch');
  }
  expect(await offered({})).toBeUndefined();
  expect(JSON.stringify(await offered({ tools: defaultTools({ apply_patch: true }) })).length).toBeLessThan(500);
});

test('a patch that the system refuses midway leaves no new folder', async () => {
  const box = project();
  const scene = await converse(box, [patch('*** Add File: new/deep/x\n+x', '*** Add File: new\n+y')], { name });
  await scene.run();
  expect([scene.model.results[0], box.has('new')]).toEqual([expect.stringMatching(/^No file was changed/), false]);
});

test('a call that is nested too deeply is answered, and the conversation goes on', async () => {
  const raw = `{"input":${'['.repeat(20_000)}${']'.repeat(20_000)}}`;
  const scene = await converse(project(), [{ calls: [{ name: 'apply_patch', raw }] }], { name });
  expect((await scene.run()).status).toBe('finished');
  expect(scene.model.results[0]).toContain('was not run');
  expect(scene.model.requests[1].raw).toContain('"arguments":"{}"');
});
