// What earlier versions stored opens whole. The fixtures are in test/released, and `npm run pin:stored` adds one.
import { createReadStream, createWriteStream, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { buffer } from 'node:stream/consumers';
import { pipeline } from 'node:stream/promises';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { Unfinished } from '../../src/automation/publish/issue.js';
import { lockIssue } from '../../src/automation/publish/issue-lock.js';
import { progressIn, threadsIn } from '../../src/automation/publish/job.js';
import { EventBody } from '../../src/events/events.js';
import { backUp, CodeActAgent, Conversation, compareEvaluations, Home, Model, restore } from '../../src/index.js';
import '../../src/server/server.js';
import { Job } from '../../src/server/service/runs/jobs.js';
import { glovebox, ROOT, runScript } from '../support/cli.js';
import { scriptedOidcProvider } from '../support/identity/oidc.js';
import { GROUPS, PUBLIC_URL } from '../support/identity/visitor.js';
import {
  contentsOf,
  EVALUATION,
  fixtures,
  formatsOf,
  KEEP_ALL,
  shownBy,
  unpack,
  unpackHere,
} from '../support/pins/stored.js';
import { scratch } from '../support/scratch.js';
import { scriptedModel } from '../support/scripted-model.js';
import { serverInProcess } from '../support/server.js';

/** By kind, the schemas with which each collection of this version is made. */
const schemas = vi.hoisted(() => new Map());
vi.mock('../../src/store/records.js', async (original) => {
  const { Collection, ...rest } = await original();
  class Noted extends Collection {
    constructor(records, kind, schema) {
      super(records, kind, schema);
      schemas.set(kind, schema);
    }
  }
  return { ...rest, Collection: Noted };
});

async function open(env) {
  const home = await Home.open({ env });
  onTestFinished(() => home.close());
  return home;
}

async function resume({ env }, id) {
  const model = await scriptedModel([]);
  const agent = new CodeActAgent({ model: new Model('openai/gpt-4o', { baseUrl: model.url, env }) });
  const conversation = await Conversation.resume(id, { agent, env });
  onTestFinished(() => conversation.close());
  return { model, conversation };
}

describe.each(fixtures())('%s', (name) => {
  test('every conversation, event and blob reads back, and so does its backup', async () => {
    const { box, expected } = unpack(name);
    expect(await contentsOf(await open(box.env))).toMatchObject(expected.conversations);
    const { env } = scratch();
    await restore(box.path('../all.backup'), { env });
    expect(await contentsOf(await open(env))).toMatchObject(expected.conversations);
  });

  test('a server shows the same people, secrets and automations, and no record loses a field', async () => {
    const { box, expected } = unpackHere(name);
    const env = { ...(await scriptedOidcProvider()).env, ...GROUPS };
    const server = await serverInProcess({ box, env, publicUrl: PUBLIC_URL, retention: KEEP_ALL });
    expect(await shownBy(server, expected.server.asked)).toMatchObject(expected.server.shown);
    expect(server.reports).toEqual([]);

    // The server has made the other collections.
    await using _lock = await lockIssue(server.service.home.store.records, 'any');
    for (const collectionIn of [progressIn, threadsIn]) collectionIn(server.service.home);
    schemas.set('issue-run', Unfinished).set('owed-run', Job);
    for (const { kind, key, json } of expected.records) {
      expect(schemas.has(kind), `Nothing reads records of the kind ${kind}`).toBe(true);
      const value = JSON.parse(json);
      expect([schemas.get(kind).parse(value)], `${kind} ${key}`).toMatchObject([value]);
    }
  });

  test('a conversation resumes, and its next request extends the last that was sent', async () => {
    const { box, expected } = unpackHere(name);
    for (const which of ['mended', 'condensed', 'waiting']) {
      const { model, conversation } = await resume(box, expected.ids[which]);
      await (which === 'waiting' ? conversation.approve() : conversation.send('And now?'));
      expect((await conversation.run()).status).toBe('finished');
      const sent = model.requests[0].body.messages.slice(1);
      const last = expected.requests[which];
      expect(JSON.stringify(sent.slice(0, last.length)), which).toBe(JSON.stringify(last));
      expect(JSON.stringify(sent)).toContain(which === 'waiting' ? 'Sent while nobody ran it.' : 'And now?');
    }
    expect(box.text('../waiting/approved')).toBe('yes\n');
  });

  test('diff, rewind and apply work on its checkpoints, and its export imports', async () => {
    const { box, expected } = unpackHere(name);
    const { mended, cloned } = expected.ids;
    const home = await open(box.env);
    const diffOf = async (id) => String(await buffer(home.diff(id, { binary: true })));
    expect({ mended: await diffOf(mended), cloned: await diffOf(cloned) }).toEqual(expected.diffs);
    expect(expected.diffs.mended).toContain('+echo $(($1 + $2))');
    await home.rewind(mended, 1);
    expect(box.text('../mended/total.sh')).toBe('echo $(($1 - $2))\n');
    await home.apply(cloned);
    expect(box.text('../cloned/total.sh')).toBe('echo $(($1 + $2))\n');

    const { id } = await home.import(createReadStream(box.path('../mended.glovebox')), { workspace: box.path('copy') });
    const told = ({ events }) =>
      events
        .filter(({ type }) => ['message', 'reply', 'action'].includes(type))
        .map(({ conversation: _, ...rest }) => rest);
    const copy = (await contentsOf(home))[id];
    expect(told(copy)).toMatchObject(told(unpack(name).expected.conversations[mended]));
    expect(copy.blobs).toEqual(expected.conversations[mended].blobs);
    expect(box.text('copy/total.sh')).toBe('echo $(($1 + $2))\n');
  });

  test('its config file means the same, and its evaluation is taken as done', async () => {
    const { box, expected } = unpackHere(name);
    const { events } = await runScript(box, [], { env: { GLOVEBOX_CONFIG: box.path('../config.yaml') } });
    expect(events()[0].settings).toMatchObject(expected.config);

    const lines = box.text('../quiz/out/output.jsonl');
    const { code, stdout, stderr } = await glovebox(box, ...EVALUATION);
    expect(code, stderr).toBe(0);
    expect(JSON.parse(stdout)).toMatchObject(expected.report);
    expect(box.text('../quiz/out/output.jsonl')).toBe(lines);
    expect((await compareEvaluations(box.path('../quiz/out'), box.path('../quiz/out'))).a).toMatchObject(
      expected.report,
    );
  });
});

describe('the newest fixture', () => {
  const ADVICE = 'Run `npm run pin:stored`, and commit the new fixture beside the old ones';
  /** They hold for minutes, between processes that are running, and need PostgreSQL or a SAML provider to be made. */
  const FLEETING = ['preview-replica', 'replica', 'sign-in-assertion'];

  test('is of the formats that this version writes', async () => {
    const { box, expected } = unpack(fixtures().at(-1));
    const { root } = scratch();
    await pipeline(
      (await open(box.env)).export(expected.ids.mended, { files: false }),
      createWriteStream(join(root, 'mended.glovebox')),
    );
    await backUp(join(root, 'all.backup'), { env: box.env });
    const formats = formatsOf(root);
    for (const store of ['sqlite', 'postgres']) {
      const pinned = expected.formats[store];
      expect(formats[store].slice(0, pinned.length), 'A migration was edited. Add a new one instead').toEqual(pinned);
    }
    expect(formats, `A format has changed. ${ADVICE}`).toEqual(expected.formats);
  });

  test('has every type of event, and every kind of record', () => {
    const { conversations, records } = unpack(fixtures().at(-1)).expected;
    const logged = Object.values(conversations).flatMap(({ events }) => events.map(({ type }) => type));
    const types = EventBody.options.map(({ shape }) => shape.type.value);
    const advice = `Have test/support/pins/make-*.js make one. ${ADVICE}`;
    // That one stands in for what cannot be read, and is never stored.
    expect(
      types.filter((type) => !logged.includes(type)),
      advice,
    ).toEqual(['unknown']);
    const kept = records.map(({ kind }) => kind);
    expect(
      kindsOfRecord().filter((kind) => !kept.includes(kind)),
      advice,
    ).toEqual(FLEETING);
  });
});

/** Those that the code names, where it makes a collection or in a constant for one. */
function kindsOfRecord() {
  const files = readdirSync(join(ROOT, 'src'), { recursive: true }).filter((file) => /(?<!\.test)\.ts$/.test(file));
  const named = /(?:new (?:Collection|Expiring)(?:<.*>)?\(\s*[\w.#]+,\s*|const (?:KIND|\w+_RECORDS) = )'([\w-]+)'/g;
  const kinds = files.flatMap((file) => [...readFileSync(join(ROOT, 'src', file), 'utf8').matchAll(named)]);
  return [...new Set(kinds.map(([, kind]) => kind))].sort();
}
