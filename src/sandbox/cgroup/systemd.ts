// A scope from systemd, for cgroup v2 where our own cgroup cannot be divided. systemd removes it once it is empty.
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import type { Environment } from '../../host/folders.js';
import { findProgram } from '../../host/programs.js';
import type { Caps } from '../limits.js';
import { type Cap, CONTROLLERS, hasSwap, readKernelFile, SWAP_IS_NOT_COUNTED } from './hierarchy.js';

export interface Systemd {
  /** systemd accepts a cap that it cannot enforce, so that is found out beforehand. */
  whyNot(cap: Cap): string | undefined;
  scope(name: string, caps: Caps): { folder: string; command: string[]; env: Record<string, string> };
}

/** The user's own systemd, or for root the system's. */
export function findSystemd(mount: string, hostEnv: Environment, workspace: string): Systemd | undefined {
  const uid = process.getuid?.();
  const runtime = uid === 0 ? '/run' : hostEnv.XDG_RUNTIME_DIR || `/run/user/${uid}`;
  const top = uid === 0 ? mount : join(mount, 'user.slice', `user-${uid}.slice`, `user@${uid}.service`);
  const slice = uid === 0 ? 'system.slice' : 'app.slice';
  const isRunning = existsSync(join(runtime, 'systemd', 'private')) && existsSync(join(top, 'init.scope'));
  const program = isRunning ? findProgram('systemd-run', hostEnv, workspace) : undefined;
  if (!program) return undefined;
  return {
    whyNot(cap) {
      const controller = CONTROLLERS[cap];
      if (!readKernelFile(join(top, 'cgroup.controllers')).split(/\s/).includes(controller)) {
        return `systemd was not given the ${controller} controller (set Delegate=cpu memory pids for user@.service)`;
      }
      const countsSwap = existsSync(join(uid === 0 ? join(top, slice) : top, 'memory.swap.max'));
      return cap === 'memory' && !countsSwap && hasSwap() ? SWAP_IS_NOT_COUNTED : undefined;
    },
    scope(name, { memory, cpus, pids }) {
      const properties = [
        // Lets us make the inner cgroup, and keeps systemd from ending the scope when one process runs out of memory.
        'Delegate=yes',
        ...(memory ? [`MemoryMax=${memory}`, 'MemorySwapMax=0'] : []),
        ...(cpus ? [`CPUQuota=${Math.round(cpus * 100)}%`] : []),
        `TasksMax=${pids ?? 'infinity'}`,
      ];
      const options = [uid === 0 ? '--system' : '--user', '--scope', '--quiet', '--collect', `--slice=${slice}`];
      return {
        folder: join(top, slice, `${name}.scope`),
        command: [program, ...options, `--unit=${name}`, ...properties.map((each) => `--property=${each}`), '--'],
        env: { XDG_RUNTIME_DIR: runtime },
      };
    },
  };
}
