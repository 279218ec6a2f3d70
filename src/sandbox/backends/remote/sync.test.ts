// Two real folders. Only the link between them is left out; test/integration/remote.test.ts has that.
import { mkdirSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { scratch } from '../../../../test/support/scratch.js';
import { asBytes } from '../../../host/byte-strings.js';
import { Entry, FOLDER, Path } from './entries.js';
import { steersGit } from './guard.js';
import { destinationOf } from './ssh.js';
import { type Far, Sync, type SyncOptions } from './sync.js';
import { Tree } from './tree.js';

async function pair(files: Record<string, string>, options: Partial<SyncOptions> = {}) {
  const [here, there] = [scratch(files), scratch()];
  const warnings: string[] = [];
  const trees = {
    here: new Tree(here.workspace, join(here.home, 'known')),
    far: new Tree(there.workspace, join(there.home, 'known')),
  };
  /** Each time as a new process would, from what is on disk. */
  const sync = (changes: Partial<Far> = {}, isStart = false) => {
    const far: Far = {
      epoch: 'first',
      scan: () => trees.far.scan(),
      read: (path, size) => trees.far.read(path, size),
      put: (change, content) => trees.far.put(change, content),
      ...changes,
    };
    const given = { here: trees.here, folder: here.home, pinned: [], withheld: [], ...options };
    return new Sync({ ...given, warn: (text) => warnings.push(text) }).run(far, { isStart });
  };
  await sync({}, true);
  return { here, there, warnings, trees, sync };
}

const LISTING = "find . -printf '%p %y %l\\n' -type f -printf '%m\\n' -exec cksum {} ';' | sort | cat -v";

test.for(['here', 'there'] as const)('every kind of change made %s reaches the other side', async (side) => {
  const scene = await pair({ a: '1', gone: '', 'old/x/y': 'y', 'to-file/z': 'z', 'to-folder': 'f', run: 'true' });
  scene[side].sh(`echo 2 > a; rm gone; mv old new; rm -r to-file; echo f > to-file; rm to-folder; mkdir -p to-folder/e
    chmod +x run; ln -s ../nowhere link; head -c 600000 /dev/urandom > $'odd\\xff\\n name'`);
  const expected = scene[side].sh(LISTING);
  await scene.sync();
  expect([scene.here.sh(LISTING), scene.there.sh(LISTING), scene.warnings]).toEqual([expected, expected, []]);
});

test("the user's change stands, and the agent's is kept aside", async () => {
  const { here, there, warnings, sync } = await pair({ a: 'base', b: 'base', 'd/c': 'base' });
  here.sh('echo mine > a; echo mine > b; echo mine > d/new');
  there.sh('echo theirs > a; rm -r b d');
  await sync();
  for (const side of [here, there]) expect(side.sh('cat a b d/*')).toBe('mine\nmine\nmine\n');
  const kept = join(here.home, 'conflicts');
  expect(readdirSync(kept).map((name) => readFileSync(join(kept, name), 'utf8'))).toEqual(['theirs\n']);
  expect(warnings).toEqual([expect.stringMatching(/Yours stands.*"a"/)]);
});

test('an edit made while the file is on its way is not overwritten', async () => {
  const { here, there, trees, sync } = await pair({ a: 'base' });
  there.write('a', 'theirs');
  await sync({
    read(path, size) {
      here.write('a', 'mine');
      return trees.far.read(path, size);
    },
  });
  expect(here.text('a')).toBe('mine');
});

test('a link that drops in the middle of a file leaves the old one, and the next pass finishes', async () => {
  const { here, there, sync } = await pair({ a: 'base' });
  there.write('a', 'theirs');
  await sync({
    async *read() {
      yield Buffer.from('the');
    },
  });
  expect([readdirSync(here.workspace), here.text('a')]).toEqual([['a'], 'base']);
  await sync();
  expect(here.text('a')).toBe('theirs');
});

test('a far copy that is new, or that cannot be read, deletes nothing', async () => {
  const { here, there, sync } = await pair({ 'd/a': '1' });
  await sync({ scan: async () => new Map([['d', 'unreadable']]) });
  there.sh('rm -r d');
  await sync({ epoch: 'second' });
  expect([here.text('d/a'), there.text('d/a')]).toEqual(['1', '1']);
});

test('nothing is written through a link, and no file is setuid', async () => {
  const { here, there, trees, sync } = await pair({});
  const outside = join(here.root, 'outside');
  mkdirSync(outside);
  there.sh('mkdir d; echo x > d/x; echo true > run; chmod 6755 run');
  await sync({ scan: async () => (await trees.far.scan()).set('d', `link ${outside}`) });
  expect([readdirSync(outside), here.sh('readlink d; stat -c %a run')]).toEqual([[], `${outside}\n755\n`]);
  for (const path of ['../x', '/x', 'a/../../x', 'a//b', '.', 'a\0', '\u012e\u012e/x']) {
    expect(Path.safeParse(path).success, path).toBe(false);
  }
  expect(Entry.safeParse(`file 4755 1 ${'0'.repeat(64)}`).success).toBe(false);
});

test("git's hooks and settings do not come back, and what is withheld is not sent", async () => {
  const files = { '.git/config': 'token', included: 'base' };
  const { here, there, warnings, sync } = await pair(files, { pinned: ['included'], withheld: ['.git/config'] });
  expect(there.has('.git/config')).toBe(false);
  there.sh(
    'mkdir -p sub/.git/{hooks,refs}; touch sub/.git/{hooks/post-merge,config,refs/config} .git/config; rm included',
  );
  await sync();
  expect(here.sh('find . -type f | sort; cat .git/config')).toBe(
    './.git/config\n./included\n./sub/.git/refs/config\ntoken',
  );
  expect(warnings.join()).toMatch(/Not brought back.*post-merge/);

  const file = `file 644 1 ${'0'.repeat(64)}`;
  const refused = [
    'a/.git',
    '.GIT/Config',
    '.g\u200cit/config',
    '.git/modules/refs/config',
    '.git/worktrees/w/commondir',
  ];
  for (const path of refused) expect(steersGit(asBytes(path), file), path).toBe(true);
  expect([steersGit('.git/modules/m', 'link ../../x'), steersGit('.git', FOLDER)]).toEqual([true, false]);
  expect(steersGit('src/hooks/config', file)).toBe(false);
});

test('an address becomes arguments, and never an option', () => {
  expect(destinationOf('me@build.example:2222')).toEqual(['-p', '2222', 'me@build.example']);
  expect(destinationOf('[::1]')).toEqual(['::1']);
  for (const text of ['-oProxyCommand=x', 'me@-x', 'a b', 'a:b', ''])
    expect(() => destinationOf(text)).toThrow('--ssh');
});
