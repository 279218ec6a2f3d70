// Imports of damaged logs, OpenHands' and our own.
import { readdirSync, rmSync } from 'node:fs';
import { Readable } from 'node:stream';
import { buffer } from 'node:stream/consumers';
import { gunzipSync, gzipSync } from 'node:zlib';
import fc from 'fast-check';
import { expect, onTestFinished, test } from 'vitest';
import { converse } from '../../../test/support/conversation.js';
import { damagedBytes, damagedJson, holds, outcomeOf, UNHURRIED } from '../../../test/support/fuzz.js';
import { numbered, V0, v1 } from '../../../test/support/openhands-logs.js';
import { encodeFor, violationsIn } from '../../../test/support/protocols.js';
import { scratch } from '../../../test/support/scratch.js';
import { call, edit, say, sh } from '../../../test/support/scripted-model.js';
import { emptyState, fold } from '../../conversation/state.js';
import { Home, importOpenHands, UsageError } from '../../index.js';
import { toAtif } from '../atif/export.js';
import { readJson } from './json-text.js';

const MODEL = 'anthropic/claude-haiku-4-5';
const V1 = numbered([
  { kind: 'SystemPromptEvent', system_prompt: { text: 'Work.' }, tools: [{ title: 'terminal', parameters: {} }] },
  v1.user('Fix it.', { image_urls: ['data:image/gif;base64,R0lGODlhAQABAAAAACw='] }),
  v1.call('a', 'execute_bash', { command: 'make' }, 'both'),
  v1.call('b', 'str_replace_editor', { command: 'create', path: '/a', file_text: 'x' }, 'both'),
  v1.result('a', 'Failed.', { metadata: { exit_code: 2, working_dir: '/old' } }),
  v1.result('b', 'Made.', { new_content: 'x' }),
  { kind: 'ConversationStateUpdateEvent', key: 'stats', value: { api_key: 'k' }, parent_id: 'e5' },
  { kind: 'Condensation', forgotten_event_ids: ['e2', 'e3', 'e4', 'e5'], summary: 'It failed.' },
  v1.call('c', 'fetch', { url: 'x' }),
  { kind: 'UserRejectObservation', tool_call_id: 'c', rejection_reason: 'No.' },
  v1.agent('Done.'),
]);
const CHAT = [
  { role: 'system', content: 'Work.' },
  { role: 'user', content: [{ text: 'Fix it.' }] },
  { role: 'assistant', tool_calls: [{ id: 'a', function: { name: 'think', arguments: '{"thought":"Hm."}' } }] },
  { role: 'tool', tool_call_id: 'a', content: 'Logged.' },
];

/** Either nothing is stored, or a conversation that can be read, exported and sent to a model. */
async function importer(take) {
  const box = scratch();
  const home = await Home.open({ env: box.env });
  onTestFinished(() => home.close());
  const taken = [];
  const check = async (bytes) => {
    const options = { workspace: box.path('new') };
    const { value: copy, error } = await outcomeOf(() => take(home, Readable.from([bytes]), options), UsageError);
    if (error) {
      expect([await home.list(), readdirSync(box.workspace), error.message.length < 1000]).toEqual([[], [], true]);
      return;
    }
    const events = await Readable.from(home.events(copy.id)).toArray();
    const listed = await home.list();
    await home.delete(copy.id, { force: true });
    rmSync(copy.workspace, { recursive: true });
    expect(listed).toMatchObject([{ id: copy.id, workspace: copy.workspace }]);
    const state = emptyState();
    for (const event of events) fold(state, event);
    const messages = [...state.history.messages, { role: 'user', text: 'Go on.' }];
    const tools = [{ name: 'terminal', description: 'Runs.', parameters: { type: 'object', properties: {} } }];
    const body = await encodeFor(MODEL, { system: 'Work.', tools, messages, readBlob: async () => undefined }, {});
    expect(violationsIn(MODEL, body)).toEqual([]);
    JSON.stringify(toAtif(events));
    taken.push(events);
  };
  return { check, taken };
}

test.each([
  ['V1', V1],
  ['V0', V0],
  ['chat', CHAT],
])("a damaged log of OpenHands' (%s) comes in whole or not at all", UNHURRIED, async (_, events) => {
  const { check, taken } = await importer(importOpenHands);
  const odd = damagedJson(fc.constant(events)).map((lines) => Buffer.from(`[${lines}]`));
  const slipped = damagedBytes(fc.constant(Buffer.from(events.map((each) => JSON.stringify(each)).join('\n'))), [
    'NaN',
  ]);
  const property = fc.asyncProperty(fc.oneof(odd, odd, odd, slipped), async (bytes) => {
    await check(bytes);
    expect(taken.at(-1)?.filter(({ type }) => type === 'unknown') ?? []).toEqual([]);
  });
  await holds(property, 0.2);
  expect(taken.length).toBeGreaterThan(0);
});

test('a damaged export comes in whole or not at all', UNHURRIED, async () => {
  const turns = [edit('create', 'a', { file_text: 'x' }), sh('ls'), call('think', { thought: 'Hm.' }), say('Done.')];
  const scene = await converse(scratch(), turns, { checkpoints: null });
  await scene.run();
  const exported = await buffer((await scene.leave()).export(scene.conversation.id));
  const lines = gunzipSync(exported)
    .toString()
    .trim()
    .split('\n')
    .map((line) => JSON.parse(line));
  // The tools' schemas would draw most of the damage.
  for (const { event } of lines) if (event?.type === 'instructions') Object.assign(event, { text: 'Work.', tools: [] });

  const { check, taken } = await importer((home, bytes, options) => home.import(bytes, options));
  // What comes before the first reply differs between machines, and the short form must try the same cases on each.
  const firstReply = lines.findIndex(({ event }) => event?.type === 'reply');
  const from = process.env.GLOVEBOX_PROPERTY_RUNS ? 0 : firstReply;
  const sound = (some) => some.map((line) => JSON.stringify(line));
  const odd = damagedJson(fc.constant(lines.slice(from))).map((rest) => [...sound(lines.slice(0, from)), ...rest]);

  const doubled = structuredClone(lines);
  const { parts } = doubled[firstReply].event;
  parts.push(parts.at(-1));
  await check(gzipSync(`${sound(doubled).join('\n')}\n`));
  expect(taken).toEqual([]);
  await holds(
    fc.asyncProperty(odd, (all) => check(gzipSync(`${all.join('\n')}\n`))),
    0.2,
  );
  await holds(fc.asyncProperty(damagedBytes(fc.constant(exported)), check), 0.05);
  expect(taken.length).toBeGreaterThan(0);
});

test('a log may hold NaN beside text that says so, and one that is nested too deeply is refused', () => {
  const quotes = '"NaN'.repeat(100_000);
  expect(readJson(`[NaN, ${JSON.stringify(quotes)}]`)).toEqual({ value: [null, quotes] });
  for (const depth of [201, 20_000]) {
    expect(readJson('['.repeat(depth) + ']'.repeat(depth)).fault).toContain('nested more than 200 levels');
  }
});
