// A back end puts the guest somewhere and hands back one byte stream to it. All else runs over that stream.
import type { Readable, Writable } from 'node:stream';
import type { SandboxSettings, WorkspaceMode } from '../events/settings.js';
import type { Environment } from '../host/folders.js';
import type { EnforcedLimits } from './limits.js';

/** Says which sandbox is meant, and where its things are. */
export interface SandboxPlace {
  /** A host folder that lasts as long as the conversation, and is named by its id. May not exist yet. */
  privateFolder: string;
  settings: SandboxSettings;
  hostEnv: Environment;
}

export interface SandboxSpec extends SandboxPlace {
  /** Absolute, with links resolved. It has the same path inside, in every mode. */
  workspace: string;
  mode: WorkspaceMode;
  /** Nothing of the user's may be mounted writable. `workspaceMounts` sees to that. */
  readOnly?: boolean;
  /** With `readOnly`: the private folder of another conversation, whose overlays and copies it is to see. */
  layersIn?: string;
  /** The guest's bundle on the host: one CommonJS file, to be run by Node with an empty environment. */
  guestScript: string;
  /** Fires when the start is stopped, or has gone too long without a call of `stage` or `progress`. */
  signal: AbortSignal;
  /** Names what the start does next, such as "Pulling debian:12". The user is told if it takes a while. */
  stage(text: string): void;
  /** A line of output from that stage, for viewers. */
  progress(line: string): void;
  /** For what the user should know while the sandbox runs. */
  warn(text: string): void;
  /** Rejects if another process has taken the conversation over. Ask before ending what an earlier one left. */
  checkLease?(): Promise<void>;
}

export interface Attachment {
  /** Names this sandbox in the log. */
  handle: string;
  /** The guest's standard input and output. */
  input: Writable;
  output: Readable;
  /** The whole environment of the agent's commands, but for the proxy's and the terminal's variables. */
  env: Record<string, string>;
  /** Hosts of the package registries that the user has configured, as `HOST:PORT`. */
  registries: string[];
  /** What the user should know about this sandbox. Each becomes a warning in the log. */
  warnings: string[];
  /** What the model should know, such as that the packages which it installed are gone. */
  notices?: string[];
  /** Set if Glovebox's own `rg` is on the PATH. */
  hasRipgrep?: boolean;
  /** The caps that are in force, and how to tell that one was hit. */
  limits?: EnforcedLimits;
  /** Where the workspace is on another machine: brings its changes here. Called before each checkpoint and at the end. */
  bringBack?(): Promise<void>;
  /** Why the stream ended before the guest answered, and how to fix it. */
  explainFailure(): Promise<string>;
  /** Ends the guest and every process that it started. Safe to call twice. */
  stop(): Promise<void>;
}

/** A sandbox for our own scripts. It has no network, and nothing of the agent's runs in it. */
export interface ServiceSpec {
  /** For `sh -c`. Its environment is `env`, PATH, `STORE`, and `TMPDIR`, an empty folder that goes when it ends. */
  script: string;
  env: Record<string, string>;
  /** Names that must be found on its PATH. */
  programs: string[];
  /** Absolute, with links resolved. It has the same path inside. */
  workspace: string;
  access: 'read-only' | 'writable';
  /** Further real paths that it may read. */
  readable: string[];
  /** A host folder that lasts, and that the agent's sandbox never sees. May not exist yet. */
  store: string;
  settings: SandboxSettings;
  hostEnv: Environment;
}

export interface Service {
  input: Writable;
  output: Readable;
  /** Resolves when none of its processes is left: with what went wrong, or undefined if the script succeeded. */
  ended: Promise<string | undefined>;
  /** Safe to call twice. */
  stop(): Promise<void>;
}

/** Something that takes up room and that no conversation needs. */
export interface Leftover {
  /** Such as "container glovebox-1f2e3d". */
  description: string;
  bytes?: number;
  remove(): Promise<void>;
}

export interface DestroyOptions {
  /** The user gives up any work that is only there. */
  force?: boolean;
}

export interface Backend {
  readonly name: string;
  /** False if commands run on the host itself. There is then no egress proxy and no guard on git. */
  readonly isolated: boolean;
  /** Set if it works on a copy of the workspace, on another machine, where nothing else of this one can be mounted. */
  readonly isFar?: boolean;
  /** Tells the model, in a few lines, what this kind of sandbox allows. */
  readonly description: string;
  /** The host's variable that holds this back end's own key, which nothing may carry into the sandbox. */
  readonly keyVariable?: string;
  /** Throws a GloveboxError that names the fix if this back end cannot work here. */
  attach(spec: SandboxSpec): Promise<Attachment>;
  /** Throws a GloveboxError that names the fix if a program is missing. */
  startService(spec: ServiceSpec): Promise<Service>;
  /** Removes what it keeps for one conversation outside the private folder, such as a container. None may be running. */
  destroy?(place: SandboxPlace, options?: DestroyOptions): Promise<void>;
  /** What a killed process left running at a cost. Removing one ends that cost, or throws if that would lose work. */
  billed?(place: Omit<SandboxPlace, 'settings'>): Leftover[];
  /** What it has made for this state folder and could make again, less that of the conversations in `keep`. */
  leftovers?(hostEnv: Environment, keep: ReadonlySet<string>): Promise<Leftover[]>;
}
