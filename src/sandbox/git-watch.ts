// Remembers from when to when the workspace was in the agent's hands, and what git's files held before,
// so that they are checked even after a crash. All of it is kept out of the agent's reach.
import { existsSync, mkdirSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { lastAlive, startHeartbeat } from './git/heartbeat.js';
import type { SandboxOptions } from './sandbox.js';

export class GitWatch {
  #options: SandboxOptions;
  /** An empty file. Its time is that of the sandbox's start. */
  #mark: string;
  #heartbeat: string;
  #baseline: string;
  /** Set from the sandbox's start to its end. */
  #stopHeartbeat: (() => void) | undefined;
  #survey: AbortController | undefined;

  constructor(options: SandboxOptions) {
    this.#options = options;
    this.#mark = join(options.privateFolder, 'git-unchecked');
    this.#heartbeat = join(options.privateFolder, 'git-alive');
    this.#baseline = join(options.privateFolder, 'git-baseline');
  }

  /** Call while no sandbox runs. A mark that is still there was left by one that ended unseen. */
  async begin(): Promise<void> {
    await this.check();
    mkdirSync(this.#options.privateFolder, { recursive: true, mode: 0o700 });
    // A restart keeps its baseline, since the agent goes on at once.
    if (!this.#stopHeartbeat) rmSync(this.#baseline, { force: true });
    writeFileSync(this.#mark, '');
    this.#stopHeartbeat ??= startHeartbeat(this.#heartbeat);
    this.#survey?.abort();
    this.#survey = new AbortController();
    // Nothing waits for the survey. If it fails or is cut short, the audit is stricter and says so.
    const survey = { ...this.#subject(), signal: this.#survey.signal };
    import('./git/survey.js').then(({ surveyGit }) => surveyGit(survey)).catch(() => {});
  }

  async check(): Promise<void> {
    await this.#audit(this.#stopHeartbeat ? undefined : lastAlive(this.#heartbeat));
  }

  /** Call once the sandbox has stopped. */
  async end(): Promise<void> {
    if (!this.#stopHeartbeat) return;
    this.#stopHeartbeat();
    this.#stopHeartbeat = undefined;
    this.#survey?.abort();
    await this.#audit(undefined);
    for (const file of [this.#mark, this.#heartbeat, this.#baseline]) rmSync(file, { force: true });
  }

  async #audit(until: number | undefined): Promise<void> {
    if (!existsSync(this.#mark)) return;
    const options = { ...this.#subject(), until };
    const { auditGit } = await import('./git/audit.js');
    for (const text of await auditGit(options)) this.#options.report({ type: 'warning', text });
  }

  #subject() {
    const { workspace, hostEnv } = this.#options;
    return { workspace, env: hostEnv, since: statSync(this.#mark).mtimeMs, baseline: this.#baseline };
  }
}
