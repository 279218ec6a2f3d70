// The default back end on Linux: the host's own programs, in namespaces of their own. No daemon and no image.
import { spawn } from 'node:child_process';
import { GloveboxError } from '../../host/errors.js';
import { findProgram } from '../../host/programs.js';
import type { Attachment, Backend, SandboxSpec } from '../backend.js';
import { watchPins } from '../git/watch-pins.js';
import { adviceOnFailure, adviceOnMissing } from './advice.js';
import { GUEST_COMMAND, prepareLayout } from './layout.js';
import { INFO_DESCRIPTOR, Life, pipeOf } from './life.js';
import { type Feed, optionsFor } from './options.js';
import { seccompFilter } from './seccomp.js';

const FIRST_FED_DESCRIPTOR = INFO_DESCRIPTOR + 1;

const DESCRIPTION = `Commands run in a sandbox. You can write in the workspace, in your home folder and in /tmp; \
the last two are private and last for this conversation. All else is read-only or absent, and there is no sudo. \
pip, npm, cargo and go can install packages. The network is reached only through the HTTP proxy that is set in the \
environment. Git can commit and branch, but its settings and hooks are read-only and it has no credentials.`;

export function bubblewrap(): Backend {
  return { name: 'bubblewrap', isolated: true, description: DESCRIPTION, attach };
}

async function attach(spec: SandboxSpec): Promise<Attachment> {
  const program = process.platform === 'linux' ? findProgram('bwrap', spec.hostEnv, spec.workspace) : undefined;
  if (!program) throw new GloveboxError(adviceOnMissing(process.platform));
  const { mounts, env, registries, pinned, warnings } = prepareLayout(spec);
  const isRoot = process.getuid?.() === 0;
  const fed: (string | Buffer)[] = [];
  const feed: Feed = (content) => String(FIRST_FED_DESCRIPTOR + fed.push(content) - 1);
  const options = [...optionsFor(mounts, isRoot, feed), '--info-fd', String(INFO_DESCRIPTOR)];
  const filter = seccompFilter(process.arch, isRoot);
  if (filter) options.push('--seccomp', feed(filter));
  else warnings.push(`There is no filter of system calls for ${process.arch}, so the sandbox has only its namespaces.`);

  // On a descriptor, the options are not in the command line, where `pkill -f` would match the paths among them.
  const args = ['--args', feed(options.map((option) => `${option}\0`).join('')), ...GUEST_COMMAND];
  const stdio = Array.from({ length: FIRST_FED_DESCRIPTOR + fed.length }, () => 'pipe' as const);
  // Detached, so that Ctrl-C at a terminal reaches only us.
  const child = spawn(program, args, { argv0: 'bwrap', cwd: '/', env: {}, stdio, detached: true });
  const life = new Life(child);
  for (const [index, content] of fed.entries()) pipeOf(child, FIRST_FED_DESCRIPTOR + index).end(content);
  const stopWatching = watchPins(pinned, () => void life.end());
  void life.ended.then(stopWatching);
  return {
    handle: String(child.pid),
    input: pipeOf(child, 0),
    output: pipeOf(child, 1),
    env,
    registries,
    warnings,
    explainFailure: async () => adviceOnFailure(await life.end(), program),
    stop: async () => void (await life.end()),
  };
}
