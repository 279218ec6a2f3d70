import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { Readable } from 'node:stream';
import { buffer, text } from 'node:stream/consumers';
import { gunzipSync, gzipSync } from 'node:zlib';
import { describe, expect, onTestFinished, test } from 'vitest';
import { converse } from '../../../test/support/conversation.js';
import { scratch } from '../../../test/support/scratch.js';
import { edit, say, sh } from '../../../test/support/scripted-model.js';
import { CodeActAgent, Conversation, confirmAlways, Home, Model } from '../../index.js';

const TURNS = [edit('str_replace', 'a', { old_str: 'one', new_str: 'two' }), sh('touch b'), say('Done.')];

async function finished(turns, options) {
  const box = scratch({ a: 'one\n' });
  const scene = await converse(box, turns, options);
  await scene.run();
  return { box, scene, id: scene.conversation.id, home: await scene.leave() };
}

async function carryOn(id, { model }, env) {
  const agent = new CodeActAgent({ model: new Model('openai/gpt-4o', { baseUrl: model.url, env }) });
  await using conversation = await Conversation.resume(id, { agent, env });
  await conversation.send('Go on.');
  return await conversation.run();
}

async function otherMachine() {
  const box = scratch();
  const home = await Home.open({ env: box.env });
  onTestFinished(() => home.close());
  return { box, home, take: (bytes, workspace = box.workspace) => home.import(Readable.from([bytes]), { workspace }) };
}

test('a fork has the files and the history of its event, and outlives the original', async () => {
  const { box, scene, home, id } = await finished([...TURNS, sh('ls; cat a')]);
  const fork = await home.fork(id, { at: scene.ofType('observation')[0].seq });
  await home.delete(id);
  expect([fork.hasFiles, readdirSync(fork.workspace), box.has('b')]).toEqual([true, ['a'], true]);
  await carryOn(fork.id, scene, box.env);
  const { raw } = scene.model.requests[3];
  expect([raw.includes('touch b'), raw.includes(`The workspace is now ${fork.workspace}`)]).toEqual([false, true]);
  expect(scene.model.results.at(-1)).toBe('a\ntwo\n[exit code 0]');
  await home.rewind(fork.id, 1);
  expect(readFileSync(`${fork.workspace}/a`, 'utf8')).toBe('one\n');
});

test('a fork never writes into a folder that has files', async () => {
  const { box, home, id } = await finished(TURNS);
  expect(await home.fork(id, { at: 1, workspace: box.workspace })).toMatchObject({ hasFiles: false });
  expect(box.text('a')).toBe('two\n');
});

test('a fork and a replay build from the Dockerfile that the original kept', async () => {
  const { box, home, id } = await finished([]);
  const kept = (owner) => `${box.env.GLOVEBOX_HOME}/sandboxes/${owner}/dockerfiles`;
  box.sh(`mkdir ${kept(id)}; touch ${kept(id)}/first`);
  const { conversation } = await home.replay(id, { workspace: `${box.root}/again` });
  await conversation.close();
  for (const owner of [conversation.id, (await home.fork(id)).id]) expect(readdirSync(kept(owner))).toEqual(['first']);
});

describe('export and import', () => {
  test('the log, the blobs and the checkpoints arrive', async () => {
    const { scene, home, id } = await finished(TURNS);
    const there = await otherMachine();
    const copy = await there.take(await buffer(home.export(id)));
    const events = [];
    for await (const event of there.home.events(copy.id)) events.push({ ...event, conversation: id });
    expect(JSON.stringify(events.slice(0, scene.events.length))).toBe(JSON.stringify(scene.events));
    expect([there.box.text('a'), there.box.has('b')]).toEqual(['two\n', true]);
    expect(await text(there.home.diff(copy.id))).toBe(await text(home.diff(id)));
    expect(await there.home.blob(copy.id, scene.ofType('observation')[0].observation.reversal.removed)).toBeDefined();
    expect((await carryOn(copy.id, scene, there.box.env)).status).toBe('finished');
  });

  test('its settings and its approvals have no force, also after a rewind or a fork', async () => {
    const box = scratch();
    const workspace = { path: box.workspace, sandbox: 'local', network: { allowHosts: ['localhost:5432'] } };
    const loose = {
      workspace,
      confirmation: confirmAlways(),
      limits: { budget: null },
      secrets: { TOKEN: 'made-up-token' },
      verify: 'true',
    };
    const scene = await converse(box, [sh('touch planted')], loose);
    await scene.run();
    await scene.conversation.approve();
    const approvedAt = scene.events.at(-1).seq;
    const there = await otherMachine();
    const { id } = await there.take(await buffer((await scene.leave()).export(scene.conversation.id)));
    await there.home.rewind(id, approvedAt);
    const fork = await there.home.fork(id, { at: approvedAt, workspace: there.box.workspace });
    for (const each of [id, fork.id]) {
      const settings = await there.home.settings(each);
      expect(settings).toMatchObject({
        sandbox: { name: 'auto' },
        network: { allowHosts: [] },
        limits: { budget: 10 },
        secrets: [],
        verify: null,
      });
      expect([settings.workspace, settings.model]).toEqual([there.box.workspace, undefined]);
      await carryOn(each, scene, there.box.env);
    }
    expect([there.box.has('planted'), box.has('planted')]).toEqual([false, false]);
  });

  test('a damaged, cut, foreign or newer file is refused, and leaves nothing behind', async () => {
    const { home, id } = await finished(TURNS);
    const whole = await buffer(home.export(id));
    const rewritten = (from, to) => gzipSync(gunzipSync(whole).toString().replace(from, to));
    const there = await otherMachine();
    for (const [bytes, words] of [
      [whole.subarray(0, whole.length >> 1), 'not a whole'],
      [whole.subarray(0, -4), 'not a whole'],
      [Buffer.from('plain text'), 'not a whole'],
      [Buffer.alloc(0), 'not a whole'],
      [rewritten('"version":1', '"version":2'), 'newer'],
      [rewritten(/"files":"..../, '"files":"'), /checkpoint/i],
    ]) {
      await expect(there.take(bytes, there.box.path('new'))).rejects.toThrow(words);
    }
    expect([await there.home.list(), existsSync(there.box.path('new'))]).toEqual([[], false]);
  });
});

describe('replay', () => {
  test("it starts from the first checkpoint, follows the workspace's path, and names what differs", async () => {
    const box = scratch({ a: 'one\n' });
    const turns = [
      edit('str_replace', box.path('a'), { old_str: 'one', new_str: 'two' }),
      sh('pwd; date +%T'),
      sh('head -c9 /dev/urandom | base64'),
    ];
    const scene = await converse(box, turns);
    await scene.run();
    box.write('a', 'one again\n');
    const { conversation, differences } = await (await scene.leave()).replay(scene.conversation.id, {
      workspace: `${box.root}/again`,
    });
    const { status, metrics } = await conversation.run().finally(() => conversation.close());
    expect([status, metrics.calls, scene.model.requests.length]).toEqual(['finished', 0, 4]);
    expect([readFileSync(`${box.root}/again/a`, 'utf8'), box.text('a')]).toEqual(['two\n', 'one again\n']);
    expect(differences.map(({ seq }) => seq)).toEqual([scene.ofType('action')[2].seq]);
  });

  test('what was rejected is not repeated, and the policy still asks', async () => {
    const box = scratch();
    const scene = await converse(box, [sh('touch no'), sh('touch yes')], { confirmation: confirmAlways() });
    await scene.run({ approve: ({ action }) => action.command === 'touch yes' });
    const { conversation } = await (await scene.leave()).replay(scene.conversation.id, {
      workspace: `${box.root}/again`,
    });
    const asked = [];
    await conversation
      .run({ approve: ({ action }) => asked.push(action.command) > 0 })
      .finally(() => conversation.close());
    expect([asked, readdirSync(`${box.root}/again`)]).toEqual([['touch yes'], ['yes']]);
  });
});
