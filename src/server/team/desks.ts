// All that one user works with, as it stands now: their folders, what they have stored, and the policy that binds them.
// It is read anew for each use, so a change on any replica holds at once. Admins all have the installation's own.
import type { Policy, User } from '../../api/team.js';
import { sha256 } from '../../host/hash.js';
import type { Store } from '../../store/store.js';
import type { ServerOptions } from '../options.js';
import type { Access } from '../service/access.js';
import { Assembly, DemoModel, defaultsOf } from '../service/settings/assembly.js';
import { BelongingsStore } from '../service/settings/belongings.js';
import { Models } from '../service/settings/models.js';
import { Vault } from '../service/settings/vault.js';
import type { Projects } from '../service/workspace/projects.js';
import { MemberProjects } from './member-projects.js';
import type { Thing } from './owners.js';
import { Policies } from './policies.js';
import { Rules } from './rules.js';
import type { Sealed } from './sealed.js';
import { OPERATOR } from './users.js';

export interface Desk {
  user: User;
  projects: Projects;
  vault: Vault;
  models: Models;
  assembly: Assembly;
  /** None bind an admin. */
  rules?: Rules;
  /** Changes with whatever an open conversation has yet to see. */
  version: string;
}

interface Parts {
  options: ServerOptions;
  store: Store;
  /** The server's own, in the state folder. */
  folder: string;
  access: Access;
  sealed: Sealed;
  projects: Projects;
}

export class Desks {
  readonly belongings: BelongingsStore;
  /** The installation's, as it was last read. */
  lastVault: Vault | undefined;
  readonly #parts: Parts;
  readonly #policies: Policies;
  readonly #demo = new DemoModel();

  constructor(parts: Parts) {
    this.#parts = parts;
    this.belongings = new BelongingsStore(parts.sealed);
    this.#policies = new Policies(parts.store.records);
  }

  policy(): Promise<Policy> {
    return this.#policies.get();
  }

  setPolicy(given: Policy): Promise<Policy> {
    return this.#policies.set(given);
  }

  /** Default: the operator's. */
  async of(name = OPERATOR.name): Promise<Desk> {
    const { options, access, sealed, folder, projects: whole } = this.#parts;
    const user = await this.#user(name);
    const common = await Vault.open({ sealed, folder, owners: access.owners });
    this.lastVault = common;
    if (user.role === 'admin') return this.#desk({ user, projects: whole, vault: common });
    const projects = new MemberProjects(whole, user.name, await access.owners.reachedBy(user.name, 'project'));
    const rules = new Rules(await this.policy(), defaultsOf(options, common, whole), user.name);
    return this.#desk({ user, projects, rules, vault: await common.forMember(user.name) });
  }

  /** That of its owner, whoever steers it. */
  async ofConversation(id: string): Promise<Desk> {
    return this.of((await this.ownerOf(id)).name);
  }

  async ownerOf(id: string): Promise<User> {
    return this.#user((await this.#parts.access.owners.of(await this.thingOf(id))).owner);
  }

  /** A sub-agent goes with the conversation at the top. */
  async thingOf(id: string): Promise<Thing> {
    const { access, store } = this.#parts;
    const seen = new Set<string>();
    for (let name = id; ; ) {
      const thing = { kind: 'conversation', name } as const;
      if (seen.has(name) || (await access.owners.stored(thing))) return thing;
      seen.add(name);
      const [summary] = await store.list({ idPrefix: name, limit: 1 });
      if (!summary?.parent) return thing;
      name = summary.parent;
    }
  }

  /** Makes a new conversation theirs. */
  give(id: string, { name }: User): Promise<void> {
    return this.#parts.access.owners.give({ kind: 'conversation', name: id }, { owner: name, shares: [] });
  }

  /** Once it has been deleted. */
  unlist(id: string): Promise<void> {
    return this.#parts.access.owners.unlist({ kind: 'conversation', name: id });
  }

  close(): Promise<void> {
    return this.#demo.close();
  }

  /** Nothing runs for one who was removed, as for a viewer. */
  async #user(name: string): Promise<User> {
    return (await this.#parts.access.users.get(name)) ?? { name, role: 'viewer' };
  }

  #desk(parts: Pick<Desk, 'user' | 'projects' | 'vault' | 'rules'>): Desk {
    const { options } = this.#parts;
    const { user, vault, rules } = parts;
    const models = new Models(vault, options.choices, options.env, rules);
    const assembly = new Assembly({ ...parts, options, models, demo: this.#demo });
    const { quotas, userQuotas, ...binding } = rules?.policy ?? {};
    const version = sha256(JSON.stringify([user.role, vault.version, binding, rules?.hasSpendingQuota]));
    return { ...parts, models, assembly, version };
  }
}
