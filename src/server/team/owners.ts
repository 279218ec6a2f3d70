// Whose each thing is, and whom it is shared with. A thing with no record is the operator's.
import * as z from 'zod';
import { Level, type Share, Sharing, type User } from '../../api/team.js';
import { Collection, type RecordChange, type Records } from '../../store/records.js';
import { Revocations } from './revocations.js';
import { OPERATOR, type Users } from './users.js';

const EVERYONE = '*';
const KIND = 'owner';

/** A project's name is its real path, and a secret's is `OWNER/NAME`. */
export interface Thing {
  kind: 'conversation' | 'project' | 'secret' | 'automation';
  name: string;
  /** For a kind that knows its owner by itself. */
  owner?: string;
}

const Right = z.enum([...Level.options, 'own']);
export type Right = z.infer<typeof Right>;

export function covers(right: Right | undefined, wanted: Right): boolean {
  return right !== undefined && Right.options.indexOf(right) >= Right.options.indexOf(wanted);
}

/** The one rule. An admin has every right, and a viewer at most reads. */
export function rightOf(user: User, { owner, shares }: Sharing): Right | undefined {
  if (user.role === 'admin') return 'own';
  const levels = shares.filter((share) => [user.name, EVERYONE].includes(share.user)).map(({ level }) => level);
  const right = owner === user.name ? 'own' : levels.includes('steer') ? 'steer' : levels[0];
  return right && user.role === 'viewer' ? 'read' : right;
}

export class Owners {
  readonly #records: Records;
  readonly #users: Users;
  readonly #things: Collection<Sharing>;
  /** Under `USER/KIND/NAME`, so that a list need not look at other people's things. */
  readonly #reach: Collection<Right>;

  constructor(records: Records, users: Users) {
    this.#records = records;
    this.#users = users;
    this.#things = new Collection(records, KIND, Sharing);
    this.#reach = new Collection(records, 'reach', Right);
  }

  stored({ kind, name }: Thing): Promise<Sharing | undefined> {
    return this.#things.get(`${kind}/${name}`);
  }

  async of(thing: Thing): Promise<Sharing> {
    const stored = await this.stored(thing);
    const owner = thing.owner ?? stored?.owner ?? OPERATOR.name;
    // What an earlier owner of that name shared does not pass on.
    return { owner, shares: stored?.owner === owner ? stored.shares : [] };
  }

  /** For a new thing. */
  async give(thing: Thing, sharing: Sharing): Promise<void> {
    if (sharing.owner !== OPERATOR.name || sharing.shares.length > 0) await this.#write(thing, sharing);
  }

  /** Replaces its shares. */
  async share(thing: Thing, given: readonly Share[]): Promise<Sharing> {
    const { owner } = await this.of(thing);
    const levels = new Map<string, Level>();
    for (const { user, level } of given)
      levels.set(user === EVERYONE ? user : (await this.#users.find(user)).name, level);
    levels.delete(owner);
    const sharing = { owner, shares: Array.from(levels, ([user, level]) => ({ user, level })) };
    await this.#write(thing, sharing);
    await new Revocations(this.#records).note();
    return sharing;
  }

  forget(thing: Thing): Promise<void> {
    return this.#write(thing, undefined);
  }

  /** Takes it out of everybody's lists. Its record stays, to say who may hear that it has gone. */
  async unlist(thing: Thing): Promise<void> {
    const stored = await this.stored(thing);
    if (stored) await this.#records.write(this.#reachOf(thing, stored, false));
  }

  /** By name, the things of one kind that have a record which gives this user a right, whatever their role. */
  async reachedBy(user: string, kind: Thing['kind']): Promise<Map<string, Right>> {
    const found = new Map<string, Right>();
    for (const prefix of [`${EVERYONE}/${kind}/`, `${user}/${kind}/`]) {
      for await (const { key, value } of this.#reach.all({ prefix })) {
        const name = key.slice(prefix.length);
        if (!covers(found.get(name), value)) found.set(name, value);
      }
    }
    return found;
  }

  async #write(thing: Thing, sharing: Sharing | undefined): Promise<void> {
    const key = `${thing.kind}/${thing.name}`;
    for (;;) {
      const expected = (await this.#records.get(KIND, key)) ?? null;
      const earlier = expected === null ? undefined : Sharing.parse(JSON.parse(expected));
      const changes = [
        { ...this.#things.change(key, sharing), expected },
        ...(earlier ? this.#reachOf(thing, earlier, false) : []),
        ...(sharing ? this.#reachOf(thing, sharing, true) : []),
      ];
      const lastOfEach = new Map(changes.map((change) => [`${change.kind} ${change.key}`, change]));
      if (await this.#records.write([...lastOfEach.values()])) return;
    }
  }

  #reachOf({ kind, name }: Thing, { owner, shares }: Sharing, isKept: boolean): RecordChange[] {
    return [...shares, { user: owner, level: 'own' as const }].map(({ user, level }) =>
      this.#reach.change(`${user}/${kind}/${name}`, isKept ? level : undefined),
    );
  }
}
