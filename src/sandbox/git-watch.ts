// Remembers since when the workspace has been in the agent's hands, so that git's files are checked even after a crash.
import { existsSync, mkdirSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import type { SandboxOptions } from './sandbox.js';

export class GitWatch {
  #options: SandboxOptions;
  /** An empty file out of the agent's reach. Its time is that of the sandbox's start. */
  #mark: string;
  #isWatching = false;

  constructor(options: SandboxOptions) {
    this.#options = options;
    this.#mark = join(options.privateFolder, 'git-unchecked');
  }

  /** Call while no sandbox runs. A mark that is still there was left by one that ended unseen. */
  async begin(): Promise<void> {
    await this.check();
    mkdirSync(this.#options.privateFolder, { recursive: true, mode: 0o700 });
    writeFileSync(this.#mark, '');
    this.#isWatching = true;
  }

  async check(): Promise<void> {
    if (!existsSync(this.#mark)) return;
    const { workspace, hostEnv, report } = this.#options;
    const { auditGit } = await import('./git/audit.js');
    const findings = await auditGit({ workspace, since: statSync(this.#mark).mtimeMs, env: hostEnv });
    for (const text of findings) report({ type: 'warning', text });
  }

  /** Call once the sandbox has stopped. */
  async end(): Promise<void> {
    if (!this.#isWatching) return;
    this.#isWatching = false;
    await this.check();
    rmSync(this.#mark, { force: true });
  }
}
