// What is Apptainer's own. The rest is in the conformance suite.
import { mkdirSync, readdirSync, symlinkSync, utimesSync } from 'node:fs';
import { join } from 'node:path';
import { beforeAll, describe, expect, test } from 'vitest';
import { installApptainer, whyNot } from '../support/backends/apptainer.js';
import { sceneOn } from '../support/conformance.js';
import { IMAGES } from '../support/engines.js';

const missing = whyNot();
if (missing && process.env.CI) throw new Error(missing);

describe.skipIf(missing)('Apptainer', () => {
  const started = { settings: { name: 'apptainer', image: `docker-archive:${join(IMAGES, 'awkward.image.tar')}` } };
  beforeAll(async () => {
    started.env = await installApptainer();
  });

  test('a reference is converted once, runs confined in an oddly named workspace, and is left to gc', async () => {
    const { box, open } = sceneOn(started);
    const workspace = join(box.root, `a,b:"c" '$(d)`);
    mkdirSync(workspace);
    box.env.APPTAINER_BIND = box.home;
    const sandbox = await open({ workspace });
    expect(await sandbox.sh('touch made; pwd')).toBe(`${workspace}\n`);
    expect(await sandbox.sh(`touch /bin/new || ls ${box.home} || grep ' /proc/sys ' /proc/mounts`)).toMatch(/ ro,/);
    expect(await sandbox.sh('grep -E "^(CapEff|NoNewPrivs|Seccomp):" /proc/self/status')).toMatch(/\t0+\n.*1\n.*2\n$/);
    expect(await sandbox.sh('echo "$NODE_OPTIONS ${OPENSSL_CONF-unset}"')).toMatch(/missing.js unset\n$/);
    expect(await sandbox.sh('ip -o link | cut -d: -f2')).toBe(' lo\n');
    await sandbox.stop();
    const second = await open({ id: 'second' });
    await second.start();
    await second.stop();

    const folder = join(box.env.GLOVEBOX_HOME, 'apptainer');
    const names = readdirSync(folder).filter((name) => !name.endsWith('.json'));
    expect(names).toEqual([expect.stringMatching(/\.sif$/)]);
    utimesSync(join(folder, names[0]), 0, 0);
    expect(await sandbox.backend.leftovers(box.env, new Set(['first']))).toEqual([]);
    expect(await sandbox.backend.leftovers(box.env, new Set())).toHaveLength(1);
  });

  test('an image that is missing, or that the agent could change, is refused', async () => {
    const { box, open } = sceneOn(started);
    symlinkSync(join(IMAGES, 'busybox.image.tar'), box.path('link.tar'));
    for (const [image, cause] of [
      [undefined, 'needs an image'],
      [join(box.root, 'none.sif'), 'There is no image at'],
      [box.path('a.txt'), 'The agent could change'],
      [`docker-archive:${box.path('link.tar')}`, 'The agent could change'],
      [box.root, 'holds your home folder'],
    ]) {
      await expect((await open({ settings: { image } })).start()).rejects.toThrow(cause);
    }
  });
});
