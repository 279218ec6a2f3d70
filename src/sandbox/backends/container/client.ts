// Runs the `docker` or `podman` program. It starts helpers from PATH, so no entry there may lead through the workspace.
import { type ChildProcessWithoutNullStreams, spawn } from 'node:child_process';
import { delimiter } from 'node:path';
import { createInterface } from 'node:readline';
import { GloveboxError, messageOf } from '../../../host/errors.js';
import { contains, type Environment } from '../../../host/folders.js';
import { findProgram, passesThrough, pathEntries, routeTo } from '../../../host/programs.js';
import { lastCharacters } from '../../../host/text.js';
import type { EngineRunOptions } from '../../images/engine.js';

export const ENGINE_NAMES = ['docker', 'podman'] as const;
export type EngineName = (typeof ENGINE_NAMES)[number];

const KEPT_CHARACTERS = 4 * 2 ** 20;
/** For calls that no start-up watches over. */
const ANSWER_WITHIN_MS = 60_000;

export interface Outcome {
  code: number;
  stdout: string;
  stderr: string;
}

export class Client {
  readonly command: EngineName;
  readonly program: string;
  readonly env: Environment;

  constructor(command: EngineName, program: string, env: Environment) {
    this.command = command;
    this.program = program;
    this.env = env;
  }

  static find(command: EngineName, hostEnv: Environment, workspace: string): Client | undefined {
    const program = findProgram(command, hostEnv, workspace);
    const safe = pathEntries(hostEnv).filter((folder) => {
      const route = routeTo(folder);
      return route && !passesThrough(route, workspace) && !contains(workspace, folder);
    });
    return program ? new Client(command, program, { ...hostEnv, PATH: safe.join(delimiter) }) : undefined;
  }

  spawn(args: string[]): ChildProcessWithoutNullStreams {
    // Detached, so that Ctrl-C at a terminal reaches only us.
    const child = spawn(this.program, args, { cwd: '/', env: this.env, detached: true });
    child.on('error', () => {});
    if (!child.stdin)
      throw new GloveboxError(`${this.command} did not start: too many files are open. Raise "ulimit -n".`);
    child.stdin.on('error', () => {});
    return child;
  }

  /** Throws only when `signal` fires. With no signal, an engine that stays silent for a minute has failed. */
  async run(args: string[], { input, signal, onLine }: EngineRunOptions = {}): Promise<Outcome> {
    signal?.throwIfAborted();
    const child = this.spawn(args);
    const outcome = { code: 1, stdout: '', stderr: '' };
    const patience = signal ?? AbortSignal.timeout(ANSWER_WITHIN_MS);
    const giveUp = () => {
      outcome.stderr += '\nIt did not answer in time.';
      child.kill('SIGKILL');
      for (const pipe of child.stdio) pipe?.destroy();
    };
    patience.addEventListener('abort', giveUp);
    for (const name of ['stdout', 'stderr'] as const) {
      child[name].setEncoding('utf8').on('data', (text: string) => {
        outcome[name] = lastCharacters(outcome[name] + text, KEPT_CHARACTERS);
      });
      if (onLine) createInterface({ input: child[name] }).on('line', onLine);
    }
    child.stdin.end(input);
    child.on('error', (error) => {
      outcome.stderr += messageOf(error);
    });
    outcome.code = await new Promise((resolve) => child.on('close', (code) => resolve(code ?? 1)));
    patience.removeEventListener('abort', giveUp);
    signal?.throwIfAborted();
    return outcome;
  }

  /** Its standard output. `purpose` ends the sentence "docker could not …". */
  async must(purpose: string, args: string[], options?: EngineRunOptions): Promise<string> {
    const { code, stdout, stderr } = await this.run(args, options);
    if (code === 0) return stdout;
    throw new GloveboxError(`${this.command} could not ${purpose}: ${gist(stderr)}\n${this.fixFor(stderr)}`);
  }

  fixFor(stderr: string): string {
    const { command } = this;
    const fixes: [RegExp, string][] = [
      [/permission denied.*(sock|daemon)/i, 'Join the group "docker", or use rootless Docker or Podman.'],
      [/cannot connect|failed to connect|daemon running/i, `Start the engine, and check that "${command} info" works.`],
      [/no space left/i, 'Make room: run `glovebox gc`.'],
      [/catatonit|container-init|docker-init/i, 'Install its init program: the package "catatonit" or "tini".'],
      [/(unknown|invalid|default OCI) runtime/i, `Install that runtime and register it with ${command}.`],
      [/network.*not found|find network/i, `Choose a network from "${command} network ls".`],
      [/already in use/i, 'Glovebox did not make that container, so rename or remove it yourself.'],
      [
        /source path does not exist|statfs|mounts denied/i,
        "The engine must see the workspace and Glovebox's state folder at their own paths. Share them with its " +
          'virtual machine, or for another machine use --sandbox remote.',
      ],
    ];
    return fixes.find(([pattern]) => pattern.test(stderr))?.[1] ?? `Check that "${command} run" works for you.`;
  }
}

export function gist(stderr: string): string {
  return lastCharacters(stderr.trim(), 1000) || 'it ended without a message';
}
