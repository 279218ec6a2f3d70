// The fixtures of stored formats. Each is an archive, since git keeps neither empty folders nor nested repositories.
import { execFileSync } from 'node:child_process';
import { createHash } from 'node:crypto';
import { mkdirSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { gunzipSync } from 'node:zlib';
import Database from 'libsql';
import { MIGRATIONS } from '../../../src/store/migrations.js';
import { MIGRATIONS as POSTGRES_MIGRATIONS } from '../../../src/store/postgres/migrations.js';
import { API_KEY, scratch } from '../scratch.js';
import { released } from './pinned.js';

/** Logs name their workspace by its absolute path, so every fixture is made in the same place. */
export const MADE_IN = '/tmp/glovebox-stored';
export const EVALUATION =
  'eval run ../quiz/quiz.mjs --data ../quiz/quiz.jsonl --out ../quiz/out --agent reference --json'.split(' ');

/** For a server on a fixture, whose records would otherwise grow too old one day. */
export const KEEP_ALL = { conversations: null, audit: null, usage: null, automations: null };

const hashOf = (bytes) => createHash('sha256').update(bytes).digest('hex').slice(0, 16);

/** Oldest first. */
export function fixtures() {
  const names = readdirSync(released('.')).filter((name) => /^stored-\d+\.tar\.gz$/.test(name));
  return names.sort((one, other) => one.localeCompare(other, 'en', { numeric: true }));
}

/** As much of a `scratch()` as a fixture needs, in a given folder, with `name` for its workspace. */
export function boxAt(root, name = 'project') {
  const [home, workspace] = [join(root, 'home'), join(root, name)];
  for (const folder of [home, workspace]) mkdirSync(folder, { recursive: true });
  const env = { PATH: process.env.PATH, HOME: home, GLOVEBOX_HOME: join(home, 'state'), LLM_API_KEY: API_KEY };
  const path = (file) => join(workspace, file);
  return {
    ...{ root, home, workspace, env, path },
    text: (file) => readFileSync(path(file), 'utf8'),
    write(file, content) {
      mkdirSync(dirname(path(file)), { recursive: true });
      writeFileSync(path(file), content);
    },
    sh: (script) => execFileSync('bash', ['-ec', script], { cwd: workspace, env, stdio: 'pipe' }).toString(),
  };
}

/** A copy, byte for byte, with what the version that made it read from it. */
export function unpack(name) {
  const box = boxAt(scratch().root);
  execFileSync('tar', ['--no-same-owner', '-xzf', released(name), '-C', box.root]);
  return { box, expected: JSON.parse(box.text('../expected.json')) };
}

/** A copy that can be worked in: wherever the place of its making is named, its own is. The format stays as it was. */
export function unpackHere(name) {
  const { box } = unpack(name);
  const database = new Database(join(box.env.GLOVEBOX_HOME, 'glovebox.db'));
  for (const [table, column] of [
    ['events', 'json'],
    ['conversations', 'digest'],
    ['records', 'key'],
    ['records', 'json'],
  ]) {
    database.prepare(`UPDATE ${table} SET ${column} = replace(${column}, ?, ?)`).run(MADE_IN, box.root);
  }
  database.close();
  for (const path of box.sh(`grep -rlIF ${MADE_IN} ..`).trim().split('\n')) {
    box.write(path, box.text(path).replaceAll(MADE_IN, box.root));
  }
  return { box, expected: JSON.parse(box.text('../expected.json')) };
}

/** This version's migrations, and the versions in the export and the backup that `root` holds. */
export function formatsOf(root) {
  const firstLine = (name) =>
    gunzipSync(readFileSync(join(root, name)))
      .toString('latin1')
      .split('\n', 1)[0];
  return {
    sqlite: MIGRATIONS.map(hashOf),
    postgres: POSTGRES_MIGRATIONS.map(hashOf),
    export: JSON.parse(firstLine('mended.glovebox')).version,
    backup: firstLine('all.backup'),
  };
}

/** By id, all that can be read of each conversation and of its sub-agents. */
export async function contentsOf(home, parent) {
  const contents = {};
  for (const summary of await home.list({ parent })) {
    const events = [];
    for await (const event of home.events(summary.id)) events.push(event);
    const blobs = {};
    for (const [, hash] of JSON.stringify(events).matchAll(/"(?:blob|fullText|removed)":"(\w+)"/g)) {
      blobs[hash] = hashOf(await home.blob(summary.id, hash));
    }
    const { title, status, steps, cost, created, updated, lastSeq, workspace } = summary;
    const listed = { title, status, steps, cost, created, updated, lastSeq, workspace };
    contents[summary.id] = { listed, events, blobs, metrics: await home.metrics(summary.id) };
    Object.assign(contents, await contentsOf(home, summary.id));
  }
  return contents;
}

/** What a server shows of its records, less what depends on the day. `token` is a member's. */
export async function shownBy({ client, url }, { token, shared, month }) {
  const { team, automations } = client;
  const member = new client.constructor({ url, token });
  const { name, role, quotas } = await member.team.me();
  return {
    member: { name, role, quotas },
    memberSees: (await member.conversations.list()).conversations.map(({ id }) => id).sort(),
    users: await team.users(),
    tokens: await team.tokens(name),
    policy: await team.policy(),
    sharing: await team.sharing({ conversation: shared }),
    usage: (await team.usage(month)).rows,
    audit: (await team.audit({ action: 'addUser' })).entries,
    settings: await client.settings(),
    automations: (await automations.list()).map(({ name, source, state, lastRun }) => ({
      name,
      source,
      state,
      lastRun,
    })),
    runs: (await automations.history('job')).runs,
  };
}
