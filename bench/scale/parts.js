// The four things that can be large. Each part fills an empty installation to a size, and measures what a user does there.
import { execFileSync } from 'node:child_process';
import { mkdirSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { pathToFileURL } from 'node:url';
import Database from 'libsql';
import * as z from 'zod';
import { root } from '../../scripts/dependencies.js';
import { shell } from '../installation.js';
import { command, run, serve } from './meter.js';

/**
 * @typedef {import('../installation.js').Installation} Installation
 * @typedef {(installation: Installation, size: number) => Promise<import('./meter.js').Figures>} Part
 */

const FILES_IN_A_FOLDER = 25;

/** @param {number} count */
const edits = (count) => Array.from({ length: count }, (_, step) => shell(`echo ${step} >>notes`));

/** @type {Part} */
export async function files(installation, size) {
  await makeRepository(installation, size);
  const { id, figures } = await run(installation, ['run'], {
    'first action': [shell('echo first >notes')],
    'step that edits': edits(5),
    'step that searches': [shell('rg -c "value0 = 0;" || grep -rc "value0 = 0;" package-*')],
    'step that views the top folder': [{ tool: 'file_editor', input: { command: 'view', path: '.' } }],
  });
  return { ...figures, diff: await command(installation, ['diff', id]) };
}

/** @type {Part} */
export async function conversations(installation, size) {
  const { id } = await run(installation, ['run'], { steps: edits(5) });
  copyConversation(installation, id, size - 1);
  const { id: newest, figures } = await run(installation, ['run'], { step: edits(20) });
  return {
    ...figures,
    list: await command(installation, ['list']),
    delete: await command(installation, ['delete', newest]),
    ...(await serve(installation, 20, {
      list: (api) => api.list(),
      'search that finds nothing': (api) => api.list({ search: 'absent words' }),
      'one conversation': (api) => api.get(id),
    })),
  };
}

/** @type {Part} */
export async function events(installation, size) {
  const id = await writeLog(installation, size);
  const { figures } = await run(installation, ['resume', id], { 'first action': [shell('true')], step: edits(20) });
  return {
    ...figures,
    log: await command(installation, ['log', id]),
    export: await command(installation, ['export', id]),
    ...(await serve(installation, 5, {
      'open at the newest page': (api) => Promise.all([api.get(id), api.events(id, { from: 'end' })]),
      'its changes': (api) => api.changes(id),
      'its cost': (api) => api.metrics(id),
    })),
  };
}

/** @type {Part} */
export async function output(installation, megabytes) {
  const flood = shell(`yes 'A line of text, as a build would print it.' | head -c ${megabytes}MB`, { timeout: 600 });
  const { id, figures } = await run(installation, ['run'], { 'the command': [flood], 'the next step': edits(1) });
  return { ...figures, log: await command(installation, ['log', id]) };
}

/**
 * One commit, packed and checked out as in a fresh clone. Each file is different, and has about a kilobyte.
 * @param {Installation} installation
 * @param {number} count
 */
async function makeRepository({ projects, env }, count) {
  const stream = ['commit refs/heads/main\ncommitter b <b@example.invalid> 0 +0000\ndata 0\n'];
  for (let file = 0; file < count; file++) {
    const folder = Math.floor(file / FILES_IN_A_FOLDER);
    const text = Array.from({ length: 36 }, (_, line) => `export const value${line} = ${file * 40 + line};\n`).join('');
    const path = `package-${Math.floor(folder / 200)}/module-${folder}/file-${file}.js`;
    stream.push(`M 100644 inline ${path}\ndata ${text.length}\n${text}`);
  }
  const script = 'git init -qb main && git -c core.compression=1 fast-import --quiet --depth=0 && git reset -q --hard';
  const keepsMemory = { MALLOC_TRIM_THRESHOLD_: String(2 ** 24) };
  execFileSync('sh', ['-c', `${script} && sync -f .`], {
    cwd: projects,
    env: { ...env, ...keepsMemory },
    input: stream.join(''),
  });
  // Git reads again any file from the last few seconds, and a real project is older than that.
  await sleep(3100);
}

/**
 * In the store itself, since running them all would take an hour.
 * @param {Installation} installation
 * @param {string} id
 * @param {number} count
 */
function copyConversation({ state }, id, count) {
  const database = new Database(join(state, 'glovebox.db'));
  const copyRow = database.prepare(`INSERT INTO conversations (id, created, updated, digest, last_seq, epoch, expires)
    SELECT :copy, :time, :time, digest, last_seq, 1, 0 FROM conversations WHERE id = :id`);
  const copyEvents = database.prepare(`INSERT INTO events (conversation, seq, type, json)
    SELECT :copy, seq, type, replace(json, :id, :copy) FROM events WHERE conversation = :id`);
  database.exec('BEGIN');
  for (let number = 1; number <= count; number++) {
    const copy = number.toString(16).padStart(12, '0');
    copyRow.run({ id, copy, time: new Date(Date.now() - number * 60_000).toISOString() });
    copyEvents.run({ id, copy });
    mkdirSync(join(state, 'sandboxes', copy));
  }
  database.exec('COMMIT; PRAGMA wal_checkpoint(TRUNCATE)');
  database.close();
}

/**
 * Through the SDK, with an agent that needs no model. A step is three events, and a kilobyte each way.
 * @param {Installation} installation
 * @param {number} count
 * @returns {Promise<string>}
 */
async function writeLog({ projects, env }, count) {
  const { Conversation, callTool, defineTool } = await import(pathToFileURL(join(root, 'dist', 'index.js')).href);
  const text = 'A line of text, as a file or a command would give it.\n'.repeat(20);
  const tools = [defineTool({ name: 'read', description: 'Reads.', input: z.object({}), run: () => text })];
  const conversation = await Conversation.start({
    agent: { name: 'codeact', tools, step: () => callTool('read', { text }) },
    condenser: { name: 'summary', maxSize: 240, keepFirst: 2, condense: () => text },
    limits: { iterations: Math.ceil(count / 3) },
    stuckDetection: false,
    workspace: projects,
    env,
  });
  await conversation.send('Do the task.');
  await conversation.run();
  await conversation.close();
  return conversation.id;
}
