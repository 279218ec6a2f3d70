import { randomBytes } from 'node:crypto';
import { Readable } from 'node:stream';
import { expect, test } from 'vitest';
import { bytesOf, filesIn, openCheckpoints } from '../../test/support/checkpoints.js';
import { scratch } from '../../test/support/scratch.js';
import { EMPTY } from './checkpoints.ts';

test('packed checkpoints fill an empty folder elsewhere, with the tracked files that are ignored', async () => {
  const box = scratch({ 'src/a': 'old', 'kept.log': 'log', large: randomBytes(5 * 2 ** 20) });
  box.sh(`git init -q; git add kept.log; echo '*.log' >.gitignore`);
  const source = openCheckpoints(box);
  const start = await source.id();
  box.write('src/a', 'new');
  const end = await source.id();
  const ids = [EMPTY, start, end];

  const fork = scratch();
  const copy = openCheckpoints(fork);
  await copy.unpack(source.pack(ids), ids);
  await copy.restore(EMPTY, end);
  box.sh('rm -rf .git');
  expect(filesIn(fork.workspace)).toEqual(filesIn(box.workspace));
  expect(await copy.id()).toBe(end);
  expect(await copy.patch(start, end)).toContain('-old');
});

test('a pack of no checkpoints is taken in', async () => {
  const checkpoints = openCheckpoints(scratch());
  await expect(checkpoints.unpack(checkpoints.pack([EMPTY]), [EMPTY])).resolves.toBeUndefined();
});

test('a damaged, incomplete or oversized pack is refused, and leaves nothing', async () => {
  const source = openCheckpoints(scratch({ a: randomBytes(200_000) }));
  const id = await source.id();
  const pack = await bytesOf(source.pack([id]));
  const copy = openCheckpoints(scratch(), { maxBytes: 2 ** 20 });
  const cases: [Buffer, string, string][] = [
    [Buffer.alloc(0), id, 'damaged'],
    [pack.subarray(0, -30), id, 'damaged'],
    [Buffer.from(pack).fill(0, 5000, 5100), id, 'damaged'],
    [pack, 'a'.repeat(40), 'is not among them'],
    [Buffer.alloc(2 ** 21), id, 'limit of 1 MB'],
  ];
  for (const [bytes, wanted, problem] of cases) {
    await expect(copy.unpack(Readable.from([bytes]), [wanted])).rejects.toThrow(problem);
    expect(filesIn(copy.store)).toEqual({});
  }
});

/** A pack with one tree, whose one entry has this mode and name. It names a file of `bytes` zeros, or a tree with it. */
function packOf(mode: string, name: string, bytes = 1): [Readable, string[]] {
  const box = scratch();
  const id =
    box.sh(`git init -q; object=$(head -c ${bytes} /dev/zero | git -c core.compression=1 hash-object -w --stdin)
    tree() { printf '%s %s %s\\t%s\\n' "$@" | git mktree; }
    if [ ${mode} = 040000 ]; then tree ${mode} tree $(tree 100644 blob $object config) ${name}
    else tree ${mode} blob $object ${name}; fi | tee id; git pack-objects -q --revs --stdout <id >pack`);
  return [Readable.from([box.bytes('pack')]), [id.trim()]];
}

test('a pack that names a place outside the files, or swells, is refused', async () => {
  const copy = openCheckpoints(scratch());
  await expect(copy.unpack(...packOf('040000', '.git'))).rejects.toThrow("contains '.git'");
  await expect(copy.unpack(...packOf('040000', '..'))).rejects.toThrow("contains '..'");
  await expect(copy.unpack(...packOf('100644', 'a', 65 * 2 ** 20))).rejects.toThrow('larger than 64 MB');
});

test('a small pack whose files pass the limit is not restored', async () => {
  const box = scratch();
  const copy = openCheckpoints(box, { maxBytes: 2 ** 20 });
  const [pack, ids] = packOf('100644', 'a', 2 ** 21);
  await copy.unpack(pack, ids);
  await expect(copy.restore(EMPTY, ids[0])).rejects.toThrow('the files come to 2 MB');
  expect(filesIn(box.workspace)).toEqual({});
});
