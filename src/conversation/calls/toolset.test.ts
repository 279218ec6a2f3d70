import { expect, test } from 'vitest';
import { glovebox, runScript } from '../../../test/support/cli.js';
import { scratch } from '../../../test/support/scratch.js';
import { call } from '../../../test/support/scripted-model.js';
import { delegate, team, viewOf } from '../../../test/support/team.js';

test('--disable-tool takes a tool from the agent and its sub-agents, and holds on resume until it is lifted', async () => {
  const box = scratch({ '.agents/agents/tester.md': 'Test things.' });
  const main = [call('ipython', { code: '1' }), delegate('Help.'), delegate('Look.', 'browser')];
  const args = ['--json', '--disable-tool', 'Browser', '--disable-tool', 'ipython'];
  const { id, model } = await runScript(box, team({ main, 'Help.': [] }), { args });
  const offered = (task?: string) =>
    viewOf(model, task).tools.filter((name) => ['ipython', 'browser', 'delegate'].includes(name));
  expect([offered(), offered('Help.')]).toEqual([['delegate'], ['delegate']]);
  expect(viewOf(model).results).toEqual(
    ['no tool "ipython"', 'done', 'no browser tool'].map((text) => expect.stringContaining(text)),
  );
  expect(viewOf(model).system).toContain('tester');

  await glovebox(box, 'resume', id(), 'Again.', '--disable-tool', 'delegate');
  expect(offered()).toEqual([]);
  expect(viewOf(model).system).not.toContain('tester');
  await glovebox(box, 'resume', id(), 'Again.', '--disable-tool', 'none');
  expect(offered()).toEqual(['ipython', 'browser', 'delegate']);
});

test.each(['python', 'finish'])('--disable-tool %s is refused, with the names that would do', async (name) => {
  const { stderr } = await runScript(scratch(), [], { args: ['--disable-tool', name], code: 2 });
  expect(stderr).toMatch(/no tool that can be disabled.*ipython, browser/);
});
