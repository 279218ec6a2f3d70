// Another's sandbox, as a sub-agent has it: the same files, home and loopback, with a shell of its own. Stopping it ends
// only what was started through it.
import type { Duplex } from 'node:stream';
import type { Attachment } from './backend.js';
import { Sandbox, type SandboxOptions, type Spawned, type SpawnOptions } from './sandbox.js';

export class SharedSandbox extends Sandbox {
  #owner: Sandbox;
  #programs = new Set<Duplex>();

  /** A later one of the same `name` finds the shell's directory and variables again. */
  constructor(owner: Sandbox, name: string, report: SandboxOptions['report']) {
    const inheritedVariables = () => owner.shell.exported();
    super({ ...owner.options, report, inheritedVariables, borrowed: { name, guest: owner.lendGuest() } });
    this.#owner = owner;
  }

  override async spawn(argv: [string, ...string[]], options?: SpawnOptions): Promise<Spawned> {
    const spawned = await super.spawn(argv, options);
    this.#programs.add(spawned.stream);
    spawned.stream.once('close', () => this.#programs.delete(spawned.stream));
    return spawned;
  }

  override hasRegistries(): Promise<boolean> {
    return this.#owner.hasRegistries();
  }

  override caps(): Promise<Attachment['limits']> {
    return this.#owner.caps();
  }

  override limitsHit(): Promise<string[]> {
    return this.#owner.limitsHit();
  }

  override networkFailures(): string[] {
    return this.#owner.networkFailures();
  }

  override async stop(): Promise<void> {
    for (const stream of this.#programs) stream.destroy();
    await this.shell.end();
    await super.stop();
  }
}
