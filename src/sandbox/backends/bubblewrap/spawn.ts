// Starts bubblewrap, with the same namespaces and filter for every kind of sandbox.
import { type ChildProcess, type StdioOptions, spawn } from 'node:child_process';
import { closeSync, openSync, unlinkSync, writeSync } from 'node:fs';
import { basename, join } from 'node:path';
import { GloveboxError } from '../../../host/errors.js';
import type { Environment } from '../../../host/folders.js';
import { findProgram } from '../../../host/programs.js';
import type { Cgroup } from '../../cgroup/cgroup.js';
import type { Mount } from '../../mounts/mounts.js';
import { adviceOnMissing } from './advice.js';
import { INFO_DESCRIPTOR } from './life.js';
import { type Feed, optionsFor } from './options.js';
import { seccompFilter } from './seccomp.js';

const FIRST_FED_DESCRIPTOR = INFO_DESCRIPTOR + 1;

interface Plan {
  /** Further options for bubblewrap, which come before the mounts. */
  options?: string[];
  mounts: Mount[];
  command: readonly string[];
  cgroup?: Cgroup;
}

export function findBubblewrap(hostEnv: Environment, workspace: string): string {
  const program = process.platform === 'linux' ? findProgram('bwrap', hostEnv, workspace) : undefined;
  if (!program) throw new GloveboxError(adviceOnMissing(process.platform));
  return program;
}

export function spawnSandbox(
  program: string,
  plan: Plan,
  privateFolder: string,
): { child: ChildProcess; isFiltered: boolean } {
  const isRoot = process.getuid?.() === 0;
  const fed: Buffer[] = [];
  const feed: Feed = (content) => String(FIRST_FED_DESCRIPTOR + fed.push(Buffer.from(content)) - 1);
  const options = [...(plan.options ?? []), ...optionsFor(plan.mounts, isRoot, feed)];
  options.push('--info-fd', String(INFO_DESCRIPTOR));
  const filter = seccompFilter(process.arch, isRoot);
  if (filter) options.push('--seccomp', feed(filter));

  // On a descriptor, the options are not in the command line, where `pkill -f` would match the paths among them.
  const args = ['--args', feed(options.map((option) => `${option}\0`).join('')), ...plan.command];
  const command = [...(plan.cgroup?.prefix ?? []), program, ...args];
  return { child: start(command, plan.cgroup?.env ?? {}, fed, privateFolder), isFiltered: filter !== undefined };
}

/** What is fed goes in files that have no name, which cost less to set up than pipes. */
function start(
  [program = '', ...args]: string[],
  env: Environment,
  fed: Buffer[],
  privateFolder: string,
): ChildProcess {
  const files: number[] = [];
  try {
    for (const content of fed) {
      const path = join(privateFolder, `feed-${process.pid}`);
      const file = openSync(path, 'w+', 0o600);
      files.push(file);
      unlinkSync(path);
      // At a given position, so that bubblewrap reads from the start.
      for (let at = 0; at < content.length; ) at += writeSync(file, content, at, content.length - at, at);
    }
    const stdio: StdioOptions = ['pipe', 'pipe', 'pipe', 'pipe', ...files];
    // Detached, so that Ctrl-C at a terminal reaches only us.
    return spawn(program, args, { argv0: basename(program), cwd: '/', env, stdio, detached: true });
  } finally {
    for (const file of files) closeSync(file);
  }
}
