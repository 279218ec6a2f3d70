import { mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import * as z from 'zod';
import { jsonLines, outputOf, PROBLEMS } from '../../test/support/evaluation.js';
import { listen } from '../../test/support/loopback.js';
import { scratch } from '../../test/support/scratch.js';
import { call, fail, say, scriptedModel, sh } from '../../test/support/scripted-model.js';
import { callTool } from '../agent/agent.js';
import { CodeActAgent } from '../agent/code-act.js';
import { UsageError } from '../host/errors.js';
import { Model } from '../model/model.js';
import { defineTool } from '../tools/define-tool.js';
import { evaluate } from './evaluate.js';

/** A benchmark of `count` instances, on which the answer is "right" unless `task` says otherwise. */
function setUp(task = {}, count = 1) {
  const box = scratch({ 'data.jsonl': jsonLines(PROBLEMS) });
  const out = box.path('out');
  const benchmark = {
    name: 'small',
    load: () => Array.from({ length: count }, (_, index) => ({ id: `${index}` })),
    task: () => ({
      instruct: () => 'Answer.',
      reference: () => 'right',
      score: ({ reply }) => ({ resolved: reply === 'right' }),
      ...task,
    }),
  };
  const run = ({ conversation, ...more } = {}) =>
    evaluate({ benchmark, out, agent: 'reference', conversation: { env: box.env, ...conversation }, ...more });
  return { box, out, run };
}

async function scripted(turns) {
  const wire = await scriptedModel(turns);
  const model = new Model('openai/gpt-4o', { baseUrl: wire.url, apiKey: 'made-up', retries: 0 });
  return { wire, agent: new CodeActAgent({ model }) };
}

test('the agent sees neither the data nor the output, and neither an early exit nor gutted tests pass', async () => {
  const { box, out, run } = setUp();
  const data = box.path('data.jsonl');
  const { wire, agent } = await scripted([
    sh(`cat ${data} ${out}/run.json; printf 'import os\\nos._exit(0)\\n' > Python__0.py`),
    say('Fixed.'),
    sh("sed -i 's/console.assert.*//' JavaScript__0.js"),
    say('Fixed.'),
  ]);
  const report = await run({ benchmark: 'humanevalfix', data, agent });
  expect(wire.results[0].match(/No such file/g)).toHaveLength(2);
  expect(JSON.stringify(wire.requests)).not.toContain('n * 2');
  expect(report.failures).toEqual({ 'exited before the tests ended': 1, 'tests failed': 1 });
});

test('a file that the agent has made unreadable is a wrong answer, and earns no retry', async () => {
  const { box, run } = setUp();
  const { agent } = await scripted([sh('rm Python__0.py; ln -s Python__0.py Python__0.py'), say('Fixed.')]);
  const report = await run({ benchmark: 'humanevalfix', data: box.path('data.jsonl'), agent, limit: 1 });
  expect(report).toMatchObject({ failures: { 'file removed': 1 }, retries: 0 });
});

test('a judge that was missing can be added on a resume, but not changed', async () => {
  const { run } = setUp({
    score: async (trial) => ({ resolved: trial.repeat === 1 || (await trial.ask('?')) === 'Yes' }),
  });
  expect(await run({ repeats: 2 })).toMatchObject({ resolved: 1, errors: 1 });
  const { agent } = await scripted([say('Yes')]);
  expect(await run({ repeats: 2, judge: agent.model })).toMatchObject({ resolved: 2, errors: 0 });
  await expect(run({ judge: new Model('openai/other', { apiKey: 'made-up' }) })).rejects.toThrow(/judge was/);
});

test('a volume that shows the output is refused', async () => {
  const { box, run } = setUp();
  const conversation = { workspace: { sandbox: { volumes: [`${box.workspace}:/data:ro`] } } };
  await expect(run({ conversation })).rejects.toThrow(/The agent could read .*out in the volume/);
});

test('so is data in a folder that the sandbox shows by itself', async () => {
  const { box, run } = setUp();
  box.write('bin/data.jsonl', '{}');
  const conversation = { env: { ...box.env, PATH: `${box.path('bin')}:${box.env.PATH}` } };
  await expect(run({ data: box.path('bin/data.jsonl'), conversation })).rejects.toThrow(/sandbox shows that folder/);
});

test('an infrastructure error is retried, counted apart, and run again by a resume; a wrong answer is not', async () => {
  const { out, run } = setUp({}, 3);
  const down = fail(500, { message: 'Down.' });
  const { agent } = await scripted([down, say('right'), say('wrong'), down, down, say('right')]);
  expect(await run({ agent, errorRetries: 1 })).toMatchObject({ resolved: 1, unresolved: 1, errors: 1, retries: 2 });
  expect(outputOf(out)[2].error).toContain('Down.');
  expect(await run({ agent })).toMatchObject({ total: 3, resolved: 2, unresolved: 1, errors: 0 });
  expect(outputOf(out)).toHaveLength(3);
});

test('the total budget stops a try that is under way, holds across a resume, and can be raised', async () => {
  const { run } = setUp({}, 2);
  const dollar = { usage: { prompt_tokens: 0, completion_tokens: 100_000 } };
  const { wire, agent } = await scripted([{ ...say('right'), ...dollar }, { ...sh('true'), ...dollar }, say('right')]);
  const stopped = { resolved: 1, pending: 1, stopped: 'budget', cost: { total: 2, agent: 1 } };
  expect(await run({ agent, totalBudget: 1.5 })).toMatchObject(stopped);
  expect(await run({ agent, totalBudget: 1.5 })).toMatchObject(stopped);
  expect(wire.requests).toHaveLength(2);
  expect(await run({ agent, totalBudget: 5 })).toMatchObject({ resolved: 2, pending: 0 });
});

test('a reply that does not end the turn is the last one over the total budget', async () => {
  const empty = { ...say(''), usage: { prompt_tokens: 0, completion_tokens: 100_000 } };
  // The next request may have been sent before it is cancelled.
  const { agent } = await scripted([empty, () => new Promise(() => {})]);
  expect(await setUp().run({ agent, totalBudget: 0.5 })).toMatchObject({ stopped: 'budget', cost: { total: 1 } });
});

test.each([
  ['the window', fail(400, { code: 'context_length_exceeded', message: 'Too long.' }), { unresolved: 1 }],
  ['the rate limit', fail(429, { code: 'rate_limit_exceeded', message: 'Request too large.' }), { errors: 1 }],
])('a request that is too large for %s is counted as what it is', async (_limit, refusal, counts) => {
  const { agent } = await scripted([refusal, refusal, refusal]);
  expect(await setUp().run({ agent, errorRetries: 0 })).toMatchObject(counts);
});

test("the user's own skills and sub-agents stay out, and skills that are named come in", async () => {
  const { box, run } = setUp();
  const put = (folder, name) => {
    mkdirSync(folder, { recursive: true });
    writeFileSync(join(folder, `${name}.md`), `---\nname: ${name}\ndescription: ${name}\n---\nThis is ${name}.\n`);
  };
  put(join(box.env.HOME, '.agents/skills'), 'home-skill');
  put(join(box.env.HOME, '.agents/agents'), 'home-agent');
  put(join(box.root, 'skills'), 'named-skill');
  const { wire, agent } = await scripted([say('right')]);
  await run({ agent, conversation: { env: { ...box.env, GLOVEBOX_SKILLS: join(box.root, 'skills') } } });
  expect([...new Set(wire.requests[0].raw.match(/(home|named)-(skill|agent)/g))]).toEqual(['named-skill']);
});

test.each([
  ['a service', (port) => ({ services: [`8000:127.0.0.1:${port}`] }), 0],
  ['an allowed host', (port) => ({ allowHosts: [`127.0.0.1:${port}`] }), 1],
])("with %s, the user's package registry is reached only if hosts were asked for", async (_way, networkTo, reached) => {
  const registry = await listen((_request, _body, response) => response.end());
  const other = await listen((_request, _body, response) => response.end());
  const get = `python3 -c 'import urllib.request as web; web.urlopen("${registry.url}")'`;
  const { box, run } = setUp({ score: async ({ sandbox }) => ({ resolved: (await sandbox.run(get)).exitCode === 0 }) });
  const env = { ...box.env, PIP_INDEX_URL: `${registry.url}/simple` };
  const { agent, wire } = await scripted([say('Done.')]);
  const report = await run({ agent, conversation: { env, workspace: { network: networkTo(other.port) } } });
  expect(report).toMatchObject({ resolved: reached, errors: 0 });
  expect(wire.requests[0].raw.includes("the user's own package registries")).toBe(reached === 1);
});

test('instances share one system prompt and one list of tools, so that the provider can cache them', async () => {
  const { run } = setUp({ prepare: ({ sandbox }) => sandbox.files.write('AGENTS.md', 'Use tabs.') }, 2);
  const { agent, wire } = await scripted([say('One.'), say('Two.')]);
  await run({ agent });
  const [first, second] = wire.requests.map(({ body }) => JSON.stringify([body.tools, body.messages[0]]));
  expect(first).toContain('Use tabs.');
  expect(second).toBe(first);
});

test('an instance that cannot run does not end the run by being the quickest', async () => {
  const { run } = setUp();
  const task = ({ id }) => {
    if (id === 'unfit') throw new UsageError('It has no reference.');
    return { instruct: () => 'Answer.', score: () => ({ resolved: true }) };
  };
  const benchmark = { name: 'mixed', load: () => [{ id: 'fit' }, { id: 'unfit' }], task };
  expect(await run({ benchmark, agent: 'null', workers: 2 })).toMatchObject({ resolved: 1, errors: 1 });
});

test('repeats give pass@k and partial credit its mean', async () => {
  const { run } = setUp({ score: ({ repeat }) => ({ resolved: repeat === 1, reward: repeat === 1 ? 1 : 0.25 }) });
  const { passAtK, meanReward, total } = await run({ repeats: 3, workers: 3 });
  expect([total, meanReward]).toEqual([3, 0.5]);
  expect(passAtK).toEqual({ 1: expect.closeTo(1 / 3), 2: expect.closeTo(2 / 3), 3: 1 });
});

test('a simulated user goes on for several turns, which share one limit, and the work is scored even so', async () => {
  const heard = [];
  const { out, run } = setUp({
    environment: { limits: { iterations: 3 } },
    respond: ({ said }) => `No (${heard.push(said)}).`,
    score: ({ turns, reply }) => ({ resolved: false, details: { turns, reply } }),
  });
  const { agent } = await scripted([
    say('A cat?'),
    { ...call('finish', { message: 'A dog?' }), text: 'Hm.' },
    sh('true'),
  ]);
  expect((await run({ agent })).failures).toEqual({ 'reached a limit': 1 });
  expect(heard).toEqual(['A cat?', 'Hm.\n\nA dog?']);
  expect(outputOf(out)[0].test_result).toMatchObject({ turns: 3, reply: '' });
});

test('a fresh sandbox has the variables but none of the files or secrets, and a hang there is no error', async () => {
  const secret = 'made-up-secret-1f2e3d';
  const { out, run } = setUp({
    environment: { variables: { COLOUR: 'red' } },
    prepare: ({ sandbox }) => sandbox.run('touch mine /tmp/mine ~/mine'),
    async score(trial) {
      const look = 'echo $COLOUR $TOKEN; ls mine /tmp/mine ~/mine 2>/dev/null | wc -l';
      const fresh = await trial.freshSandbox();
      const [own, other] = [await trial.sandbox.run(look), await fresh.run(look)];
      const { timedOut } = await fresh.run('sleep 1000', { seconds: 0.05 });
      return { resolved: true, details: { own: own.output, other: other.output, timedOut } };
    },
  });
  await run({ conversation: { secrets: { TOKEN: secret } } });
  const { test_result: result } = outputOf(out)[0];
  expect(result).toMatchObject({ own: expect.stringMatching(/^red \S.*\n3\n$/), other: 'red\n0\n', timedOut: true });
  expect(readFileSync(join(out, 'output.jsonl'), 'utf8')).not.toContain(secret);
});

test("a task's own tool reaches the reference agent, and the task is closed", async () => {
  const happened = [];
  const press = defineTool({ name: 'press', description: '', input: z.object({}), run: () => happened.push('press') });
  const { run } = setUp({
    environment: { tools: () => [press] },
    reference: () => (happened.length === 0 ? callTool('press', {}) : 'right'),
    close: () => void happened.push('close'),
  });
  expect((await run()).resolved).toBe(1);
  expect(happened).toEqual(['press', 'close']);
});

test('errors in a row stop the run, but those that are known do not keep a resume from the rest', async () => {
  const { run } = setUp();
  const load = () => Array.from({ length: 12 }, (_, index) => ({ id: `${index}` }));
  const benchmark = { name: 'broken', load, task: () => Promise.reject(new Error('No image.')) };
  expect(await run({ benchmark, errorRetries: 0 })).toMatchObject({ errors: 10, pending: 2, stopped: 'errors' });
  expect(await run({ benchmark, errorRetries: 0 })).toMatchObject({ errors: 12, pending: 0 });
});

test.each([
  [{ benchmark: 'nothing' }, /no benchmark "nothing".*humanevalfix/],
  [{ ids: ['7'] }, /no instance "7". Its ids are like "0"/],
  [{ options: { colour: 'red' } }, /no option "colour"/],
  [{ workers: 0 }, /`workers` must be a whole number from 1 to 256/],
  [{ data: 'missing/data.jsonl' }, /does not exist/],
  [{ worker: 2 }, /worker/],
])('%j is refused', async (options, message) => {
  await expect(setUp().run(options)).rejects.toThrow(message);
});
