// The default back end on Linux: the host's own programs, in namespaces of their own. No daemon and no image.
import { type ChildProcess, type StdioOptions, spawn } from 'node:child_process';
import { closeSync, openSync, unlinkSync, writeSync } from 'node:fs';
import { join } from 'node:path';
import { codeOf, GloveboxError, messageOf } from '../../host/errors.js';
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
  try {
    return launch(spec);
  } catch (error) {
    if (!codeOf(error)) throw error;
    throw new GloveboxError(
      `The bubblewrap sandbox could not be set up: ${messageOf(error)}. ` +
        `Check that ${spec.privateFolder} can be written and that its disk has room.`,
    );
  }
}

function launch(spec: SandboxSpec): Attachment {
  const program = process.platform === 'linux' ? findProgram('bwrap', spec.hostEnv, spec.workspace) : undefined;
  if (!program) throw new GloveboxError(adviceOnMissing(process.platform));
  const { mounts, env, registries, pinned, warnings } = prepareLayout(spec);
  const isRoot = process.getuid?.() === 0;
  const fed: Buffer[] = [];
  const feed: Feed = (content) => String(FIRST_FED_DESCRIPTOR + fed.push(Buffer.from(content)) - 1);
  const options = [...optionsFor(mounts, isRoot, feed), '--info-fd', String(INFO_DESCRIPTOR)];
  const filter = seccompFilter(process.arch, isRoot);
  if (filter) options.push('--seccomp', feed(filter));
  else warnings.push(`There is no filter of system calls for ${process.arch}, so the sandbox has only its namespaces.`);

  // On a descriptor, the options are not in the command line, where `pkill -f` would match the paths among them.
  const args = ['--args', feed(options.map((option) => `${option}\0`).join('')), ...GUEST_COMMAND];
  const child = start(program, args, fed, spec.privateFolder);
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
    warnings,
    explainFailure: async () => adviceOnFailure(await life.end(), program),
    stop: async () => void (await life.end()),
  };
}

/** What is fed goes in files that have no name, which cost less to set up than pipes. */
function start(program: string, args: string[], fed: Buffer[], privateFolder: string): ChildProcess {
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
    return spawn(program, args, { argv0: 'bwrap', cwd: '/', env: {}, stdio, detached: true });
  } finally {
    for (const file of files) closeSync(file);
  }
}
