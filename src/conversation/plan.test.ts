import { mkdirSync, readdirSync, writeFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { glovebox, modelFlags, runScript } from '../../test/support/cli.js';
import { converse } from '../../test/support/conversation.js';
import { scratchFor, WAYS } from '../../test/support/modes.js';
import { openSandbox } from '../../test/support/sandbox.js';
import { scratch } from '../../test/support/scratch.js';
import { edit, say, scriptedModel, sh } from '../../test/support/scripted-model.js';
import { atTerminal } from '../../test/support/terminal.js';
import { bubblewrap } from '../sandbox/backends/bubblewrap/bubblewrap.ts';
import { faultIn } from '../sandbox/mounts/read-only.ts';

const COMMIT = 'git init -q -b main; git add .; git -c user.name=t -c user.email=t@example.invalid commit -qm first';

for (const way of ['mount', ...WAYS]) {
  test(`${way}: what was written stays to be seen, and then nothing can be, from a subfolder too`, async (context) => {
    const box = scratchFor(way, { 'sub/a.txt': 'one\n', 'sub/gone': '' }, context);
    box.sh(`${COMMIT}; mkdir ../data ../layered`);
    const volumes = [`${box.root}/data:/data:rw`, `${box.root}/layered:/layered:overlay`];
    const mode = way === 'mount' ? way : box.mode;
    const sandbox = openSandbox(box, { workspace: box.path('sub'), mode, settings: { volumes } });
    const run = (script) => sandbox.exec(['sh', '-ec', script]);
    expect(await run('echo two > a.txt; rm gone; git branch one; touch /data/a /layered/a')).toMatchObject({
      exitCode: 0,
    });
    await sandbox.setReadOnly(true);
    expect((await run('cat a.txt; ls . /layered')).stdout).toBe('two\n.:\na.txt\n\n/layered:\na\n');
    for (const write of ['echo 3 > a.txt', 'touch ../b', 'git branch two', 'touch /data/b', 'touch /layered/b']) {
      expect((await run(write)).stderr, write).toMatch(/read-only file system/i);
    }
    expect(readdirSync(`${box.root}/data`)).toEqual(['a']);
  });
}

test('a plan is made with no write and no check, and `resume --no-plan` carries it out', async () => {
  const box = scratch({ 'a.txt': 'one\n' });
  const turns = [sh('echo two > a.txt'), edit('create', 'b.txt', { file_text: 'b' }), say('Write two.')];
  const planned = await runScript(box, turns, { args: ['--plan', '--verify', 'grep two a.txt'] });
  const id = planned.id();
  expect(planned.model.results).toEqual([0, 1].map(() => expect.stringContaining('In plan mode')));
  expect(planned.stdout).toContain(`glovebox resume ${id} --no-plan`);
  expect([box.text('a.txt'), box.has('b.txt')]).toEqual(['one\n', false]);

  const still = await scriptedModel([sh('echo two > a.txt')]);
  expect((await glovebox(box, 'resume', id, 'Think again.', ...modelFlags(still))).code).toBe(0);
  expect(box.text('a.txt')).toBe('one\n');

  const model = await scriptedModel([sh('echo two > a.txt')]);
  const done = await glovebox(box, 'resume', id, '--no-plan', '--json', ...modelFlags(model));
  const texts = (type) => done.events().flatMap((event) => (event.type === type ? [event.text] : []));
  expect(done.events().at(-1)).toMatchObject({ status: 'finished', verifiedBy: 'grep two a.txt' });
  expect(texts('notice')).toEqual([expect.stringContaining('Plan mode is now off')]);
  expect(texts('instructions')).toEqual([expect.not.stringContaining('Plan mode')]);
  expect(model.violations).toEqual([]);

  const replayed = await glovebox(box, 'replay', id, '--workspace', `${box.root}/again`);
  expect(replayed.stdout).toContain('Replayed 1 action.');
});

test('it is switched between runs, and what the user does to git meanwhile is left alone', async () => {
  const box = scratch({ 'a.txt': 'one\n' });
  box.sh(COMMIT);
  const scene = await converse(box, [sh('touch one'), say('A plan.'), sh('touch two'), say('Done.')], { plan: true });
  await scene.run();
  expect(scene.ofType('instructions')[0].text).toContain('Plan mode is on');
  box.sh('git init -q inner; git -C inner config core.pager less');
  await scene.conversation.setPlan(false);
  await scene.conversation.send('Go on.');
  await scene.run();
  expect([box.has('one'), box.has('two'), scene.conversation.settings.plan]).toEqual([false, true, undefined]);
  expect(box.text('inner/.git/config')).toContain('pager');
  expect(scene.model.violations).toEqual([]);
});

test('a chat starts in it, and /plan off ends it', async () => {
  const box = scratch();
  const model = await scriptedModel([sh('touch one'), say('A plan.'), sh('touch two')]);
  const { see, type, done } = atTerminal(box, ['chat', '--plan', ...modelFlags(model)]);
  for (const [line, answer] of [
    ['Plan it.', '/plan off'],
    ['/plan off', 'Plan mode is off.'],
    ['Do it.', 'Finished'],
  ]) {
    await see('> ');
    type(`${line}\r`);
    await see(answer);
  }
  await see('> ');
  type('/exit\r');
  expect([await done, box.has('one'), box.has('two')]).toEqual([0, false, true]);
});

test('it is refused with no sandbox, also from the config file', async () => {
  const box = scratch();
  mkdirSync(`${box.home}/.config/glovebox`, { recursive: true });
  writeFileSync(`${box.home}/.config/glovebox/config.yaml`, '\ufeffPlan: On\r\n');
  const { stderr } = await runScript(box, [], { args: ['--sandbox', 'local'], code: 2 });
  expect(stderr).toContain('Plan mode cannot be enforced without a sandbox');
  await expect(converse(box, [], { plan: 'no' })).rejects.toThrow('true or false');
});

test('a back end that leaves something writable is refused before any command', async () => {
  const box = scratch();
  const careless = { ...bubblewrap(), attach: (spec) => bubblewrap().attach({ ...spec, readOnly: false }) };
  const sandbox = openSandbox(box, { backend: careless, readOnly: true });
  await expect(sandbox.exec(['touch', 'new'])).rejects.toThrow(`${box.workspace} is still writable`);
  expect(box.has('new')).toBe(false);

  const table = (options) =>
    `1 0 8:1 / /tmp rw\n2 1 8:1 / /tmp/a\\040b ro,nosuid\n3 2 8:2 / /tmp/a\\040b/c ${options}\n`;
  expect(faultIn(table('ro'), '/tmp/a b', [])).toBeUndefined();
  expect(faultIn(table('rw,relatime'), '/tmp/a b', [])).toContain('/tmp/a b/c is still writable');
  expect(faultIn('', '/tmp/a b', [])).toContain('does not say');
});
