// Takes one task to its end through a series of kills, and checks what must hold afterwards.
import { existsSync, mkdirSync, readdirSync, watch } from 'node:fs';
import { join } from 'node:path';
import { expect } from 'vitest';
import { Home } from '../../../src/conversation/home.js';
import { marked } from '../marked.js';
import { scratch } from '../scratch.js';
import { END, Life, PHASE_NAMES, pointsOf, STORE_CREATION } from './points.js';
import { FILES, REMARK, sensibleModel, TALLY, TASK } from './task.js';

const SIGNS = {
  action: 'action committed',
  observation: 'result committed',
  condensation: 'condensation',
  verification_started: END,
  verification: END,
};

/** Kills `user`'s process at least `least` times, in as many runs as that takes. Prints where the kills have fallen. */
export async function ordeal(user, { seed, least }) {
  const { files, diff } = await runThrough(user, []);
  const spread = Object.fromEntries(PHASE_NAMES.map((phase) => [phase, 0]));
  const cutOff = { 'commands that never began': 0, 'commands under way': 0, edits: 0 };
  let kills = 0;
  for (let runs = 0; kills < least; runs++) {
    const outcome = await runThrough(user, pointsOf(seed + runs)).catch((error) => {
      error.message = `With GLOVEBOX_CRASH_SEED=${seed + runs}: ${error.message}`;
      throw error;
    });
    expect(outcome, `GLOVEBOX_CRASH_SEED=${seed + runs}`).toMatchObject({ diff });
    expect(outcome.files, `GLOVEBOX_CRASH_SEED=${seed + runs}`).toEqual(files);
    for (const phase of outcome.kills) spread[phase]++;
    for (const kind of outcome.cutOff) cutOff[kind]++;
    kills += outcome.kills.length;
    const seeds = `Seeds ${seed} to ${seed + runs}`;
    console.log(`${seeds}: ${kills} kills: ${listed(spread)}.\nOutcome unknown: ${listed(cutOff)}.`);
  }
  return { files, spread };
}

function listed(counts) {
  return Object.entries(counts)
    .map(([name, count]) => `${name} ${count}`)
    .join(', ');
}

async function runThrough(user, points) {
  const processes = marked();
  const box = { ...scratch(FILES), prefix: processes.prefix };
  const state = box.env.GLOVEBOX_HOME;
  const run = { box, id: undefined, kills: [], acknowledged: [], remark: { tries: 0, isAccepted: false } };
  const watchers = new Map();
  let life;
  let current;
  let startMs = 200;
  let startedAt;

  function watchOnce(folder, onChange) {
    if (watchers.has(folder) || !existsSync(folder)) return;
    watchers.set(
      folder,
      watch(folder, (_kind, name) => onChange(name ?? '')),
    );
  }

  run.acknowledge = (event) => {
    run.id = event.conversation;
    run.acknowledged.push(event);
    const isFinish = event.action?.kind === 'finish' || event.status === 'finished';
    void life.sign(isFinish ? END : SIGNS[event.type]);
    const checkpoints = join(state, 'sandboxes', run.id, 'checkpoints');
    for (const folder of [checkpoints, join(checkpoints, 'objects')]) watchOnce(folder, () => life.sign('checkpoint'));
  };
  run.model = await sensibleModel({
    lingers: () => life.awaits('mid-command'),
    onStream(kind) {
      // No kill is quick enough to come between an action's commit and its start, unless the guest is slow.
      if (kind === 'reply' && life.awaits('action committed')) processes.freeze('glovebox-guest');
      return life.sign(kind === 'summary' ? 'condensation' : 'mid-stream');
    },
    async onRequest(isLate) {
      const [asked, { child, send }] = [life, current];
      if (run.remark.isAccepted || !(isLate || asked.awaits("user's message"))) return;
      await expect.poll(() => run.id ?? child.killed, { timeout: 30_000 }).toBeTruthy();
      if (child.killed) return;
      run.remark.tries++;
      void asked.sign("user's message");
      run.sending = send(REMARK).then(
        () => Object.assign(run.remark, { isAccepted: true }),
        (error) => child.killed || Promise.reject(error),
      );
      await run.sending;
      await asked.sign("user's message");
    },
  });
  mkdirSync(state, { mode: 0o700 });
  watchOnce(state, (name) => {
    if (!name.startsWith('glovebox.db') || !life) return;
    if (startedAt) startMs = performance.now() - startedAt;
    startedAt = undefined;
    void life.sign(STORE_CREATION);
    if (name.endsWith('-wal')) for (const phase of ['taking over', 'in a commit']) void life.sign(phase);
  });
  watchOnce(box.workspace, (name) => {
    if (name === TALLY) void life.sign('mid-command');
    if (name.startsWith('.glovebox-')) void life.sign('mid-edit');
  });

  try {
    for (let isFinished = false, next = 0; !isFinished; next++) {
      current = await user(run);
      const { child, done } = current;
      life = new Life(points[next], () => child.kill('SIGKILL'));
      startedAt = performance.now();
      void life.sign('start-up', startMs / 100);
      isFinished = await current.isFinished;
      if (!life.killedIn) child.kill('SIGTERM');
      if ((await done).code === 'SIGKILL') run.kills.push(life.killedIn);
      life = new Life();
      await run.sending;
    }
  } finally {
    for (const watcher of watchers.values()) watcher.close();
  }
  await expect.poll(processes.alive, { timeout: 30_000 }).toEqual([]);
  return { kills: run.kills, ...(await judge(run)) };
}

async function judge({ box, id, model, acknowledged, remark }) {
  const home = await Home.open({ env: box.env });
  await home.store.check();
  const log = [];
  for await (const event of home.events(id)) log.push(event);
  const ofType = (wanted) => log.filter(({ type }) => type === wanted);

  expect(model.violations).toEqual([]);
  expect(acknowledged.map(({ seq }) => log[seq - 1])).toEqual(acknowledged);
  expect([...ofType('unknown'), ...ofType('checkpoints_lapsed')]).toEqual([]);
  expect(ofType('run_ended').at(-1)).toMatchObject({ status: 'finished', verifiedBy: expect.any(String) });
  const [task, ...remarks] = ofType('message').map(({ text }) => text);
  expect([task, ...new Set(remarks)]).toEqual([TASK, REMARK]);
  expect(remarks.length).toBeLessThanOrEqual(remark.tries);

  // Each call has one result. No command ran twice, or without being in the log first.
  const calls = ofType('reply').flatMap(({ parts }) => parts.flatMap((part) => (part.type === 'call' ? part.id : [])));
  expect(ofType('observation').map(({ callId }) => callId)).toEqual(calls);
  const actions = new Map(ofType('action').map(({ callId, action }) => [callId, action.kind]));
  expect(actions.size).toBe(ofType('action').length);
  const ran = box.text(TALLY).trim().split('\n');
  expect(ran).toEqual([...actions.keys()].filter((callId) => ran.includes(callId)));

  const unknown = ofType('observation').filter(({ observation }) => observation.reason === 'outcome_unknown');
  const cutOff = unknown.flatMap(({ callId }) => {
    if (actions.get(callId) !== 'run_command') return actions.get(callId) === 'edit_file' ? 'edits' : [];
    return ran.includes(callId) ? 'commands under way' : 'commands that never began';
  });
  const names = readdirSync(box.workspace).filter((name) => name !== TALLY);
  let diff = '';
  for await (const bytes of home.diff(id)) diff += Buffer.from(bytes);
  await home.close();
  return { files: Object.fromEntries(names.map((name) => [name, box.text(name)])), diff, cutOff };
}
