// What building an image needs of Docker or Podman.
import type { SandboxSpec } from '../backend.js';

export interface EngineRunOptions {
  input?: string | Uint8Array;
  signal?: AbortSignal;
  /** Each line of standard output and standard error, as it comes. */
  onLine?(line: string): void;
}

export interface ImageEngine {
  name: 'docker' | 'podman';
  /** Runs the engine's client. A failure is a `code`, not an exception. */
  run(args: string[], options?: EngineRunOptions): Promise<{ code: number; stdout: string; stderr: string }>;
  /** Shows its stage and progress, and throws a GloveboxError that names the fix. */
  pull(ref: string, spec: SandboxSpec): Promise<void>;
}
