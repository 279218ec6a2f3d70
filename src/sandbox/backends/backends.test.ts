import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { openSandbox } from '../../../test/support/sandbox.js';
import { scratch } from '../../../test/support/scratch.js';
import { DEFAULT_SANDBOX } from '../settings.js';
import { backendFor } from './backends.js';

async function start(box, changes = {}) {
  const settings = { ...DEFAULT_SANDBOX, ...changes };
  await openSandbox(box, { backend: await backendFor(settings, box.env), settings }).start();
}

function plant(folder, name, script) {
  mkdirSync(folder, { recursive: true });
  writeFileSync(join(folder, name), `#!/bin/sh\n${script}\n`, { mode: 0o755 });
}

test('auto is bubblewrap where that is installed', async () => {
  expect((await backendFor(DEFAULT_SANDBOX, scratch().env)).name).toBe('bubblewrap');
});

test.each([
  { image: 'a' },
  { dockerfile: '/a' },
  { packages: ['a'] },
  { extras: ['python'] },
  { runtime: 'a' },
  { joinNetwork: 'a' },
])('auto needs an engine for %o', async (changes) => {
  const box = scratch();
  box.env.PATH = join(box.root, 'bin');
  plant(box.env.PATH, 'bwrap', 'exit 1');
  await expect(start(box, changes)).rejects.toThrow(/^No docker program.*No podman program/s);
});

test('with nothing usable, auto names the fix for each', async () => {
  const box = scratch();
  box.env.PATH = join(box.root, 'bin');
  plant(box.env.PATH, 'docker', 'echo Cannot connect to the Docker daemon >&2; exit 1');
  await expect(start(box)).rejects.toThrow(/no bwrap program.*Start the engine.*No podman program/s);
});

test('neither a client nor its helpers are found in the workspace', async () => {
  const box = scratch();
  box.env.PATH = `${box.path('bin')}:${join(box.root, 'bin')}`;
  for (const name of ['docker', 'helper']) plant(box.path('bin'), name, 'echo planted >&2');
  plant(join(box.root, 'bin'), 'docker', 'helper');
  plant(join(box.root, 'bin'), 'helper', 'echo genuine >&2');
  await expect(start(box, { name: 'docker' })).rejects.toThrow('genuine');
});

test('an engine that never answers is given up on, by the name of the stage', async () => {
  const box = scratch();
  box.env.PATH = join(box.root, 'bin');
  plant(box.env.PATH, 'docker', 'exec /bin/sleep 600');
  await expect(start(box, { name: 'docker', startupSeconds: 0.2 })).rejects.toThrow('"Waiting for docker" made no');
});
