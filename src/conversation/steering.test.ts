import { setTimeout as sleep } from 'node:timers/promises';
import { describe, expect, test } from 'vitest';
import * as z from 'zod';
import { BIN, until } from '../../test/support/cli.js';
import { converse } from '../../test/support/conversation.js';
import { scratch } from '../../test/support/scratch.js';
import { call, say, sh, together } from '../../test/support/scripted-model.js';
import { Conversation, callTool, defaultTools, defineTool, Home } from '../index.js';

const never = () => new Promise(() => {});

describe('stopping and steering', () => {
  test('a pause lets the step end, and the run goes on from there', async () => {
    const box = scratch();
    const turns = [
      together(sh('touch started; until [ -e go ]; do sleep .05; done'), sh('touch second')),
      sh('touch third'),
    ];
    const { run, conversation } = await converse(box, turns);
    const result = run();
    await until(() => box.has('started'));
    await conversation.pause();
    box.write('go', '');
    expect((await result).status).toBe('paused');
    expect([box.has('second'), box.has('third')]).toEqual([true, false]);
    expect((await run()).status).toBe('finished');
    expect(box.has('third')).toBe(true);
  });

  test('an action that is logged as a stop comes is not started', async () => {
    const box = scratch();
    const { run, conversation } = await converse(box, [sh('touch ran')]);
    const stop = new AbortController();
    conversation.on('event', ({ type }) => type === 'action' && stop.abort());
    await run({ signal: stop.signal });
    expect(box.has('ran')).toBe(false);
  });

  test('the time limit stops an agent that never waits', async () => {
    const box = scratch();
    let n = 0;
    const agent = { name: 'busy', tools: defaultTools(), step: () => callTool('recall', { query: `#${++n}` }) };
    const options = { limits: { seconds: 0.5, iterations: null }, stuckDetection: false, checkpoints: null };
    await using conversation = await Conversation.start({ agent, workspace: box.workspace, env: box.env, ...options });
    await conversation.send('Go.');
    expect((await conversation.run()).message).toContain('time limit');
  });

  test('a message that comes while the run winds up is answered before run() returns', async () => {
    const box = scratch();
    const { run, conversation, model } = await converse(box, [sh('touch a'), say('Done.'), say('That too.')]);
    const stopListening = conversation.on('event', (event) => {
      if (event.type !== 'run_ended') return;
      stopListening();
      // From another process, and at once, so that it lands between the last look at the inbox and the return.
      box.sh(`${process.execPath} ${BIN} send ${conversation.id} 'One more thing.'`);
    });
    expect(await run()).toMatchObject({ message: 'That too.', metrics: { steps: 3 } });
    expect(model.requests[2].raw.split('One more thing.')).toHaveLength(2);
  });

  test('a loop gets one nudge, then stops, and a message starts the count afresh', async () => {
    const turns = Array.from({ length: 7 }, (_, k) => ({
      ...sh('echo "failed in 0.$RANDOM s"; false'),
      text: `Try ${k}.`,
    }));
    const scene = await converse(scratch(), turns);
    expect(await scene.run()).toMatchObject({ status: 'stuck', metrics: { steps: 5 } });
    expect(scene.ofType('notice').map(({ reason }) => reason)).toEqual(['repetition']);
    await (await scene.reopen()).send('Try once more.');
    expect((await scene.run()).status).toBe('finished');
  });

  test('a stop interrupts the running call and skips the rest of its reply', async () => {
    const box = scratch();
    const { run, ofType } = await converse(box, [
      together(sh('echo so far; touch started; sleep 99'), sh('touch second')),
    ]);
    const stop = new AbortController();
    const result = run({ signal: stop.signal });
    await until(() => box.has('started'));
    stop.abort();
    expect((await result).status).toBe('interrupted');
    expect(ofType('observation').map(({ observation }) => observation.reason)).toEqual(['interrupted', 'not_run']);
    expect(ofType('observation')[0].text).toContain('so far');
    expect((await run()).status).toBe('finished');
    expect(box.has('second')).toBe(false);
  });

  test('a stop from another owner holds even against a tool that ignores it; an old one is void', async () => {
    const box = scratch();
    const deaf = defineTool({ name: 'deaf', description: '', input: z.object({}), run: never });
    const { run, conversation, ofType } = await converse(box, [call('deaf', {}), () => sleep(600, say('Done.'))], {
      tools: [deaf],
    });
    await using home = await Home.open({ env: box.env });
    const result = run();
    await until(() => ofType('action').length > 0);
    await home.stop(conversation.id);
    expect((await result).status).toBe('interrupted');
    await home.stop(conversation.id);
    expect((await run()).status).toBe('finished');
  });

  test('a message sent during a call comes after its result; one sent as the run ends is handled once', async () => {
    const box = scratch();
    const lastWord = async () => {
      await scene.conversation.send('One more thing.');
      return say('Done.');
    };
    const scene = await converse(box, [sh('touch started; until [ -e go ]; do sleep .05; done'), lastWord]);
    const result = scene.run();
    await until(() => box.has('started'));
    await scene.conversation.send('Use tabs.');
    box.write('go', '');
    await result;
    const last = scene.model.requests.at(-1).body.messages;
    expect(last.map(({ role }) => role).join(' ')).toBe('system user assistant tool user assistant user');
    expect(scene.ofType('message').map(({ text }) => text)).toEqual(['Do the task.', 'Use tabs.', 'One more thing.']);
  });

  test('a server lives from run to run, and not past close', async () => {
    const box = scratch();
    const scene = await converse(box, [
      sh('while :; do echo >> beats; sleep .02; done &'),
      say('Up.'),
      sh('kill -0 %1'),
    ]);
    await scene.run();
    await scene.conversation.send('Again.');
    await scene.run();
    expect(scene.model.results[1]).toBe('[exit code 0]');
    await scene.conversation.close();
    box.sh('rm -f beats; sleep .2');
    expect(box.has('beats')).toBe(false);
    await expect(scene.run()).rejects.toThrow(/closed/);
  });
});
