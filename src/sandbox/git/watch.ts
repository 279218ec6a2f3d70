// Remembers from when to when the workspace and the writable volumes were in the agent's hands, and what git's
// files held before, so that they are checked even after a crash. All of it is kept out of the agent's reach.
import { existsSync, mkdirSync, readFileSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import type { SandboxOptions } from '../sandbox.js';
import { lastAlive, startHeartbeat } from './heartbeat.js';

export class GitWatch {
  #options: SandboxOptions;
  /** Its time is that of the sandbox's start. It lists the writable volumes, each followed by a zero byte. */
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
  async begin({ readOnly = false }: Pick<SandboxOptions, 'readOnly'> = {}): Promise<void> {
    await this.check();
    // Whatever changes from here on is the user's doing.
    if (readOnly) return this.#forget();
    const volumes = await this.#writableVolumes();
    mkdirSync(this.#options.privateFolder, { recursive: true, mode: 0o700 });
    // A restart keeps its baseline, since the agent goes on at once.
    if (!this.#stopHeartbeat) rmSync(this.#baseline, { force: true });
    writeFileSync(this.#mark, volumes.map((folder) => `${folder}\0`).join(''));
    this.#stopHeartbeat ??= startHeartbeat(this.#heartbeat);
    this.#survey?.abort();
    this.#survey = new AbortController();
    // Nothing waits for the survey. If it fails or is cut short, the audit is stricter and says so.
    const { signal } = this.#survey;
    for (const subject of this.#subjects()) {
      import('./survey.js').then(({ surveyGit }) => surveyGit({ ...subject, signal })).catch(() => {});
    }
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
    try {
      await this.#options.checkLease?.();
    } catch {
      // The mark may be the next owner's by now, and without it nothing of theirs would be audited.
      return;
    }
    this.#forget();
  }

  #forget(): void {
    for (const file of [this.#mark, this.#heartbeat, this.#baseline]) rmSync(file, { force: true });
  }

  async #audit(until: number | undefined): Promise<void> {
    if (!existsSync(this.#mark)) return;
    const subjects = this.#subjects();
    const { auditGit } = await import('./audit.js');
    for (const subject of subjects) {
      const place = subject.workspace === this.#options.workspace ? '' : `In the volume ${subject.workspace}: `;
      for (const text of await auditGit({ ...subject, until }))
        this.#options.report({ type: 'warning', text: place + text });
    }
  }

  async #writableVolumes(): Promise<string[]> {
    if (this.#options.settings.volumes.length === 0) return [];
    const volumes = (await import('../modes/volume-mounts.js')).realVolumes(this.#options);
    const folders = volumes.filter(({ host, access }) => access === 'rw' && statSync(host).isDirectory());
    return folders.map(({ host }) => host);
  }

  /** In the other modes, all that changes in the user's workspace is the user's doing. */
  #subjects() {
    const { workspace, mode, hostEnv } = this.#options;
    const volumes = readFileSync(this.#mark, 'utf8').split('\0').slice(0, -1);
    const since = statSync(this.#mark).mtimeMs;
    const folders = new Set(mode === 'mount' ? [workspace, ...volumes] : volumes);
    return [...folders].map((folder) => ({ workspace: folder, env: hostEnv, since, baseline: this.#baseline }));
  }
}
