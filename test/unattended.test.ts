// The flags and commands for unattended runs. What lies behind them is tested through the SDK.
import { readFileSync, writeFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { defaultTools } from '../src/index.js';
import { BIN, glovebox, modelFlags, runScript, start, until } from './support/cli.js';
import { converse } from './support/conversation.js';
import { API_KEY, scratch } from './support/scratch.js';
import { fail, say, scriptedModel, sh } from './support/scripted-model.js';

const settingsIn = ({ events }) => events().findLast(({ type }) => type === 'settings')?.settings;

test('with no terminal a risky action ends the run with status 4, and says how to answer', async () => {
  const box = scratch({ 'data/x': '' });
  const { stdout, id } = await runScript(box, [sh('rm -rf data')], { args: ['--confirm', 'risky'], code: 4 });
  expect(stdout).toMatch(/Needs approval.*risk high.*\n {2}\$ rm -rf data\n[\s\S]*--approve, or --reject/);
  expect(await glovebox(box, 'resume', id())).toMatchObject({
    code: 4,
    stderr: expect.stringContaining('$ rm -rf data'),
  });
  expect((await glovebox(box, 'resume', id(), '--approve', '--request', '2')).stderr).toContain('no longer');
  expect((await glovebox(box, 'resume', id(), '--approve', '--reject', 'no')).code).toBe(2);
  expect([(await glovebox(box, 'resume', id(), '--approve')).code, box.has('data')]).toEqual([0, false]);
  expect(await glovebox(box, 'resume', id(), '--approve')).toMatchObject({
    code: 2,
    stderr: expect.stringContaining('No action waits'),
  });
});

test('resume keeps every setting, lists add up, and "none" takes one off', async () => {
  const box = scratch();
  box.env.GLOVEBOX_CONFIG = `${box.home}/config.yaml`;
  box.env.TOKEN = 'made-up-token';
  writeFileSync(box.env.GLOVEBOX_CONFIG, 'deny:\n  - git push\nconfirm: risky\nstuck-detection: false\n');
  const args =
    `--json --deny curl --secret TOKEN --verify true --verify-tries 7 --checkpoints 5m --temperature 0.5 --retries 0
    --reasoning-effort low --fallback-model openai/gpt-4o-mini --condenser-model openai/small --condenser-max-size 50
    --confirm-model openai/small --confirm-threshold medium`.split(/\s+/);
  const first = await runScript(box, [], { args });
  expect(settingsIn(first)).toMatchObject({
    model: { temperature: 0.5, retries: 0, reasoningEffort: 'low', fallback: { baseUrl: first.model.url } },
    confirmation: { mode: 'risky', threshold: 'medium', rules: { deny: ['git push', 'curl'] } },
    condenser: { maxSize: 50, model: { name: 'openai/small' } },
    verify: { tries: 7 },
    checkpoints: { maxBytes: 5 * 2 ** 20 },
    stuckDetection: false,
  });
  const same = await glovebox(box, 'resume', first.id(), 'More.', '--json');
  expect([same.code, settingsIn(same)]).toEqual([0, undefined]);
  const changed = await glovebox(
    box,
    'resume',
    first.id(),
    'More.',
    '--json',
    '--deny',
    'wget',
    '--secret',
    'none',
    '--verify',
    'none',
  );
  expect(settingsIn(changed)).toMatchObject({
    secrets: [],
    verify: null,
    confirmation: { rules: { deny: ['git push', 'curl', 'wget'] } },
  });
});

test("a fallback at another address answers, and is not sent the first model's key", async () => {
  const box = scratch();
  const fallback = await scriptedModel([say('From the second.')]);
  const args = ['--retries', '0', '--fallback-model', 'openai/gpt-4o-mini', '--fallback-base-url', fallback.url];
  const { stdout } = await runScript(box, [fail(503, { message: 'Down.' })], { args });
  expect(stdout).toContain('From the second.');
  expect(JSON.stringify(fallback.requests[0].headers)).not.toContain(API_KEY);
});

test('a value given in place of the name of a secret is not repeated', async () => {
  const { stderr } = await runScript(scratch(), [], { args: ['--secret', 'TOKEN=made-up-value'], code: 2 });
  expect(stderr).toContain('--secret NAME');
  expect(stderr).not.toContain('made-up-value');
});

test('an agent with tools of its own is not resumed with the default ones', async () => {
  const box = scratch();
  const scene = await converse(box, [], { tools: defaultTools({ terminal: false }) });
  await scene.leave();
  expect(await glovebox(box, 'resume', scene.conversation.id)).toMatchObject({
    code: 2,
    stderr: expect.stringContaining('custom-codeact'),
  });
});

test('pause and confirm reach a run in another process', async () => {
  const box = scratch();
  const model = await scriptedModel([sh('touch started; until [ -e go ]; do sleep .05; done'), sh('touch next')]);
  const { output, done } = start(box, ['run', 'Go.', '--json', ...modelFlags(model)]);
  await until(() => box.has('started'));
  await glovebox(box, 'confirm', output.id(), 'always');
  await glovebox(box, 'pause', output.id());
  box.write('go', '');
  expect((await done).code).toBe(130);
  expect([(await glovebox(box, 'resume', output.id())).code, box.has('next')]).toEqual([4, false]);
});

test('the closing lines keep what was verified apart from what is claimed, and name a deleted test', async () => {
  const box = scratch({ 'a.test.js': 'test("a", () => {});\n' });
  const passed = await runScript(box, [sh('rm a.test.js')], { args: ['--verify', 'true'] });
  expect(passed.stdout).toMatch(/a.test.js: The test file was deleted.\n✔ Finished and verified/);
  const failed = await runScript(box, [], { args: ['--verify', 'false', '--verify-tries', '1'], code: 3 });
  expect(failed.stdout).toMatch(/`false` has failed 1 time[\s\S]*■ Not verified/);
});

test('diff, cost, fork, export, import, replay and rewind', async () => {
  const box = scratch({ a: 'one\n' });
  const { id } = await runScript(box, [sh("printf 'two\\e[6n\\n' > a; printf '\\0' > bin")]);
  const say = async (...args) => (await glovebox(box, ...args)).stdout;
  const shell = (script) => box.sh(script.replaceAll('glovebox', `${process.execPath} ${BIN}`));
  expect(await say('diff', id())).toContain('-one\n+two␛[6n\n');
  expect(await say('diff', id(), '--names', 'bin')).toBe('  added     bin\n');
  expect(await say('cost', id())).toMatch(/openai\/gpt-4o +2 .*\$0\.\d+\ntotal/);
  expect(
    (await say('cost', id(), '--steps', '--json'))
      .trim()
      .split('\n')
      .map((line) => JSON.parse(line).cost > 0),
  ).toEqual([true, true]);

  expect(await say('fork', id(), '--at', '1', '--workspace', '../fork')).toMatch(/^[0-9a-f]{12}\n$/);
  shell(`cd ../fork; glovebox diff ${id()} --patch | git apply`);
  shell(`glovebox export ${id()} | GLOVEBOX_HOME=../elsewhere glovebox import - --workspace ../imported`);
  expect(await say('replay', id(), '--workspace', '../again')).toContain('Every result is the same.');
  for (const folder of ['fork', 'imported', 'again']) {
    expect(['a', 'bin'].map((name) => readFileSync(`${box.root}/${folder}/${name}`))).toEqual(
      ['a', 'bin'].map(box.bytes),
    );
  }

  expect(await glovebox(box, 'rewind', id(), '--to', '1')).toMatchObject({
    code: 2,
    stdout: expect.stringContaining('revert    a'),
  });
  expect(box.has('bin')).toBe(true);
  await say('rewind', id(), '--to', '#1', '--yes');
  expect([box.text('a'), box.has('bin')]).toEqual(['one\n', false]);
  expect(() => shell(`glovebox log ${id()} --json >/dev/full`)).toThrow('could not be written');
});

test("an imported conversation goes on with the user's own model and policy", async () => {
  const box = scratch();
  const { id } = await runScript(box, []);
  await glovebox(box, 'export', id(), '-o', '../c.glovebox');
  const copy = (await glovebox(box, 'import', '../c.glovebox')).stdout.trim();
  expect((await glovebox(box, 'resume', copy, 'More.')).stderr).toContain('No model is set');
  const mine = await scriptedModel([]);
  const env = { LLM_MODEL: 'openai/gpt-4o', LLM_BASE_URL: mine.url };
  expect((await start(box, ['resume', copy, 'More.'], { env }).done).code).toBe(0);
  expect(mine.requests[0].raw).toContain('Do the task.');
});

test("after a change of provider, that provider's own key is used, also on later resumes", async () => {
  const box = scratch();
  box.env.GROQ_API_KEY = 'made-up-groq-key';
  const { id } = await runScript(box, []);
  const other = await scriptedModel([]);
  await glovebox(box, 'resume', id(), 'More.', ...modelFlags(other, 'groq/llama'));
  await glovebox(box, 'resume', id(), 'And more.');
  expect(other.requests.map(({ headers }) => headers.authorization)).toEqual(Array(2).fill('Bearer made-up-groq-key'));
});
