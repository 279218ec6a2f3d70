import { readdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { scratch } from '../../../test/support/scratch.js';
import { DEFAULT_SANDBOX } from '../settings.js';
import { selectionOf } from './selection.js';
import { copySource } from './source.js';

async function copyOf(box, path = box.path('Dockerfile')) {
  const copy = scratch().workspace;
  const warnings = [];
  const spec = { workspace: box.workspace, hostEnv: box.env, settings: DEFAULT_SANDBOX };
  const signal = new AbortController().signal;
  const tag = await copySource(path, copy, { ...spec, signal, warn: (text) => warnings.push(text) });
  return { tag, warnings, files: readdirSync(join(copy, 'context'), { recursive: true }).sort() };
}

test.each([
  ['COPY a.txt b/ /x/', '', ['a.txt', 'b/c'], ['.env', 'x/a.txt']],
  ['copy --chown=1 \\\n# note\n  ./p*.json \\\n /x', '', ['p.json', 'p-lock.json'], ['pjson', 'b/p.json']],
  ['ADD ["a b", "/x"]', '', ['a b'], ['a', 'x']],
  ['COPY --from=build /a /b\n# COPY . .', '', [], ['a']],
  ['COPY need-${KIND}.txt [a-c]? /x/', '', ['need-dev.txt', 'b1'], ['d1', 'b']],
  [
    'COPY . .',
    '# a\n/.env\n**/*.pem\nout\n!out/keep',
    ['a', 'b/.env', 'out/keep'],
    ['.env', 'k.pem', 'b/k.pem', 'out/x'],
  ],
  ['COPY . .', '!.git', ['.github/a'], ['.git/config', 'sub/.git/config']],
  [`COPY ${'*a'.repeat(60)}b /x`, '', [], ['a'.repeat(200)]],
])('%j with %j ignored', (dockerfile, ignored, taken, left) => {
  expect([...taken, ...left].filter(selectionOf(dockerfile, ignored).takes)).toEqual(taken);
});

test('the tag follows what is copied, and nothing else', async () => {
  const box = scratch({
    Dockerfile: 'FROM a\nCOPY deep/need.txt /\n',
    'deep/need.txt': '1',
    'deep/other': '',
    '.env': '',
  });
  const first = await copyOf(box);
  expect(first.files).toEqual(['deep', 'deep/need.txt']);
  box.write('deep/other', 'changed');
  expect((await copyOf(box)).tag).toBe(first.tag);
  box.write('deep/need.txt', '2');
  expect((await copyOf(box)).tag).not.toBe(first.tag);
});

test('no link is followed or passed on, and no pipe is read', async () => {
  const box = scratch({ Dockerfile: 'FROM a\nCOPY . out/private ../home/private /\n' });
  writeFileSync(join(box.home, 'private'), 'made-up');
  box.sh(`ln -s ${box.home} out; ln -s ${box.home}/private file; mkfifo pipe`);
  expect(await copyOf(box)).toMatchObject({ files: ['Dockerfile'], warnings: [expect.stringContaining('file, out')] });
  await expect(copyOf(box, box.path('file'))).rejects.toThrow('no link inside the workspace');
  await expect(copyOf(box, box.path('out/private'))).rejects.toThrow('no link inside the workspace');
  box.sh('ln -s file .dockerignore');
  await expect(copyOf(box)).rejects.toThrow('.dockerignore cannot be read');
});

test('a copy of the home folder, or of too much, is refused', async () => {
  const box = scratch({ Dockerfile: 'FROM a\nCOPY . /\n' });
  for (const folder of [box.home, box.root]) {
    writeFileSync(join(folder, 'Dockerfile'), box.text('Dockerfile'));
    await expect(copyOf(box, join(folder, 'Dockerfile'))).rejects.toThrow('which no sandbox may see');
  }
  box.sh('truncate -s 300M large');
  await expect(copyOf(box)).rejects.toThrow('over 256 MB');
});
