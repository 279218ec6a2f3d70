// Cgroups that we make ourselves, always below our own.
//
// The caps are set on an outer cgroup, and the sandbox lives in an inner one. A process can mount its own cgroup in
// a user namespace and write to its files, but it cannot see the one above.
import { existsSync, mkdirSync, readdirSync, readlinkSync, rmdirSync, writeFileSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { codeOf } from '../../host/errors.js';
import { isAlive } from '../../host/processes.js';
import {
  type Cap,
  CONTROLLERS,
  hasSwap,
  type OwnCgroup,
  readKernelFile,
  SWAP_IS_NOT_COUNTED,
  settingFor,
} from './hierarchy.js';

export const INNER = 'sandbox';
/** Where we stand once we have made room. */
const ASIDE = 'glovebox-host';

/** Says whose it is, so that another process can tell when it is stale. */
export function newName(): string {
  return `${namePrefix()}${process.pid}-${process.hrtime.bigint().toString(36)}`;
}

/** A process's number means something only in its own namespace. */
function namePrefix(): string {
  return `glovebox-${readlinkSync('/proc/self/ns/pid').replace(/\D/g, '')}-`;
}

export function parentFor({ folder }: OwnCgroup): string {
  return basename(folder) === ASIDE ? dirname(folder) : folder;
}

/** Makes the outer cgroup and the inner one, unless an earlier cap has, and sets one cap. */
export function setCap(own: OwnCgroup, outer: string, cap: Cap, value: number): void {
  const write = (file: string, text: string) => writeFileSync(join(outer, file), text, { flag: 'r+' });
  if (own.version === 2) handDown(dirname(outer), CONTROLLERS[cap]);
  if (!existsSync(outer)) mkdirSync(outer);
  const swapFile = own.version === 1 ? 'memory.memsw.limit_in_bytes' : 'memory.swap.max';
  const countsSwap = cap === 'memory' && existsSync(join(outer, swapFile));
  if (cap === 'memory' && !countsSwap && hasSwap()) throw new Error(SWAP_IS_NOT_COUNTED);
  write(...settingFor(cap, value, own.version));
  // In v1 the figure is for memory and swap together.
  if (countsSwap) write(swapFile, own.version === 1 ? String(value) : '0');
  if (readKernelFile(join(outer, 'memory.use_hierarchy')) === '0\n') write('memory.use_hierarchy', '1');
  if (!existsSync(join(outer, INNER))) mkdirSync(join(outer, INNER));
}

/** In v2 only the root, or a cgroup with no process in it, can hand a controller down. */
function handDown(parent: string, controller: string): void {
  const file = join(parent, 'cgroup.subtree_control');
  if (readKernelFile(file).split(/\s/).includes(controller)) return;
  if (!canHandDown(parent)) {
    if (readKernelFile(join(parent, 'cgroup.procs')) !== `${process.pid}\n`) {
      throw new Error(`other processes share Glovebox's cgroup, ${parent}`);
    }
    mkdirSync(join(parent, ASIDE), { recursive: true });
    writeFileSync(join(parent, ASIDE, 'cgroup.procs'), String(process.pid));
  }
  writeFileSync(file, `+${controller}`, { flag: 'r+' });
}

export function canHandDown(parent: string): boolean {
  const isRoot = !existsSync(join(parent, 'cgroup.type'));
  return isRoot || readKernelFile(join(parent, 'cgroup.procs')) === '';
}

/** False if a process is still in it. */
export function removeCgroup(folder: string): boolean {
  try {
    for (const entry of readdirSync(folder, { withFileTypes: true })) {
      if (entry.isDirectory()) removeCgroup(join(folder, entry.name));
    }
    rmdirSync(folder);
    return true;
  } catch (error) {
    return codeOf(error) !== 'EBUSY';
  }
}

/** Removes the empty cgroups that killed Glovebox processes left in `parent`. */
export function removeStale(parent: string): void {
  const prefix = namePrefix();
  for (const name of existsSync(parent) ? readdirSync(parent) : []) {
    if (name.startsWith(prefix) && !isAlive(Number.parseInt(name.slice(prefix.length), 10))) {
      removeCgroup(join(parent, name));
    }
  }
}
