// A back end puts the guest somewhere and hands back one byte stream to it. All else runs over that stream.
import type { Readable, Writable } from 'node:stream';
import type { Environment } from '../host/folders.js';

export interface SandboxSpec {
  /** Absolute, with links resolved. It has the same path inside. */
  workspace: string;
  /** A host folder that lasts as long as the conversation, for its private home and /tmp. May not exist yet. */
  privateFolder: string;
  /** The guest's bundle on the host: one CommonJS file, to be run by Node with an empty environment. */
  guestScript: string;
  hostEnv: Environment;
  /** For what the user should know while the sandbox runs. */
  warn(text: string): void;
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

export interface Backend {
  readonly name: string;
  /** False if commands run on the host itself. There is then no egress proxy and no guard on git. */
  readonly isolated: boolean;
  /** Tells the model, in a few lines, what this kind of sandbox allows. */
  readonly description: string;
  /** Throws a GloveboxError that names the fix if this back end cannot work here. */
  attach(spec: SandboxSpec): Promise<Attachment>;
  /** Throws a GloveboxError that names the fix if a program is missing. */
  startService(spec: ServiceSpec): Promise<Service>;
}
