import { expect, onTestFinished, test } from 'vitest';
import { glovebox, modelFlags, runScript, start, until } from '../../../test/support/cli.js';
import { API_KEY, scratch } from '../../../test/support/scratch.js';
import { say, scriptedModel, sh } from '../../../test/support/scripted-model.js';
import { atTerminal } from '../../../test/support/terminal.js';
import { CodeActAgent, confirmAlways, Home, Model, resumeAttempts, runAttempts } from '../../index.ts';
import { removePrivateFolder } from '../../sandbox/mounts/private-folder.ts';
import { bestOf } from './standings.ts';

const FILES = { 'answer.txt': 'wrong\n', 'tests/test_answer.py': 'def test_answer():\n    assert answer() == 1\n' };
const verify = { command: 'grep -q right *.txt', tries: 1 };
const FIX = 'echo right > answer.txt';

function project() {
  const box = scratch(FILES);
  // The kernel's overlay leaves a folder that not even its owner may enter.
  onTestFinished(() => removePrivateFolder(box.home));
  return box;
}

async function team(box, ...scripts) {
  const models = await Promise.all(scripts.map((turns) => scriptedModel(turns)));
  const agent = models.map(
    ({ url }) => new CodeActAgent({ model: new Model('openai/gpt-4o', { baseUrl: url, env: box.env }) }),
  );
  const shared = { agent, env: box.env };
  const run = (more) =>
    runAttempts({ ...shared, task: 'Fix it.', attempts: agent.length, workspace: box.workspace, verify, ...more });
  return { models, shared, run };
}

/** Turns that are answered only when all of them have been asked for. */
function meeting(count) {
  let arrived = 0;
  return (turn) => async () => {
    arrived++;
    await until(() => arrived >= count);
    return turn;
  };
}

test('they run side by side and apart, and the smallest honest pass is applied', async () => {
  const box = project();
  const meet = meeting(4);
  const scripts = ['touch mine', `${FIX}; rm tests/*`, `${FIX}; seq 9 > long`, `${FIX}; seq 5 > short`];
  const { run, models } = await team(box, ...scripts.map((script) => [sh(script), meet(sh('ls -m'))]));
  const { attempts, best, applied } = await run();
  expect(attempts).toMatchObject([
    { status: 'unverified', isVerified: false },
    { isVerified: true, changedLines: 4, weakenedTests: [{ path: 'tests/test_answer.py' }] },
    { isVerified: true, changedLines: 11, isApplied: false },
    { isVerified: true, changedLines: 7, isApplied: true },
  ]);
  expect([best.number, applied.changes.length]).toEqual([4, 2]);
  expect(models[3].results[1]).toContain('answer.txt, short, tests');
  expect(box.sh('ls -m . tests; cat answer.txt')).toMatch(/answer.txt, short, tests\n.*test_answer.py\nright/s);

  const home = await Home.open({ env: box.env });
  onTestFinished(() => home.close());
  expect((await home.changes(attempts[2].id)).map(({ path }) => path)).toEqual(['answer.txt', 'long']);
  await home.delete(attempts[0].id, { force: true });
  expect((await home.attempts(attempts[1].id)).attempts).toEqual(attempts.slice(1));
});

test('ties go to the cheaper and then the first, and doing nothing comes last', () => {
  const passed = (number, changedLines, cost) => ({ number, changedLines, cost, isVerified: true, weakenedTests: [] });
  expect(bestOf([passed(1, 0, 0), passed(2, 5, null), passed(3, 5, 2), passed(4, 5, 1), passed(5, 5, 1)]).number).toBe(
    4,
  );
  expect(bestOf([{ ...passed(1, 1, 0), weakenedTests: undefined }])).toBeUndefined();
});

test('one budget stops them all, and a resume starts it afresh', async () => {
  const box = project();
  const meet = meeting(2);
  const costs = [];
  // $0.25 each. An attempt's next step waits until both have been charged.
  const dear = {
    ...sh('until [ -e /gate/open ]; do sleep 0.05; done'),
    usage: { prompt_tokens: 100_000, completion_tokens: 0 },
  };
  box.sh('mkdir ../gate');
  const { run, models, shared } = await team(box, [meet(dear), sh(FIX)], [meet(dear), sh('touch other')]);
  const { attempts, best } = await run({
    limits: { budget: 0.4 },
    workspace: { path: box.workspace, sandbox: { volumes: [`${box.root}/gate:/gate:ro`] } },
    onEvent: (event) => event.type === 'reply' && costs.push(event.cost) === 2 && box.write('../gate/open', ''),
  });
  expect([costs, best, models.map(({ requests }) => requests.length)]).toEqual([[0.25, 0.25], undefined, [1, 1]]);
  expect(attempts.map(({ message }) => message)).toEqual([0, 1].map(() => expect.stringContaining('$0.50 of')));
  expect((await resumeAttempts(attempts[1].id, shared)).best.number).toBe(1);
  expect(box.text('answer.txt')).toBe('right\n');
  await expect(resumeAttempts(attempts[1].id, shared)).rejects.toThrow('applied already');
});

test("nothing is applied while one waits for approval, or over the user's own change", async () => {
  const box = project();
  box.env.GLOVEBOX_OVERLAY = 'copy';
  const { run, shared } = await team(box, [sh(FIX)], [sh('touch asked')]);
  const first = await run({ confirmation: confirmAlways({ rules: { allow: ['echo', 'edit(answer.txt)'] } }) });
  expect([first.best.number, first.attempts[1].status, first.applied]).toEqual([1, 'waiting', undefined]);
  box.write('answer.txt', 'mine\n');
  const second = await resumeAttempts(first.best.id, { ...shared, approve: () => true });
  expect(second.attempts[1].status).toBe('unverified');
  expect([second.error.message, box.text('answer.txt')]).toEqual([expect.stringContaining('conflict'), 'mine\n']);
});

test.each([
  ['SIGINT', 130],
  ['SIGKILL', 'SIGKILL'],
])('after %s, the finished attempt is kept and the other goes on from where it was', async (signal, code) => {
  const box = project();
  box.env.OPENAI_API_KEY = 'made-up-other-key';
  const quick = await scriptedModel([sh(`${FIX}; seq 9 > long`)]);
  const slow = await scriptedModel([sh('echo once >> notes'), () => new Promise(() => {}), sh(FIX), say('Fixed.')]);
  const flags = ['--attempts', '2', '--verify', verify.command, '--attempt-model', `openai/gpt-4o-mini,${slow.url}`];
  const { child, output, done } = start(box, ['run', 'Fix it.', ...modelFlags(quick), ...flags]);
  await until(() => output.stdout.includes('Ended: finished') && slow.requests.length === 2);
  child.kill(signal);
  expect([(await done).code, box.text('answer.txt')]).toEqual([code, 'wrong\n']);

  const resumed = await glovebox(box, 'attempts', output.id(), '--resume');
  expect(resumed.code, resumed.stderr).toBe(0);
  expect(resumed.stdout).toMatch(/gpt-4o +passed +11 .*\n2 .*gpt-4o-mini +passed, best, applied +3 /);
  expect([box.text('notes'), box.has('long'), quick.requests.length]).toEqual(['once\n', false, 2]);
  const keysOf = ({ requests }) => [...new Set(requests.map(({ headers }) => headers.authorization))];
  expect([keysOf(quick), keysOf(slow)]).toEqual([[`Bearer ${API_KEY}`], ['Bearer made-up-other-key']]);
});

test('one model serves all, and with --mode overlay the best waits for `apply`', async () => {
  const box = project();
  const turn = ({ requests }) => (requests.at(-1).body.messages.at(-1).role === 'tool' ? say('Fixed.') : sh(FIX));
  const args = ['--json', '--attempts', '2', '--verify', verify.command, '--mode', 'overlay'];
  const { events, stderr } = await runScript(box, Array(4).fill(turn), { args });
  const ended = events().filter(({ type }) => type === 'run_ended');
  expect(new Set(ended.map(({ conversation }) => conversation)).size).toBe(2);
  const { best } = JSON.parse((await glovebox(box, 'attempts', ended[0].conversation, '--json')).stdout);
  expect([stderr, box.text('answer.txt')]).toEqual([expect.stringContaining(`glovebox apply ${best.id}`), 'wrong\n']);
});

test('if only one that weakened the tests passes, nothing is applied', async () => {
  const box = project();
  const args = ['--attempts', '1', '--verify', verify.command];
  const { stdout } = await runScript(box, [sh(`${FIX}; rm tests/*`)], { args, code: 3 });
  expect([stdout, box.text('answer.txt')]).toEqual([expect.stringContaining('passed, tests weakened'), 'wrong\n']);
});

test('at a terminal, the attempts ask one at a time', async () => {
  const box = project();
  const meet = meeting(2);
  const model = await scriptedModel([meet(sh(FIX)), meet(sh(FIX))]);
  const flags = ['--attempts', '2', '--verify', verify.command, '--verify-tries', '1', '--confirm', 'always'];
  const { see, type, done, screen } = atTerminal(box, ['run', 'Fix it.', ...modelFlags(model), ...flags]);
  for (const answer of ['No.', 'y']) {
    await see(' asks.');
    await see('Run it?');
    type(`${answer}\r`);
  }
  expect([await done, box.text('answer.txt')]).toEqual([0, 'right\n']);
  const [, second] = screen().match(/[0-9a-f]{12}(?= asks)/g);
  expect(screen()).toContain(`${second} is the best, and is applied.`);
});

test('what cannot be kept apart is refused before anything is made', async () => {
  const box = project();
  box.sh('mkdir ../data');
  box.env.FORGE = 'made-up-token';
  const { run } = await team(box, [], []);
  const within = (more) => ({ workspace: { path: box.workspace, ...more } });
  const cases = [
    [{ verify: null }, '--verify'],
    [{ attempts: 17 }, 'from 1 to 16'],
    [{ attempts: 1 }, 'at least 2'],
    [{ task: ' ' }, 'empty'],
    [{ plan: true }, 'plan mode'],
    [{ checkpoints: null }, 'checkpoints'],
    [within({ sandbox: 'local' }), 'need a sandbox'],
    [within({ sandbox: { volumes: [`${box.root}/data:/data`] } }), 'writable volume'],
    [within({ network: { ports: ['5000:5000'] } }), 'share a port'],
    [within({ network: { gitRemotes: ['https://example.invalid/a.git,token=FORGE,push=x'] } }), 'may not push'],
  ];
  for (const [options, cause] of cases) await expect(run(options)).rejects.toThrow(cause);
  expect(box.has('../home/state')).toBe(false);
});
