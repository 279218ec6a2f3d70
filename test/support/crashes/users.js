// What a user does at each start: at the command line, and with a server. Each function starts one process, and gives
// it with `send`, for a message, and `isFinished`, which resolves when the run has finished or the process is dead.
import { expect } from 'vitest';
import { Client } from '../../../src/client/index.js';
import { glovebox, modelFlags, start } from '../cli.js';
import { SERVER_TOKEN } from '../server.js';
import { SETTINGS, TASK } from './task.js';

const FLAGS = Object.entries(SETTINGS).flatMap(([name, value]) => [`--${name}`, value]);

export async function atCommandLine(run) {
  const { box, model } = run;
  if (!run.id && run.kills.length > 0) {
    const listed = await glovebox(box, 'list', '--json');
    expect(listed.code, listed.stderr).toBe(0);
    run.id = listed
      .events()
      .flat()
      .find(({ lastSeq }) => lastSeq > 0)?.id;
  }
  const args = run.id ? ['resume', run.id] : ['run', TASK, ...modelFlags(model), ...FLAGS];
  const { child, output, done } = start(box, [...args, '--json']);
  let shown = 0;
  child.stdout.on('data', () => {
    const events = output.events();
    events.slice(shown).forEach(run.acknowledge);
    shown = events.length;
  });
  return {
    child,
    done,
    async send(text) {
      const { code, stderr } = await glovebox(box, 'send', run.id, text);
      expect(code, stderr).toBe(0);
    },
    isFinished: done.then(({ code, stderr }) => {
      expect([0, 'SIGKILL'], stderr).toContain(code);
      return code === 0;
    }),
  };
}

export async function withServer(run) {
  const { box, model } = run;
  const env = { GLOVEBOX_TOKEN: SERVER_TOKEN, LLM_MODEL: 'openai/gpt-4o', LLM_BASE_URL: model.url };
  const { child, output, done } = start(box, ['serve', '--port', '0', '--projects', box.root], { env });
  const listening = new Promise((resolve) => {
    child.stdout.on('data', () => {
      const url = /is at (http:\S+)\n/.exec(output.stdout)?.[1];
      if (url) resolve(new Client({ url, token: SERVER_TOKEN }).conversations);
    });
  });
  const died = done.then(({ code, stderr }) => {
    expect([0, 'SIGKILL'], stderr).toContain(code);
    expect(stderr).toBe('');
    return false;
  });
  const finished = listening
    .then((api) => attend(api, run, child))
    .then(
      () => true,
      (error) => (child.killed ? died : Promise.reject(error)),
    );
  return {
    child,
    done,
    send: async (text) => (await listening).send(run.id, { text }),
    isFinished: Promise.race([died, finished]),
  };
}

/** Once the server has accepted the task, it must carry the run on without being asked. */
async function attend(api, run, child) {
  if (!run.id) {
    // A request that had no answer may have been carried out, whole or in part.
    const { conversations } = await api.list();
    const begun = conversations.find(({ title }) => title === TASK);
    const settings = { workspace: run.box.workspace, ...SETTINGS };
    const isLeft = begun?.status === 'idle';
    run.id = (
      isLeft ? await api.run(begun.id) : (begun ?? (await api.create({ settings, message: { text: TASK } })))
    ).id;
  }
  await new Promise((resolve, reject) => {
    const stop = api.watch(run.id, {
      after: run.acknowledged.at(-1)?.seq,
      onEvent: run.acknowledge,
      onState({ status }) {
        if (status === 'finished') resolve();
        else if (!['running', 'queued'].includes(status)) insist(api, run.id, status).catch(reject);
      },
      onError: reject,
    });
    // Another test's server may get the port.
    child.once('exit', stop);
  });
}

/** The server takes a run that is cut off again and again for the cause, and waits to be told otherwise. */
async function insist(api, id, status) {
  const { events } = await api.events(id, { limit: 1000 });
  const failure = events.findLast((event) => event.status === 'failed');
  expect([status, failure?.message]).toEqual(['failed', expect.stringMatching(/was cut off \d times/)]);
  await api.run(id);
}
