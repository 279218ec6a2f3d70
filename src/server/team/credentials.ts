// Personal tokens, sessions and the codes of sign-in links. Only the hash of each is stored.
import { randomBytes } from 'node:crypto';
import * as z from 'zod';
import type { IssuedToken, NewToken, Token } from '../../api/team.js';
import { UsageError } from '../../host/errors.js';
import { sha256 } from '../../host/hash.js';
import { Collection, type Records } from '../../store/records.js';
import { ApiError } from '../errors.js';
import { Revocations } from './revocations.js';

export const DAY_MS = 24 * 60 * 60 * 1000;
/** For each user. Past it the oldest session or code ends, and a further token is refused. */
const MAX_OF_A_KIND = 100;
/** Lets a scanner of leaked secrets know a personal token. */
export const TOKEN_PREFIX = 'gbx_';

const Credential = z.object({
  kind: z.enum(['token', 'session', 'code']),
  user: z.string(),
  created: z.number(),
  expires: z.number().optional(),
  label: z.string().optional(),
  /** The hash of the personal token that it was traded for, and ends with. */
  parent: z.string().optional(),
});
export type Credential = z.infer<typeof Credential>;

export class Credentials {
  readonly #records: Records;
  readonly #byHash: Collection<Credential>;
  /** The same, under `USER/KIND/HASH`. */
  readonly #byUser: Collection<Credential>;

  constructor(records: Records) {
    this.#records = records;
    this.#byHash = new Collection(records, 'credential', Credential);
    this.#byUser = new Collection(records, 'credential-by-user', Credential);
  }

  /** Undefined unless it is valid now. */
  async find(hash: string): Promise<Credential | undefined> {
    const found = await this.#byHash.get(hash);
    if (!found || isExpired(found)) return undefined;
    return found.parent && !(await this.find(found.parent)) ? undefined : found;
  }

  async keep(hash: string, credential: Credential): Promise<void> {
    const earlier = await this.#of(credential.user, credential.kind);
    const live = earlier.filter((each) => !isExpired(each));
    const surplus = live.slice(0, 1 - MAX_OF_A_KIND);
    if (surplus.length > 0 && credential.kind === 'token') {
      throw new UsageError(`A user can have ${MAX_OF_A_KIND} tokens. Revoke one first.`);
    }
    await this.#records.write(this.#changes(hash, credential, credential));
    await this.#end([...earlier.filter(isExpired), ...surplus]);
  }

  /** Of several callers, exactly one gets true. */
  async take(hash: string): Promise<boolean> {
    const found = await this.#byHash.get(hash);
    if (!found) return false;
    const expected = await this.#records.get('credential', hash);
    const changes = this.#changes(hash, found, undefined).map((change) => ({ ...change, expected }));
    const isTaken = expected !== undefined && (await this.#records.write(changes));
    if (isTaken && found.kind !== 'code') await new Revocations(this.#records).note();
    return isTaken;
  }

  /** It ends by the time `latest`, whatever is asked for. */
  async issueToken(user: string, { label = '', days }: NewToken = {}, latest?: number): Promise<IssuedToken> {
    const token = TOKEN_PREFIX + randomToken();
    const created = Date.now();
    const expires = days ? Math.min(created + days * DAY_MS, latest ?? Number.POSITIVE_INFINITY) : latest;
    const credential = { kind: 'token', user, label, created, expires } as const;
    await this.keep(sha256(token), credential);
    return { ...shown({ ...credential, hash: sha256(token) }), token };
  }

  async tokensOf(user: string): Promise<Token[]> {
    return (await this.#of(user, 'token')).filter((each) => !isExpired(each)).map(shown);
  }

  async revokeToken(user: string, id: string): Promise<void> {
    const found = (await this.#of(user, 'token')).filter((each) => shown(each).id === id);
    if (found.length === 0) throw new ApiError('not_found', `${user} has no token with that id. List them to see.`);
    await this.#end(found);
  }

  async endAllOf(user: string): Promise<void> {
    for (const kind of Credential.shape.kind.options) await this.#end(await this.#of(user, kind));
  }

  /** Those of users who do not come back would stay for ever. */
  async endExpired(): Promise<void> {
    for await (const { key, value } of this.#byHash.all()) {
      if (isExpired(value)) await this.#records.write(this.#changes(key, value, undefined));
    }
  }

  /** Oldest first. */
  async #of(user: string, kind: Credential['kind']): Promise<Hashed[]> {
    const prefix = `${user}/${kind}/`;
    const rows = await this.#byUser.list({ prefix, limit: 10 * MAX_OF_A_KIND });
    const found = rows.map(({ key, value }) => ({ ...value, hash: key.slice(prefix.length) }));
    return found.sort((one, other) => one.created - other.created);
  }

  async #end(all: Hashed[]): Promise<void> {
    if (all.length === 0) return;
    await this.#records.write(all.flatMap((each) => this.#changes(each.hash, each, undefined)));
    await new Revocations(this.#records).note();
  }

  #changes(hash: string, { user, kind }: Credential, value: Credential | undefined) {
    return [this.#byHash.change(hash, value), this.#byUser.change(`${user}/${kind}/${hash}`, value)];
  }
}

type Hashed = Credential & { hash: string };

export function randomToken(): string {
  return randomBytes(32).toString('base64url');
}

function isExpired({ expires = Number.POSITIVE_INFINITY }: Credential): boolean {
  return expires <= Date.now();
}

function shown({ hash, label = '', created, expires }: Hashed): Token {
  const until = expires === undefined ? undefined : new Date(expires).toISOString();
  return { id: hash.slice(0, 12), label, created: new Date(created).toISOString(), expires: until };
}
