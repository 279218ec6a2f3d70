import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { COMMIT } from '../../../test/support/checkpoints.js';
import { glovebox, runScript } from '../../../test/support/cli.js';
import { scratchFor } from '../../../test/support/modes.js';
import { openSandbox } from '../../../test/support/sandbox.js';
import { scratch } from '../../../test/support/scratch.js';
import { sh } from '../../../test/support/scripted-model.js';
import { checkVolume } from './volumes.js';

const withVolumes = (box, volumes, more = {}) => openSandbox(box, { settings: { volumes }, ...more });
const printed = async (sandbox, script) => (await sandbox.exec(['sh', '-c', `exec 2>&1; ${script}`])).stdout;

test('a volume has one stored form, and one that is unfit is refused', () => {
  const box = scratch({ 'data/a': '' });
  box.sh('mkdir ~/data; ln -s ~/data link; ln -s ~ ../to-home; mkfifo pipe');
  const check = (text) => checkVolume(text, box.workspace, box.env);
  expect(check('~/data:/mnt//x/')).toBe(`${box.home}/data:/mnt/x:rw`);
  expect(check('~/data:/data:ro,overlay')).toBe(`${box.home}/data:/data:overlay`);
  const refused = {
    'is not a volume': ['', '/a', '/a:b', '/a:/b:rx', '/a:/b\n'],
    'does not exist': ['~/none:/data'],
    'your home folder': ['~:/data:ro', `${box.root}:/data`, `${box.root}/to-home:/data`],
    "sandbox's own files": ['/', '/usr/bin', '/etc/x', '/x/../run/glovebox/home', '/tmp', '/proc/1'].map(
      (path) => `~/data:${path}`,
    ),
    'cover the workspace': [`~/data:${box.root}`],
    'an agent could have made': [`${box.path('link')}:/data`],
    'is not a folder': [`${box.path('pipe')}:/data`, `${box.path('data/a')}:/data:overlay`],
  };
  for (const [cause, texts] of Object.entries(refused)) {
    for (const text of texts) expect(() => check(text), text).toThrow(cause);
  }
});

test.for(['overlay', 'copy'])("OpenHands' variables give each kind of volume, with an %s", async (way, context) => {
  const box = scratchFor(way, {}, context);
  box.sh('cd ..; for name in ro rw cow; do mkdir $name; echo old > $name/f; done');
  const env = {
    SANDBOX_VOLUMES: `${box.root}/ro:/rw/deep/ro:ro,${box.root}/rw:/rw,${box.root}/cow:/tmp/cow:ro,overlay`,
    SANDBOX_VOLUME_OVERLAYS: join(box.root, 'uppers'),
  };
  const files = '/rw/deep/ro/f /rw/f /tmp/cow/f';
  const run = await runScript(box, [sh(`for f in ${files}; do echo new > $f; done; cat ${files}`)], { env });
  expect(run.events().find(({ type }) => type === 'observation').text).toMatch(/Read-only.*\nold\nnew\nnew/);
  expect(box.sh('cat ../ro/f ../rw/f ../cow/f')).toBe('old\nnew\nold\n');
  expect(box.sh(`cat ../uppers/*/${way === 'copy' ? 'files' : 'upper'}/f`)).toBe('new\n');
  await glovebox(box, 'delete', run.id());
  expect(readdirSync(env.SANDBOX_VOLUME_OVERLAYS)).toEqual([]);
});

test('git is guarded in a writable volume, also where it shows the workspace again', async () => {
  const box = scratch({ a: '', '../other/a': '' });
  box.sh(`${COMMIT}; cd ../other; ${COMMIT}; git remote add origin https://ann:made-up-token@example.invalid/r.git`);
  const other = join(box.root, 'other');
  const sandbox = withVolumes(box, [`${other}:/other:rw`, `${other}:/seen:ro`, `${box.workspace}:/again:rw`]);
  const tries = 'for r in /other /again; do touch $r/.git/hooks/x; touch $r/.git/config; mv $r/.git $r/moved; done';
  expect((await printed(sandbox, tries)).match(/Read-only|busy/g)).toHaveLength(6);
  expect(await printed(sandbox, 'grep -h url /other/.git/config /seen/.git/config')).toMatch(
    /^(.* https:\/\/example.*\n){2}$/,
  );
  await printed(
    sandbox,
    'cd /other; git commit -q --allow-empty -m mine; git init -q new; git -C new config core.pager x',
  );
  await sandbox.stop();
  expect(box.sh('git -C ../other log -1 --format=%s')).toBe('mine\n');
  const warnings = sandbox.events.filter(({ type }) => type === 'warning').map(({ text }) => text);
  expect(warnings).toEqual([expect.stringMatching(/^In the volume .*new\/.git\/config.*set aside/)]);
});

test('each start looks again at both paths of a volume', async () => {
  const box = scratch({ 'data/a': '', '../shared/a': '', '../other/a': '' });
  const sandbox = withVolumes(box, [`${box.path('data')}:/data:ro`, `${box.root}/shared:${box.path('in/shared')}:ro`]);
  await sandbox.start();
  await sandbox.stop();
  box.sh('rm -r in; ln -s ../other in');
  await expect(sandbox.start()).rejects.toThrow(`${box.path('in')} is a link`);
  box.sh('rm -r in data; ln -s ../other data');
  await expect(sandbox.start()).rejects.toThrow('an agent could have made');
  box.sh('rm data; mkdir data; rm -r ../shared; ln -s other ../shared');
  await expect(sandbox.start()).rejects.toThrow('now leads to');
});

test('a writable volume may not undo what protects the user', async () => {
  const box = scratch({ 'sub/a': '', '../tools/bin/x': '' });
  box.sh(COMMIT);
  box.env.PATH += `:${box.root}/tools/bin`;
  const start = (host, more) => withVolumes(box, [`${box.path(host)}:/data:rw`], more).start();
  await expect(start('sub', { mode: 'clone' })).rejects.toThrow('would let the agent change the workspace');
  await expect(start('.', { workspace: box.path('sub') })).rejects.toThrow('holds the workspace');
  await expect(start('.git/hooks')).rejects.toThrow("git's own folder");
  await expect(start('../tools')).rejects.toThrow('from which this machine runs programs');
});
