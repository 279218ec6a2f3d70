import { expect, test } from 'vitest';
import { converse } from '../../../test/support/conversation.js';
import { scratch } from '../../../test/support/scratch.js';
import { call, edit, fail, say, scriptedModel, sh, together } from '../../../test/support/scripted-model.js';
import { confirmNever, Model, maskingCondenser, summarizingCondenser } from '../../index.js';

/** About 1,500 tokens a step. */
const chatter = (count) => Array.from({ length: count }, (_, k) => sh(`seq ${k + 1}000 ${k + 1}999`));
const quiet = (count) => Array.from({ length: count }, (_, k) => sh(`echo ${k}`));
const small = { modelOptions: { contextWindow: 12_000 }, window: 12_000, aside: say('Notes so far.') };
const condensers = ({ ofType }) => new Set(ofType('condensation').map(({ condenser }) => condenser));

test('a long run stays inside the window, keeps what the user said, and changes its prefix only when it condenses', async () => {
  const said = 'Keep\ttabs,  and "quotes". 😀';
  const interject = async () => {
    await scene.conversation.send(said);
    return edit('create', 'made.txt', { file_text: 'x' });
  };
  const scene = await converse(scratch(), [interject, ...chatter(20)], small);
  const { status, metrics } = await scene.run();
  const { requests, asides, overflows, violations } = scene.model;
  expect([status, overflows, violations]).toEqual(['finished', 0, []]);
  for (const { body } of requests.slice(1)) {
    expect(body.messages.map(({ content }) => content)).toEqual(expect.arrayContaining(['Do the task.', said]));
  }
  const sent = requests.map(({ body }) => JSON.stringify(body.messages).slice(0, -1));
  const breaks = sent.filter((text, index) => !text.startsWith(sent[index - 1] ?? ''));
  expect(breaks).toHaveLength(asides.length);
  expect(asides[0].raw).toContain('seq 1000 1999');
  expect(asides[1].raw).toContain('Notes so far.');
  expect(sent.at(-1)).toMatch(/Notes so far.*changed with the editor.*made\.txt/);
  expect(metrics.calls).toBe(requests.length + asides.length);
});

test('the number of events triggers it too, and the first ones stay', async () => {
  const condenser = summarizingCondenser({ maxSize: 12, keepFirst: 3 });
  const scene = await converse(scratch(), quiet(14), { condenser, aside: say('Notes.') });
  await scene.run();
  const lengths = scene.model.requests.map(({ body }) => body.messages.length);
  expect(Math.max(...lengths)).toBeLessThanOrEqual(12 + 5);
  expect(scene.model.requests.at(-1).raw).toMatch(/echo 0.*Notes\./);
  expect(scene.model.requests.at(-1).raw).not.toContain('echo 2');
});

test('a window smaller than announced is learnt from one refusal, also for the next owner', async () => {
  const scene = await converse(scratch(), chatter(24), { ...small, modelOptions: {}, limits: { iterations: 12 } });
  await scene.run();
  await scene.reopen({ limits: { iterations: null } });
  expect((await scene.run()).status).toBe('finished');
  expect(scene.model.overflows).toBe(1);
});

test.each([
  ['refuses', fail(400, { message: 'No.', type: 'invalid_request_error' })],
  ['says nothing', say('')],
])('when the summariser %s, old results are masked', async (_name, aside) => {
  const scene = await converse(scratch(), chatter(10), { ...small, aside });
  expect((await scene.run()).status).toBe('finished');
  expect(condensers(scene)).toEqual(new Set(['mask']));
  expect(scene.ofType('warning')[0].text).toContain('"summary" failed');
  expect(scene.model.overflows).toBe(0);
});

test('masking needs no model, and gives way to an outline when the calls themselves are the bulk', async () => {
  const writes = Array.from({ length: 10 }, (_, k) => edit('create', `f${k}`, { file_text: 'text '.repeat(1200) }));
  const scene = await converse(scratch(), [...chatter(8), ...writes], { ...small, condenser: maskingCondenser() });
  expect((await scene.run()).status).toBe('finished');
  expect([scene.model.asides.length, scene.model.overflows]).toEqual([0, 0]);
  expect(condensers(scene)).toEqual(new Set(['mask', 'outline']));
});

test('a last step that is larger than the window is masked too', async () => {
  const scene = await converse(scratch(), [together(...chatter(10))], small);
  expect((await scene.run()).status).toBe('finished');
  expect(scene.model.overflows).toBe(0);
  expect(scene.model.requests[1].raw).toContain('hidden to save room');
});

test('when nothing is left to condense, the run stops and says why', async () => {
  const scene = await converse(scratch(), [], small);
  await scene.conversation.send('word '.repeat(12_000));
  expect(await scene.run()).toMatchObject({ status: 'failed', message: expect.stringContaining('never condensed') });
  expect(scene.model.overflows).toBe(1);
});

test('the budget counts the summaries', async () => {
  const aside = { text: 'Notes.', usage: { prompt_tokens: 400_000, completion_tokens: 0 } };
  const scene = await converse(scratch(), chatter(20), { ...small, aside, limits: { budget: 1 } });
  expect((await scene.run()).status).toBe('limit');
  expect(scene.events.slice(-8).map(({ type }) => type)).toContain('model_call');
  expect(scene.model.asides).toHaveLength(1);
});

test("a condenser of one's own is given whole steps, and its summary is bounded", async () => {
  const given = [];
  const condense = (older) => given.push(older) && 'z'.repeat(100_000);
  const scene = await converse(scratch(), chatter(10), {
    ...small,
    condenser: { name: 'mine', maxSize: null, keepFirst: 0, condense },
  });
  expect((await scene.run()).status).toBe('finished');
  expect([given[0][0].role, given[0].at(-1).role]).toEqual(['assistant', 'tool']);
  expect(scene.model.overflows).toBe(0);
});

test('recall finds what was condensed away, and shows it whole', async () => {
  const byNumber = ({ results }) => call('recall', { query: /#\d+(?= observation)/.exec(results.at(-1))[0] });
  const turns = [
    sh('seq 500; echo "Needle $((6*7))"; seq 500'),
    ...chatter(8),
    call('recall', { query: 'needle 42' }),
    byNumber,
  ];
  const scene = await converse(scratch(), [...turns, call('recall', { query: 'haystack' })], small);
  await scene.run();
  expect(scene.model.requests[9].raw).not.toContain('Needle 42');
  const [found, whole, none] = scene.model.results.slice(-3);
  expect(found.split('\n\n')[1]).toContain('Needle 42');
  expect(whole).toMatch(/^#\d+ observation:\n1\n2\n[\s\S]*500\n\[exit code 0\]$/);
  expect(none).toContain('Nothing');
});

test('a last step of more events than the limit is no endless loop', async () => {
  const scene = await converse(scratch(), [...quiet(2), together(...quiet(9))], {
    condenser: maskingCondenser({ maxSize: 8 }),
  });
  expect((await scene.run()).status).toBe('finished');
  expect(scene.ofType('condensation')).toHaveLength(1);
});

test("a fallback's small window is not held against the first model", async () => {
  const box = scratch();
  const second = await scriptedModel([], { window: 5000, aside: say('Notes.') });
  const fallback = new Model('openai/gpt-4o-mini', { baseUrl: second.url, env: box.env });
  const turns = [...chatter(4), fail(500, { message: 'Down.' }), ...chatter(6)];
  const scene = await converse(box, turns, { aside: say('Notes.'), modelOptions: { retries: 0, fallback } });
  await scene.run();
  expect(second.overflows).toBe(1);
  await (await scene.reopen()).send('More.');
  await scene.run();
  expect([scene.model.requests.length, scene.model.asides.length]).toEqual([12, 0]);
});

test('the reason for a rejection outlasts the step that it was about', async () => {
  const confirmation = confirmNever({ rules: { ask: ['touch'] } });
  const scene = await converse(scratch(), [sh('touch a'), ...chatter(10)], { ...small, confirmation });
  await scene.run({ approve: () => ({ approved: false, reason: 'Never touch a.' }) });
  expect(scene.model.requests.at(-1).raw).toMatch(/Never touch a\..*Notes so far/);
  expect(scene.model.violations).toEqual([]);
});
