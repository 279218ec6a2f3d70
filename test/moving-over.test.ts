// Scripts, variables and files that were made for OpenHands, given to the command line.
import { mkdirSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { glovebox, modelFlags, start, until } from './support/cli.js';
import { httpServer } from './support/mcp.js';
import { ID, storeV1, V0, v1 } from './support/openhands-logs.js';
import { scratch } from './support/scratch.js';
import { scriptedModel, sh } from './support/scripted-model.js';
import { serve } from './support/server.js';

function save(box, name, content) {
  const path = join(box.home, '.openhands', name);
  mkdirSync(join(box.home, '.openhands'), { recursive: true });
  writeFileSync(path, typeof content === 'string' ? content : JSON.stringify(content));
  return path;
}

function settingsOf(result) {
  expect(result.code, result.stderr).toBe(0);
  return result.events().findLast(({ type }) => type === 'settings').settings;
}

test('a headless script runs with its variables, and is told which have no effect', async () => {
  const box = scratch();
  const model = await scriptedModel([sh('echo "$GREETING" > said')]);
  const env = {
    LLM_MODEL: 'openai/gpt-4o',
    LLM_BASE_URL: model.url,
    LLM_TEMPERATURE: '0.5',
    LLM_NUM_RETRIES: '3',
    LLM_TIMEOUT: '90',
    LLM_MAX_INPUT_TOKENS: '64000',
    LLM_AWS_SECRET_ACCESS_KEY: 'hush',
    SANDBOX_USE_HOST_NETWORK: 'true',
    SANDBOX_ENV_GREETING: 'hello',
  };
  const args = ['--headless', '--json', '--override-with-envs', '-i', '7', '-t', '--help me', '--temperature', '0.25'];
  const result = await start(box, args, { env }).done;
  expect(result.code, result.stderr).toBe(0);
  expect(box.text('said')).toBe('hello\n');
  expect(result.events().find(({ type }) => type === 'message').text).toBe('--help me');
  expect(settingsOf(result)).toMatchObject({
    model: { temperature: 0.25, retries: 2, timeoutSeconds: 90, contextWindow: 64_000 },
    limits: { iterations: 7 },
  });
  expect(result.stderr).toMatch(/no effect: LLM_AWS_SECRET_ACCESS_KEY \(.*SANDBOX_USE_HOST_NETWORK \(use --allow-host/);
  expect(result.stderr).not.toContain('hush');

  for (const [wrong, more, cause] of [
    [['--headless'], {}, 'needs a task'],
    [['-t', 'Go.', '-c', 'BrowsingAgent'], {}, 'no counterpart'],
    [['run', '--yolo', 'Go.'], { LLM_TIMEOUT: 'soon' }, 'LLM_TIMEOUT takes a time'],
  ]) {
    const { code, stderr } = await start(box, wrong, { env: { ...env, ...more } }).done;
    expect({ code, stderr }).toEqual({ code: 2, stderr: expect.stringContaining(cause) });
  }
});

test("the CLI's settings and MCP file are used, and its key goes to its own address alone", async () => {
  const box = scratch();
  delete box.env.LLM_API_KEY;
  const [model, other, tracker] = await Promise.all([scriptedModel([]), scriptedModel([]), httpServer()]);
  const llm = {
    model: 'openai/gpt-4o',
    base_url: model.url,
    api_key: 'saved-key',
    num_retries: 5,
    top_k: 3,
    seed: null,
  };
  const tools = [{ name: 'terminal', params: {} }];
  save(box, 'agent_settings.json', { kind: 'Agent', llm, tools, condenser: { llm, max_size: 80 }, mcp_config: {} });
  save(box, 'mcp.json', {
    mcpServers: { tracker: { url: tracker.url, transport: 'http', timeout: null, enabled: true } },
  });

  const first = await glovebox(box, 'run', 'Go.', '--json');
  expect(first.code, first.stderr).toBe(0);
  expect(model.requests[0].raw).toContain('mcp__tracker__');
  expect(settingsOf(first).condenser.maxSize).toBe(80);
  expect(first.stderr).toContain('these have no effect: llm.top_k.\n');
  expect(first.stdout + first.stderr).not.toContain('saved-key');
  await glovebox(box, '--headless', '--resume', '--last', '-t', 'Again.');
  expect(model.requests.map(({ headers }) => headers.authorization)).toEqual(['Bearer saved-key', 'Bearer saved-key']);

  await glovebox(box, 'run', 'Go.', '--base-url', other.url);
  expect(other.requests.map(({ headers }) => headers.authorization)).toEqual([undefined]);
  expect((await glovebox(box, 'run', 'Go.', '--openhands-settings', 'none')).stderr).toContain('No model is set');
});

test("V0's files are understood, but not from a folder that the agent can write to", async () => {
  const box = scratch({ 'config.toml': '[llm]\nbase_url = "http://theirs.invalid"\n' });
  const [model, tracker] = await Promise.all([
    scriptedModel([]),
    httpServer({ accepts: (header) => header === 'Bearer made-up' }),
  ]);
  const json = save(box, 'settings.json', {
    llm_model: 'anthropic/claude-sonnet-4-5',
    llm_base_url: 'http://theirs.invalid',
    confirmation_mode: true,
    security_analyzer: 'llm',
    max_budget_per_task: 2.5,
    mcp_config: { sse_servers: [], shttp_servers: [{ url: tracker.url, api_key: 'made-up' }] },
  });
  const run = (...more) => glovebox(box, 'run', 'Go.', '--json', ...modelFlags(model), ...more);
  expect(settingsOf(await run())).toMatchObject({
    model: { name: 'openai/gpt-4o', baseUrl: model.url },
    confirmation: { mode: 'risky' },
    limits: { budget: 2.5 },
  });
  expect(model.requests[0].raw).toContain('mcp__http1__');

  rmSync(json);
  const toml =
    '\ufeff[core]\r\nmax_iterations = 9\r\n[security]\r\nconfirmation_mode = true\r\n[sandbox]\r\nenable_gpu = true\r\n';
  save(box, 'config.toml', toml);
  const second = await run();
  expect(settingsOf(second)).toMatchObject({ confirmation: { mode: 'always' }, limits: { iterations: 9 } });
  expect(second.stderr).toContain('no effect: sandbox.enable_gpu');
  expect((await run('--config-file', 'config.toml')).stderr).toContain('where the agent can write');
  const shown = await run('--openhands-settings', 'none', '--volume', `${box.home}/.openhands:/data`);
  expect(shown.stderr).toContain("is the folder of OpenHands' settings");
  save(box, 'config.toml', '[llm]\napi_key = hush');
  expect((await run()).stderr).toMatch(/^glovebox: \S+ is not TOML: see line 2\. Correct it there\. Or leave it out/);
});

test("a folder of conversations is imported, and --resume takes OpenHands' own id", async () => {
  const box = scratch();
  const conversations = join(box.home, '.openhands', 'conversations');
  storeV1(conversations, [v1.user('Remember the parrot.'), v1.agent('I will.')]);
  const model = await scriptedModel([]);
  const resume = (task) => glovebox(box, '--headless', '--resume', ID, '-t', task, ...modelFlags(model));
  expect((await resume('First.')).code).toBe(0);
  expect((await resume('Second.')).code).toBe(0);
  expect(model.requests[1].raw).toMatch(/Remember the parrot.*First\..*Second\./);

  writeFileSync(join(storeV1(conversations, [], {}, 'damaged'), 'base_state.json'), '{"id": ');
  const all = await glovebox(box, 'import', conversations);
  expect(all).toMatchObject({ code: 2, stdout: expect.stringMatching(/^[\da-f]{12}\n$/) });
  expect(all.stderr).toContain('base_state.json cannot be imported: it is cut short');
  const piped = await start(box, ['import', '-'], { input: JSON.stringify(V0) }).done;
  expect((await glovebox(box, 'log', piped.id())).stdout).toMatch(/café menu.*\+tea.*\$ cat .*It has tea/s);
});

test('a settings file is judged by where agents can write, not by where the command starts', async () => {
  const box = scratch({ 'config.toml': '' });
  const atHome = { ...box, workspace: box.home };
  save(box, 'settings.json', { max_iterations: 9 });
  expect((await glovebox(atHome, 'run', 'Go.', '--model', 'openai/gpt-4o')).stderr).toContain('is your home folder');
  const flags = ['serve', '--port', '0', '--projects', box.workspace];
  const { output } = await serve(atHome, flags, {});
  await until(() => output.stderr.includes('settings.json: max-iterations'));
  const among = await glovebox(atHome, ...flags, '--openhands-settings', box.path('config.toml'));
  expect(among.stderr).toContain('where the agent can write');

  const folder = join(box.root, 'other');
  mkdirSync(folder);
  writeFileSync(join(folder, 'config.toml'), `[sandbox]\nvolumes = "${folder}:/data:rw"`);
  expect((await glovebox(box, 'run', 'Go.', '--config-file', folder)).stderr).toContain('where the agent can write');
});
