import { spawnSync } from 'node:child_process';
import { existsSync, mkdirSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { openSandbox } from '../../../test/support/sandbox.js';
import { scratch } from '../../../test/support/scratch.js';
import type { Sandbox } from '../sandbox.js';
import { DEFAULT_SANDBOX } from '../settings.js';
import { makeCgroup } from './cgroup.js';
import { newName, parentFor } from './direct.js';
import { type Cap, ownCgroup, readKernelFile } from './hierarchy.js';

const MIB = 2 ** 20;
const mountLine = (root: string, mount: string, type: string, options: string) =>
  `30 25 0:26 ${root} ${mount} rw,nosuid shared:9 - ${type} cgroup ${options}\n`;
const cgroupOf = (pid: number | string, cap: Cap) =>
  ownCgroup(cap, readKernelFile(`/proc/${pid}/cgroup`), readKernelFile('/proc/self/mountinfo'));

test('our own cgroup is found in v1, in v2, in a mix of both and in a container', () => {
  const v2 = mountLine('/', '/sys/fs/cgroup', 'cgroup2', 'rw,nsdelegate');
  expect(ownCgroup('memory', '0::/a/b.scope\n', v2)).toMatchObject({ version: 2, folder: '/sys/fs/cgroup/a/b.scope' });
  expect(ownCgroup('memory', '0::/../b\n', v2)).toBeUndefined();
  expect(ownCgroup('memory', '0::/\n', '')).toBeUndefined();
  const mixed =
    mountLine('/', '/c/cpuset', 'cgroup', 'rw,cpuset') +
    mountLine('/docker/1f', '/c/cpu', 'cgroup', 'rw,cpu,cpuacct') +
    mountLine('/', '/c/unified', 'cgroup2', 'rw');
  const memberships = '3:cpuset:/\n2:cpu,cpuacct:/docker/1f/x\n0::/y\n';
  expect(ownCgroup('cpus', memberships, mixed)).toMatchObject({ version: 1, folder: '/c/cpu/x' });
  expect(ownCgroup('pids', memberships, mixed)).toMatchObject({ version: 2, folder: '/c/unified/y' });
});

const probe = makeCgroup({ settings: DEFAULT_SANDBOX, hostEnv: process.env, workspace: '/nonexistent' });
await probe.remove();
const canEnforce = probe.limits.lacking?.length === 0;

async function run(sandbox: Sandbox, command: string) {
  await sandbox.shell.start(command);
  const progress = await sandbox.shell.wait({ timeoutMs: 40_000 });
  return { ...progress, text: sandbox.shell.takeOutput().text, hits: (await sandbox.limitsHit()).join() };
}

test.skipIf(canEnforce)('with no cgroup to be had, a default cap is quiet and an asked one is an error', async () => {
  const sandbox = openSandbox(scratch());
  await sandbox.start();
  expect(sandbox.events.filter((event: { type: string }) => event.type === 'warning')).toEqual([]);
  const capped = openSandbox(scratch(), { settings: { memory: 200 * MIB, pids: 64 } });
  await expect(capped.start()).rejects.toThrow(/cannot be enforced: .*Delegate=yes/);
});

describe.skipIf(!canEnforce)('where a cgroup can be had', () => {
  const HOG = 'head -c 400M /dev/zero | tail -n 1 > /dev/null';

  test('a command past the memory cap dies alone, and the hit is reported once', async () => {
    const sandbox = openSandbox(scratch(), { settings: { memory: 200 * MIB } });
    expect(await run(sandbox, `kept=yes; ${HOG}`)).toMatchObject({
      exitCode: 137,
      hits: expect.stringContaining('200 MB'),
    });
    expect(await run(sandbox, 'echo $kept')).toMatchObject({ text: 'yes\n', hits: '' });
  });

  test('when the cap takes the guest too, the hit is reported and the sandbox comes back', async () => {
    const sandbox = openSandbox(scratch(), { settings: { memory: 128 * MIB } });
    const filled = await run(sandbox, 'while :; do head -c 400M /dev/zero >> /dev/shm/full; done');
    expect(filled.hits).toContain('memory limit of 128 MB');
    await sandbox.stop();
    expect((await run(sandbox, 'echo up')).text).toBe('up\n');
  });

  test('a fork bomb meets the cap, and the advice that is given ends it', async () => {
    const sandbox = openSandbox(scratch(), { settings: { pids: 48 } });
    const bombed = await run(sandbox, 'b() { b | b & }; b; SECONDS=0; until ((SECONDS > 1)); do :; done');
    expect(bombed.hits).toMatch(/limit of 48 processes.*kill -9 -1/);
    await run(sandbox, 'kill -9 -1');
    expect((await run(sandbox, '/bin/echo up')).text).toBe('up\n');
  });

  test('the sandbox cannot lift a cap through a mount of its own cgroup', async () => {
    const lift = `
import ctypes, os
libc = ctypes.CDLL(None)
os.mkdir('/tmp/own')
libc.unshare(0x10000000 | 0x02000000 | 0x00020000)
if libc.mount(b'none', b'/tmp/own', b'cgroup', 0, b'memory'): libc.mount(b'none', b'/tmp/own', b'cgroup2', 0, None)
for name, value in [('memsw.limit_in_bytes', b'-1'), ('limit_in_bytes', b'-1'), ('max', b'max')]:
    try: os.write(os.open('/tmp/own/memory.' + name, os.O_WRONLY), value)
    except OSError: pass
`;
    const sandbox = openSandbox(scratch({ 'lift.py': lift }), { settings: { memory: 200 * MIB } });
    expect(await run(sandbox, `python3 lift.py && ${HOG}`)).toMatchObject({ exitCode: 137 });
  });

  test('the defaults and a cap on CPU reach the kernel, and the cgroups go with the sandbox', async () => {
    const sandbox = openSandbox(scratch(), { settings: { cpus: 0.5 } });
    await sandbox.start();
    const outer = (cap: Cap) => dirname(cgroupOf(sandbox.events[0].handle, cap)?.folder ?? '');
    const folders = [outer('cpus'), outer('pids'), outer('memory')];
    const quota = join(outer('cpus'), cgroupOf('self', 'cpus')?.version === 1 ? 'cpu.cfs_quota_us' : 'cpu.max');
    expect(readFileSync(quota, 'utf8')).toMatch(/^50000\s/);
    expect(readFileSync(join(outer('pids'), 'pids.max'), 'utf8')).toBe('4096\n');
    await sandbox.stop();
    await expect.poll(() => folders.filter(existsSync)).toEqual([]);
  });

  test.skipIf(probe.prefix[0] !== '/bin/sh')(
    "a dead process's cgroup is removed, and a live one's is not",
    async () => {
      const own = cgroupOf('self', 'pids');
      const live = makeCgroup({ settings: DEFAULT_SANDBOX, hostEnv: process.env, workspace: '/nonexistent' });
      const stale = join(
        own ? parentFor(own) : '',
        newName().replace(`-${process.pid}-`, `-${spawnSync('true').pid}-`),
      );
      mkdirSync(join(stale, 'sandbox'), { recursive: true });
      await probe.remove();
      expect([existsSync(stale), existsSync(live.prefix.at(-2) ?? '')]).toEqual([false, true]);
      await live.remove();
    },
  );
});
