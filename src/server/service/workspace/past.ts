// Rewinds, applies and copies. Each writes in a folder of the host, so each checks that folder against the projects.
import { join } from 'node:path';
import type * as Api from '../../../api/conversations.js';
import type { User } from '../../../api/team.js';
import type { Home } from '../../../conversation/home.js';
import { previewApply } from '../../../conversation/past/apply.js';
import { checkSeq, type Records, recordsOf } from '../../../conversation/past/records.js';
import { previewRewind } from '../../../conversation/past/rewind.js';
import type { Desks } from '../../team/desks.js';
import type { Quotas } from '../../team/quotas.js';
import type { Access } from '../access.js';
import type { Held } from '../runs/held.js';
import type { Runs } from '../runs/runs.js';
import type { Steering } from '../runs/steering.js';
import type { Belongings } from '../settings/belongings.js';

interface Parts {
  home: Home;
  held: Held;
  runs: Runs;
  steering: Steering;
  desks: Desks;
  quotas: Quotas;
  access: Access;
  onChange(id: string): void;
}

export class Past {
  readonly #parts: Parts;

  constructor(parts: Parts) {
    this.#parts = parts;
  }

  rewind(id: string, { to, all, dryRun }: Api.Rewind): Promise<Api.RewindPlan> {
    const { home, held } = this.#parts;
    return this.#inPlace(id, async (records) => {
      if (dryRun) return previewRewind(home, id, to, all);
      // A request that is refused leaves the sandbox running.
      checkSeq(to, records);
      await held.close(id);
      const plan = await home.rewind(id, to, { all });
      if (!plan) throw new Error('A rewind made no plan.');
      return plan;
    });
  }

  apply(id: string, { dryRun }: { dryRun?: boolean }): Promise<Api.Applied> {
    const { home, held, desks } = this.#parts;
    return this.#inPlace(id, async ({ settings }) => {
      const writes = !dryRun && settings.mode !== 'mount';
      if (writes) (await desks.ofConversation(id)).projects.resolve(settings.workspace);
      if (writes) await held.close(id);
      const { workspace, mode, changes, conflicts, leftOut } = await (writes ? home.apply(id) : previewApply(home, id));
      return { workspace, mode, changes, conflicts, leftOut };
    });
  }

  /** A copy is its maker's, here and below. Default: the operator's. */
  async fork(id: string, { at, workspace }: Api.Fork, maker?: string): Promise<Api.Copy> {
    const { home, desks, quotas, onChange } = this.#parts;
    const { user, projects } = await desks.of(maker);
    const { settings } = await recordsOf(home, id);
    const folder = projects.resolve(workspace ?? projects.freshBeside(settings.workspace));
    await quotas.admitConversations(user, 1, false);
    const copy = await home.fork(id, { at, workspace: folder });
    await this.#giveCopy(id, copy.id, user);
    await desks.belongings.keep(copy.id, await this.#belongingsFor(id, user));
    onChange(copy.id);
    return copy;
  }

  /** Gives the new conversation's id. */
  async replay(id: string, { workspace }: Api.Replay, maker?: string): Promise<string> {
    const { home, held, runs, desks, quotas } = this.#parts;
    const { user, assembly, projects, rules, version } = await desks.of(maker);
    const { settings } = await recordsOf(home, id);
    const folder = projects.resolve(workspace ?? projects.freshBeside(settings.workspace));
    const place = { ...settings, workspace: folder, network: { ...settings.network, gitRemotes: [] } };
    assembly.checkPlace(place);
    const { memory, cpus, pids } = assembly.bare(place);
    runs.checkRoom();
    const secrets = assembly.secrets(settings.secrets, await this.#belongingsFor(id, user));
    await quotas.admitConversations(user, 1, true);
    const where = { path: folder, sandbox: { memory, cpus, pids } };
    const limits = { seconds: rules?.policy.limits?.seconds };
    const { conversation } = await home.replay(id, {
      workspace: where,
      secrets,
      limits,
      env: assembly.environment([]),
    });
    await this.#giveCopy(id, conversation.id, user);
    await held.adopt(conversation, version);
    await held.inTurn(conversation.id, () => quotas.admitRun(conversation.id, () => runs.request(conversation.id)));
    return conversation.id;
  }

  async import(
    bytes: AsyncIterable<Uint8Array>,
    { workspace }: { workspace?: string },
    maker?: string,
  ): Promise<Api.Copy> {
    const { home, desks, quotas, onChange } = this.#parts;
    const { user, projects } = await desks.of(maker);
    const folder = projects.resolve(workspace ?? projects.freshBeside(join(projects.top, 'import')));
    await quotas.admitConversations(user, 1, false);
    const copy = await home.import(bytes, { workspace: folder });
    await desks.give(copy.id, user);
    onChange(copy.id);
    return copy;
  }

  /** An owner's copy is shared as the original is. */
  async #giveCopy(id: string, copy: string, { name }: User): Promise<void> {
    const { desks, access } = this.#parts;
    const { owner, shares } = await access.owners.of(await desks.thingOf(id));
    await access.owners.give(
      { kind: 'conversation', name: copy },
      { owner: name, shares: owner === name ? shares : [] },
    );
  }

  /** The keys and secrets that a client brought pass to nobody else. */
  async #belongingsFor(id: string, user: User): Promise<Belongings | undefined> {
    const { desks } = this.#parts;
    const belongings = await desks.belongings.of(id);
    if (!belongings || (await desks.ownerOf(id)).name === user.name) return belongings;
    return { ...belongings, keys: [], secrets: {}, mcpServers: {} };
  }

  #inPlace<Value>(id: string, work: (records: Records) => Promise<Value>): Promise<Value> {
    const { home, held, steering, desks } = this.#parts;
    return steering.whileResting(id, async () => {
      await held.get(id)?.sandbox.bringBack();
      await held.get(id)?.settle();
      const records = await recordsOf(home, id);
      const { workspace, mode } = records.settings;
      (await desks.ofConversation(id)).projects.resolve(workspace, mode === 'mount' ? 'steer' : 'read');
      return work(records);
    });
  }
}
