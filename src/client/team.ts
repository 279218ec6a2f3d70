// Users and their tokens, sharing, the policy, usage and the audit log.
import type * as Api from '../api/team.js';
import type { Query, Transport } from './transport.js';

/** By its id, its path or its name. */
export type Shareable = { conversation: string } | { project: string } | { secret: string } | { automation: string };

export class Team {
  readonly #http: Transport;

  constructor(http: Transport) {
    this.#http = http;
  }

  me(): Promise<Api.Me> {
    return this.#http.json('GET', '/me');
  }

  async users(): Promise<Api.ListedUser[]> {
    return (await this.#http.json<{ users: Api.ListedUser[] }>('GET', '/users')).users;
  }

  /** They have no token yet: see `makeToken`. */
  addUser(body: Api.NewUser): Promise<Api.User> {
    return this.#http.json('POST', '/users', { body });
  }

  setRole(user: string, role: Api.Role): Promise<Api.User> {
    return this.#http.json('PATCH', pathOf(user), { body: { role } });
  }

  async removeUser(user: string): Promise<void> {
    await this.#http.request('DELETE', pathOf(user));
  }

  /** Lets the next identity that signs in through a provider with this name become this user. */
  async linkUser(user: string): Promise<void> {
    await this.#http.request('POST', `${pathOf(user)}/link`);
  }

  /** Your own, here and below, unless an admin names a user. */
  async tokens(user?: string): Promise<Api.Token[]> {
    return (await this.#http.json<{ tokens: Api.Token[] }>('GET', `${pathOf(user)}/tokens`)).tokens;
  }

  makeToken(body: Api.NewToken = {}, user?: string): Promise<Api.IssuedToken> {
    return this.#http.json('POST', `${pathOf(user)}/tokens`, { body });
  }

  async revokeToken(id: string, user?: string): Promise<void> {
    await this.#http.request('DELETE', `${pathOf(user)}/tokens/${encodeURIComponent(id)}`);
  }

  sharing(thing: Shareable): Promise<Api.Sharing> {
    const { path, query } = placeOf(thing);
    return this.#http.json('GET', path, { query });
  }

  /** Replaces its shares. The user `*` is everyone. */
  share(thing: Shareable, shares: Api.Share[]): Promise<Api.Sharing> {
    const { path, query } = placeOf(thing);
    return this.#http.json('PUT', path, { query, body: { shares } });
  }

  policy(): Promise<Api.Policy> {
    return this.#http.json('GET', '/policy');
  }

  /** Replaces all of it. */
  setPolicy(policy: Api.Policy): Promise<Api.Policy> {
    return this.#http.json('PUT', '/policy', { body: policy });
  }

  usage(query: Api.UsageQuery = {}): Promise<Api.UsageReport> {
    return this.#http.json('GET', '/usage', { query });
  }

  audit(query: Api.AuditQuery = {}): Promise<Api.AuditPage> {
    return this.#http.json('GET', '/audit', { query });
  }
}

function pathOf(user: string | undefined): string {
  return user === undefined ? '/me' : `/users/${encodeURIComponent(user)}`;
}

function placeOf(thing: Shareable): { path: string; query?: Query } {
  if ('project' in thing) return { path: '/projects/sharing', query: { path: thing.project } };
  if ('automation' in thing) return { path: `/automations/${encodeURIComponent(thing.automation)}/sharing` };
  if ('secret' in thing) return { path: `/settings/secrets/${encodeURIComponent(thing.secret)}/sharing` };
  return { path: `/conversations/${encodeURIComponent(thing.conversation)}/sharing` };
}
