import { execFileSync } from 'node:child_process';
import { existsSync, mkdirSync, readdirSync, utimesSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { scratch } from '../../../test/support/scratch.js';
import { kitLeftovers, prepareKit } from './kit.js';
import { inTurn } from './turn.js';

const quiet = { signal: new AbortController().signal, stage() {}, progress() {} };

test('twenty callers get one kit, which runs in an empty root; a new bundle gets another', async () => {
  const box = scratch({ 'guest.cjs': 'console.log(6 * 7)' });
  const stages = [];
  const spec = { ...quiet, hostEnv: box.env, guestScript: box.path('guest.cjs'), stage: (text) => stages.push(text) };
  const kits = await Promise.all(Array.from({ length: 20 }, () => prepareKit(spec)));
  const [old] = kits;
  expect(new Set(kits.map(({ folder }) => folder)).size).toBe(1);
  expect(stages.filter((text) => text.startsWith('Copying'))).toHaveLength(1);
  const inEmptyRoot = ['--unshare-all', '--clearenv', '--ro-bind', old.folder, old.mountPoint, ...old.command];
  expect(execFileSync('bwrap', inEmptyRoot).toString()).toBe('42\n');

  box.write('guest.cjs', 'console.log(1)');
  const next = await prepareKit(spec);
  expect(next.id).not.toBe(old.id);
  expect(await kitLeftovers(box.env)).toEqual([]);
  utimesSync(old.folder, 0, 0);
  const leftovers = await kitLeftovers(box.env);
  expect(leftovers.map(({ description }) => description)).toEqual([`kit ${old.id}`]);
  await leftovers[0].remove();
  expect(existsSync(old.folder)).toBe(false);
  expect(readdirSync(join(next.folder, '..'))).toHaveLength(2);
});

test("a dead process's turn is taken over, and a wait for a live one can be stopped", async () => {
  const lock = join(scratch().root, 'locks', 'one');
  mkdirSync(join(lock, '..'));
  writeFileSync(lock, execFileSync('sh', ['-c', 'echo $$']));
  expect(await inTurn(lock, { ...quiet, text: '' }, async () => 'done')).toBe('done');
  writeFileSync(lock, String(process.pid));
  const stop = new AbortController();
  const waiting = { ...quiet, signal: stop.signal, text: 'Waiting', stage: (text) => stop.abort(new Error(text)) };
  await expect(inTurn(lock, waiting, async () => 'done')).rejects.toThrow('Waiting');
});
