import { expect, test } from 'vitest';
import type { Action } from '../../events/actions.js';
import type { Event } from '../../events/events.js';
import type { Observation } from '../../events/observations.js';
import { steadyText } from './steady-text.js';
import { Repetition } from './stuck.js';

/** The events of one step, each `seconds` after the one before it. */
type Step = ({ type: string; seconds?: number } & Record<string, unknown>)[];

function step(action: Action | undefined, observation: Observation, text: string, seconds = 0): Step {
  const call = { type: 'call', id: 'c', name: 'tool', arguments: JSON.stringify(action ?? text) };
  return [
    { type: 'reply', parts: [call], ending: 'complete' },
    ...(action ? [{ type: 'action', callId: 'c', action }] : []),
    { type: 'observation', callId: 'c', observation, text, seconds },
  ];
}

function sh(command: string, output: string, exitCode: number | 'running' = 0, seconds = 0): Step {
  const action: Action = { kind: 'run_command', command, isInput: false, reset: false };
  if (exitCode === 'running') return step(action, { kind: 'command' }, '[still running]', seconds);
  return step(action, { kind: 'command', exitCode }, `${output}\n[exit code ${exitCode}]`, seconds);
}

const say = (text: string): Step => [{ type: 'reply', parts: [{ type: 'text', text }], ending: 'complete' }];
const edit = (text: string) =>
  step(
    { kind: 'edit_file', path: 'a.py', edit: { kind: 'create', text } },
    { kind: 'file_edited', path: 'a.py', diff: '' },
    'Edited.',
  );
const times = (length: number, make: (round: number) => Step[]) => Array.from({ length }, (_, at) => make(at)).flat();
const failing = (length: number) => times(length, (at) => [sh('pytest', `1 failed in 0.${at}s`, 1)]);

/** Plays the steps as the loop would, and tells after which of them the detector spoke. */
function play(steps: Step[], repetition = new Repetition()): string[] {
  const verdicts: string[] = [];
  let now = 0;
  const add = ({ seconds = 0, ...body }: Step[number]) => {
    now += seconds * 1000;
    repetition.add({ time: new Date(now).toISOString(), ...body } as Event);
  };
  for (const [at, events] of steps.entries()) {
    events.forEach(add);
    const verdict = repetition.verdict();
    if (verdict) verdicts.push(`${verdict.kind} at ${at + 1}`);
    if (verdict?.kind === 'stop') break;
    if (verdict) add({ type: 'notice', reason: 'repetition', text: verdict.nudge });
  }
  return verdicts;
}

test.each<[string, (round: number) => Step[], number, number]>([
  ['the same failing call', (at) => [sh(`pytest # try ${at}`, `1 failed in 0.${at}s`, 1)], 3, 5],
  ['the same action and result', () => [sh('ls', 'a.py')], 4, 6],
  ['one error in other words', (at) => [sh(`python${at} a.py`, 'No module named x', 1)], 4, 6],
  ['invalid calls', (at) => [step(undefined, { kind: 'error', reason: 'invalid_call' }, `Bad: ${at}`)], 4, 6],
  ['a monologue', (at) => [say(['Let me see.', 'Almost there!', 'One moment.'][at % 3] ?? '')], 3, 5],
  ['thought without action', (at) => [step({ kind: 'think', thought: `${at}` }, { kind: 'thought' }, 'Noted.')], 5, 7],
  [
    'a slow build and install in turn',
    (at) => [sh('make', `failed after 9${at}s`, 2, 90), sh('npm install', `up to date in ${at}.5s`, 0, 9)],
    6,
    10,
  ],
  ['an edit, its undoing and a test', () => [edit('a'), edit('b'), sh('pytest', '1 failed', 1)], 9, 15],
  ['a slow failure that is only named like a wait', () => [sh('vitest src/wait.test.ts', 'failed', 1, 5)], 3, 5],
  ['a wait that takes no time', () => [sh('sleep 0; check', 'pending')], 4, 6],
])('%s is nudged once, then stopped', (_name, round, nudge, stop) => {
  expect(play(times(20, round))).toEqual([`nudge at ${nudge}`, `stop at ${stop}`]);
});

test.each<[string, (round: number) => Step[]]>([
  ['sleeping and checking', () => [sh('sleep 300; check', 'pending', 1, 300)]],
  ['the same in two steps', () => [sh('sleep 60', '', 0, 60), sh('check', 'pending', 1)]],
  ['waiting for a silent command', () => [sh('', '', 'running', 120)]],
  ['new edits against one failure', (at) => [edit(`${at}`), sh('pytest', '1 failed', 1)]],
  ['the same from the shell', (at) => [sh(`sed -i s/a/${at}/ a.py && pytest`, '1 failed', 1)]],
  ['a count that falls', (at) => [sh('./fix-next', `${30 - at} failed in 1s`, 1)]],
  ['searches that find nothing', (at) => [sh(`grep -r name${at} .`, '', 1)]],
  ['talk between new actions', (at) => [say('Next.'), sh(`cat ${at}.py`, 'pass')]],
])('%s is not a loop', (_name, round) => {
  expect(play(times(25, round))).toEqual([]);
});

test('even a wait is questioned in the end', () => {
  expect(play(times(70, () => [sh('sleep 5; check', 'pending', 0, 5)]))).toEqual(['nudge at 30', 'stop at 60']);
});

test.each([{ type: 'message', text: 'Go on.' }, { type: 'run_started' }])('%j starts the counts again', (event) => {
  const repetition = new Repetition();
  expect(play(failing(5), repetition)).toEqual(['nudge at 3', 'stop at 5']);
  expect(play([[event], ...failing(5)], repetition)).toEqual(['nudge at 4', 'stop at 6']);
});

test('a short detour earns no second nudge, but real work does', () => {
  const work = (length: number) => times(length, (at) => [edit(`${at}`)]);
  expect(play([...failing(3), ...work(1), ...failing(3)])).toEqual(['nudge at 3', 'stop at 7']);
  expect(play([...failing(3), ...work(20), ...failing(3)])).toEqual(['nudge at 3', 'nudge at 26']);
});

test('another loop gets a nudge of its own', () => {
  expect(play([...failing(3), ...times(3, () => [sh('make', 'No rule', 2)])])).toEqual(['nudge at 3', 'nudge at 6']);
});

test('a nudge counts only once it is in the log', () => {
  const repetition = new Repetition();
  for (const body of [...failing(6).flat(), { type: 'notice', text: 'Other news.' }]) repetition.add(body as Event);
  const cause = 'The agent has repeated one action 6 times, with the same result.';
  expect(repetition.verdict()).toMatchObject({ kind: 'nudge', cause });
});

test.each([
  ['done in 1m 3.2s at 4.5MB/s', 'done in 59s at 900kB/s'],
  ['2026-01-01T10:00:00.123Z failed', '2026-01-02T09:30:11.9Z failed'],
  ['# duration_ms 41.5', '# duration_ms 7'],
  ['<Cart at 0x7f3a5c001230>', '<Cart at 0x7f99aa0ff000>'],
  ['/tmp/pytest-3/tmpab_12xyz', '/tmp/pytest-41/tmp9k2mm0qq'],
  ['refused: 127.0.0.1:40211', 'refused: 127.0.0.1:53990'],
  [
    'a\ncut he\n[… 10 bytes left out. More is in /a …]\nre\nz',
    'a\ncut h\n[… 11 bytes left out. More is in /b …]\ne\nz',
  ],
])('%j is the same result as %j', (one, other) => {
  expect(steadyText(one)).toBe(steadyText(other));
});

test.each([
  ['3 failed, 5 skipped', '3 failed, 4 skipped'],
  ['cart.py:12:5', 'cart.py:13:5'],
  ['refused: localhost:8000', 'refused: localhost:8001'],
])('%j is not the same result as %j', (one, other) => {
  expect(steadyText(one)).not.toBe(steadyText(other));
});
