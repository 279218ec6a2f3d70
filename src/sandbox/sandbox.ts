// A conversation's sandbox, over any back end. It starts when first needed, and again if the guest is lost.
import type { Duplex } from 'node:stream';
import * as z from 'zod';
import type { BodyOf } from '../events/events.js';
import type { NetworkPolicy, SandboxSettings, WorkspaceMode } from '../events/settings.js';
import type { Environment } from '../host/folders.js';
import type { Attachment, Backend } from './backend.js';
import type { Gateway } from './egress/gateway.js';
import { Journal, type NetworkEvent } from './egress/journal.js';
import { checkWithoutSandbox } from './egress/settings.js';
import { Files } from './files.js';
import { GitWatch } from './git/watch.js';
import { type Guest, GuestLost } from './guest.js';
import { attach, connect, type Running, shutDown } from './launch.js';
import { NO_SECRETS, type SandboxSecrets } from './secrets.js';
import { Shell } from './shell/shell.js';
import { Startup } from './startup.js';

const MAX_EXEC_OUTPUT_BYTES = 16 * 1024 * 1024;

const Exit = z.object({ exitCode: z.number(), stderr: z.string().max(16_000) });
const Word = z.string().max(4096);

export type SandboxEvent = BodyOf<'sandbox_waiting' | 'sandbox_started' | 'notice' | 'warning'> | NetworkEvent;

export interface SandboxOptions {
  backend: Backend;
  settings: SandboxSettings;
  workspace: string;
  mode: WorkspaceMode;
  /** The workspace, git's folder and the volumes cannot be written, and the gateway takes no push. */
  readOnly?: boolean;
  layersIn?: string;
  privateFolder: string;
  network: NetworkPolicy;
  hostEnv: Environment;
  secrets?: SandboxSecrets;
  /** It starts no guest, but uses this one, with a shell of that name. */
  borrowed?: { name: string; guest(): Promise<Guest> };
  /** What its first shell exports, on top of the sandbox's own variables. */
  inheritedVariables?(): Promise<Record<string, string>>;
  report(event: SandboxEvent): void;
  /** A line from a pull or a build. */
  onProgress?(line: string): void;
  /** Rejects if another process has taken the conversation over. Its sandbox and its files are then left alone. */
  checkLease?(): Promise<void>;
}

export interface ExecOptions {
  /** Default: the workspace. */
  cwd?: string;
  input?: string | Uint8Array;
  signal?: AbortSignal;
}

export interface ExecResult {
  exitCode: number;
  stdout: string;
  /** Its last 16,000 characters. */
  stderr: string;
}

export interface SpawnOptions {
  /** Default: the workspace. */
  cwd?: string;
  /** On top of what the agent's commands get. */
  env?: Record<string, string>;
}

export interface Spawned {
  /** Standard input and output. Destroying it kills the program's process group. */
  stream: Duplex;
  /** Rejects with a GuestError if the program cannot be started, and with GuestLost if the sandbox goes away. */
  exited: Promise<Omit<ExecResult, 'stdout'>>;
}

export class Sandbox {
  readonly workspace: string;
  readonly backend: Backend;
  readonly files: Files;
  readonly shell: Shell;
  readonly secrets: SandboxSecrets;
  #options: SandboxOptions;
  #gitWatch: GitWatch | undefined;
  #journal: Journal;
  #running: Promise<Running> | undefined;
  #startup: Startup | undefined;
  /** Only the first start checks it, so that an agent that removes it does not end the run. */
  #uncheckedWorkdir: string | undefined;

  constructor(options: SandboxOptions) {
    if (!options.backend.isolated) checkWithoutSandbox(options.network);
    this.#options = options;
    this.#journal = new Journal(options.report);
    this.workspace = options.workspace;
    this.backend = options.backend;
    this.#uncheckedWorkdir = options.settings.workdir;
    this.files = new Files(() => this.#guest(), options.workspace);
    this.secrets = options.secrets ?? NO_SECRETS;
    this.shell = new Shell(
      () => this.#guest(),
      this.resolve(options.settings.workdir ?? options.workspace),
      this.secrets,
      options.report,
      { name: options.borrowed?.name, inherited: options.inheritedVariables },
    );
    this.#gitWatch = options.backend.isolated && !options.borrowed ? new GitWatch(options) : undefined;
  }

  get options(): Readonly<SandboxOptions> {
    return this.#options;
  }

  /** For `borrowed`. */
  lendGuest(): () => Promise<Guest> {
    return () => this.#guest();
  }

  get isReadOnly(): boolean {
    return Boolean(this.#options.readOnly);
  }

  /** Mounts cannot change under a running sandbox, so this stops it. */
  async setReadOnly(readOnly: boolean): Promise<void> {
    this.#options = { ...this.#options, readOnly };
    await this.stop();
  }

  /** Everything else starts the sandbox too. This is for starting early, or for failing early. */
  async start(): Promise<void> {
    await this.#guest();
  }

  /** A path that is absolute, or relative to the workspace, made absolute. */
  resolve(path: string): string {
    return this.files.resolve(path);
  }

  /** Lasts as long as the conversation. */
  async temporaryFolder(): Promise<string> {
    return (await this.#guest()).temporaryFolder;
  }

  /** Runs one program to its end, with no shell between. Standard output may be up to 16 MiB. */
  async exec(
    argv: [string, ...string[]],
    { cwd = this.workspace, input, signal }: ExecOptions = {},
  ): Promise<ExecResult> {
    const guest = await this.#guest();
    const env = { ...guest.env, ...this.secrets.variables };
    const request = { op: 'exec', argv, cwd: this.resolve(cwd), env } as const;
    const { value, output } = await guest.ask(request, Exit, { input, signal, maxOutputBytes: MAX_EXEC_OUTPUT_BYTES });
    return { ...value, stdout: output.toString() };
  }

  /** Starts a program that goes on running, with no shell between. It ends with the sandbox at the latest. */
  async spawn(argv: [string, ...string[]], { cwd = this.workspace, env }: SpawnOptions = {}): Promise<Spawned> {
    const guest = await this.#guest();
    const variables = { ...guest.env, ...this.secrets.variables, ...env };
    const stream = guest.open({ op: 'exec', argv, cwd: this.resolve(cwd), env: variables });
    const exited = guest.answerOf(stream, Exit);
    // Whoever only reads the stream sees it end.
    exited.catch(() => {});
    return { stream, exited };
  }

  /** What the agent's commands start with. */
  async variables(): Promise<Record<string, string>> {
    return { ...(await this.#guest()).env, ...this.secrets.variables };
  }

  /** A connection to this port of the sandbox's loopback. If nothing listens there, it ends at once. */
  async dial(port: number): Promise<Duplex> {
    return (await this.#guest()).open({ op: 'connect', port });
  }

  /** Puts the gateway on `MODEL_PORT` of the sandbox's loopback, until it is closed or the sandbox stops. */
  async serveModel(gateway: Gateway): Promise<void> {
    const guest = await this.#guest();
    await (await this.#running)?.network?.serveModel(guest, gateway);
  }

  /** For a script of ours: `command` runs it with no variables, and `env` is the agent's, without the secrets. */
  async runtime(): Promise<{ command: [string, ...string[]]; env: Record<string, string>; temporaryFolder: string }> {
    const guest = await this.#guest();
    const { value } = await guest.ask({ op: 'runtime_command' }, z.tuple([Word], Word));
    return { command: value, env: guest.env, temporaryFolder: guest.temporaryFolder };
  }

  /** The caps in force. Undefined unless it is running under a back end that has any. */
  async caps(): Promise<Attachment['limits']> {
    return (await this.#running?.catch(() => undefined))?.attachment.limits;
  }

  /** Undefined unless it is running. It starts nothing. */
  async runningGuest(): Promise<Guest | undefined> {
    const guest = (await this.#running?.catch(() => undefined))?.guest;
    return guest?.isLost ? undefined : guest;
  }

  /** False unless it is running. */
  async hasRipgrep(): Promise<boolean> {
    return Boolean((await this.#running?.catch(() => undefined))?.attachment.hasRipgrep);
  }

  /** Whether the proxy knows package registries of the user's. False unless it is running. */
  async hasRegistries(): Promise<boolean> {
    return Boolean((await this.#running?.catch(() => undefined))?.network?.hasRegistries);
  }

  /** For the model: the caps that were hit since the last call. It starts nothing. */
  async limitsHit(): Promise<string[]> {
    const running = await this.#running?.catch(() => undefined);
    if (!running?.limits) return [];
    const files = new Files(async () => running.guest, this.workspace);
    return running.limits.newHits((path) => files.read(path, { length: 4096 }).then(String, () => ''));
  }

  /** For the model: why connections failed since the last call. */
  networkFailures(): string[] {
    return this.#journal.takeFailures();
  }

  /** Makes the workspace here as it is in a sandbox on another machine. It starts nothing. */
  async bringBack(): Promise<void> {
    const attachment = (await this.#running?.catch(() => undefined))?.attachment;
    if (!attachment?.bringBack) return;
    await this.#options.checkLease?.();
    await attachment.bringBack();
  }

  /** Sets aside, and reports, whatever the agent left that would make the user's git run code. */
  async checkGit(): Promise<void> {
    await this.#gitWatch?.check();
  }

  /** Ends every process inside. The private home and /tmp stay, and the next use starts it again. */
  async stop(): Promise<void> {
    const stopping = this.#running;
    this.#running = undefined;
    this.#startup?.abort(new GuestLost('The sandbox was stopped.'));
    await shutDown(await stopping?.catch(() => undefined));
    await this.#gitWatch?.end();
  }

  async #guest(): Promise<Guest> {
    if (this.#options.borrowed) return this.#options.borrowed.guest();
    this.#running ??= this.#launch();
    const current = this.#running;
    const running = await current.catch((error: unknown) => {
      if (this.#running === current) this.#running = undefined;
      throw error;
    });
    if (!running.guest.isLost) return running.guest;
    if (!this.#running) throw new GuestLost('The sandbox was stopped.');
    if (this.#running === current) this.#running = shutDown(running).then(() => this.#launch());
    return (await this.#running).guest;
  }

  async #launch(): Promise<Running> {
    const { settings, report } = this.#options;
    const startup = new Startup(settings.startupSeconds, (stage) => report({ type: 'sandbox_waiting', stage }));
    this.#startup = startup;
    try {
      await this.#options.checkLease?.();
      await this.#gitWatch?.begin(this.#options);
      const attachment = await attach(this.#options, startup);
      const workdir = this.#uncheckedWorkdir;
      const running = await connect(attachment, { options: this.#options, journal: this.#journal, startup, workdir });
      this.#uncheckedWorkdir = undefined;
      return running;
    } catch (error) {
      startup.signal.throwIfAborted();
      throw error;
    } finally {
      startup.end();
      if (this.#startup === startup) this.#startup = undefined;
    }
  }
}
