// Calls as models garble them.
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { damagedJson, damagedText, holds, outcomeOf, UNHURRIED } from '../../test/support/fuzz.js';
import { Action } from '../events/actions.js';
import { defaultTools } from '../tools/default-tools.js';
import { fitArguments } from '../tools/fit-arguments.js';
import { ToolError } from '../tools/tool.js';
import { withCallsRead } from './prompted.js';
import { readArguments } from './repair.js';

const TOOLS = defaultTools();
const PIECES = [...'a "\\{}[],\n\té😀', '<tool_call>', '</tool_call>', '<think>', '<tool_response>', '```'];
const text = fc.string({ unit: fc.constantFrom(...PIECES) });
const { input } = fc.letrec((tie) => ({
  input: fc.dictionary(fc.oneof(text, fc.constant('__proto__')), tie('value'), { maxKeys: 3 }),
  value: fc.oneof({ maxDepth: 2 }, text, fc.integer(), fc.array(tie('value'), { maxLength: 3 }), tie('input')),
}));
const callsIn = (said) => withCallsRead([{ type: 'text', text: said }], TOOLS).filter(({ type }) => type === 'call');

/** JSON with a comma after each last item, and its tabs and line ends left raw. */
function sloppy(value) {
  if (typeof value !== 'object')
    return JSON.stringify(value).replace(/\\./g, (pair) => ({ n: '\n', t: '\t' })[pair[1]] ?? pair);
  if (Array.isArray(value)) return `[${value.map((item) => `${sloppy(item)}, `).join('')}]`;
  return `{${Object.entries(value)
    .map(([key, item]) => `${sloppy(key)}: ${sloppy(item)},\n`)
    .join('')}}`;
}

test('each slip that has one meaning is mended to that meaning', UNHURRIED, () => {
  const wrappers = fc.constantFrom(['', ''], ['```json\n', '\n```'], [' ', '}\n</tool_call>']);
  return holds(
    fc.property(input, wrappers, fc.boolean(), (meant, [before, after], isQuoted) => {
      const raw = isQuoted ? JSON.stringify(sloppy(meant)) : before + sloppy(meant) + after;
      expect(JSON.stringify(readArguments(raw))).toBe(JSON.stringify({ input: meant }));
    }),
  );
});

const tagged = (inputs) =>
  inputs.map((each) => `<tool_call>\n{"name": "think", "arguments": ${sloppy(each)}}\n</tool_call>`);

test('calls in text come out as written, and a reply that is cut off runs only the whole ones', UNHURRIED, () =>
  holds(
    fc.property(fc.array(input, { maxLength: 3 }), fc.noBias(fc.nat()), (inputs, at) => {
      const said = `First this.\n${tagged(inputs).join('\n')}`;
      const runnable = (part) => callsIn(part).flatMap((call) => readArguments(call.arguments).input ?? []);
      expect(JSON.stringify(runnable(said))).toBe(JSON.stringify(inputs));
      const started = runnable(said.slice(0, at % said.length));
      expect(JSON.stringify(started)).toBe(JSON.stringify(inputs.slice(0, started.length)));
    }),
  ),
);

const CALLS = [
  ['terminal', { command: 'ls', is_input: false, timeout: 5, reset: false }],
  ['file_editor', { command: 'view', path: 'a', view_range: [1, -1] }],
  ['file_editor', { command: 'str_replace', path: 'a', old_str: 'x', new_str: 'y' }],
  ['file_editor', { command: 'insert', path: 'a', insert_line: 1, new_str: 'y' }],
  ['apply_patch', { input: '*** Begin Patch\n*** Delete File: a\n*** End Patch' }],
  ['ipython', { code: 'print(1)', timeout: 5 }],
  ['browser', { code: 'click("e1")' }],
  ['task_tracker', { command: 'plan', task_list: [{ title: 'a', status: 'todo', notes: 'b' }] }],
  ['recall', { query: 'a' }],
  ['delegate', { agent: 'general', task: 'Look.' }],
  ['finish', { message: 'Done.', outcome: 'success' }],
];

test('any arguments give an action that the log can hold, or a refusal for the model', UNHURRIED, () => {
  const garbled = fc.constantFrom(...CALLS).chain(([name, given]) => {
    const odd = damagedJson(fc.constant([given])).map(([json = '']) => json);
    const slipped = damagedText(fc.constant(JSON.stringify(given)), ['\\u', '```', '1e999']);
    return fc.tuple(fc.constant(name), fc.oneof(odd, slipped));
  });
  return holds(
    fc.asyncProperty(garbled, async ([name, raw]) => {
      const tool = TOOLS.find((each) => each.name === name);
      const inText = callsIn(`<tool_call>{"name": "${name}", "arguments": ${raw}}`).map((call) => call.arguments);
      for (const given of [raw, ...inText].flatMap((each) => readArguments(each).input ?? [])) {
        const { value, error } = await outcomeOf(() => tool.parse(fitArguments(tool.parameters, given)), ToolError);
        if (error) expect(error.message.length).toBeLessThan(2000);
        else expect(Action.parse(JSON.parse(JSON.stringify(value)))).toEqual(value);
      }
      expect({}.polluted).toBeUndefined();
    }),
    2,
  );
});
