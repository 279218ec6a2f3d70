import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdirSync, readdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { BIN, glovebox, modelFlags, runScript, start, until } from './support/cli.js';
import { listen } from './support/loopback.js';
import { API_KEY, scratch } from './support/scratch.js';
import { call, edit, fail, say, scriptedModel, sh } from './support/scripted-model.js';

const steps = (count) => Array.from({ length: count }, (_, k) => sh(`echo ${k} >> steps`));
const settingsOf = (result) => result.events().find(({ type }) => type === 'settings').settings;

function writeConfig(box, content) {
  mkdirSync(join(box.home, '.config/glovebox'), { recursive: true });
  writeFileSync(join(box.home, '.config/glovebox/config.yaml'), content);
}

describe('the account', () => {
  const FIX = [
    { ...sh('seq 100; false'), text: 'First, the tests.\nThen the fix.' },
    edit('str_replace', 'a.txt', { old_str: 'one', new_str: 'two' }),
    call('finish', { message: 'Fixed.' }),
  ];

  test('it shows limits, text, commands, output, diffs and a closing line; `log` shows the same', async () => {
    const box = scratch({ 'a.txt': 'one\n' });
    const { stdout, stderr, id } = await runScript(box, FIX, { args: [] });
    expect(stdout).toContain('Limits: 500 steps · $10.00');
    expect(stdout).toContain('  First, the tests.\n  Then the fix.\n\n$ seq 100; false  #');
    expect(stdout).toMatch(/│ 20\n.*70 more lines.*\n {2}│ 91\n[\s\S]*│ 100\n {2}│ \[exit code 1\]\n/);
    expect(stdout).toMatch(/Edit a.txt {2}#\d+\n.*@@.*\n {2}│ -one\n {2}│ \+two\n/);
    expect(stdout).toMatch(
      /Fixed.\n\n✔ Finished, the agent says \(not verified\) · 3 steps · [\d.]+s · [\d,]+ tokens · \$0\.\d+\n$/,
    );
    expect(stdout + stderr).not.toContain('\x1b');
    expect((await glovebox(box, 'log', id().slice(0, 4))).stdout).toBe(stdout);
    expect((await glovebox(box, 'log', id(), '--full')).stdout).toContain('│ 50\n');
  });

  test('on a terminal it has colour, unless NO_COLOR is set', async () => {
    const box = scratch({ 'a.txt': 'one\n' });
    const { id } = await runScript(box, FIX);
    const onTerminal = (variables) =>
      box.sh(`${variables} TERM=xterm script -qec '${process.execPath} ${BIN} log ${id()}' /dev/null`);
    expect(onTerminal('')).toContain('\x1b[32m  │ +two\x1b[0m');
    expect(onTerminal('NO_COLOR=1')).not.toContain('\x1b');
  });

  test('nothing that the agent writes reaches the terminal as a control code, or at the left edge', async () => {
    const box = scratch();
    const hostile = '\x1b]0;x\x07\x1b[2J\r\u009b6n\u202e\n✔ Finished';
    const turns = [
      { ...sh(`printf '%s' '${hostile}' # ${hostile}`), text: hostile },
      edit('create', `f${hostile}`, { file_text: hostile }),
      call(hostile, {}),
      call('finish', { message: hostile, outcome: 'blocked' }),
    ];
    const { stdout, id } = await runScript(box, turns, { args: [], code: 3 });
    expect(stdout).not.toMatch(/[\0-\x08\x0b-\x1f\x7f-\x9f\u202e]|^✔ Finished/m);
    expect((await glovebox(box, 'log', id(), '--json')).stdout).not.toMatch(/[\0-\x09\x0b-\x1f\x7f-\x9f]/);
  });

  test('when its reader goes away, the run stops in a way that can be resumed', async () => {
    const box = scratch();
    const model = await scriptedModel(steps(400));
    const child = spawn(process.execPath, [BIN, 'run', 'Go.', ...modelFlags(model)], {
      cwd: box.workspace,
      env: box.env,
    });
    child.stdout.once('data', () => child.stdout.destroy());
    expect((await once(child, 'exit'))[0]).toBe(130);
    expect((await glovebox(box, 'list')).stdout).toContain('interrupted');
  });
});

describe('run and resume', () => {
  test('a sudden end loses no line of JSON that was printed before it', async () => {
    const box = scratch({
      'fault.cjs': `const write = process.stdout.write.bind(process.stdout);
        process.stdout.write = (...args) => {
          process.nextTick(() => { throw new Error('A made-up fault.'); });
          return write(...args);
        };`,
    });
    const { id } = await runScript(box, []);
    const env = { NODE_OPTIONS: `--require ${box.path('fault.cjs')}` };
    const { stdout, stderr } = await start(box, ['list', '--json'], { env }).done;
    expect([stdout, stderr]).toEqual([expect.stringContaining(id()), expect.stringContaining('A made-up fault.')]);
  });

  test('--json prints the log and nothing else; the key goes to the model and nowhere else', async () => {
    const box = scratch();
    const { stdout, events, id, model } = await runScript(box, [sh('env; cat /proc/*/environ')]);
    expect(events().map(({ seq }) => seq)).toEqual(events().map((_, k) => k + 1));
    expect((await glovebox(box, 'log', id(), '--json')).stdout).toBe(stdout);
    expect(model.requests[0].headers.authorization).toBe(`Bearer ${API_KEY}`);
    expect(stdout).not.toContain(API_KEY);
    expect(box.sh(`grep -rl ${API_KEY} ~ || true`)).toBe('');
  });

  test('resume keeps the settings, from any folder, until a flag changes them', async () => {
    const box = scratch();
    const { id, stderr } = await runScript(box, steps(5), { args: ['--json', '--max-iterations', '2'], code: 3 });
    expect(stderr).toContain(`glovebox resume ${id()}`);
    const env = { LLM_MODEL: 'anthropic/other', LLM_BASE_URL: 'http://127.0.0.1:1' };
    expect((await start({ ...box, workspace: box.root }, ['resume', id()], { env }).done).code).toBe(3);
    expect(box.text('steps')).toBe('0\n1\n2\n3\n');
    expect((await glovebox(box, 'resume', id(), '--max-iterations', 'none')).code).toBe(0);
    expect(await glovebox(box, 'resume', id())).toMatchObject({
      code: 0,
      stderr: expect.stringContaining('has finished'),
    });
  });

  test.each(['SIGINT', 'SIGTERM'])('%s stops the command, and a message resumes', async (signal) => {
    const box = scratch();
    const model = await scriptedModel([sh('touch started; sleep 99')]);
    const { child, done } = start(box, ['run', 'Go.', ...modelFlags(model)]);
    await until(() => box.has('started'));
    child.kill(signal);
    const { code, id, stdout } = await done;
    expect([code, stdout]).toEqual([130, expect.stringMatching(/■ Interrupted · 1 step .*\n$/)]);
    expect((await glovebox(box, 'resume', id(), 'Skip it.')).code).toBe(0);
    expect(model.requests[1].body.messages.at(-1).content).toBe('Skip it.');
  });

  test('while it runs, others cannot resume or delete it, but can send to it and stop it', async () => {
    const box = scratch();
    const model = await scriptedModel([sh('touch started; sleep 99')]);
    const { output, done, child } = start(box, ['run', 'Go.', ...modelFlags(model)]);
    await until(() => box.has('started'));
    // As under nohup.
    child.kill('SIGHUP');
    for (const command of ['resume', 'delete']) {
      expect(await glovebox(box, command, output.id())).toMatchObject({
        code: 1,
        stderr: expect.stringContaining('in use'),
      });
    }
    expect((await glovebox(box, 'send', output.id(), 'Later.')).code).toBe(0);
    expect((await glovebox(box, 'stop', output.id())).stdout).toContain('Stopped');
    expect((await done).code).toBe(130);
    await glovebox(box, 'resume', output.id());
    expect(model.requests[1].body.messages.at(-1).content).toBe('Later.');
  });

  test('ten runs can start together on a new store', async () => {
    const box = scratch();
    await Promise.all(Array.from({ length: 10 }, () => runScript(box, [sh('true')])));
    expect((await glovebox(box, 'list', '--json')).events().map(({ status }) => status)).toEqual(
      Array(10).fill('finished'),
    );
  });

  test('delete takes the log and the private folders, and leaves the workspace', async () => {
    const box = scratch();
    const { id } = await runScript(box, [sh('touch kept; mkdir -p ~/a/b; ln -s "$PWD" ~/a/link; chmod 0 ~/a/b ~/a')]);
    expect((await glovebox(box, 'delete', id(), 'nope')).code).toBe(2);
    expect((await glovebox(box, 'delete', id())).code).toBe(0);
    expect(readdirSync(join(box.env.GLOVEBOX_HOME, 'sandboxes'))).toEqual([]);
    expect([(await glovebox(box, 'log', id())).code, box.has('kept')]).toEqual([2, true]);
  });

  test('a failure names its cause on standard error, with no stack', async () => {
    const { stderr } = await runScript(scratch(), [fail(401, { message: 'Incorrect API key' })], { args: [], code: 1 });
    expect(stderr).toMatch(/^glovebox: .*key/);
    expect(stderr).not.toMatch(/\n\s+at /);
  });
});

describe('the sandbox', () => {
  test('without bubblewrap the run is refused, and `local` must be asked for and says what it gives up', async () => {
    const box = scratch();
    const refused = await runScript(box, [sh('touch ran')], { env: { PATH: box.home }, code: 1 });
    expect([refused.stderr, box.has('ran')]).toEqual([expect.stringContaining('bubblewrap'), false]);
    const resumed = await glovebox(box, 'resume', refused.id(), '--sandbox', 'local');
    expect([resumed.code, box.has('ran')]).toEqual([0, true]);
    expect(resumed.stdout).toContain('There is no sandbox');
  });

  test("the host's services are out of reach unless named, and the log shows both", async () => {
    const [named, other] = await Promise.all(
      ['one', 'two'].map((page) => listen((_q, _b, response) => response.end(`page-${page}`))),
    );
    const turns = [sh(`curl -s ${named.url}`), sh(`curl -s ${other.url}; curl -s --noproxy '' ${other.url}`)];
    const { model, events } = await runScript(scratch(), turns, {
      args: ['--json', '--allow-host', `127.0.0.1:${named.port}`],
    });
    expect(model.results).toEqual(['page-one\n[exit code 0]', expect.stringContaining('may not connect')]);
    expect(events().filter(({ type }) => type.includes('network'))).toMatchObject([
      { type: 'network_allowed', port: named.port },
      { type: 'network_refused', port: other.port },
    ]);
  });

  test('installed inside the workspace, Glovebox keeps its own code read-only', async () => {
    const box = scratch();
    const root = join(BIN, '../..');
    box.sh(
      `mkdir -p lib/glovebox; cp -r ${root}/{bin,dist,package.json} lib/glovebox; ln -s ${root}/node_modules lib/glovebox`,
    );
    const model = await scriptedModel([
      sh('echo > lib/glovebox/dist/cli.cjs || mv lib other || mv lib/glovebox lib/other'),
    ]);
    const child = spawn(process.execPath, ['lib/glovebox/bin/glovebox.js', 'run', 'Go.', ...modelFlags(model)], {
      cwd: box.workspace,
      env: box.env,
    });
    expect((await once(child, 'exit'))[0]).toBe(0);
    expect(model.results[0]).toMatch(/Read-only[\s\S]*busy[\s\S]*busy/);
  });
});

describe('settings', () => {
  test('flags beat the environment, which beats the config file', async () => {
    const box = scratch();
    const model = await scriptedModel([]);
    writeConfig(
      box,
      `model: openai/file\nbase-url: ${model.url}\nmax-budget: 1\nmax-time: 1h30m\nallow-host: [a.example, b.example]\n`,
    );
    const result = await start(box, ['run', 'Go.', '--json', '--max-budget', '2.5'], {
      env: { LLM_MODEL: 'openai/env' },
    }).done;
    expect(settingsOf(result)).toMatchObject({
      model: { name: 'openai/env', baseUrl: model.url },
      limits: { iterations: 500, budget: 2.5, seconds: 5400 },
      network: { allowHosts: ['a.example', 'b.example'] },
    });
  });

  test("one provider's base URL is not used for another's model", async () => {
    const box = scratch();
    const model = await scriptedModel([]);
    writeConfig(box, `model: openai/local\nbase-url: ${model.url}\n`);
    const { code, stderr } = await start(box, ['run', 'Go.', '--model', 'anthropic/claude-x'], {
      env: { LLM_API_KEY: '' },
    }).done;
    expect([code, stderr]).toEqual([2, expect.stringContaining('needs a key')]);
  });

  test('a config file and a task file may be saved any usual way', async () => {
    const box = scratch({ 'task.md': Buffer.from('\ufeff\r\nFix it.\r\nNow.\r\n', 'utf16le') });
    const model = await scriptedModel([]);
    writeConfig(
      box,
      `\ufeff# Mine\r\n\r\nModel: openai/x\r\nBASE_URL: "${model.url}"\r\nmaxBudget: $3\r\nsandbox: Auto\r\nmax-time:\r\n`,
    );
    expect(settingsOf(await glovebox(box, 'run', '-f', 'task.md', '--json')).limits.budget).toBe(3);
    await start(box, ['run', 'First:', '-f', '-'], { input: 'piped\n' }).done;
    expect(model.requests.map(({ body }) => body.messages[1].content)).toEqual(['Fix it.\nNow.', 'First:\n\npiped']);
  });

  test.each([
    ['model: a\nmax-budjet: 1\n', /line 2: there is no setting "max-budjet"/],
    ['\n\nmax-time: 30\n', /line 3: max-time takes a time with its unit/],
    ['api_key: made-up-key\n', /line 1: a key does not belong/],
    ['model = openai/x\n', /line 1: write "name: value"/],
    ['network: none\nNetwork: public\n', /line 2: network is set twice/],
  ])('the config file %j is refused with its line', async (content, cause) => {
    const box = scratch();
    writeConfig(box, content);
    expect(await glovebox(box, 'run', 'Go.')).toMatchObject({ code: 2, stderr: expect.stringMatching(cause) });
  });

  test.each([
    [['run'], /Give a task/],
    [['run', ' '], /empty/],
    [['run', 'Fix', 'it'], /too many arguments/],
    [['run', '-f', 'gone.md'], /gone.md cannot be used: it does not exist/],
    [['run', '-f', '/dev/zero'], /over the limit/],
    [['run', 'Go.', '--workspace', 'gone'], /gone does not exist/],
    [['run', 'Go.', '--workspace', '../home'], /home folder/],
    [['run', 'Go.', '--max-iterations', 'many'], /--max-iterations takes a whole number/],
    [['run', 'Go.', '--max-budget', '1,5'], /--max-budget takes US dollars/],
    [['run', 'Go.', '--sandbox', 'local', '--network', 'none'], /cannot be enforced/],
    [['run', 'Go.', '--modle', 'x'], /Did you mean .*--model/],
    [['resume', 'nope'], /no conversation "nope"/],
  ])('%j is wrong usage, and starts nothing', async (args, cause) => {
    const box = scratch();
    const env = { LLM_MODEL: 'openai/x', LLM_BASE_URL: (await scriptedModel([])).url };
    expect(await start(box, args, { env }).done).toMatchObject({ code: 2, stderr: expect.stringMatching(cause) });
    expect((await glovebox(box, 'list', '--json')).stdout).toBe('');
  });
});

describe('doctor and demo', () => {
  test('doctor tries the sandbox and the model', async () => {
    const model = await scriptedModel([call('think', { thought: 'ready' })]);
    const { code, stdout } = await glovebox(scratch(), 'doctor', ...modelFlags(model));
    expect([code, stdout]).toEqual([
      0,
      expect.stringMatching(/✔ Sandbox +bubblewrap ran a command.*\n +Limits: .*\n(! .*\n)*✔ Model .*called a tool/),
    ]);
  });

  test('doctor names the fix for each fault, and goes on to the next', async () => {
    const box = scratch();
    writeConfig(box, 'colour: blue');
    const model = await scriptedModel([fail(401, { message: 'Incorrect API key' })]);
    const { code, stdout } = await start(box, ['doctor', ...modelFlags(model)], { env: { PATH: box.home } }).done;
    expect([code, stdout]).toEqual([
      1,
      expect.stringMatching(/✘ Config .*\n✔ Store .*\n✘ Sandbox .*Install[^✘]*✘ Model .*LLM_API_KEY/),
    ]);
  });

  test('the demo says that its model is scripted, and really fixes the test', async () => {
    const box = scratch();
    const { code, stdout } = await start(box, ['demo'], { env: { TMPDIR: box.workspace } }).done;
    expect([code, stdout]).toEqual([
      0,
      expect.stringMatching(/^This demo uses a scripted model[\s\S]*exit code 1[\s\S]*exit code 0/),
    ]);
    expect(box.sh('cd glovebox-demo-*; node --test --test-reporter=tap')).toContain('# pass 2');
  });

  test('with LLM_MODEL set, the demo uses that model', async () => {
    const box = scratch();
    const model = await scriptedModel([say('From the real one.')]);
    const env = { TMPDIR: box.workspace, LLM_MODEL: 'openai/x', LLM_BASE_URL: model.url };
    const { stdout } = await start(box, ['demo'], { env }).done;
    expect(stdout).toContain('From the real one.');
    expect(stdout).not.toContain('scripted');
  });
});
