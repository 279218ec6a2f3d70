// What people do with a server. Each story is one conversation, and throws unless that goes as it should.
import { deepEqual, equal, match } from 'node:assert/strict';
import { EventEmitter, once } from 'node:events';
import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';
import WebSocket from 'ws';
import { shell, TOKEN } from '../installation.js';

/**
 * @typedef {import('../installation.js').Turn} Turn
 * @typedef {import('../installation.js').Reply} Reply
 * @typedef {object} Scene
 * @property {import('../installation.js').Installation} installation
 * @property {import('./remains.js').Server} server
 * @property {string} workspace
 * @property {Record<string, string>} sandbox The settings that choose it.
 * @property {string[]} ids The conversations that the story has made.
 */

const PATIENCE_MS = 180_000;
const BACKGROUND = shell('sleep 3600 & setsid sleep 3600 </dev/null >/dev/null 2>&1 &');
/** @type {Turn[]} */
const WORK = [
  shell('ls -la; git status --short'),
  { tool: 'file_editor', input: { command: 'create', path: 'made', file_text: 'wrong\n' } },
  { tool: 'file_editor', input: { command: 'str_replace', path: 'made', old_str: 'wrong', new_str: 'right' } },
  shell('seq 30000; mktemp'),
];

/** @param {() => unknown} isSo */
async function until(isSo) {
  const deadline = Date.now() + PATIENCE_MS;
  while (!(await isSo())) {
    if (Date.now() > deadline) throw new Error(`Waited in vain for ${isSo}`);
    await sleep(100);
  }
}

/**
 * @param {Scene} scene
 * @param {string} [name]
 */
const made = ({ workspace }, name = 'made') => readFileSync(join(workspace, name), 'utf8');

/**
 * @param {Scene} scene
 * @param {string} path
 */
function socketTo({ server }, path) {
  const headers = { authorization: `Bearer ${TOKEN}` };
  return new WebSocket(`${server.url.replace('http', 'ws')}/v1${path}`, { headers });
}

/**
 * Makes a conversation. `run` gives it a task, and `ends` follows it to the end of a run, as a new viewer each time.
 * @param {Scene} scene
 * @param {Record<string, string>} [settings]
 */
async function open(scene, settings) {
  const { installation, server, workspace, sandbox, ids } = scene;
  const api = server.client.conversations;
  const { id } = await api.create({ settings: { workspace, ...sandbox, ...settings } });
  ids.push(id);
  let after = 0;
  /** @param {string} status */
  const ends = async (status) => {
    const news = new EventEmitter();
    const unwatch = api.watch(id, {
      after,
      onError: (error) => news.emit('error', error),
      onEvent: (event) => news.emit(event.type, event),
    });
    const [ending] = await once(news, 'run_ended', { signal: AbortSignal.timeout(PATIENCE_MS) }).finally(unwatch);
    after = ending.seq;
    equal(ending.status, status, `It ended as ${ending.status}: ${ending.message}`);
    await until(async () => (await api.get(id)).status !== 'running');
  };
  /** @param {Turn[]} turns */
  const run = (turns) => api.send(id, { text: installation.task(turns) });
  /** @param {Turn[]} turns */
  const finish = (turns) => run(turns).then(() => ends('finished'));
  return { api, id, run, ends, finish };
}

/**
 * Starts a run and waits until its command is under way.
 * @param {Scene} scene
 */
async function busy(scene) {
  const conversation = await open(scene);
  await conversation.run([BACKGROUND, shell('touch begun; while echo busy; do sleep 0.1; done')]);
  await until(() => existsSync(join(scene.workspace, 'begun')));
  return conversation;
}

/** @type {Record<string, (scene: Scene) => Promise<void>>} */
export const STORIES = {
  async 'edits, and a look at them'(scene) {
    const { api, id, finish } = await open(scene);
    await finish(WORK);
    match(await (await api.patch(id)).text(), /\+right/);
    await api.files(id);
    await api.export(id);
  },

  async 'background processes and the network'(scene) {
    const { finish } = await open(scene, { service: `8080:127.0.0.1:${scene.installation.modelPort}` });
    const fetchPage = shell('curl -sS http://127.0.0.1:8080/ >made');
    await finish([
      BACKGROUND,
      shell('', { reset: true }),
      BACKGROUND,
      fetchPage,
      shell('sleep 3600', { timeout: 0.2 }),
    ]);
    equal(made(scene), 'A page.\n');
  },

  async 'a pause, and a resume in a new sandbox'(scene) {
    const { api, id, run, ends } = await open(scene);
    await run([BACKGROUND, () => api.pause(id).then(() => shell('true')), ...WORK]);
    await ends('paused');
    await api.close(id);
    await api.run(id);
    await ends('finished');
    equal(made(scene), 'right\n');
  },

  async 'an interrupted command'(scene) {
    const { api, id, ends, finish } = await busy(scene);
    await api.stop(id);
    await ends('interrupted');
    await finish(WORK);
    equal(made(scene), 'right\n');
  },

  async 'an interrupted model'(scene) {
    const { api, id, run, ends } = await open(scene);
    let hasStalled = false;
    /** @returns {Reply} */
    const stall = () => {
      hasStalled = true;
      return { stream: 'stall' };
    };
    await run([BACKGROUND, stall]);
    await until(() => hasStalled);
    await api.stop(id);
    await ends('interrupted');
  },

  async 'viewers that vanish, and a terminal'(scene) {
    const { id, finish } = await open(scene);
    const paths = ['/stream', `/conversations/${id}/stream`, `/conversations/${id}/terminal?rows=24&columns=80`];
    const sockets = paths.map((path) => socketTo(scene, path));
    await Promise.all(sockets.map((socket) => once(socket, 'message', { signal: AbortSignal.timeout(PATIENCE_MS) })));
    sockets.at(-1)?.send(Buffer.from('touch typed; sleep 3600\r'));
    await finish(WORK);
    await until(() => existsSync(join(scene.workspace, 'typed')));
    for (const socket of sockets) socket.terminate();
  },

  async "a model's errors"(scene) {
    const { run, ends } = await open(scene);
    await run([{ status: 503 }, ...WORK, { stream: 'cut' }, { tool: 'unknown', input: {} }, { status: 401 }]);
    await ends('failed');
    equal(made(scene), 'right\n');
  },

  async 'a delete during a run'(scene) {
    const { api, id } = await busy(scene);
    await api.delete(id);
    scene.ids.pop();
  },

  async 'an approval, a sub-agent and a condensation'(scene) {
    const { api, id, run, ends } = await open(scene, { ask: 'touch', 'condenser-max-size': '20' });
    const delegate = { tool: 'delegate', input: { task: scene.installation.task([BACKGROUND, ...WORK]) } };
    await run([shell('touch asked'), delegate, ...Array.from({ length: 12 }, (_, step) => shell(`echo ${step}`))]);
    await ends('waiting');
    await api.answer(id, { approved: true });
    await ends('finished');
    deepEqual([made(scene, 'asked'), made(scene)], ['', 'right\n']);
    scene.ids.push(...(await api.list({ parent: id })).conversations.map((child) => child.id));
  },

  async 'a clone, applied and rewound'(scene) {
    const { api, id, finish } = await open(scene, { mode: 'clone' });
    await finish(WORK);
    await api.apply(id);
    equal(made(scene), 'right\n');
    await api.rewind(id, { to: 2 });
  },

  async 'the command line'(scene) {
    const { installation, workspace, sandbox, ids } = scene;
    const flags = Object.entries({ workspace, ...sandbox }).flatMap(([name, value]) => [`--${name}`, value]);
    const child = installation.start(['run', installation.task([BACKGROUND, ...WORK]), '--json', ...flags]);
    const [log, errors, [status]] = await Promise.all([text(child.stdout), text(child.stderr), once(child, 'exit')]);
    equal(status, 0, errors);
    ids.push(JSON.parse(log.slice(0, log.indexOf('\n'))).conversation);
    equal(made(scene), 'right\n');
  },
};
