// Whatever has happened to a log, the next request must be one that the provider takes.
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { Rewinds } from '../src/conversation/folds/rewinds.js';
import { closePendingCalls, skipPendingCalls } from '../src/conversation/gate.js';
import { emptyState, fold } from '../src/conversation/state.js';
import { asEvents } from './support/logs.js';
import { encodeFor, PROTOCOL_MODELS, violationsIn } from './support/protocols.js';

const RUNS = Number(process.env.GLOVEBOX_PROPERTY_RUNS ?? 150);
const TOOLS = [{ name: 'terminal', description: 'Runs.', parameters: { type: 'object', properties: {} } }];
const PNG = Buffer.from('89504e470d0a1a0a0000000d4948445200000010000000100806000000', 'hex');
const IMAGES = [{ blob: 'a'.repeat(64), mediaType: 'image/png', width: 16, height: 16, bytes: PNG.length }];
const SIGNED = { signature: 'c2ln', encrypted: 'ZW5j', field: 'reasoning_content' };

const text = fc.constantFrom('', ' \n', 'Zwei\nZeilen 😀', '😀'.repeat(400));
const images = fc.constantFrom(undefined, undefined, IMAGES);
const call = fc.record({
  id: fc.constantFrom('call_', 'toolu_01', 'functions.terminal:', 'x'.repeat(70)),
  name: fc.constantFrom('terminal', 'terminal<x>', 'no such tool', ''),
  arguments: fc.constantFrom('{"command":"ls"}', '{"command":"a\nb"}', '{"command":"cut', 'words', ''),
  result: fc.record({ text, images }),
});
const step = fc.record({
  op: fc.constant('step'),
  /** Otherwise another model wrote it. */
  isOwn: fc.constantFrom(true, true, false),
  thinking: fc.constantFrom(
    undefined,
    { text: 'Hm.' },
    { text: 'Hm.', opaque: SIGNED },
    { text: '', opaque: { redacted: 'eA==' } },
  ),
  text,
  calls: fc.array(call, { maxLength: 3 }),
  isSpokenTo: fc.boolean(),
  crashAt: fc.option(fc.nat(), { nil: undefined, freq: 2 }),
});
const operation = fc.oneof(
  { weight: 5, arbitrary: step },
  fc.record({ op: fc.constant('message'), images }),
  fc.record({
    op: fc.constant('condense'),
    after: fc.nat(),
    through: fc.nat(),
    summary: fc.constantFrom(undefined, 'Notes.'),
  }),
  fc.record({ op: fc.constant('rewind'), to: fc.nat() }),
);

/** A log in memory, with the folds and the recovery of the real one. */
class Life {
  events = [];
  state = emptyState();

  record(body) {
    const [event] = asEvents([body], this.events.length + 1);
    this.events.push(event);
    fold(this.state, event);
  }

  reload() {
    this.state = { ...emptyState(), rewinds: new Rewinds(this.events.filter(({ type }) => type === 'rewound')) };
    for (const event of this.events) fold(this.state, event);
  }
}

function bodiesOf({ thinking, text, calls, isSpokenTo }, model, seq) {
  const parts = calls.map(({ result, id, ...rest }, k) => ({ type: 'call', id: `${id}${seq}_${k}`, ...rest }));
  if (parts[0] && thinking?.opaque) parts[0].opaque = { thoughtSignature: 'c2ln' };
  const thought = thinking ? [{ type: 'reasoning', ...thinking }] : [];
  return [
    { type: 'reply', parts: [...thought, { type: 'text', text }, ...parts], ending: 'complete', model },
    ...parts.flatMap(({ id }, k) => [
      { type: 'action', callId: id, action: { kind: 'run_command', command: 'ls', isInput: false, reset: false } },
      ...(isSpokenTo ? [{ type: 'message', text: `Meanwhile ${seq} ${k}.` }] : []),
      { type: 'observation', callId: id, observation: { kind: 'tool_output' }, ...calls[k].result },
    ]),
  ];
}

function apply(life, change, model) {
  const { seq } = life.state;
  if (change.op === 'message') life.record({ type: 'message', text: `Note ${seq}.`, images: change.images });
  if (change.op === 'condense') {
    const through = change.through % (seq + 1);
    life.record({
      type: 'condensation',
      after: change.after % (through + 1),
      through,
      summary: change.summary,
      condenser: 'c',
    });
  }
  if (change.op === 'rewind') {
    life.record({ type: 'rewound', to: 1 + (change.to % seq) });
    life.reload();
    skipPendingCalls(life, 'rewound');
  }
  if (change.op === 'step') {
    const bodies = bodiesOf(change, change.isOwn ? model : 'openai/another', seq);
    for (const body of bodies.slice(0, change.crashAt === undefined ? undefined : change.crashAt % bodies.length))
      life.record(body);
    if (change.crashAt !== undefined) life.reload();
    closePendingCalls(life);
  }
}

/** As in the loop: a faulty reply is answered, and after the agent's last word only the user can go on. */
function getReady(life) {
  const { fault, conclusion, history } = life.state;
  if (fault) life.record({ type: 'notice', reason: 'faulty_reply', text: fault.nudge });
  if (conclusion || history.messages.length === 0) life.record({ type: 'message', text: `Go on ${life.state.seq}.` });
}

test.each(PROTOCOL_MODELS)('any history, cut by crashes, condensations and rewinds, is valid for %s', async (model) => {
  const property = fc.asyncProperty(fc.array(operation, { maxLength: 14, size: 'max' }), async (changes) => {
    const life = new Life();
    life.record({ type: 'instructions', text: 'Work.', tools: TOOLS });
    getReady(life);
    for (const change of changes) {
      apply(life, change, model);
      getReady(life);
      const { messages } = life.state.history;
      const body = await encodeFor(model, { system: 'Work.', tools: TOOLS, messages, readBlob: async () => PNG });
      expect(violationsIn(model, body)).toEqual([]);

      const said = life.events.filter(({ type, seq }) => type === 'message' && !life.state.rewinds.covers(seq));
      const shown = life.state.history.entries.filter(({ isUsers }) => isUsers);
      expect(shown.map(({ message }) => message.text)).toEqual(said.map(({ text }) => text));
    }
  });
  await fc.assert(property, { seed: 3, numRuns: RUNS });
});
