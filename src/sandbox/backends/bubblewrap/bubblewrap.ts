// The default back end on Linux: the host's own programs, in namespaces of their own. No daemon and no image.
import type { Attachment, Backend, SandboxSpec } from '../../backend.js';
import { adviceOnCgroup, type Cgroup } from '../../cgroup/cgroup.js';
import { launchCapped } from '../../cgroup/launch-capped.js';
import { watchPins } from '../../git/watch-pins.js';
import { adviceOnFailure } from './advice.js';
import { GUEST_COMMAND, prepareLayout } from './layout.js';
import { Life, pipeOf } from './life.js';
import { startService } from './service.js';
import { findBubblewrap, spawnSandbox } from './spawn.js';

const DESCRIPTION = `Commands run in a sandbox. You can write in the workspace, in your home folder and in /tmp; \
the last two are private and last for this conversation. All else is read-only or absent, and there is no sudo. \
pip, npm, cargo and go can install packages. The network is reached only through the HTTP proxy that is set in the \
environment. Git can commit and branch, but its settings and hooks are read-only and it has no credentials.`;

export function bubblewrap(): Backend {
  return { name: 'bubblewrap', isolated: true, description: DESCRIPTION, attach, startService };
}

async function attach(spec: SandboxSpec): Promise<Attachment> {
  const program = findBubblewrap(spec.hostEnv, spec.workspace);
  return launchCapped('bubblewrap', spec, (cgroup) => launch(spec, program, cgroup));
}

async function launch(spec: SandboxSpec, program: string, cgroup: Cgroup): Promise<Attachment> {
  const { mounts, env, registries, hasRipgrep, pinned, warnings } = await prepareLayout(spec);
  const { child, isFiltered } = spawnSandbox(program, { mounts, command: GUEST_COMMAND, cgroup }, spec.privateFolder);
  if (!isFiltered) {
    warnings.push(`There is no filter of system calls for ${process.arch}, so the sandbox has only its namespaces.`);
  }
  const life = new Life(child);
  const stopWatching = watchPins(pinned, (path) => {
    stopWatching();
    void life.end();
    spec.warn(`${path} was replaced from outside, which lifts its protection, so the sandbox is started again.`);
  });
  void life.ended.then(stopWatching);
  return {
    handle: String(child.pid),
    input: pipeOf(child, 0),
    output: pipeOf(child, 1),
    env,
    registries,
    hasRipgrep,
    warnings,
    limits: cgroup.limits,
    async explainFailure() {
      const stderr = await life.end();
      return adviceOnCgroup(stderr) ?? adviceOnFailure(stderr, program);
    },
    async stop() {
      await life.end();
      await cgroup.remove();
    },
  };
}
