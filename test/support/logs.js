// Arbitrary logs for property tests.
import fc from 'fast-check';
import { sourceOf } from '../../src/events/source.ts';

const text = fc.constantFrom('', 'a', 'Zwei\nZeilen 😀');
const callPart = fc.record({
  type: fc.constant('call'),
  name: fc.constantFrom('terminal', 'terminal<x>', 'no such tool', ''),
  arguments: fc.constantFrom('{"command":"ls"}', '{"command":"a\nb"}', '{"command":"cut', 'words', ''),
});
const step = fc.record({
  before: fc.constantFrom(undefined, undefined, 'message', 'notice', 'warning', 'run_started'),
  during: fc.constantFrom(undefined, undefined, 'message', 'warning'),
  text,
  reasoning: fc.boolean(),
  calls: fc.array(callPart, { maxLength: 3 }),
  cost: fc.constantFrom(undefined, 0, 0.25),
  output: text,
});

/** The bodies of a whole and well-formed log, with `model` as the author of each reply. */
export const logBodies = (model = 'openai/m') =>
  fc.array(step, { maxLength: 12 }).map((steps) => [
    {
      type: 'instructions',
      text: 'Work.',
      tools: [{ name: 'terminal', description: 'Runs.', parameters: { type: 'object' } }],
    },
    { type: 'message', text: 'The task.' },
    ...steps.flatMap((each, index) => bodiesOf(each, index, model)),
  ]);

function bodiesOf({ before, during, text, reasoning, calls, cost, output }, index, model) {
  const aside = (type) =>
    type
      ? [
          {
            type,
            ...(type !== 'run_started' && { text: `${type} ${index}` }),
            ...(type === 'notice' && { reason: 'resumed' }),
          },
        ]
      : [];
  const parts = calls.map((call, k) => ({ ...call, id: `call_${index}_${k}` }));
  const usage = { prompt: 10, completion: 2, cacheRead: 3, cacheWrite: 0, reasoning: 1 };
  const thought = reasoning ? [{ type: 'reasoning', text: 'Hm.' }] : [];
  return [
    ...aside(before),
    { type: 'reply', parts: [...thought, { type: 'text', text }, ...parts], ending: 'complete', model, usage, cost },
    ...parts.flatMap(({ id }) => [
      { type: 'action', callId: id, action: { kind: 'run_command', command: 'ls', isInput: false, reset: false } },
      ...aside(during),
      { type: 'observation', callId: id, observation: { kind: 'command', exitCode: 0 }, text: output },
    ]),
  ];
}

export function asEvents(bodies, firstSeq = 1) {
  const time = '2026-01-01T00:00:00.000Z';
  return bodies.map((body, index) => ({
    conversation: 'c',
    seq: firstSeq + index,
    time,
    source: sourceOf(body),
    ...body,
  }));
}
