// Where the kernel keeps this process's cgroups, and which files hold each cap.
import { readFileSync } from 'node:fs';
import { join, relative } from 'node:path';
import { contains } from '../../host/folders.js';
import type { Caps } from '../limits.js';

export type Cap = keyof Caps;
export const CONTROLLERS = { memory: 'memory', cpus: 'cpu', pids: 'pids' } as const;
const CPU_PERIOD_MICROSECONDS = 100_000;

export interface OwnCgroup {
  version: 1 | 2;
  /** Where the hierarchy is mounted. */
  mount: string;
  folder: string;
}

/** Empty if it cannot be read. */
export function readKernelFile(path: string): string {
  try {
    return readFileSync(path, 'utf8');
  } catch {
    return '';
  }
}

/** From the text of `/proc/self/cgroup` and `/proc/self/mountinfo`. A controller that v1 has is not in v2. */
export function ownCgroup(cap: Cap, memberships: string, mountInfo: string): OwnCgroup | undefined {
  const controller = CONTROLLERS[cap];
  const lines = [...memberships.matchAll(/^\d+:([^:\n]*):(.*)$/gm)];
  const inV1 = lines.find(([, names = '']) => names.split(',').includes(controller));
  const path = (inV1 ?? lines.find(([, names]) => names === ''))?.[2];
  // Dots mean a cgroup outside our namespace.
  if (path === undefined || path.split('/').includes('..')) return undefined;
  const mounts = mountInfo.matchAll(/^\S+ \S+ \S+ (\S+) (\S+) .* - (cgroup2?) \S+ (\S+)$/gm);
  for (const [, root = '', mount = '', type, options = ''] of mounts) {
    const isRight = inV1 ? type === 'cgroup' && options.split(',').includes(controller) : type === 'cgroup2';
    if (!isRight || !contains(root, path)) continue;
    return { version: inV1 ? 1 : 2, mount, folder: join(mount, relative(root, path)) };
  }
  return undefined;
}

/** The file that holds a cap, and its value. */
export function settingFor(cap: Cap, value: number, version: 1 | 2): [file: string, text: string] {
  const quota = Math.round(value * CPU_PERIOD_MICROSECONDS);
  switch (cap) {
    case 'memory':
      return [version === 1 ? 'memory.limit_in_bytes' : 'memory.max', String(value)];
    case 'cpus':
      return version === 1 ? ['cpu.cfs_quota_us', String(quota)] : ['cpu.max', `${quota} ${CPU_PERIOD_MICROSECONDS}`];
    case 'pids':
      return ['pids.max', String(value)];
  }
}

export function hasSwap(): boolean {
  return readKernelFile('/proc/swaps').trim().includes('\n');
}

export const SWAP_IS_NOT_COUNTED = 'this kernel does not count swap by cgroup (boot it with swapaccount=1)';
