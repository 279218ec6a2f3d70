import { describe, expect, test } from 'vitest';
import { glovebox, modelFlags, runScript, until } from './support/cli.js';
import { scratch } from './support/scratch.js';
import { edit, say, scriptedModel, sh } from './support/scripted-model.js';
import { atTerminal } from './support/terminal.js';

const WAIT = 'touch started; until [ -e go ]; do sleep .05; done';
const [ESC, CTRL_C, CTRL_D, UP] = ['\x1b', '\x03', '\x04', '\x1b[A'];

describe('approvals at a terminal', () => {
  test('the whole action is shown, and yes, a reason and keys typed too early each do the right thing', async () => {
    const box = scratch();
    const long = Array.from({ length: 200 }, (_, k) => `line ${k}`).join('\n');
    const model = await scriptedModel([sh(WAIT), edit('create', 'a', { file_text: `${long}\u202e` })]);
    const { see, type, done } = atTerminal(box, ['run', 'Go.', '--confirm', 'always', ...modelFlags(model)]);
    await see('Run it?');
    type('y\r');
    await until(() => box.has('started'));
    type('y\r');
    await see('y\n');
    box.write('go', '');
    await see('+line 100\n');
    await see('<U+202E>');
    await see('Run it?');
    type('Too long.\r');
    expect(await done).toBe(0);
    expect([box.has('a'), model.results[1]]).toEqual([false, expect.stringContaining('Too long.')]);
  });

  test.each([
    ['Ctrl-C', CTRL_C],
    ['Ctrl-D', CTRL_D],
  ])('%s keeps the question, and another process can answer an open one', async (_name, key) => {
    const box = scratch();
    const model = await scriptedModel([sh('echo x >> f')]);
    const first = atTerminal(box, ['run', 'Go.', '--confirm', 'always', ...modelFlags(model)]);
    await first.see('Run it?');
    first.type(key);
    expect(await first.done).toBe(130);
    const [id] = /[0-9a-f]{12}/.exec(first.screen());
    const second = atTerminal(box, ['resume', id]);
    await second.see('$ echo x >> f');
    await second.see('Run it?');
    expect((await glovebox(box, 'resume', id, '--approve')).code).toBe(0);
    expect([await second.done, box.text('f')]).toEqual([0, 'x\n']);
  });

  test('a rewind shows its plan and asks', async () => {
    const box = scratch();
    const { id } = await runScript(box, [sh('touch made')]);
    for (const [answer, isKept] of [
      ['', true],
      ['y', false],
    ]) {
      const { see, type, done } = atTerminal(box, ['rewind', id(), '--to', '1']);
      await see('remove    made');
      await see('Rewind?');
      type(`${answer}\r`);
      expect([await done, box.has('made')]).toEqual([0, isKept]);
    }
  });
});

describe('chat', () => {
  test('messages, one mid-run, Esc, a change of model, a paste, and history in the next chat', async () => {
    const box = scratch();
    const first = await scriptedModel([sh(WAIT), sh('touch sleeping; sleep 99')]);
    const second = await scriptedModel([say('Another voice.')]);
    const { see, type, done, screen } = atTerminal(box, ['chat', ...modelFlags(first)]);
    await see('> ');
    type('Start here.\r');
    await until(() => box.has('started'));
    type('Use tabs.\r');
    await see('before its next step');
    box.write('go', '');
    await until(() => box.has('sleeping'));
    expect(first.requests[1].body.messages.at(-1).content).toBe('Use tabs.');
    type(ESC);
    await see('Interrupted');
    await see('> ');
    type(`/model openai/gpt-4o-mini ${second.url}\r`);
    await see('The model is now');
    await see('> ');
    type('\x1b[200~Two\rlines\x1b[201~\r');
    await see('Another voice.');
    await see('> ');
    expect(second.requests[0].body.messages.at(-1).content).toBe('Two\nlines');
    expect([second.violations, second.requests[0].raw.includes('Start here.')]).toEqual([[], true]);
    for (const [command, words] of [
      ['/cost', 'openai/gpt-4o-mini'],
      ['/diff', 'b/sleeping'],
      ['/nonsense', 'no command'],
    ]) {
      type(`${command}\r`);
      await see(words);
      await see('> ');
    }
    type(CTRL_D);
    expect(await done).toBe(0);

    const again = atTerminal(box, ['chat', /[0-9a-f]{12}/.exec(screen())[0]]);
    await again.see('Another voice.');
    await again.see('> ');
    again.type(`${UP}\r`);
    await again.see('Finished');
    expect(second.requests[1].body.messages.at(-1).content).toBe('Use tabs.');
  });

  test('it asks for approvals, and the policy can change at the question', async () => {
    const box = scratch();
    const model = await scriptedModel([sh('touch a'), sh('touch b'), sh('touch c')]);
    const { see, type, done } = atTerminal(box, ['chat', '--confirm', 'always', ...modelFlags(model)]);
    await see('> ');
    type('Go.\r');
    await see('Run it?');
    type('n\r');
    await see('$ touch b');
    await see('Run it?');
    type('/confirm never\r');
    await see('Finished');
    expect(['a', 'b', 'c'].map(box.has)).toEqual([false, true, true]);
    await see('> ');
    type('/exit\r');
    expect(await done).toBe(0);
  });

  test('one with no message leaves nothing behind, and one with no terminal is refused', async () => {
    const box = scratch();
    const flags = modelFlags(await scriptedModel([]));
    const { see, type, done } = atTerminal(box, ['chat', ...flags]);
    await see('> ');
    type(CTRL_C);
    expect([await done, (await glovebox(box, 'list', '--json')).stdout]).toEqual([0, '']);
    expect(await glovebox(box, 'chat', ...flags)).toMatchObject({
      code: 2,
      stderr: expect.stringContaining('needs a terminal'),
    });
  });
});
