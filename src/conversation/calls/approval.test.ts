import { expect, test } from 'vitest';
import { until } from '../../../test/support/cli.js';
import { converse } from '../../../test/support/conversation.js';
import { scratch } from '../../../test/support/scratch.js';
import { call, say, scriptedModel, sh, together } from '../../../test/support/scripted-model.js';
import {
  confirmAlways,
  confirmNever,
  confirmRisky,
  ensemble,
  Home,
  Model,
  modelAnalyzer,
  patternAnalyzer,
} from '../../index.js';

const always = { confirmation: confirmAlways() };
const never = () => new Promise(() => {});

test('nothing runs before approval, and the action runs once after it, under another owner', async () => {
  const box = scratch();
  const scene = await converse(box, [sh('echo x >> f')], always);
  expect(await scene.run()).toMatchObject({ status: 'waiting', request: { action: { command: 'echo x >> f' } } });
  await scene.reopen();
  expect((await scene.run()).status).toBe('waiting');
  expect(box.has('f')).toBe(false);
  await scene.conversation.approve();
  await expect(scene.conversation.approve()).rejects.toThrow('No action waits');
  await scene.reopen();
  expect((await scene.run()).status).toBe('finished');
  expect(box.text('f')).toBe('x\n');
  expect(scene.ofType('approval_requested')).toHaveLength(1);
});

test('an approval covers one call, and a rejection skips the rest of its reply', async () => {
  const box = scratch();
  const answers = [true, { approved: false, reason: 'Not b.' }];
  const { run, model } = await converse(box, [together(sh('touch a'), sh('touch b'), sh('touch c'))], always);
  expect((await run({ approve: () => answers.shift() })).status).toBe('finished');
  expect(['a', 'b', 'c'].map(box.has)).toEqual([true, false, false]);
  expect(model.results.slice(1)).toEqual([expect.stringContaining('Not b.'), expect.stringContaining('not run')]);
});

test('an approved command runs in the directory that was shown, or not at all', async () => {
  const box = scratch({ 'sub/data': '', data: '' });
  const scene = await converse(box, [sh('cd sub'), sh('rm -rf data'), sh('rm -rf data')], {
    confirmation: confirmNever({ rules: { ask: ['rm'] } }),
  });
  expect((await scene.run()).request.directory).toBe(box.path('sub'));
  // Another terminal has other variables.
  await (await scene.reopen({ env: { ...box.env, PATH: `${box.env.PATH}:/usr/sbin`, LANG: 'C' } })).approve();
  await scene.run();
  expect([box.has('sub/data'), box.has('data')]).toEqual([false, true]);

  await scene.conversation.close();
  box.sh('rmdir sub');
  await (await scene.reopen()).approve();
  await scene.run();
  expect(box.has('data')).toBe(true);
  expect(scene.model.results.at(-1)).toContain('was to run in');
});

test('an answer from another process settles a question that is being asked, and a late one is refused', async () => {
  const box = scratch();
  const { run, conversation, ofType } = await converse(box, [sh('touch a'), sh('touch b')], always);
  const signals = [];
  const result = run({ approve: (_request, { signal }) => signals.push(signal) && never() });
  await using home = await Home.open({ env: box.env });
  await until(() => signals.length === 1);
  const { seq } = await home.answer(conversation.id, true);
  await until(() => signals.length === 2);
  expect(signals[0].aborted).toBe(true);
  await expect(home.answer(conversation.id, true, { seq })).rejects.toThrow('no longer');
  await home.setConfirmation(conversation.id, confirmNever());
  expect((await result).status).toBe('finished');
  expect([box.has('a'), box.has('b'), ofType('approval').length]).toEqual([true, true, 1]);
});

test('a stop while asking keeps the question', async () => {
  const box = scratch();
  const { run } = await converse(box, [sh('touch a')], always);
  const stop = new AbortController();
  const approve = () => stop.abort() ?? never();
  expect(await run({ signal: stop.signal, approve })).toMatchObject({
    status: 'interrupted',
    request: { risk: 'low' },
  });
  await run({ approve: () => true });
  expect(box.has('a')).toBe(true);
});

test('a policy that is tightened mid-run holds for the next action, and a new deny rule beats an approval', async () => {
  const box = scratch();
  const tighten = async () => {
    await scene.conversation.setConfirmation(confirmAlways());
    return sh('touch a');
  };
  const scene = await converse(box, [tighten]);
  expect((await scene.run()).status).toBe('waiting');
  await scene.conversation.approve();
  await scene.reopen({ confirmation: confirmNever({ rules: { deny: ['touch'] } }) });
  await scene.run();
  expect(box.has('a')).toBe(false);
  expect(scene.model.results[0]).toContain('forbids');
});

test('thinking and finishing never ask, and anything but a clear answer is no approval', async () => {
  const box = scratch();
  const { run } = await converse(box, [call('think', { thought: 'Hm.' }), sh('touch a')], always);
  expect(await run({ approve: () => 'yes' })).toMatchObject({
    status: 'failed',
    request: { action: { command: 'touch a' } },
  });
  expect(box.has('a')).toBe(false);
});

test("a model's rating counts in the cost, and a resume cannot drop it unnoticed", async () => {
  const box = scratch();
  const usage = { prompt_tokens: 1_000_000, completion_tokens: 0 };
  const rater = await scriptedModel([{ ...say('{"risk":"high","reason":"It looks odd."}'), usage }]);
  const analyzer = ensemble([
    patternAnalyzer(),
    modelAnalyzer(new Model('openai/gpt-4o-mini', { baseUrl: rater.url, env: box.env })),
  ]);
  const scene = await converse(box, [sh('ls')], { confirmation: confirmRisky(), analyzer });
  const { request, metrics } = await scene.run();
  expect(request).toMatchObject({ risk: 'high', reason: 'It looks odd.' });
  expect(metrics.byModel['openai/gpt-4o-mini'].cost).toBeCloseTo(0.15);
  expect(metrics.cost).toBeCloseTo(0.15 + metrics.byModel['openai/gpt-4o'].cost);
  await expect(scene.reopen()).rejects.toThrow('Give `analyzer` again');
});

test('ratings stop at the budget, also within one reply', async () => {
  const box = scratch();
  const rating = { ...say('{"risk":"low","reason":"Fine."}'), usage: { prompt_tokens: 40_000, completion_tokens: 0 } };
  const rater = await scriptedModel(Array(9).fill(rating));
  const analyzer = modelAnalyzer(new Model('openai/gpt-4o', { baseUrl: rater.url, env: box.env }));
  const turn = together(...Array.from({ length: 9 }, (_, k) => sh(`echo ${k}`)));
  const { run } = await converse(box, [turn], { confirmation: confirmRisky(), analyzer, limits: { budget: 0.2 } });
  expect([(await run()).status, rater.requests.length]).toEqual(['limit', 2]);
});

test('neither the callback nor a listener can change what runs', async () => {
  const box = scratch();
  const { run, conversation } = await converse(box, [sh('touch shown')], always);
  const tamper = ({ action = {} }) => Boolean(Object.assign(action, { command: 'touch other' }));
  conversation.on('event', tamper);
  await run({ approve: tamper });
  expect(['shown', 'other'].map(box.has)).toEqual([true, false]);
});
