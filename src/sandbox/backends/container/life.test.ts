import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { scratch } from '../../../../test/support/scratch.js';
import { Client } from './client.ts';
import { Life } from './life.ts';
import { takeTurn } from './turn.ts';

test.each([
  ['nobody has started it since', () => {}, true],
  ['another process has started it since', (client, place) => takeTurn(client, place), false],
  ['another machine has started its own', (_, __, { file }) => writeFileSync(file, 'boot-other-note'), true],
])('a container whose client was killed is stopped only if it is still ours: %s', async (_, meanwhile, isStopped) => {
  const box = scratch();
  const program = join(box.root, 'docker');
  writeFileSync(program, `#!/bin/sh\n[ "$1" = stop ] || exit 137\n: > "${box.workspace}/stopped"\n`, { mode: 0o755 });
  const client = new Client('docker', program, box.env);
  const place = { privateFolder: join(box.root, 'private') };
  const turn = takeTurn(client, place);
  meanwhile(client, place, turn);
  await new Life(client, ['start'], 'name', turn).ended;
  expect(box.has('stopped')).toBe(isStopped);
});
