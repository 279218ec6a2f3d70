// Builds and odd images, on real engines. No registry is reached: a Debian root with packages on its disk is the base.
// GLOVEBOX_FULL_IMAGES=1 also builds the default image and the extras, which takes some minutes.
import { readFileSync, utimesSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from 'vitest';
import { privateFolderOf } from '../../src/host/folders.js';
import { backendFor } from '../../src/sandbox/backends/backends.js';
import { findEngine } from '../../src/sandbox/backends/container/engine.js';
import { recordOf } from '../../src/sandbox/images/records.js';
import { imageLeftovers, inheritDockerfiles, resolveImage } from '../../src/sandbox/images/resolve.js';
import { DEFAULT_SANDBOX } from '../../src/sandbox/settings.js';
import { sceneOn } from '../support/conformance.js';
import { converse } from '../support/conversation.js';
import { BUSYBOX, startEngine, whyNoEngine } from '../support/engines.js';
import { plainShellCases } from '../support/plain-shell.js';
import { cached, run } from '../support/programs.js';
import { openSandbox } from '../support/sandbox.js';
import { scratch } from '../support/scratch.js';
import { say, sh } from '../support/scripted-model.js';

const pathOf = (relative) => fileURLToPath(new URL(relative, import.meta.url));
const DEFAULT = readFileSync(pathOf('../../images/Dockerfile'), 'utf8');
const BASE = /^FROM (\S+)/m.exec(DEFAULT)[1];
const isFull = Boolean(process.env.GLOVEBOX_FULL_IMAGES);
const toolchains = /recommends([^&]*)/.exec(DEFAULT)[1].match(/\w\S*/g);
const offered = [
  'tree',
  'hello',
  ...(isFull ? [...toolchains, 'python3-ipykernel', 'chromium', 'fonts-liberation'] : []),
];
const missing = whyNoEngine();
if (missing && process.env.CI) throw new Error(missing);

describe.skipIf(missing).each(['docker', 'podman'])('%s', (name) => {
  let started = {};
  beforeAll(async () => {
    started = await startEngine(name);
    const make = (path) => run(pathOf('../support/apt-base.sh'), ['trixie', path, ...offered]);
    await started.cli('import', await cached(`apt-base-${offered.length}.tar`, make), BASE);
  });
  afterAll(() => started.stop?.());

  async function openBuilder(files) {
    const box = scratch(files);
    const place = { workspace: box.workspace, hostEnv: { ...box.env, ...started.env } };
    const signal = new AbortController().signal;
    const engine = await findEngine([name], { ...place, signal });
    const told = { builds: [], lines: [], warnings: [] };
    const resolve = (settings, id = 'first') =>
      resolveImage(engine, {
        ...{ ...place, signal, privateFolder: privateFolderOf(id, box.env) },
        settings: { ...DEFAULT_SANDBOX, ...settings },
        stage: (text) => text.startsWith('Building') && told.builds.push(text),
        progress: (line) => told.lines.push(line),
        warn: (text) => told.warnings.push(text),
      });
    const inside = (image, script) => started.cli('run', '--rm', '--network=none', image, 'sh', '-ec', script);
    return { box, engine, resolve, inside, ...told };
  }

  test('packages are built once, however many ask, and gc takes only what is unused', async () => {
    const { box, engine, resolve, inside, builds, lines } = await openBuilder({
      Dockerfile: `FROM ${BASE}\nENV RUN=${Date.now()}\nUSER nobody\n`,
    });
    const settings = { dockerfile: box.path('Dockerfile'), packages: ['tree'] };
    const [tag, ...others] = await Promise.all(['first', 'b', 'c'].map((id) => resolve(settings, id)));
    expect(others).toEqual([tag, tag]);
    expect(builds).toHaveLength(2);
    expect(lines.join()).toContain('Setting up tree');
    expect(await inside(tag, 'id -un; tree --version')).toMatch(/^nobody\ntree v/);

    const other = await resolve({ ...settings, packages: ['hello'] }, 'second');
    expect(builds).toHaveLength(3);
    expect(await imageLeftovers(engine, box.env, new Set())).toEqual([]);
    for (const each of [tag, other]) utimesSync(recordOf(engine, box.env, each), 0, 0);
    expect(await imageLeftovers(engine, scratch().env, new Set())).toEqual([]);
    const leftovers = await imageLeftovers(engine, box.env, new Set(['first']));
    expect(leftovers.map(({ description }) => description)).toEqual([`image ${other}`]);
    await leftovers[0].remove();
    await expect(started.cli('image', 'inspect', other)).rejects.toThrow();
  });

  test('a failed build shows why', async () => {
    const { resolve } = await openBuilder();
    await expect(resolve({ image: BASE, packages: ['no-such'] })).rejects.toThrow(/Unable to locate package no-such/);
    await expect(resolve({ image: BUSYBOX, extras: ['python'] })).rejects.toThrow(
      /^This image has no apt, apk or dnf/m,
    );
  });

  test('a conversation keeps the Dockerfile that first built, even when its image is gone', async () => {
    const { box, resolve, inside, warnings } = await openBuilder({
      Dockerfile: `FROM ${BUSYBOX}\nRUN false`,
      a: 'one',
    });
    const settings = { dockerfile: box.path('Dockerfile') };
    await expect(resolve(settings)).rejects.toThrow('could not build');
    box.write('Dockerfile', `FROM ${BUSYBOX}\nCOPY a /a\n`);
    const tag = await resolve(settings);
    box.write('Dockerfile', `FROM ${BUSYBOX}\nCOPY a /a\nRUN echo edited >> /a\n`);
    box.write('a', 'two');
    await started.cli('rmi', tag);
    expect(await inside(await resolve(settings), 'cat /a')).toBe('one');
    expect(warnings).toEqual([expect.stringContaining('has changed')]);
    inheritDockerfiles(privateFolderOf('first', box.env), privateFolderOf('fork', box.env));
    expect(await resolve(settings, 'fork')).toBe(tag);
    expect(await inside(await resolve(settings, 'second'), 'cat /a')).toBe('twoedited\n');
  });

  test.runIf(isFull)('the default image has its toolchains, and takes both extras', async () => {
    const sandbox = await sceneOn({ ...started, settings: { name, extras: ['python', 'browser'] } }).open();
    const printed = await sandbox.sh(`echo 'int main() { return 0; }' > a.c; make a; ./a
      python -m venv /tmp/v; git --version; go version; cargo --version; rg --version; python -m ipykernel --version
      chromium --headless --no-sandbox --dump-dom 'data:text/html,<script>document.write(6*7)</script>'`);
    expect(printed).toContain('<body>42</body>');
  });

  describe.runIf(name === 'docker')("BusyBox's shell", () => {
    plainShellCases({ hasTerminal: true }, (box) => {
      const hostEnv = { ...box.env, ...started.env };
      const settings = { ...DEFAULT_SANDBOX, name, image: BUSYBOX };
      const privateFolder = privateFolderOf('test', hostEnv);
      onTestFinished(() => started.backend.destroy({ settings, privateFolder, hostEnv }));
      return openSandbox(box, { backend: started.backend, settings, hostEnv });
    });
    beforeAll(async () => {
      started.backend = await backendFor({ ...DEFAULT_SANDBOX, name }, { ...process.env, ...started.env });
    });

    test("the model hears that there is no bash, and the user's check runs", async () => {
      const box = scratch();
      Object.assign(box.env, started.env);
      const workspace = { path: box.workspace, sandbox: { name, image: BUSYBOX } };
      const turns = [sh('true'), say('Done.'), sh('touch fixed'), say('Now.')];
      const scene = await converse(box, turns, { workspace, verify: 'ls fixed' });
      expect(await scene.run()).toMatchObject({ status: 'finished', message: 'Now.', verifiedBy: 'ls fixed' });
      expect(JSON.stringify(scene.model.requests[1].body)).toContain('has no bash');
      expect(scene.ofType('verification')[0].output).toContain('No such file');
    });
  });
});
