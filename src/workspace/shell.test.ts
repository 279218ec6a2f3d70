import { expect, onTestFinished, test } from 'vitest';
import { scratch } from '../../test/support/scratch.js';
import { bubblewrap } from '../sandbox/backends/bubblewrap/bubblewrap.ts';
import { Shell } from './shell.ts';

async function openShell(box: ReturnType<typeof scratch>): Promise<Shell> {
  const place = { backend: bubblewrap(), workspace: box.workspace, privateFolder: `${box.home}/own`, hostEnv: box.env };
  const shell = await Shell.start(place, 'read-only');
  onTestFinished(() => shell.stop());
  return shell;
}

test("the service can read the workspace, but not write there, nor see the user's home or key", async () => {
  const box = scratch({ a: 'a', '../home/private': '' });
  const shell = await openShell(box);
  expect(await shell.run('cat a')).toBe('a');
  expect((await shell.attempt('touch b')).errors).toContain('Read-only');
  expect((await shell.attempt(`ls ${box.home}/private`)).errors).toContain('No such file');
  expect(await shell.run('env')).not.toContain(box.env.LLM_API_KEY);
});

test('a command that dies of a bus error is run again, a few times, without the lock it left', async () => {
  const shell = await openShell(scratch());
  const die = `sh -c 'kill -BUS $$'`;
  const once = `if [ -e "$TMPDIR/tried" ]; then cat; ls "$TMPDIR"; else touch "$TMPDIR/tried" "$TMPDIR/index.lock"; ${die}; fi`;
  const output = await shell.run(once, 'its input');
  expect(output).toContain('its input');
  expect(output).not.toContain('index.lock');
  await expect(shell.run(die)).rejects.toThrow('a file kept shrinking');
});
