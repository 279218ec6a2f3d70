import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { converse } from '../../../test/support/conversation.js';
import { scratch } from '../../../test/support/scratch.js';
import { call, edit, say, sh, together } from '../../../test/support/scripted-model.js';
import { touchedPaths } from '../../agent/nested-guidance.ts';
import { listOwnSkills } from '../../agent/skills/own.ts';
import { summarizingCondenser } from '../../index.ts';
import { Files } from '../../sandbox/files.ts';

const file = (fields, body) => `---\n${fields}\n---\n${body}\n`;
const skill = (name, body = `Body of ${name}.`) => file(`name: ${name}\ndescription: About ${name}.`, body);
const invoke = (name) => call('invoke_skill', { name });
const texts = (scene, type) => scene.ofType(type).map(({ text }) => text);
const shownPaths = (scene, box) =>
  scene.ofType('notice').flatMap(({ paths = [] }) => paths.map((path) => path.replace(`${box.workspace}/`, '')));
const systemOf = ({ model }) => model.requests[0].body.messages[0].content;

function expectEachToExtendTheLast({ requests }) {
  const sent = requests.map(({ body }) => JSON.stringify([body.tools, ...body.messages]));
  for (const [k, request] of sent.slice(1).entries()) expect(request.startsWith(sent[k].slice(0, -1))).toBe(true);
}

describe('a SKILL.md', () => {
  test('is listed by its description, and loaded only when the model asks', async () => {
    const box = scratch({
      '.agents/skills/pdf/SKILL.md': skill('pdf', 'Use\u202e scripts/fill.sh'),
      '.agents/skills/pdf/references/FORMS.md': 'No microagent.',
      '.openhands/skills/pdf/SKILL.md': skill('pdf', 'Hidden by the first.'),
      '.agents/skills/ship/SKILL.md': file('description: Ships.\ndisable-model-invocation: true', 'Ship it.'),
    });
    const scene = await converse(box, [invoke('pdf'), invoke('ship')]);
    await scene.run();
    expect(systemOf(scene)).toMatch(/invoke_skill.*:\n- pdf: About pdf\.\n\n/);
    expect(scene.model.results[0]).toContain('Use<U+202E> scripts/fill.sh');
    expect(scene.model.results[0]).toContain(`start at ${box.path('.agents/skills/pdf')}.`);
    expect(scene.model.results[1]).toBe('There is no skill "ship". The skills are: pdf.');
    await scene.conversation.send('Now /ship.');
    await scene.run();
    expect(scene.model.requests.at(-1).body.messages.at(-1).content).toContain('Ship it.');
    expectEachToExtendTheLast(scene.model);
  });

  test("of the user's own is copied in with its programs, and with nothing that lies outside it", async () => {
    const box = scratch();
    box.write('../home/dotfiles/greet/SKILL.md', skill('greet'));
    box.write('../home/dotfiles/greet/scripts/hi', '#!/bin/sh\necho hello $((6*7))\n');
    box.sh(`cd; chmod +x dotfiles/greet/scripts/hi; echo private > notes; ln -s ~/notes dotfiles/greet/notes
      mkdir -p .agents/skills; ln -s ~/dotfiles/greet .agents/skills/greet`);
    const useIt = ({ results }) => sh(`cd ${/start at (.*)\.$/.exec(results[0])[1]}; scripts/hi; ls -m`);
    const scene = await converse(box, [invoke('greet'), useIt]);
    await scene.run();
    expect(scene.model.results[1]).toMatch(/^hello 42\nSKILL.md, scripts\n/);
  });

  test("of the user's own also reaches the sandbox of a read-only sub-agent", async () => {
    const box = scratch({ '../home/.agents/skills/a/SKILL.md': skill('a'), '../home/.agents/skills/a/data': 'Data.' });
    const readIt = ({ results }) => sh(`cat ${/start at (.*)\.$/.exec(results[0])[1]}/data`);
    const scene = await converse(box, [call('delegate', { agent: 'explorer', task: 'Look.' }), invoke('a'), readIt]);
    await scene.run();
    expect(scene.model.results[1]).toBe('Data.\n[exit code 0]');
  });

  test("is not read through a link to the user's files, or through one that the agent can change", async () => {
    const box = scratch({ '.agents/skills/a/x': '' });
    box.write('../home/notes', skill('a', 'made-up-private-text'));
    box.sh(`ln -s ~/notes .agents/skills/a/SKILL.md; ln -s ~/notes mine.md
      mkdir -p ~/.agents/skills; ln -s $PWD/mine.md ~/.agents/skills/mine.md; mkfifo ~/.agents/skills/pipe.md
      ln -s ~/notes ~/.agents/skills/text.md`);
    const scene = await converse(box, []);
    await scene.run();
    expect(scene.model.requests[0].raw).not.toMatch(/made-up-private-text|invoke_skill/);
    expect(texts(scene, 'warning').join('\n')).toMatch(
      /a\/SKILL.md is skipped.*\n.*mine.md.*agent can change.*\n.*pipe.md.*\n.*not Markdown/,
    );
  });

  test.each([
    ['no front matter', 'Just text.', /needs front matter/],
    ['no description', file('name: bad', ''), /with a description/],
    ['no end', '---\nname: bad\n', /no closing/],
    ['broken YAML', file('name: [bad\ndescription: x', ''), /not valid YAML/],
    ['a list', file('- bad', ''), /"name: value"/],
    ['a name with a path', file('name: ../bad\ndescription: x', ''), /single hyphens/],
    ["another's name", skill('good'), /must be that of its folder/],
    ['triggers that are no list', file('description: x\ntriggers: {a: b}', ''), /"triggers"/],
  ])('with %s is named and skipped', async (_, content, why) => {
    const box = scratch({
      '../home/.agents/skills/bad/SKILL.md': content,
      '../home/.agents/skills/good/SKILL.md': skill('good'),
    });
    const { skills, problems } = await listOwnSkills(box.env);
    expect(skills.map(({ body }) => body)).toEqual(['Body of good.']);
    expect(problems).toEqual([expect.stringContaining('bad/SKILL.md is skipped')]);
    expect(problems[0]).toMatch(why);
  });

  const clean = file('name: tidy\ndescription: Use when: asked\ntriggers:\n  - 404', 'One.\nTwo.');
  test.each([
    ['SKILL.md', clean],
    ['SKILL.md', clean.replaceAll(' ', '\u00a0')],
    ['skill.md', `\ufeff\r\n${clean.replaceAll('\n', ' \r\n').replace('One. ', 'One.')}`],
    ['Skill.MD', Buffer.from(`\ufeff${clean.replace('name: tidy', 'Name: Tidy')}`, 'utf16le')],
  ])('is read from %s, however it was saved', async (name, content) => {
    const { skills } = await listOwnSkills(scratch({ [`../home/.openhands/skills/tidy/${name}`]: content }).env);
    expect(skills).toMatchObject([
      { name: 'tidy', description: 'Use when: asked', keywords: ['404'], body: 'One.\nTwo.' },
    ]);
  });
});

test('a microagent is always shown, or once at its keyword, its command or its path', async () => {
  const box = scratch({
    '.openhands/microagents/repo.md': 'Always this.',
    '.openhands/microagents/README.md': 'Never this.',
    '.openhands/microagents/k8s.md': file('triggers: [kubernetes, c++]', 'Keyword.'),
    '.openhands/microagents/fix.md': file('inputs:\n  - name: BRANCH\n    description: Where', 'Task.'),
    '.openhands/microagents/ts.md': file('paths: "src/**/*.{ts,tsx}, docs"\ntriggers: [task]', 'Path.'),
    'src/a/b.tsx': '',
    'src/c.py': '',
  });
  const scene = await converse(box, [edit('view', 'src/c.py'), say('A.'), say('B.'), edit('view', 'src/a/b.tsx')]);
  await scene.conversation.send('Mind the kubernetesque src/fix.');
  await scene.run();
  expect(systemOf(scene)).toMatch(/repo.md:\n<instructions>\nAlways this.\n<\/instructions>\n\nThe proxy/);
  expect(shownPaths(scene, box)).toEqual([]);
  await scene.conversation.send('In C++, /fix it.');
  await scene.run();
  await (await scene.reopen()).send('Kubernetes again.');
  await scene.run();
  expect(shownPaths(scene, box).map((path) => path.split('/').at(-1))).toEqual(['fix.md', 'k8s.md', 'ts.md']);
  expect(texts(scene, 'notice')[0]).toContain('- BRANCH: Where');
  expectEachToExtendTheLast(scene.model);
});

describe("a subfolder's AGENTS.md", () => {
  const tree = () =>
    scratch({
      'a/AGENTS.md': 'In\u200b a.',
      'a/CLAUDE.md': 'In\u200b a.',
      'a/b/agents.md': 'In b.',
      'a/b/f': '',
      'c/AGENTS.md': 'In c.',
      'd e/AGENTS.md': 'In d.',
      'node_modules/x/AGENTS.md': 'Foreign.',
    });

  test('is shown once, when the editor, the shell or a command first touches the folder', async () => {
    const box = tree();
    const turns = [
      sh('ls node_modules/x'),
      together(edit('view', 'a/b/f'), sh('true')),
      sh('cd c'),
      sh('ls "../d e" ../a/b'),
    ];
    const scene = await converse(box, turns, { limits: { iterations: 2 } });
    await scene.run();
    await scene.reopen({ limits: { iterations: null } });
    await scene.run();
    expect(shownPaths(scene, box)).toEqual(['a/AGENTS.md', 'a/b/agents.md', 'c/AGENTS.md', 'd e/AGENTS.md']);
    expect(scene.model.requests[1].raw).not.toContain('<instructions>');
    expect(scene.model.requests[2].body.messages.at(-2).content).toContain('In<U+200B> a.');
    expect(scene.model.violations).toEqual([]);
    expectEachToExtendTheLast(scene.model);
  });

  test('is found by a path in a Python cell', () => {
    const action = { kind: 'run_python', code: 'open_file("a/b c.py", 3)', reset: false };
    expect(touchedPaths(action, { kind: 'cell' }, '/w')).toEqual(['/w', '/w/a/b c.py']);
  });

  test('is shown again after a summary or a rewind has taken it away', async () => {
    const box = tree();
    const others = [1, 2, 3, 4, 5].map((n) => sh(`echo ${n}`));
    const condenser = summarizingCondenser({ maxSize: 8 });
    const turns = [sh('ls c/'), ...others, sh('ls c/'), say('Done.'), sh('ls ./c')];
    const scene = await converse(box, turns, { condenser, aside: say('Notes.') });
    await scene.run();
    expect(scene.ofType('condensation')[0].summary).toContain(box.path('c/AGENTS.md'));
    expect(shownPaths(scene, box)).toEqual(['c/AGENTS.md', 'c/AGENTS.md']);
    await (await scene.leave()).rewind(scene.conversation.id, scene.ofType('message')[0].seq);
    await scene.reopen();
    await scene.run();
    expect(scene.model.requests.at(-1).raw.match(/In c\./g)).toHaveLength(1);
  });
});

test('a workspace with none of these costs one listing for each folder that is touched, and adds no tool', async () => {
  const box = scratch({ '.git/HEAD': '', 'src/f': '' });
  const list = vi.spyOn(Files.prototype, 'list');
  onTestFinished(() => list.mockRestore());
  const scene = await converse(box, [sh('echo a.b x/y'), sh('cat src/f'), sh('wc src/f')], { checkpoints: null });
  await scene.run();
  expect(list.mock.calls.map(([path]) => path)).toEqual([box.workspace, box.path('src')]);
  expect(scene.model.requests[0].raw).not.toContain('invoke_skill');
});
