// One run of `apptainer exec`. Apptainer shares nearly everything with the host unless it is told not to.
import { type ChildProcessWithoutNullStreams, spawn } from 'node:child_process';
import { existsSync, mkdirSync, mkdtempSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { GloveboxError, messageOf } from '../../../host/errors.js';
import { type Environment, stateFolder } from '../../../host/folders.js';
import { kill } from '../../../host/processes.js';
import { findProgram } from '../../../host/programs.js';
import { lastCharacters } from '../../../host/text.js';
import type { Cgroup } from '../../cgroup/cgroup.js';
import { readKernelFile } from '../../cgroup/hierarchy.js';
import type { Mount } from '../../mounts/mounts.js';
import { removePrivateFolder } from '../../mounts/private-folder.js';
import { HOSTNAME } from '../bubblewrap/system.js';
import { bindOptions } from './binds.js';
import { SECCOMP_PROFILE } from './seccomp.js';

const ISOLATION = [
  ...['--containall', '--net', '--network', 'none', '--hostname', HOSTNAME, '--no-privs', '--no-eval', '--no-umask'],
  ...['--no-mount', 'home,cwd,tmp,sys,hostfs,bind-paths', '--pwd', '/'],
];
/** With no capabilities at all, root still owns the kernel's settings here. */
const ROOT_COULD_WRITE = ['sys', 'sysrq-trigger', 'irq', 'bus', 'fs', 'acpi', 'scsi', 'driver', 'dynamic_debug'];
const KEPT_CHARACTERS = 2000;
/** How long Apptainer gets to unmount the image after the last process inside has ended. */
const TIDY_MS = 5000;

export interface Host {
  program: string;
  hostEnv: Environment;
}

interface Plan {
  /** Without one, the root holds only the mounts. */
  image?: string;
  mounts: Mount[];
  /** Appears, empty and writable, at this path. */
  temporary?: string;
  command: string[];
  cgroup?: Cgroup;
}

export function findApptainer(hostEnv: Environment, workspace: string): Host {
  const program = process.platform === 'linux' ? findProgram('apptainer', hostEnv, workspace) : undefined;
  if (program) return { program, hostEnv };
  throw new GloveboxError('No apptainer program is on PATH. Install Apptainer or load its module; it needs Linux.');
}

export function apptainerFolder(hostEnv: Environment): string {
  return join(stateFolder(hostEnv), 'apptainer');
}

/** Named by our process, so that `gc` can tell when it has been abandoned. */
export function makeScratch(hostEnv: Environment): string {
  mkdirSync(apptainerFolder(hostEnv), { recursive: true, mode: 0o700 });
  return mkdtempSync(join(apptainerFolder(hostEnv), `run-${process.pid}-`));
}

/** None of the user's APPTAINER_ variables, which can add mounts. Apptainer looks for its tools on PATH. */
export function ownEnvironment({ program }: Host, scratch: string): Record<string, string> {
  const PATH = `${dirname(program)}:/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin`;
  return { PATH, APPTAINER_TMPDIR: scratch, APPTAINER_CACHEDIR: scratch };
}

export class Container {
  readonly child: ChildProcessWithoutNullStreams;
  /** Resolves, with the end of the standard error, when no process is left. */
  readonly ended: Promise<string>;

  constructor(host: Host, plan: Plan) {
    const scratch = makeScratch(host.hostEnv);
    const [program = '', ...args] = [...(plan.cgroup?.prefix ?? []), host.program, ...argumentsFor(plan, scratch)];
    const env = { ...ownEnvironment(host, scratch), APPTAINER_CONFIGDIR: scratch, ...plan.cgroup?.env };
    // Detached, so that Ctrl-C at a terminal reaches only us.
    this.child = spawn(program, args, { cwd: '/', env, detached: true });
    let stderr = '';
    this.child.stdin.on('error', () => {});
    this.child.stderr.setEncoding('utf8').on('data', (text: string) => {
      stderr = lastCharacters(stderr + text, KEPT_CHARACTERS);
    });
    const exited = new Promise<void>((resolve) => {
      this.child.on('error', (error) => {
        stderr += messageOf(error);
        resolve();
      });
      this.child.on('exit', () => {
        killSession(Number(this.child.pid));
        if (this.child.stderr.closed) resolve();
        this.child.stderr.on('close', resolve);
      });
    });
    // What cannot be removed now is left to `gc`.
    this.ended = exited.then(() => removePrivateFolder(scratch).catch(() => {})).then(() => stderr.trim());
  }

  /** The end of the first process inside takes all the others with it, and Apptainer waits for that. */
  async end(): Promise<string> {
    const { pid, exitCode, signalCode } = this.child;
    if (pid === undefined || exitCode !== null || signalCode !== null) return this.ended;
    kill(firstProcessUnder(pid) ?? -pid);
    const timer = setTimeout(() => kill(-pid), TIDY_MS);
    return this.ended.finally(() => clearTimeout(timer));
  }
}

function argumentsFor({ image, mounts, temporary, command }: Plan, scratch: string): string[] {
  const isRoot = process.getuid?.() === 0;
  const [root, spare, profile] = [join(scratch, 'root'), join(scratch, 'spare'), join(scratch, 'seccomp.json')];
  for (const folder of [root, spare, ...['proc', 'dev', 'etc'].map((name) => join(root, name))]) mkdirSync(folder);
  writeFileSync(profile, SECCOMP_PROFILE);
  const all: Mount[] = temporary ? [...mounts, { kind: 'writable', path: temporary, source: spare }] : mounts;
  const kernel = isRoot ? ROOT_COULD_WRITE.map((name) => `/proc/${name}`).filter((path) => existsSync(path)) : [];
  return [
    ...[
      '--quiet',
      '--nocolor',
      'exec',
      ...ISOLATION,
      ...(isRoot ? ['--userns'] : []),
      '--security',
      `"seccomp:${profile}"`,
    ],
    ...bindOptions(all, scratch, image ? undefined : root),
    ...kernel.flatMap((path) => ['--bind', `${path}:${path}:ro`]),
    ...[image ?? root, ...command],
  ];
}

/** The child that is number 1 in a namespace of its own. */
function firstProcessUnder(pid: number): number | undefined {
  const read = (path: string) => readFileSync(`/proc/${path}`, 'utf8');
  try {
    const children = readdirSync(`/proc/${pid}/task`).flatMap((task) =>
      read(`${pid}/task/${task}/children`).split(' '),
    );
    return Number(children.find((child) => child && /^NSpid:.*\d\t1$/m.test(read(`${child}/status`)))) || undefined;
  } catch {
    return undefined;
  }
}

/** Takes the programs that serve the image's files too. A process that waits for one cannot end before it. */
function killSession(session: number): void {
  for (const pid of readdirSync('/proc').filter((name) => /^\d+$/.test(name))) {
    const stat = readKernelFile(`/proc/${pid}/stat`);
    if (Number(stat.slice(stat.lastIndexOf(')') + 2).split(' ')[3]) === session) kill(Number(pid));
  }
}
