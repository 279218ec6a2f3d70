// Caps for a sandbox that is a child process of ours. A shell enters the cgroup and then becomes the sandbox's
// program, so no process of the sandbox is ever outside it.
import { constants, writeFile } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { GloveboxError, messageOf } from '../../host/errors.js';
import type { SandboxSpec } from '../backend.js';
import { type Caps, capsOf, type EnforcedLimits } from '../limits.js';
import { canHandDown, INNER, newName, parentFor, removeCgroup, removeStale, setCap } from './direct.js';
import { type Cap, type OwnCgroup, ownCgroup, readKernelFile } from './hierarchy.js';
import { findSystemd, type Systemd } from './systemd.js';

const CAPS = ['memory', 'cpus', 'pids'] as const;
const REMOVE_TRIES = 100;
const FIX =
  'Run Glovebox as root, in a systemd login session on cgroup v2, or alone in a service with Delegate=yes; ' +
  'or use --sandbox docker';
/** Its arguments are the files to join, `--`, and the program. */
const ENTER = 'while [ "$1" != -- ]; do echo 0 > "$1" || exit 125; shift; done; shift; exec "$@"';
/** A scope goes with its last process. This one keeps it, and its counters, until `remove` or our own end. */
const KEEP_SCOPE = '/usr/bin/tail --pid="$PPID" -f /dev/null </dev/null >/dev/null 2>&1 3>&- &';
const MAKE_AND_ENTER = `/bin/mkdir "$1" || exit 125; shift; unset INVOCATION_ID XDG_RUNTIME_DIR; ${KEEP_SCOPE} ${ENTER}`;

export interface Cgroup {
  /** Goes before the sandbox's program and its arguments, which keep the process and its descriptors. May be empty. */
  prefix: string[];
  /** What the prefix needs in its environment. The program does not get it. */
  env: Record<string, string>;
  limits: EnforcedLimits;
  /** Call when the sandbox has ended. The counters go with it. Safe to call twice. */
  remove(): Promise<void>;
}

interface Wanted {
  cap: Cap;
  value: number;
  own: OwnCgroup | undefined;
}

/** Throws, if the cap was asked for. */
type GiveUp = (cap: Cap, reason: string) => void;

/** Throws a GloveboxError that names the fix if a cap that was asked for cannot be enforced. */
export function makeCgroup(spec: Pick<SandboxSpec, 'settings' | 'hostEnv' | 'workspace'>): Cgroup {
  const { asked, defaults } = capsOf(spec.settings);
  const memberships = readKernelFile('/proc/self/cgroup');
  const mountInfo = readKernelFile('/proc/self/mountinfo');
  const wanted = CAPS.flatMap((cap) => {
    const value = asked[cap] ?? defaults[cap];
    return value ? [{ cap, value, own: ownCgroup(cap, memberships, mountInfo) }] : [];
  });
  const lacking: string[] = [];
  const giveUp: GiveUp = (cap, reason) => {
    if (asked[cap]) throw new GloveboxError(`--${cap} cannot be enforced: ${reason}. ${FIX}; or pass --${cap} none.`);
    lacking.push(`The default limit on ${cap} is not enforced: ${reason}. ${FIX}.`);
  };
  const own = wanted.every((each) => each.own?.version === 2) ? wanted[0]?.own : undefined;
  const systemd = own && !canHandDown(parentFor(own)) && findSystemd(own.mount, spec.hostEnv, spec.workspace);
  const cgroup = systemd ? inScope(systemd, wanted, giveUp) : belowOurOwn(wanted, giveUp);
  return { ...cgroup, limits: { ...cgroup.limits, lacking } };
}

function belowOurOwn(wanted: Wanted[], giveUp: GiveUp): Cgroup {
  const caps: Caps = {};
  const outers = new Set<string>();
  const doors = new Set<string>();
  const counters = { memory: '', pids: '' };
  let name: string | undefined;
  const enforce = ({ cap, value, own }: Wanted): void => {
    if (!own) throw new Error('no cgroup file system is mounted for it');
    name ??= newName();
    const outer = join(parentFor(own), name);
    const inner = join(outer, INNER);
    outers.add(outer);
    setCap(own, outer, cap, value);
    caps[cap] = value;
    // A thread that moves itself through `tasks` is spared the kernel's global lock, which can take tens of ms.
    doors.add(join(inner, own.version === 1 ? 'tasks' : 'cgroup.procs'));
    if (cap === 'pids') counters.pids = join(own.version === 1 ? inner : outer, 'pids.events');
    if (cap === 'memory')
      counters.memory = own.version === 1 ? `${inner}/memory.oom_control` : `${outer}/memory.events`;
  };
  try {
    for (const each of wanted) {
      try {
        enforce(each);
      } catch (error) {
        giveUp(each.cap, messageOf(error));
      }
    }
  } catch (error) {
    for (const outer of outers) removeCgroup(outer);
    throw error;
  }
  return {
    prefix: doors.size > 0 ? ['/bin/sh', '-c', ENTER, 'cgroup', ...doors, '--'] : [],
    env: {},
    limits: limitsFrom(caps, counters),
    async remove() {
      for (const outer of outers) {
        for (let tries = 1; !removeCgroup(outer) && tries < REMOVE_TRIES; tries += 1) await sleep(10);
        removeStale(dirname(outer));
      }
    },
  };
}

function inScope(systemd: Systemd, wanted: Wanted[], giveUp: GiveUp): Cgroup {
  const caps: Caps = {};
  for (const { cap, value } of wanted) {
    const reason = systemd.whyNot(cap);
    if (reason) giveUp(cap, reason);
    else caps[cap] = value;
  }
  if (Object.keys(caps).length === 0) return belowOurOwn([], giveUp);
  const { folder, command, env } = systemd.scope(newName(), caps);
  const inner = join(folder, INNER);
  return {
    prefix: [...command, '/bin/sh', '-c', MAKE_AND_ENTER, 'cgroup', inner, join(inner, 'cgroup.procs'), '--'],
    env,
    limits: limitsFrom(caps, { memory: join(folder, 'memory.events'), pids: join(folder, 'pids.events') }),
    // A kernel before 5.14 has no such file, and the scope stays until we end.
    remove: () => writeFile(join(folder, 'cgroup.kill'), '1', { flag: constants.O_WRONLY }).catch(() => {}),
  };
}

function limitsFrom(caps: Caps, files: { memory: string; pids: string }): EnforcedLimits {
  return {
    ...caps,
    counters: async () => ({ memory: readKernelFile(files.memory), pids: readKernelFile(files.pids) }),
  };
}

/** What to do, if this standard error shows that the sandbox failed on its way into the cgroup. */
export function adviceOnCgroup(stderr: string): string | undefined {
  if (!/^(cgroup:|\/bin\/mkdir:|Failed to )/m.test(stderr)) return undefined;
  return `The sandbox could not enter its cgroup: ${stderr.trim()}\n${FIX}; or pass --memory none --pids none.`;
}
