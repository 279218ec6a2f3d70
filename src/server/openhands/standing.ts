// The sandboxes for OpenHands' workspace routes, which name no conversation. Each has the server's default settings and
// no secret, starts at its first use, and stands until the server stops.
import { join } from 'node:path';
import { workspaceFrom } from '../../choices/assemble.js';
import type { SandboxSettings } from '../../events/settings.js';
import { sha256 } from '../../host/hash.js';
import { changed } from '../../host/options.js';
import { backendFor } from '../../sandbox/backends/backends.js';
import { checkNetwork, DEFAULT_NETWORK } from '../../sandbox/egress/settings.js';
import { checkWorkspace } from '../../sandbox/mounts/workspace.js';
import { Sandbox } from '../../sandbox/sandbox.js';
import { checkSandbox, DEFAULT_SANDBOX } from '../../sandbox/settings.js';
import { ApiError } from '../errors.js';
import type { Service } from '../service/service.js';
import type { Desk } from '../team/desks.js';
import { notAMember } from '../team/quotas.js';
import { Places } from './places.js';
import { unsupported } from './refusals.js';

/** Past this many, the one that has been idle for longest is stopped. */
const MAX_SANDBOXES = 16;

interface Made {
  sandbox: Sandbox;
  settings: SandboxSettings;
}

interface Entry {
  /** Whom it was made for. */
  user: string;
  isShared: boolean;
  made: Promise<Made>;
  users: number;
  /** That which bound it when it was made. */
  policy: string;
}

export class Standing {
  readonly #service: Service;
  /** By user and workspace. The most recently used is last. */
  readonly #entries = new Map<string, Entry>();
  #isClosed = false;

  constructor(service: Service) {
    this.#service = service;
    service.evictions.others.add(() => this.#evict());
  }

  /** The sandbox that sees this absolute path. It is not stopped as idle until the loan is disposed. */
  async borrow(user: string, path: string): Promise<Disposable & { sandbox: Sandbox; checkGit(): Promise<void> }> {
    if (this.#isClosed) throw new ApiError('unavailable', 'The server is stopping. Try again when it is back.');
    const desk = await this.#service.desks.of(user);
    if (desk.user.role === 'viewer') throw notAMember(desk.user);
    const flags = new Places(desk.projects).forSandbox(path);
    // Admins share theirs, as they share the folders.
    const isShared = !desk.rules;
    const key = isShared ? flags.workspace : `${user}:${flags.workspace}`;
    const policy = JSON.stringify(desk.rules?.policy ?? {});
    if ((this.#entries.get(key)?.policy ?? policy) !== policy) await this.#stop(key);
    const entry = this.#entries.get(key) ?? { user, isShared, made: this.#make(key, desk, flags), users: 0, policy };
    this.#entries.delete(key);
    this.#entries.set(key, entry);
    entry.users++;
    const { sandbox } = await entry.made.catch((error: unknown) => {
      this.#entries.delete(key);
      throw error;
    });
    const [idle] = [...this.#entries].find(([, { users }]) => users === 0) ?? [];
    if (idle && this.#entries.size > MAX_SANDBOXES) await this.#stop(idle).catch(this.#service.reportFault);
    return {
      sandbox,
      checkGit: () => this.#service.held.inTurn(key, () => sandbox.checkGit()),
      [Symbol.dispose]: () => void entry.users--,
    };
  }

  async close(): Promise<void> {
    this.#isClosed = true;
    await Promise.allSettled([...this.#entries.keys()].map((key) => this.#stop(key)));
  }

  /** A program that was left running would keep the folder. */
  async #evict(): Promise<void> {
    for (const [key, entry] of [...this.#entries]) {
      const made = await entry.made.catch(() => undefined);
      if (!made) continue;
      const { assembly, rules } = await this.#service.desks.of(entry.user);
      const place = { workspace: made.sandbox.workspace, mode: 'mount', sandbox: made.settings } as const;
      const isKept = entry.isShared ? !rules : assembly.keepsPlace(place);
      if (!isKept && this.#entries.get(key) === entry) await this.#stop(key);
    }
  }

  async #stop(key: string): Promise<void> {
    const entry = this.#entries.get(key);
    this.#entries.delete(key);
    await this.#service.held.inTurn(key, async () => (await entry?.made)?.sandbox.stop());
  }

  async #make(key: string, { assembly }: Desk, flags: ReturnType<Places['forSandbox']>): Promise<Made> {
    const { home, options } = this.#service;
    // A port of the host can be given to one sandbox only.
    const choices = { ...assembly.forNew(flags), ports: [], workdir: undefined };
    const hostEnv = assembly.environment(choices.gitRemotes ?? []);
    const wanted = workspaceFrom(choices);
    const workspace = checkWorkspace(flags.workspace, hostEnv);
    const checked = checkSandbox(wanted.sandbox, DEFAULT_SANDBOX, workspace, hostEnv);
    const network = checkNetwork(changed(DEFAULT_NETWORK, wanted.network ?? {}), hostEnv);
    const settings = assembly.bare({ workspace, sandbox: checked, network });
    const backend = await backendFor(settings, hostEnv);
    if (backend.isFar || (!backend.isolated && network.mode !== 'public')) {
      throw unsupported(`workspace routes with these settings of the sandbox "${backend.name}"`, 'Use another.');
    }
    const name = `standing-${sha256(key).slice(0, 12)}`;
    const sandbox = new Sandbox({
      backend,
      settings,
      workspace,
      network,
      hostEnv,
      mode: 'mount',
      readOnly: choices.plan,
      privateFolder: join(home.folder, 'server', 'openhands', name),
      report(event) {
        if (event.type === 'warning') options.report(`In ${workspace}: ${event.text}`);
      },
    });
    return { sandbox, settings };
  }
}
