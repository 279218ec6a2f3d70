// Conversations that between them log every type of event. Each has a workspace of its own.
import { chmodSync, rmSync } from 'node:fs';
import { expect } from 'vitest';
import * as z from 'zod';
import * as sdk from '../../../src/index.js';
import { driveScript, scriptedAgent } from '../acp.js';
import { until } from '../cli.js';
import { converse } from '../conversation.js';
import { gitServer, makeRepositories, TOKEN } from '../git-server.js';
import { listen } from '../loopback.js';
import { storeV1, v1 } from '../openhands-logs.js';
import { call, edit, fail, say, scriptedModel, sh } from '../scripted-model.js';
import { CHECK, finish, mend, SHOP } from '../shop-repository.js';
import { delegate, team } from '../team.js';
import { boxAt } from './stored.js';

const PICTURE = 'iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg==';

function shop({ root }, name, files = {}) {
  const box = boxAt(root, name);
  for (const [path, text] of Object.entries({ ...SHOP, ...files })) box.write(path, text);
  box.sh('git init -q --template= -b main; git add .; git -c user.name=a -c user.email=a@example.com commit -qm first');
  return box;
}

/** Gives their ids, and for those that a test resumes, the messages that the model was last sent. */
export async function makeConversations(box) {
  const made = { ids: {}, requests: {} };
  for (const make of [mended, condensed, waiting, cloned, delegated, connected, outside, attempted, imported]) {
    const scene = await make(box);
    if (!scene) continue;
    await scene.conversation.close();
    made.ids[make.name] = scene.conversation.id;
    made.requests[make.name] = scene.model?.requests.at(-1).body.messages.slice(1);
  }
  return made;
}

async function mended(place) {
  const box = shop(place, 'mended', {
    'AGENTS.md': 'Keep it short.\n',
    '.openhands/setup.sh': 'echo ready\n',
    '.openhands/hooks.json': '{"Stop": [{"hooks": [{"type": "prompt"}]}]}',
  });
  const input = z.object({ item: z.string() });
  const price = sdk.defineTool({ name: 'price', description: 'Prices an item.', input, run: () => ({ cents: 250 }) });
  const turns = [
    fail(429, { message: 'Slow down.' }, { 'retry-after': '0' }),
    call('think', { thought: 'It subtracts: − ≠ +, \u0000 and 🧤.' }),
    call('task_tracker', { command: 'plan', task_list: [{ title: 'Mend the total', status: 'in_progress' }] }),
    edit('view', 'total.sh'),
    edit('str_replace', 'README.md', { old_str: 'A shop.', new_str: 'A small shop.' }),
    call('price', { item: 'gloves' }),
    call('no_such_tool', {}),
    call('recall', { query: 'subtracts' }),
    sh('yes filler | head -c 40000'),
    finish('Too early.'),
    mend,
    finish(),
  ];
  const scene = await converse(box, turns, { verify: CHECK, tools: [...sdk.defaultTools(), price] });
  await scene.conversation.send('It looks like this.', { images: [Buffer.from(PICTURE, 'base64')] });
  expect((await scene.run()).status).toBe('finished');
  return scene;
}

async function condensed(place) {
  const turns = Array.from({ length: 8 }, (_, index) => sh(`echo ${index} >> count`));
  const condenser = sdk.summarizingCondenser({ maxSize: 10 });
  const scene = await converse(shop(place, 'condensed'), turns, { condenser, aside: say('It has been counting.') });
  await scene.run();
  await scene.reopen({ checkpoints: null, condenser });
  await scene.conversation.send('Once more.');
  await scene.run();
  return scene;
}

/** It is left with a request for approval, and with a message in its inbox. */
async function waiting(place) {
  const scene = await converse(shop(place, 'waiting'), [sh('echo yes > approved')], {
    confirmation: sdk.confirmAlways(),
  });
  expect((await scene.run()).status).toBe('waiting');
  const home = await scene.leave();
  await home.send(scene.conversation.id, 'Sent while nobody ran it.');
  await home.close();
  return scene;
}

/** Its work is left unapplied. */
async function cloned(place) {
  const box = shop(place, 'cloned');
  const scene = await converse(box, [mend], { workspace: { path: box.workspace, mode: 'clone' } });
  await scene.run();
  return scene;
}

async function delegated(place) {
  const box = shop(place, 'delegated');
  const scripts = { main: [delegate('Write.')], 'Write.': [sh('echo a > a'), sh('echo b > b')] };
  const scene = await converse(box, team(scripts), { confirmation: sdk.confirmAlways() });
  let isAsked = false;
  const approve = ({ action }) => {
    isAsked = action.command === 'echo b > b';
    return isAsked ? new Promise(() => {}) : true;
  };
  const running = scene.run({ approve });
  await until(() => isAsked);
  await scene.conversation.setConfirmation(sdk.confirmNever());
  await running;
  const home = await scene.leave();
  await home.fork(scene.conversation.id, { workspace: box.path('../forked') });
  await home.rewind(scene.conversation.id, scene.ofType('message')[0].seq);
  await home.close();
  return scene;
}

/** Its sandbox is slow to start, too. */
async function connected(place) {
  const box = shop(place, 'connected');
  makeRepositories(box, 'shop');
  const [allowed, refused] = [await listen((_request, _body, response) => response.end()), await listen(() => {})];
  const remote = `${(await gitServer(box)).url}/team/shop.git`;
  box.write('../slow/bwrap', `#!/bin/sh\n/bin/sleep 2\nexec ${box.sh('command -v bwrap').trim()} "$@"\n`);
  chmodSync(box.path('../slow/bwrap'), 0o755);
  Object.assign(box.env, { FORGE: TOKEN, PATH: `${box.path('../slow')}:/usr/bin:/bin` });
  const network = {
    mode: 'allowlist',
    allowHosts: [`127.0.0.1:${allowed.port}`],
    ports: ['0:3000'],
    gitRemotes: [`${remote},token=FORGE`],
  };
  const turns = [
    sh(`for url in ${allowed.url} ${refused.url}; do curl -s --noproxy '' -x "$HTTP_PROXY" $url; done`),
    sh(`git ls-remote ${remote}; git push ${remote} HEAD:refs/heads/new`),
  ];
  const scene = await converse(box, turns, { workspace: { path: box.workspace, network }, checkpoints: null });
  await scene.run();
  await scene.conversation.close();
  for (const name of ['slow', 'seed', 'served']) rmSync(box.path(`../${name}`), { recursive: true });
  return scene;
}

async function outside(place) {
  const box = shop(place, 'outside');
  const command = scriptedAgent(box, []).name.replace(process.execPath, 'node');
  const scene = await driveScript(box, [[{ run: 'echo reported' }]], { command });
  expect((await scene.run()).status).toBe('finished');
  await scene.conversation.close();
  rmSync(box.path('.agent'), { recursive: true });
  return scene;
}

async function attempted(place) {
  const box = shop(place, 'attempted');
  const { url } = await scriptedModel(team({ main: [mend, finish()] }));
  const agent = new sdk.CodeActAgent({ model: new sdk.Model('openai/gpt-4o', { baseUrl: url, env: box.env }) });
  const workspace = { path: box.workspace, mode: 'clone' };
  await sdk.runAttempts({ agent, workspace, attempts: 2, task: 'Do the task.', verify: CHECK, env: box.env });
}

async function imported(place) {
  const box = boxAt(place.root, 'imported');
  const log = storeV1(box.workspace, [v1.user('Hello.'), { kind: 'SomethingElseEvent', more: 1 }, v1.agent('Done.')]);
  const home = await sdk.Home.open({ env: box.env });
  await sdk.importOpenHands(home, log, { workspace: box.path('work') });
  await home.close();
}
