import { randomBytes } from 'node:crypto';
import { expect, test } from 'vitest';
import { bytesOf, filesIn, openCheckpoints } from '../../test/support/checkpoints.js';
import { scratch } from '../../test/support/scratch.js';
import { UsageError } from '../host/errors.ts';
import { EMPTY } from './checkpoints.ts';

test('a path to show is a name, never a pattern or a command', async () => {
  const names = ['ä b.txt', `it's "x"; touch ran`, 'line\nbreak', '*', '-', ':(top)a', '$(touch ran)'];
  const box = scratch(Object.fromEntries(names.map((name, number) => [name, `content ${number}\n`])));
  const checkpoints = openCheckpoints(box);
  const id = await checkpoints.id();
  expect(await checkpoints.paths(id)).toEqual(names.toSorted());
  expect(await checkpoints.patch(EMPTY, id)).toContain('+++ b/ä b.txt');
  for (const [number, name] of names.entries()) {
    const patch = await checkpoints.patch(EMPTY, id, { paths: [name] });
    expect(patch.match(/^\+content.*/gm)).toEqual([`+content ${number}`]);
  }
  await expect(checkpoints.changes('; touch ran', id)).rejects.toThrow(UsageError);
});

test('binary and large files get a row, and the whole patch applies', async () => {
  const box = scratch({ 'big.txt': `${'x'.repeat(1023)}\n`.repeat(6144), image: `\0${randomBytes(99)}`, ä: 'a\n' });
  box.sh('ln -s ä link; chmod +x ä');
  const checkpoints = openCheckpoints(box);
  const id = await checkpoints.id();
  const patch = await checkpoints.patch(EMPTY, id);
  expect(patch).toContain('File "big.txt" is too large to show (6 MB).');
  expect(patch).toContain('Binary files /dev/null and b/image differ');
  expect(patch.length).toBeLessThan(2000);

  const copy = scratch({ '../patch': await bytesOf(checkpoints.diff(EMPTY, id, { binary: true })) });
  copy.sh('git apply ../patch');
  expect(filesIn(copy.workspace)).toEqual(filesIn(box.workspace));
});
