// Who is calling, and what they may do. Every route and socket passes `identify` and then `authorize`.
import { timingSafeEqual } from 'node:crypto';
import { setMaxListeners } from 'node:events';
import { rmSync } from 'node:fs';
import { join } from 'node:path';
import * as z from 'zod';
import type { Session, SignInLink } from '../../api/setup.js';
import type { IssuedToken, NewToken, User } from '../../api/team.js';
import { UsageError } from '../../host/errors.js';
import { sha256 } from '../../host/hash.js';
import { shorten } from '../../host/text.js';
import { writePrivateFile } from '../../host/whole-files.js';
import type { Records } from '../../store/records.js';
import { ApiError } from '../errors.js';
import { Audit } from '../team/audit.js';
import { DAY_MS, randomToken, TOKEN_PREFIX } from '../team/credentials.js';
import { covers, Owners, type Right, rightOf, type Thing } from '../team/owners.js';
import { Revocations } from '../team/revocations.js';
import { OPERATOR, Users, type Vouched } from '../team/users.js';
import { readState, readText } from './state-file.js';

const LASTS_MS = { code: DAY_MS, session: 30 * DAY_MS };
/** No guessing finds a random token of this length. */
export const STRONG_TOKEN_LENGTH = 32;

export interface Caller {
  user: User;
  /** `code` is that of a sign-in link. */
  by: 'token' | 'session' | 'code';
  /** The hash of what they showed. */
  key: string;
  /** Fires when they sign out, or lose their token, their role or a share. It ends their streams and sockets. */
  signedOut: AbortSignal;
}

/**
 * Every role may `read`. Members may also `steer`, and `own` is for what only a thing's owner may do. With a thing, each
 * of the three needs that right to it. `manage` is for admins.
 */
export type Need = 'sign-in' | Right | 'manage';

/** What is open for one token. */
interface Presence {
  user: User;
  expires: number;
  ending: AbortController;
  /** What it was let into by a share, which can be taken back. */
  visits: Map<string, { thing: Thing; need: Right }>;
}

export class Access {
  readonly token: string;
  /** Where the operator finds it. */
  readonly tokenSource: string;
  readonly users: Users;
  readonly owners: Owners;
  readonly audit: Audit;
  /** Each is told when somebody may have lost a right. */
  readonly onRevocation = new Set<() => void>();
  readonly #revocations: Revocations;
  readonly #present = new Map<string, Presence>();
  #revocationsSeen = 0;

  constructor(records: Records, folder: string, given: string | undefined) {
    const file = join(folder, 'token');
    if (!given && !readText(file)?.trim()) writePrivateFile(file, `${randomToken()}\n`);
    this.token = (given || readText(file) || '').trim();
    this.tokenSource = given ? 'GLOVEBOX_TOKEN' : file;
    if (!/^[!-~]{1,1024}$/.test(this.token)) {
      throw new UsageError(`The token in ${this.tokenSource} must be 1 to 1,024 ASCII characters, with no space.`);
    }
    this.users = new Users(records);
    this.owners = new Owners(records, this.users);
    this.audit = new Audit(records);
    this.#revocations = new Revocations(records);
  }

  /** Earlier releases kept the sessions in a file: by each one's hash, the time at which it ends. */
  async importSessions(folder: string): Promise<void> {
    const file = join(folder, 'sessions.json');
    for (const [hash, expires] of Object.entries(readState(file, z.record(z.string(), z.number())) ?? {})) {
      const created = expires - LASTS_MS.session;
      await this.users.credentials.keep(hash, { kind: 'session', user: OPERATOR.name, created, expires });
    }
    rmSync(file, { force: true });
  }

  async identify(shown: string | undefined): Promise<Caller | undefined> {
    if (!shown) return undefined;
    const isPersonal = shown.startsWith(TOKEN_PREFIX) && this.#hash(shown) !== this.#hash(this.token);
    const key = isPersonal ? sha256(shown) : this.#hash(shown);
    const seen = this.#revocationsSeen;
    const found = await this.#lookUp(key);
    if (!found) return undefined;
    // It may have been revoked while it was being read, after the others were looked at.
    if (seen !== this.#revocationsSeen) this.#revocationsSeen = -1;
    const { user, by, expires } = found;
    if (this.#present.get(key)?.user.role !== user.role) this.#end(key);
    const presence = this.#present.get(key) ?? { user, expires, ending: new AbortController(), visits: new Map() };
    setMaxListeners(0, presence.ending.signal);
    if (by !== 'code') this.#present.set(key, presence);
    return { user, by, key, signedOut: presence.ending.signal };
  }

  /** A thing that they may not even read is said not to exist. A code only signs in. */
  async authorize(caller: Caller, need: Need, thing?: Thing): Promise<void> {
    const { role, name } = caller.user;
    if (need === 'sign-in') return;
    if (caller.by === 'code') {
      throw new ApiError('unauthorized', 'The code of a sign-in link is not a token. Trade it at POST /v1/session.');
    }
    if (role === 'admin') return;
    if (need === 'manage') throw new ApiError('forbidden', 'Only an admin may do that. Ask one.');
    if (role === 'viewer' && need !== 'read') {
      throw new ApiError('forbidden', 'A viewer can only read. Ask an admin to make you a member.');
    }
    if (!thing) return;
    const seen = this.#revocationsSeen;
    const sharing = await this.owners.of(thing);
    const right = rightOf(caller.user, sharing);
    if (!right) throw new ApiError('not_found', `There is no ${thing.kind} "${shorten(thing.name, 40)}".`);
    if (!covers(right, need)) {
      throw new ApiError('forbidden', `This ${thing.kind} is not shared with you for that. Ask ${sharing.owner}.`);
    }
    if (sharing.owner === name) return;
    this.#present.get(caller.key)?.visits.set(`${need} ${thing.kind} ${thing.name}`, { thing, need });
    if (seen !== this.#revocationsSeen) this.#revocationsSeen = -1;
  }

  /** The same rule, for a list that skips what is not theirs to see. */
  async may(user: User, need: Right, thing: Thing): Promise<boolean> {
    return user.role === 'admin' || covers(rightOf(user, await this.owners.of(thing)), need);
  }

  /** The code is in the fragment, which a browser sends to no server and so to no log. Default: for the operator. */
  async signInLink(origin: string, caller?: Caller): Promise<SignInLink> {
    const { token, expires } = await this.#issue('code', caller?.user ?? OPERATOR, await this.#parentOf(caller));
    return { url: `${origin}/#code=${token}`, expires };
  }

  /** For a user whom an identity provider vouches for. Send their browser to the link, which signs it in. */
  async vouchedLink(origin: string, vouched: Vouched): Promise<SignInLink> {
    const user = await this.users.vouch(vouched);
    await this.audit.write({ user: user.name, action: 'vouch', target: vouched.provider, detail: user.role });
    const { token, expires } = await this.#issue('code', user, undefined, 5 * 60_000);
    return { url: `${origin}/#code=${token}`, expires };
  }

  async signIn(caller: Caller): Promise<Session> {
    const parent = await this.#parentOf(caller);
    if (caller.by === 'code' && !(await this.users.credentials.take(caller.key))) throw notSignedIn();
    await this.audit.write({ user: caller.user.name, action: 'signIn', detail: `with a ${caller.by}` });
    return this.#issue('session', caller.user, parent);
  }

  /** A personal token that expires cannot be traded for one of the same user's that outlasts it. */
  async makeToken(caller: Caller, user: string, wanted: NewToken): Promise<IssuedToken> {
    const { credentials } = this.users;
    const parent = user === caller.user.name ? await this.#parentOf(caller) : undefined;
    return credentials.issueToken(user, wanted, parent ? (await credentials.find(parent))?.expires : undefined);
  }

  async signOut({ by, key, user }: Caller): Promise<void> {
    if (by !== 'session') return;
    await this.users.credentials.take(key);
    await this.audit.write({ user: user.name, action: 'signOut' });
    this.#end(key);
  }

  /** Ends what is still open for whoever has lost the right to it, here or through another process. */
  async endLapsed(): Promise<void> {
    for (const [key, { expires }] of this.#present) if (expires <= Date.now()) this.#end(key);
    const count = await this.#revocations.count();
    if (count === this.#revocationsSeen) return;
    this.#revocationsSeen = count;
    for (const listener of this.onRevocation) listener();
    try {
      for (const [key, presence] of this.#present) if (!(await this.#stillHolds(key, presence))) this.#end(key);
    } catch (error) {
      this.#revocationsSeen = -1;
      throw error;
    }
  }

  async #stillHolds(key: string, { user, visits }: Presence): Promise<boolean> {
    if ((await this.#lookUp(key))?.user.role !== user.role) return false;
    for (const { thing, need } of visits.values()) if (!(await this.may(user, need, thing))) return false;
    return true;
  }

  #end(key: string): void {
    this.#present.get(key)?.ending.abort();
    this.#present.delete(key);
  }

  async #lookUp(key: string): Promise<{ user: User; by: Caller['by']; expires: number } | undefined> {
    const never = Number.POSITIVE_INFINITY;
    if (timingSafeEqual(Buffer.from(key), Buffer.from(this.#hash(this.token)))) {
      return { user: OPERATOR, by: 'token', expires: never };
    }
    const credential = await this.users.credentials.find(key);
    const user = credential && (await this.users.get(credential.user));
    return user && { user, by: credential.kind, expires: credential.expires ?? never };
  }

  /** What is traded for a personal token ends with it. */
  async #parentOf(caller: Caller | undefined): Promise<string | undefined> {
    if (!caller || caller.key === this.#hash(this.token)) return undefined;
    const credential = await this.users.credentials.find(caller.key);
    if (!credential) throw notSignedIn();
    return credential.kind === 'token' ? caller.key : credential.parent;
  }

  /** The server's token goes into it, so a new one ends every session. */
  #hash(shown: string): string {
    return sha256(`${this.token}\n${shown}`);
  }

  async #issue(kind: 'code' | 'session', user: User, parent?: string, lasts = LASTS_MS[kind]): Promise<Session> {
    // So that it is never taken for a personal token.
    const token = randomToken().replace(TOKEN_PREFIX, 'gbx-');
    const created = Date.now();
    const parentEnds = parent ? (await this.users.credentials.find(parent))?.expires : undefined;
    const expires = Math.min(created + lasts, parentEnds ?? Number.POSITIVE_INFINITY);
    await this.users.credentials.keep(this.#hash(token), { kind, user: user.name, created, expires, parent });
    return { token, expires: new Date(expires).toISOString() };
  }
}

export function notSignedIn(): ApiError {
  return new ApiError(
    'unauthorized',
    'The token is missing, wrong or used up. Send "Authorization: Bearer TOKEN", or open a new sign-in link.',
  );
}
