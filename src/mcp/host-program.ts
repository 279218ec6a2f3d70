// A server that the user's own file starts on the host. Nothing of it may come from where the agent can write.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { constants } from 'node:os';
import { delimiter, resolve } from 'node:path';
import { GloveboxError } from '../host/errors.js';
import type { Environment } from '../host/folders.js';
import { kill as killProcess } from '../host/processes.js';
import { findProgram, pathEntries } from '../host/programs.js';
import { lastCharacters } from '../host/text.js';
import type { Definition } from './definition.js';
import { isWithinReach } from './sources.js';
import type { Program } from './stdio.js';

/** The model's key is not among them. */
const INHERITED =
  /^(?:HOME|USER|LOGNAME|SHELL|LANG|TMPDIR|SSL_CERT_FILE|NODE_EXTRA_CA_CERTS|(?:https?|all|no)_proxy)$/i;
const KEPT_ERROR_CHARACTERS = 16_000;
const MAX_PATH_CHARACTERS = 4096;

export interface HostPlace {
  hostEnv: Environment;
  /** Of the file that defines the server. Relative paths start here. */
  folder: string;
  writable: string[];
}

export async function startOnHost(server: Definition, { hostEnv, folder, writable }: HostPlace): Promise<Program> {
  const { command = '', args } = server;
  const cwd = resolve(folder, server.cwd ?? '.');
  const isUnsafe = (path: string) => path.length < MAX_PATH_CHARACTERS && isWithinReach(resolve(cwd, path), writable);
  const inherited = Object.fromEntries(Object.entries(hostEnv).filter(([name]) => INHERITED.test(name)));
  const { PATH = hostEnv.PATH, ...own } = server.env;
  const safePath = pathEntries({ PATH }).filter((entry) => !isUnsafe(entry));
  const env = { ...inherited, ...own, PATH: safePath.join(delimiter) };
  const program = command.includes('/') ? resolve(cwd, command) : findProgram(command, env, writable[0] ?? '/');
  if (!program) throw new GloveboxError(`There is no program "${command}" on the host's PATH. Install it.`);
  // A path may also be a part of a value, as in `--config=PATH` or `PYTHONPATH=A:B`.
  const values = [...args, ...Object.values(own)].flatMap((value) => [value, ...value.split(/[=:,]/)]);
  if ([cwd, program, ...values].some(isUnsafe)) {
    throw new GloveboxError(
      'It would run on the host with a path that the agent can write to. Let it run in the sandbox, or name no such path.',
    );
  }

  const child = spawn(program, args, { cwd, env, detached: true });
  await once(child, 'spawn');
  let stderr = '';
  child.stderr.setEncoding('utf8').on('data', (text: string) => {
    stderr = lastCharacters(stderr + text, KEPT_ERROR_CHARACTERS);
  });
  const signalGroup = () => {
    if (child.pid) killProcess(-child.pid);
  };
  // What it leaves behind would hold the pipes open.
  child.once('exit', signalGroup);
  const exited = once(child, 'close').then(() => ({
    exitCode: child.signalCode ? 128 + constants.signals[child.signalCode] : (child.exitCode ?? 1),
    stderr,
  }));
  const kill = () => {
    if (child.exitCode === null && child.signalCode === null) signalGroup();
    for (const pipe of child.stdio) pipe?.destroy();
  };
  return { input: child.stdin, output: child.stdout, exited, kill };
}
