import { describe, expect, test } from 'vitest';
import * as z from 'zod';
import { converse } from '../../test/support/conversation.js';
import { scratch } from '../../test/support/scratch.js';
import { call, edit, fail, say, sh, together } from '../../test/support/scripted-model.js';
import { Conversation, callTool, defaultTools, defineTool, Home, UsageError } from '../index.js';

const steps = (count) => Array.from({ length: count }, (_, k) => sh(`echo ${k} >> steps`));
const raw = (name, text, more) => ({ calls: [{ name, raw: text }], ...more });
const never = () => new Promise(() => {});

describe('a run', () => {
  test('its events tell the story, and are what the log holds', async () => {
    const { run, events, conversation } = await converse(scratch(), [
      sh('true'),
      call('finish', { message: 'All done.' }),
    ]);
    expect(await run()).toMatchObject({ status: 'finished', message: 'All done.', metrics: { steps: 2 } });
    expect(
      events
        .map(({ type }) => type)
        .filter((type) => type !== 'sandbox_started' && type !== 'checkpoint')
        .join(' '),
    ).toBe('settings message run_started instructions reply action observation reply action observation run_ended');
    const stored = [];
    for await (const event of conversation.events()) stored.push(event);
    expect(JSON.stringify(stored)).toBe(JSON.stringify(events));
  });

  test('an action is durable before it starts', async () => {
    const box = scratch();
    let seenFromOutside = {};
    const peek = defineTool({
      name: 'peek',
      description: '',
      input: z.object({}),
      async run() {
        await using home = await Home.open({ env: box.env });
        for await (const event of home.events((await home.list())[0].id)) seenFromOutside = event;
      },
    });
    await (await converse(box, [call('peek', {})], { tools: [peek] })).run();
    expect(seenFromOutside).toMatchObject({ type: 'action', action: { tool: 'peek' } });
  });

  test('each request extends the last, byte for byte, across a change of owner', async () => {
    const scene = await converse(
      scratch({ 'AGENTS.md': 'Hi.' }),
      [sh('date'), raw('terminal', '{"command":"a\nb"}'), sh('true')],
      {
        limits: { iterations: 2 },
      },
    );
    await scene.run();
    await scene.reopen({ limits: { iterations: null } });
    await scene.run();
    const sent = scene.model.requests.map(({ body }) => JSON.stringify([body.tools, ...body.messages]));
    expect(sent).toHaveLength(4);
    for (const [k, request] of sent.slice(1).entries()) expect(request.startsWith(sent[k].slice(0, -1))).toBe(true);
  });

  test('calls in one reply run in order, so two edits of one file both land', async () => {
    const box = scratch({ f: 'a' });
    const replace = (path, old_str, new_str) => edit('str_replace', path, { old_str, new_str });
    await (await converse(box, [together(replace('f', 'a', 'b'), replace('./f', 'b', 'c'), sh('cp f g'))])).run();
    expect(box.text('g')).toBe('c');
  });

  test('the task list and undo come from the log, so they outlast the process', async () => {
    const box = scratch({ f: 'one' });
    const plan = call('task_tracker', {
      command: 'plan',
      task_list: [
        { title: 'A', status: 'done' },
        { title: 'B', notes: 'n' },
      ],
    });
    const turns = [
      together(plan, edit('create', 'f', { file_text: 'two' })),
      say('Pause.'),
      call('task_tracker', { command: 'view' }),
      edit('undo_edit', 'f'),
    ];
    const scene = await converse(box, turns);
    await scene.run();
    await (await scene.reopen()).send('Go on.');
    await scene.run();
    expect(scene.model.results[2]).toBe('[x] A\n[ ] B: n');
    expect(box.text('f')).toBe('one');
  });

  test('a finished conversation calls no model, and a blocked one is asked to look again', async () => {
    const { run, model } = await converse(scratch(), [
      call('finish', { message: 'No key.', outcome: 'blocked' }),
      say('Done.'),
    ]);
    expect((await run()).status).toBe('blocked');
    expect((await run()).status).toBe('finished');
    expect(await run()).toMatchObject({ status: 'finished', message: 'Done.' });
    expect(model.requests).toHaveLength(2);
  });

  test('a failure of the model is a result, and the next run carries on', async () => {
    const { run } = await converse(scratch(), [fail(401, { message: 'Bad key', code: 'invalid_api_key' }), say('Hi.')]);
    expect(await run()).toMatchObject({
      status: 'failed',
      message: expect.stringMatching(/key/),
      error: expect.any(Error),
    });
    expect((await run()).status).toBe('finished');
  });
});

describe('replies that are not as they should be', () => {
  test('bad calls are feedback, and never run', async () => {
    const box = scratch({ 'build/keep': '' });
    const { run, model, ofType } = await converse(box, [
      raw('terminal', 'run it please'),
      call('teleport', {}),
      call('terminal', { cmd: 'x' }),
      sh('true'),
      raw('terminal', '{"command": "rm -rf build', { finish: 'stop' }),
      raw('terminal', '{"command": "rm -rf build"}', { finish: 'length' }),
    ]);
    expect((await run()).status).toBe('finished');
    const expected = [/JSON object/, /terminal, file_editor/, /`command`/, /exit code 0/, /cut off/, /cut off/];
    expect(model.results).toEqual(expected.map((pattern) => expect.stringMatching(pattern)));
    expect(ofType('action')).toHaveLength(1);
    expect(box.has('build/keep')).toBe(true);
  });

  test('what has one meaning is mended and run', async () => {
    const box = scratch({ f: 'a\nb\nc\n' });
    const { run, model } = await converse(box, [
      raw('terminal</name>', '{"command": "touch a\ntouch b"}', { finish: 'stop' }),
      sh('touch c', { timeout: '5', is_input: 'False', reset: null, security_risk: 'LOW', summary: 's' }),
      edit('view', 'f', { view_range: '[2, 2]' }),
    ]);
    await run();
    expect(['a', 'b', 'c'].map(box.has)).toEqual([true, true, true]);
    expect(model.results[2]).toMatch(/2\sb\s*$/m);
  });

  test('missing and repeated ids are made unique', async () => {
    const withId = (id) => ({ calls: [{ name: 'think', args: { thought: id }, id }] });
    const { run, model } = await converse(scratch(), [together(withId('x'), withId('x'), withId('')), withId('x')]);
    expect((await run()).status).toBe('finished');
    expect(model.results).toHaveLength(4);
  });

  test.each([
    ['empty', say(''), /empty/],
    ['cut off', { text: 'I will', finish: 'length' }, /output limit/],
    ['filtered', { text: '', finish: 'content_filter' }, /content filter/],
    [
      'a call written as JSON',
      say('```json\n{"name": "terminal", "arguments": {"command": "ls"}}\n```'),
      /as text.*template.*context window.*--tool-calls prompted/,
    ],
    ['a call written in tags', say('Next:\n<tool_call>{"name": "terminal"}'), /as text/],
    ['a call amid prose', say('Let me look. <tool_call>{"name": "x"}</tool_call>'), /as text/],
    ['a call with its name last', say('I will run {"arguments": {}, "name": "terminal"} now.'), /as text/],
    ['reasoning left in the text', say('<think>Hm.</think>\n'), /empty/],
    [
      'a call that llama.cpp cannot parse',
      fail(500, { message: 'Failed to parse input at pos 22: <tool_call>[{' }),
      /not parse/,
    ],
    ['an unknown tool', call('teleport', {}), /no tool "teleport"/],
  ])('a reply that is %s is not the end, and five stop the run', async (_name, turn, cause) => {
    const { run, model } = await converse(scratch(), [turn, sh('true'), ...Array(5).fill(turn)]);
    expect(await run()).toMatchObject({ status: 'stuck', message: expect.stringMatching(cause) });
    expect((await run()).status).toBe('finished');
    expect(model.violations).toEqual([]);
  });

  test.each(['length', 'stop'])(
    'a write that is cut off, with "%s", never runs, and is not asked for for ever',
    async (finish) => {
      const box = scratch();
      const cut = raw('file_editor', '{"command": "create", "path": "f", "file_text": "half', { finish });
      const { run, model } = await converse(box, Array(9).fill(cut));
      expect(await run()).toMatchObject({ status: 'stuck', metrics: { steps: 5 } });
      expect(model.results[0]).toMatch(/cut off.*smaller/s);
      expect(box.has('f')).toBe(false);
    },
  );

  test('a call that the provider found malformed is asked for again, with a hint', async () => {
    const malformed = fail(400, { message: 'Bad call.', code: 'MALFORMED_FUNCTION_CALL' });
    const { run, model } = await converse(scratch(), [malformed, say('Done.')]);
    expect(await run()).toMatchObject({ status: 'finished', message: 'Done.' });
    expect(model.requests[1].body.messages.at(-1).content).toMatch(/malformed and did not run.*schema/);
  });

  test('finish does not count when a call before it in the same reply has failed', async () => {
    const done = call('finish', { message: 'Fixed.' });
    const { run, model } = await converse(scratch(), [together(sh('false'), done), together(sh('true'), done)]);
    expect(await run()).toMatchObject({ status: 'finished', metrics: { steps: 2 } });
    expect(model.results[1]).toContain('read its result before you finish');
  });

  test('finishing while a command still runs is pointed out', async () => {
    const { run, ofType } = await converse(scratch(), [sh('sleep 99', { timeout: 0.1 }), say('I will wait.')]);
    await run({ stopSandbox: true });
    expect(ofType('warning')[0].text).toContain('still running');
  });

  test('an empty list of calls is plain text', async () => {
    const { run } = await converse(scratch(), [{ text: 'So {"name": "x"} it is.', calls: [] }]);
    expect(await run()).toMatchObject({ status: 'finished', metrics: { steps: 1 } });
  });
});

describe('limits', () => {
  test('steps count afresh in each run, and cost adds up over all', async () => {
    const box = scratch();
    // Ten cents each, at the list price.
    const usage = { prompt_tokens: 40_000, completion_tokens: 0 };
    const scene = await converse(
      box,
      steps(9).map((turn) => ({ ...turn, usage })),
      { limits: { iterations: 2 } },
    );
    expect((await scene.run()).status).toBe('limit');
    await scene.reopen();
    await scene.run();
    expect(box.text('steps')).toBe('0\n1\n2\n3\n');
    await scene.reopen({ limits: { iterations: null, budget: 0.3 } });
    expect(await scene.run()).toMatchObject({
      status: 'limit',
      message: expect.stringContaining('$0.30'),
      metrics: { steps: 3 },
    });
    expect((await scene.reopen()).metrics.cost).toBeCloseTo(0.7);
  });

  test('an unknown price is said once, and is not zero', async () => {
    const { run, ofType } = await converse(scratch(), steps(2), { name: 'openai/home-made' });
    expect((await run()).metrics.unpricedCalls).toBe(3);
    expect(ofType('warning')).toEqual([expect.objectContaining({ text: expect.stringContaining('budget cannot') })]);
  });

  test.each([
    ['a command', sh('sleep 99')],
    ['the model', never],
  ])('time runs out while waiting for %s', async (_name, turn) => {
    const { run } = await converse(scratch(), [turn], { limits: { seconds: 1 } });
    expect(await run()).toMatchObject({ status: 'limit', message: expect.stringContaining('time limit of 1s') });
  });

  test.each([{ iterations: 0 }, { budget: Number.NaN }, { seconds: 1e9 }, { budget: '5' }, { steps: 1 }])(
    '%j is refused',
    async (limits) => {
      await expect(converse(scratch(), [], { limits })).rejects.toThrow(UsageError);
    },
  );
});

describe('options', () => {
  test.each([
    [{ limit: { budget: 1 } }, 'cannot have "limit"'],
    [{ network: 'none' }, 'cannot have "network"'],
    [{ workspace: { network: 'none' } }, '`workspace.network` must be an object'],
    [{ workspace: { sandbox: { joinNetwork: 'db' }, network: { mode: 'none' } } }, 'cannot be "none"'],
    [{ confirmation: 'always' }, 'confirmRisky()'],
    [{ verify: ' ' }, 'verify command'],
    [{ checkpoints: false }, '`checkpoints`'],
    [{ condenser: 'mask' }, '`condenser`'],
  ])('%j does not leave a default in force', async (options, words) => {
    await expect(converse(scratch(), [], options)).rejects.toThrow(words);
  });

  test('tools are switched off by the names that the model sees', () => {
    expect(defaultTools({ file_editor: false }).map(({ name }) => name)).not.toContain('file_editor');
    expect(() => defaultTools({ editor: false })).toThrow('file_editor');
  });
});

describe('tools and agents of your own', () => {
  test("a tool gets checked input; its errors and an overlong result are the model's to read", async () => {
    const box = scratch();
    const repeat = defineTool({
      name: 'repeat',
      description: 'Repeats.',
      input: z.object({ times: z.number().int(), kind: z.string().default('ab') }),
      run: ({ times, kind }) => kind.repeat(times),
    });
    const turns = [2, 'many', -1, 100_000].map((times) => call('repeat', { times }));
    const { run, model, ofType, conversation } = await converse(box, turns, { tools: [repeat] });
    await run();
    expect(model.results.slice(0, 3)).toEqual([
      'abab',
      expect.stringContaining('`times`'),
      expect.stringContaining('repeat failed'),
    ]);
    expect(model.results[3]).toContain('150,000 characters left out');
    await using home = await Home.open({ env: box.env });
    expect((await home.blob(conversation.id, ofType('observation')[3].fullText)).length).toBe(200_000);
  });

  test('mistakes in setting up are named', async () => {
    const box = scratch();
    const options = { workspace: box.workspace, env: box.env };
    const agent = { name: 'mine', tools: defaultTools({ think: false }), step: () => callTool('think', {}).parts };
    expect(() => defineTool({ name: 'a b', description: '', input: z.object({}), run: never })).toThrow(/cannot name/);
    expect(() => defineTool({ name: 'a', description: '', input: z.string(), run: never })).toThrow(/object schema/);
    const twice = { ...agent, tools: [...agent.tools, ...agent.tools] };
    await expect(Conversation.start({ ...options, agent: twice })).rejects.toThrow(/Two tools/);
    await expect(Conversation.resume('nope', { ...options, agent })).rejects.toThrow(/no conversation "nope"/);
    await using conversation = await Conversation.start({ ...options, agent });
    await expect(conversation.run()).rejects.toThrow(/no task/);
    await expect(conversation.send(' ')).rejects.toThrow(/empty/);
    await conversation.send('Go.');
    expect((await conversation.run()).message).toMatch(/must return a reply/);
  });
});
