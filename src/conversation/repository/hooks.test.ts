import { describe, expect, test } from 'vitest';
import { glovebox, modelFlags, runScript, start, until } from '../../../test/support/cli.js';
import { converse } from '../../../test/support/conversation.js';
import { scratch } from '../../../test/support/scratch.js';
import { call, edit, say, scriptedModel, sh, together } from '../../../test/support/scripted-model.js';
import { confirmAlways, confirmNever } from '../../index.ts';
import { parseHooks } from './hooks-file.ts';

const on = (matcher, ...hooks) => [{ matcher, hooks: hooks.map((hook) => (hook.command ? hook : { command: hook })) }];
const withHooks = (hooks, files = {}) => scratch({ '.openhands/hooks.json': JSON.stringify(hooks), ...files });
const withSetup = (script) => scratch({ '.openhands/setup.sh': script });
const texts = (scene, type) => scene.ofType(type).map(({ text }) => text);
const finish = call('finish', { message: 'Done.' });

describe('the set-up script', () => {
  test('runs once, in the sandbox, before the first request, and only its exports last', async () => {
    const box = withSetup(
      '\ufeffset -euo pipefail\r\nexport MADE=$((6*7))\r\nls ~/notes || echo ran >> count\r\ncd /tmp\r\n',
    );
    box.write('../home/notes', '');
    const first = () => sh(`echo ${box.has('count')} $MADE $NOT_SET $PWD; false | true`);
    const scene = await converse(box, [first, say('Done.'), sh('echo $MADE')]);
    await scene.run();
    await (await scene.reopen()).send('Again.');
    await scene.run();
    expect(scene.model.results).toEqual([`true 42 ${box.workspace}\n[exit code 0]`, expect.stringContaining('\n42\n')]);
    expect(box.text('count')).toBe('ran\n');
    expect(scene.ofType('action')[0]).toMatchObject({ source: 'environment', action: { hook: 'Setup' } });
  });

  test('that fails, or ends the shell, is reported to both and stops nothing', async () => {
    const box = withSetup('export EARLY=1; cd /tmp; read answer; echo no such package; exit 3');
    const scene = await converse(box, [sh('echo $EARLY $PWD')]);
    expect((await scene.run()).status).toBe('finished');
    expect(scene.model.requests[0].body.messages.at(-1).content).toMatch(
      /script failed.*no such package.*exit code 3/s,
    );
    expect(texts(scene, 'warning')).toEqual([expect.stringContaining('set-up script failed')]);
    expect(scene.model.results).toEqual([`1 ${box.workspace}\n[exit code 0]`]);
  });

  test('is not run again after a crash, but is after a rewind, and in a fork', async () => {
    const box = withSetup('echo ran >> ~/count; wc -l < ~/count; [ -e ~/begun ] || { touch begun ~/begun; sleep 99; }');
    const model = await scriptedModel([]);
    const { child, output, done } = start(box, ['run', 'Do it.', ...modelFlags(model)]);
    await until(() => box.has('begun') && output.stdout.includes('Set-up: '));
    child.kill('SIGKILL');
    await done;
    const setups = (events) => events.filter(({ action }) => action?.hook === 'Setup').length;
    expect(setups((await glovebox(box, 'resume', output.id(), '--json')).events())).toBe(0);
    expect(model.requests[0].body.messages.at(-1).content).toContain('was cut off');

    box.write('.openhands/setup.sh', 'true');
    const scene = await converse(box, []);
    await scene.run();
    const home = await scene.leave();
    const fork = await home.fork(scene.conversation.id, { workspace: `${box.root}/fork` });
    await home.send(fork.id, 'Go on.');
    expect(setups((await glovebox(box, 'resume', fork.id, '--json')).events())).toBe(1);
    await home.rewind(scene.conversation.id, scene.ofType('message')[0].seq);
    await scene.reopen();
    await scene.run();
    expect(setups(scene.events)).toBe(2);
  });

  test('that awaits approval when plan mode is turned on is kept for later', async () => {
    const box = withSetup('touch ran');
    const scene = await converse(box, [], { confirmation: confirmAlways() });
    expect((await scene.run()).status).toBe('waiting');
    await scene.reopen({ plan: true, confirmation: confirmNever() });
    expect((await scene.run()).status).toBe('finished');
    expect(scene.ofType('action')).toEqual([]);
    await (await scene.reopen({ plan: false })).send('Do it.');
    await scene.run();
    expect(box.has('ran')).toBe(true);
  });

  test('waits while plan mode is on, and is not run with --hooks off', async () => {
    const box = withHooks({ Stop: on('*', 'exit 2') }, { '.openhands/setup.sh': 'touch ran' });
    await runScript(box, [], { args: ['--hooks', 'off'] });
    const scene = await converse(box, []);
    await scene.conversation.setPlan(true);
    expect((await scene.run()).status).toBe('finished');
    expect([box.has('ran'), scene.ofType('action')]).toEqual([false, []]);
    await scene.conversation.setPlan(false);
    await scene.conversation.send('Do it.');
    await scene.run();
    expect(box.has('ran')).toBe(true);
  });
});

test('a pre-commit script is said not to run, unless a hook calls it', async () => {
  const files = { '.openhands/pre-commit.sh': 'true' };
  const warnings = async (box) => {
    const scene = await converse(box, []);
    await scene.run();
    return texts(scene, 'warning');
  };
  expect(await warnings(scratch(files))).toEqual([expect.stringMatching(/pre-commit\.sh is not run.*Stop hook/)]);
  expect(await warnings(withHooks({ Stop: on('*', 'sh .openhands/pre-commit.sh') }, files))).toEqual([]);
});

describe('a hook', () => {
  test('is told of the call and its result, and runs between the calls of one reply', async () => {
    const note = 'cat >> seen; echo $OPENHANDS_EVENT_TYPE $OPENHANDS_TOOL_NAME $OPENHANDS_PROJECT_DIR >> order';
    const box = withHooks({ hooks: { pre_tool_use: on('/term.*/', note), PostToolUse: on('terminal|x', note) } });
    const turns = [together(sh('echo one >> order; cd /; echo out'), edit('view', 'order'))];
    const scene = await converse(box, turns);
    await scene.run();
    expect(box.text('order')).toBe(
      `PreToolUse terminal ${box.workspace}\none\nPostToolUse terminal ${box.workspace}\n`,
    );
    expect(scene.model.results[1]).toContain('PostToolUse');
    const common = { tool_input: turns[0].calls[0].args, session_id: scene.conversation.id, message: null };
    expect(
      box
        .text('seen')
        .trim()
        .split('\n')
        .map((line) => JSON.parse(line)),
    ).toMatchObject([
      { ...common, event_type: 'PreToolUse', tool_response: null },
      { ...common, tool_response: { exit_code: 0, content: [{ text: scene.model.results[0] }] } },
    ]);
    expect(scene.model.requests[1].body.messages.map(({ role }) => role).join()).toBe(
      'system,user,assistant,tool,tool',
    );
  });

  test.each([
    'echo "Not $((6*7))." >&2; exit 2',
    `echo '{"decision": "deny", "reason": "Not 42."}'`,
    `echo '{"continue": false, "reason": "Not 42."}'`,
  ])('blocks a call with %s', async (command) => {
    const box = withHooks({ PreToolUse: on('terminal', command, 'touch second') });
    const scene = await converse(box, [together(sh('touch made'), edit('create', 'made', { file_text: '' }))]);
    await scene.run();
    expect(scene.model.results).toEqual([
      expect.stringMatching(/hook blocked.*Not 42\.$/),
      expect.stringContaining('not run'),
    ]);
    expect([box.has('made'), box.has('second')]).toEqual([false, false]);
  });

  test('that fails, hangs, floods or is async blocks nothing, and is bounded', async () => {
    const hooks = ['exit 1', { command: 'sleep 99', timeout: 0.2 }, 'yes', { command: 'exit 2', async: true }];
    const box = withHooks({ PreToolUse: on('', ...hooks, 'sleep 99 &') });
    const scene = await converse(box, [sh('touch made')]);
    await scene.run();
    expect(box.has('made')).toBe(true);
    expect(texts(scene, 'warning')).toHaveLength(4);
    const [, late, flood] = texts(scene, 'observation');
    expect(late).toBe('[It was stopped after 0.2s.]');
    expect(flood).toContain('stopped for printing');
    expect(flood.length).toBeLessThan(11_000);
  });

  test('may leave a large input unread, or take the sandbox down with it', async () => {
    const box = withHooks({ PreToolUse: on('file_editor', 'true', 'kill -9 $PPID; sleep 99') });
    const scene = await converse(box, [edit('create', 'made', { file_text: 'x'.repeat(2_000_000) })], {
      modelOptions: { contextWindow: 10_000_000 },
    });
    expect((await scene.run()).status).toBe('finished');
    expect(texts(scene, 'observation').slice(0, 2)).toEqual(['[exit code 0]', expect.stringContaining('was lost')]);
    expect(box.bytes('made').length).toBe(2_000_000);
  });

  test('can tell the agent things, with secrets masked, and hold back a finish in the same reply', async () => {
    const context = (text) => `echo "{\\"additionalContext\\": \\"${text}\\"}"`;
    const box = withHooks({
      SessionStart: on('*', context('Hi\u202e $TOKEN')),
      UserPromptSubmit: on('*', `grep -q 'Do the task' && ${context('Asked.')}`),
      PostToolUse: on('*', 'echo Lint fails. >&2; exit 2'),
    });
    const scene = await converse(box, [together(sh('true'), finish), finish], {
      secrets: { TOKEN: 'made-up-token-1' },
    });
    expect(await scene.run()).toMatchObject({ status: 'finished', metrics: { steps: 2 } });
    expect(texts(scene, 'notice').join('\n')).toMatch(/Hi<U\+202E> <secret:TOKEN>.*Asked\..*Lint fails\./s);
    expect(JSON.stringify(scene.events)).not.toContain('made-up-token-1');
    expect(scene.model.violations).toEqual([]);
  });

  test('on Stop sends the agent back to work, three times at most, and not when it is blocked', async () => {
    const box = withHooks({ Stop: on('*', '[ -e fixed ] || { echo Not fixed. >&2; exit 2; }') });
    const blocked = call('finish', { message: 'No.', outcome: 'blocked' });
    const scene = await converse(box, [finish, say('Done.'), finish, blocked, finish, sh('touch fixed')]);
    expect(await scene.run()).toMatchObject({ status: 'unverified', metrics: { steps: 3 } });
    expect(scene.model.requests[1].body.messages.at(-1).content).toContain('Not fixed.');
    expect((await scene.run()).status).toBe('blocked');
    expect(await scene.run()).toMatchObject({ status: 'finished', metrics: { steps: 3 } });
    await scene.run();
    expect(scene.ofType('hooks_due')).toHaveLength(5);
  });

  test('that a stop cuts short lets nothing by', async () => {
    const slowOnce = (mark) => `[ -e ${mark} ] || { touch ${mark}; sleep 99; }`;
    const box = withHooks({ PreToolUse: on('terminal', slowOnce('a')), Stop: on('*', slowOnce('b')) });
    const scene = await converse(box, [sh('touch made')]);
    for (const mark of ['a', 'b']) {
      const stop = new AbortController();
      const result = scene.run({ signal: stop.signal });
      await until(() => box.has(mark));
      stop.abort();
      expect((await result).status).toBe('interrupted');
      await scene.reopen();
    }
    expect((await scene.run()).status).toBe('finished');
    expect(box.has('made')).toBe(false);
    expect(scene.ofType('hooks_due').map(({ hook }) => hook)).toEqual(['PreToolUse', 'Stop', 'Stop']);
  });

  test('waits for approval like any command, across owners, and cannot approve a call', async () => {
    const allow = `echo ran >> count; echo '{"decision": "allow"}'`;
    const box = withHooks({ PreToolUse: on('terminal', allow), Stop: on('*', 'touch stopped') });
    const scene = await converse(box, [sh('touch made')], { confirmation: confirmAlways() });
    const asked = [];
    for (let result = await scene.run(); result.status !== 'finished'; result = await scene.run()) {
      asked.push(result.request.action.command);
      const conversation = await scene.reopen();
      await (result.request.action.hook ? conversation.approve() : conversation.reject());
    }
    expect(asked).toEqual([allow, 'touch made', 'touch stopped']);
    expect([box.text('count'), box.has('made'), box.has('stopped')]).toEqual(['ran\n', false, true]);
  });

  test("meets the user's rules, and does not replace the user's own hooks", async () => {
    const own = JSON.stringify({ PreToolUse: on('*', '! grep -q forbidden || exit 2') });
    const box = withHooks({ PreToolUse: on('*', 'mkdir denied') }, { '../home/.openhands/hooks.json': own });
    const confirmation = confirmNever({ rules: { deny: ['mkdir'] } });
    const scene = await converse(box, [sh('touch forbidden'), sh('touch made')], { confirmation });
    await scene.run();
    expect(['denied', 'forbidden', 'made'].map(box.has)).toEqual([false, false, true]);
    expect(texts(scene, 'warning')).toEqual([expect.stringContaining('`mkdir denied` was refused')]);
  });

  test('does not hide an agent that goes in circles', async () => {
    const box = withHooks({ PostToolUse: on('*', 'echo $RANDOM x$RANDOM') });
    expect((await (await converse(box, Array(10).fill(sh('false')))).run()).status).toBe('stuck');
  });
});

test.each([
  ['{"Stop": [', /is not JSON.*line 1/, 0],
  ['[]', /all hooks are skipped/, 0],
  [{ Finish: [] }, /"Finish" is skipped/, 1],
  [{ Stop: {} }, /Stop is skipped/, 1],
  [{ Stop: on('*', { type: 'prompt', command: 'x' }) }, /Only hooks of the type "command"/, 1],
  [{ Stop: on('*', { command: 'x', timeout: 1e9 }) }, /timeout.*3600/, 1],
  [{ PreToolUse: on('(', 'x') }, /not a regular expression/, 1],
  [{ PreToolUse: on(`${'.*'.repeat(400)}!`, 'x') }, /far too slow/, 1],
])('a wrong part of hooks.json is named, and the rest holds: %#', (given, why, left) => {
  const text =
    typeof given === 'string' ? given : `\ufeff${JSON.stringify({ ...given, PostToolUse: on('*', 'true') })}\r\n`;
  const warnings = [];
  const hooks = parseHooks(Buffer.from(text), 'hooks.json', '/', (warning) => warnings.push(warning));
  expect(hooks.filter(({ matches }) => matches('task_tracker'))).toHaveLength(left);
  expect(warnings).toEqual([expect.stringMatching(why)]);
});
