// The task of the crash test, and a model that carries it out. Like a real one, the model knows only what a request
// shows it, and when it is told that an outcome is unknown it looks before it tries again.
import { call, edit, say, scriptedModel, sh, together } from '../scripted-model.js';

export const TASK = 'Do the task.';
export const REMARK = 'Remark: mind the gap.';
/** Every command adds its call's id to this file first. */
export const TALLY = 'tally';
export const FILES = { '.gitignore': `${TALLY}\n`, 'lines.txt': 'last\n', 'journal.txt': '' };
export const SETTINGS = { 'condenser-max-size': '10', verify: 'test -s remarks.txt' };

/** No part may be done twice: it would fail, or leave a line too many. `isDone` is a command that tells. */
const append = (line) => ({
  command: `echo ${line} >> journal.txt`,
  isDone: `grep -qx ${line} journal.txt`,
});
const insert = (line) => ({
  turn: edit('insert', 'lines.txt', { insert_line: 0, new_str: line }),
  isDone: `grep -qx ${line} lines.txt`,
});
const create = (path, text) => ({ turn: edit('create', path, { file_text: text }), isDone: `test -e ${path}` });

function stepsFor(remarks) {
  const rounds = ['a', 'b', 'c', 'd', 'e'].flatMap((name) => [
    [append(`${name}1`), insert(`${name}2`)],
    [create(`${name}.txt`, `${name}\n`.repeat(200)), append(`${name}3`)],
  ]);
  return [...rounds, [create('remarks.txt', [...remarks].join('\n'))]];
}

const STEPS = stepsFor([]).length;

/**
 * `onRequest(isLate)` is awaited before each step, and `onStream(kind)` half-way through each reply. While `lingers()`,
 * commands do not end, so that even a late kill finds them under way.
 */
export async function sensibleModel({ onRequest, onStream, lingers }) {
  let calls = 0;
  const commandFor = (id, { command }) => {
    const parts = [`echo ${id} >> ${TALLY}`, command];
    // Before its effect or after it, by turns.
    if (lingers()) parts.splice(1 + (calls % 2), 0, 'sleep 600');
    return parts.join('; ');
  };
  const turnOf = (part, place) => {
    const id = `${place}_${calls++}`;
    const [made] = (part.turn ?? sh(commandFor(id, part))).calls;
    return { calls: [{ ...made, id }] };
  };

  function reply(messages) {
    const texts = messages.flatMap(({ role, content }) => (role === 'user' ? JSON.stringify(content) : []));
    const steps = stepsFor(texts.some((text) => text.includes(REMARK)) ? [REMARK] : []);
    const { step, part, isInDoubt } = nextIn(messages);
    if (step === STEPS) return call('finish', { message: 'Done.' });
    if (isInDoubt)
      return turnOf({ command: `${steps[step][part].isDone} && echo YES || echo NO` }, `look_${step}_${part}`);
    return together(...steps[step].map((each, at) => at >= part && turnOf(each, `do_${step}_${at}`)).filter(Boolean));
  }

  async function turn({ requests }) {
    const { messages } = requests.at(-1).body;
    await onRequest(nextIn(messages).step >= STEPS - 3);
    return { ...reply(messages), midway: () => onStream('reply') };
  }

  const aside = { ...say('The work is under way.'), midway: () => onStream('summary') };
  return scriptedModel(Array(1000).fill(turn), { aside });
}

/** The first part that the latest results do not show to be done. */
function nextIn(messages) {
  const latest = messages.findLast(({ tool_calls }) => tool_calls)?.tool_calls ?? [];
  let next = { step: 0, part: 0 };
  for (const { id, function: called } of latest) {
    if (called.name === 'finish') return { step: STEPS };
    const [kind, step, part] = id.split('_').map((word, at) => (at === 0 ? word : Number(word)));
    const result = JSON.stringify(messages.find(({ tool_call_id }) => tool_call_id === id).content);
    const isCutOff = /outcome unknown|not run/.test(result);
    if (kind === 'look' ? isCutOff : result.includes('outcome unknown')) return { step, part, isInDoubt: true };
    if (kind === 'look' ? !result.includes('YES') : isCutOff) return { step, part };
    next = part + 1 < stepsFor([])[step].length ? { step, part: part + 1 } : { step: step + 1, part: 0 };
  }
  return next;
}
