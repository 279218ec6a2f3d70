// MiniWoB++ tasks, solved by scripts that have only the text of the `browser` tool. Each page awards its own reward.
import { appendFileSync, cpSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { play } from '../support/answering.js';
import { serveWorkspace, visitor } from '../support/browser.js';
import { sceneOn } from '../support/conformance.js';
import { cached, run } from '../support/programs.js';
import { scratch } from '../support/scratch.js';
import { call, say } from '../support/scripted-model.js';

const SEEDS = process.env.GLOVEBOX_MATRIX ? [1, 2, 3, 4, 5] : [1];
/** An episode has ten seconds, which a busy machine may not meet. The seed makes a failure repeatable. */
const SETTINGS = `
Object.defineProperty(core, 'EPISODE_MAX_TIME', { value: 3600000, writable: false });
Math.seedrandom(location.search);`;

const quoted = JSON.stringify;
const fields = (text) => [...text.matchAll(/textbox.*?\[ref=(\w+)\]/g)].map(([, ref]) => quoted(ref));
const submit = ({ ref }) => `click(${ref('button "Submit"')})`;

/** Each gives the calls that end its task. */
const SOLVERS = {
  'click-button': ({ text, ref }) => `click(${ref(`button "${/Click on the "(.*)" button/.exec(text)[1]}"`)})`,
  'click-link'({ text }) {
    const [, word] = /Click on the link "(.*)"/.exec(text);
    const line = text.split('\n').find((each) => each.endsWith(`[clickable]: ${word}`));
    return `click("${/ref=(\w+)/.exec(line)[1]}")`;
  },
  'click-checkboxes'(user) {
    const names = /Select (.*) and click Submit/.exec(user.text)[1].split(', ');
    const wanted = names.filter((name) => name !== 'nothing');
    return [...wanted.map((name) => `check(${user.ref(`checkbox "${name}"`)})`), submit(user)].join('\n');
  },
  'login-user'({ text, ref }) {
    const [, name, password] = /username (".*") and the password (".*") into/.exec(text);
    return `fill(${fields(text)[0]}, ${name}); fill(${fields(text)[1]}, ${password}); click(${ref('button "Login"')})`;
  },
  'choose-list'(user) {
    const [, choice] = /Select (.*) from the list/.exec(user.text);
    return `select_option(${user.ref('combobox')}, ${quoted(choice)}); ${submit(user)}`;
  },
  'read-table'(user) {
    const cells = user.text.match(/(?<=cell )".*"/g);
    const key = quoted(/the value of (.*) into/.exec(user.text)[1]);
    return `fill(${fields(user.text)[0]}, ${cells[cells.indexOf(key) + 1]}); ${submit(user)}`;
  },
  'simple-arithmetic'(user) {
    const [, one, sign, other] = /(\d+) ([-+x]) (\d+) =/.exec(user.text);
    const answer = { '+': Number(one) + Number(other), '-': one - other, x: one * other }[sign];
    return `fill(${fields(user.text)[0]}, ${answer}); ${submit(user)}`;
  },
  'copy-paste'(user) {
    const [from] = fields(/textbox.*: .+/.exec(user.text)[0]);
    const to = fields(user.text).find((field) => field !== from);
    return `press(${from}, "Control+a"); keyboard_press("Control+c"); press(${to}, "Control+v"); ${submit(user)}`;
  },
  async 'use-autocomplete'(user) {
    const [, start, end = ''] = /starts with "(.*?)"(?: and ends with "(.*?)")?/.exec(user.text);
    const item = new RegExp(`\\[ref=(\\w+)\\][^:\\n]*: (?=${start}).*${end}$`, 'm');
    // If this menu opens under the pointer, it takes the item there for the one that is clicked next.
    await user.sees(/^list /m, `mouse_move(900, 600); fill(${fields(user.text)[0]}, "${start}")`);
    const list = user.text.slice(user.text.search(/^list /m));
    return `click("${item.exec(list)[1]}"); ${submit(user)}`;
  },
  async 'use-slider'(user) {
    const target = Number(/Select (-?\d+) with/.exec(user.text)[1]);
    await user.do(`focus(${user.ref('ui-slider-handle')})`);
    for (;;) {
      const distance = target - Number(/\]: (-?\d+)$/m.exec(user.text)[1]);
      if (distance === 0) return submit(user);
      const key = Math.abs(distance) > 25 ? ['PageDown', 'PageUp'] : ['ArrowLeft', 'ArrowRight'];
      const presses = key[0] === 'PageDown' ? 1 : Math.abs(distance);
      await user.do(`keyboard_press("${key[Number(distance > 0)]}");`.repeat(presses));
    }
  },
  async 'click-collapsible'(user) {
    await user.do(`click(${user.ref('tab "Section')})`);
    return submit(user);
  },
  'click-dialog': ({ ref }) => `click(${ref('button "Close"')})`,
};

const install = () =>
  cached('miniwob-1.1.0', async (path) => {
    await run('python3', ['-m', 'venv', path]);
    await run(join(path, 'bin/pip'), ['install', '--no-deps', '--target', join(path, 'pages'), 'miniwob==1.1.0']);
  });

test(`${Object.keys(SOLVERS).length} different tasks are solved`, async () => {
  const folder = await install();
  const scene = sceneOn({ settings: { name: 'bubblewrap' } });
  cpSync(join(folder, 'pages/miniwob/html'), scene.box.workspace, { recursive: true });
  appendFileSync(scene.box.path('core/core.js'), SETTINGS);
  const sandbox = await scene.open({ network: { mode: 'none' } });
  const site = await serveWorkspace(sandbox);
  const user = visitor(sandbox);

  for (const [task, solve] of Object.entries(SOLVERS)) {
    for (const seed of SEEDS) {
      await user.sees('START', `goto("${site}/miniwob/${task}.html?${task}${seed}")`);
      const problem = await user.do(`click(${user.ref('START')})`);
      await user.sees(/Episodes done:\s(?:.*: )?1$/m, await solve(user));
      const [, reward] = /Last reward:.*?(-?\d\.\d\d)/s.exec(user.text);
      expect(Number(reward), problem).toBeGreaterThan(0.9);
    }
  }
});

const browse = (code) => call('browser', { code });
const pages = async () => join(await install(), 'pages');

/** The turn of a model that reads the last page as a solver does. */
const solving = (solve) => (model) => {
  const text = model.results.at(-1);
  const ref = (words) => `"${/\[ref=(\w+)\]/.exec(text.split('\n').find((line) => line.includes(words)))[1]}"`;
  return browse(solve({ text, ref }));
};

test('`eval` scores an episode by the reward that its page gives', async () => {
  const ids = ['click-checkboxes', 'login-user', 'simple-arithmetic'];
  const solvers = [SOLVERS['click-checkboxes'], SOLVERS['login-user'], submit];
  const turns = solvers.flatMap((solve) => [browse('noop(0)'), solving(solve), say('Done.')]);
  const { results, wire } = await play(scratch(), 'miniwob', await pages(), turns, { ids });
  expect(results.map(({ resolved, details }) => [resolved, details.reward])).toEqual([
    [true, 1],
    [true, 1],
    [false, -1],
  ]);
  const [goal, ...rest] = wire.requests[0].body.messages.at(-1).content.split('\n\n');
  expect(goal).toMatch(/Select .* and click Submit/);
  expect(rest).toEqual([
    'Do this on the page that is open in your browser; noop(0) shows it. Stay on that page. You have one try, and ' +
      'nobody can answer questions.',
  ]);
  expect(wire.results.map((text) => text.includes('The episode is over'))).toEqual(ids.flatMap(() => [false, true]));
  expect(wire.results.join()).not.toMatch(/START|reward/);
});

test('under `eval` the agent can neither run script nor read the source', async () => {
  const box = scratch({
    'miniwob/echo.html': `<script src="../core/core.js"></script><div id="wrap"><div id="query">Type.</div>
      <input id="typed"><div id="area"></div></div>
      <script>
        var genProblem = () => {};
        typed.oninput = () => { area.innerHTML = typed.value; };
        onload = () => core.startEpisode();
      </script>`,
  });
  cpSync(join(await pages(), 'miniwob/html/core/core.js'), box.path('core/core.js'));
  const markup = '<img src=none onerror=core.endEpisode(1)>';
  const isRefused = ({ results }) => results.join().includes('Content Security Policy');
  const turns = [
    browse('goto("javascript:core.endEpisode(1)")'),
    browse('goto("/miniwob/core/core.js")'),
    browse('evaluate("core.endEpisode(1)")'),
    call('terminal', { command: 'cat /miniwob/miniwob/echo.html' }),
    browse('noop(0)'),
    solving(({ ref }) => `fill(${ref('textbox')}, "${markup}")`),
    ...Array.from(
      { length: 30 },
      (_, index) => (model) => (isRefused(model) ? say('Done.') : browse(`noop(${index * 100})`)),
    ),
  ];
  const { results, wire, heard } = await play(box, 'miniwob', box.workspace, turns);
  expect(results).toMatchObject([{ resolved: false, failure: 'not done' }]);
  expect(wire.results[1]).toContain('not allowed');
  expect(isRefused(wire)).toBe(true);
  expect(heard).not.toContain('genProblem');
});

if (process.env.GLOVEBOX_MATRIX) {
  test('every page starts, and doing nothing solves none', async () => {
    const { results } = await play(scratch(), 'miniwob', await pages(), 'null', { workers: 2 });
    expect(results.map(({ failure }) => failure)).toEqual(Array(130).fill('not done'));
  });
}
