// The way in to one server.
import type * as Api from '../api/setup.js';
import { Automations } from './automations.js';
import { Conversations } from './conversations.js';
import { Sandboxes } from './sandboxes.js';
import { Team } from './team.js';
import { type ClientOptions, Transport } from './transport.js';

export class Client {
  readonly automations: Automations;
  readonly conversations: Conversations;
  readonly sandboxes: Sandboxes;
  readonly team: Team;
  readonly #http: Transport;

  constructor(options: ClientOptions) {
    this.#http = new Transport(options);
    this.automations = new Automations(this.#http);
    this.conversations = new Conversations(this.#http);
    this.sandboxes = new Sandboxes(this.#http);
    this.team = new Team(this.#http);
  }

  /**
   * Trades the code of a sign-in link, which is `URL/#code=CODE`, for a token that lasts 30 days. A code works once.
   * The server's own token will do as a code.
   */
  static signIn({ url, code }: { url: string; code: string }): Promise<Api.Session> {
    return new Transport({ url, token: code }).json('POST', '/session');
  }

  /** Ends the token that `signIn` gave. */
  async signOut(): Promise<void> {
    await this.#http.request('DELETE', '/session');
  }

  /** For another device. */
  signInLink(): Promise<Api.SignInLink> {
    return this.#http.json('POST', '/sign-in-links');
  }

  info(): Promise<Api.ServerInfo> {
    return this.#http.json('GET', '/server');
  }

  /** The folders in one folder of the projects, by default the top one. */
  folders(path?: string): Promise<Api.Folders> {
    return this.#http.json('GET', '/projects', { query: { path } });
  }

  /** Makes an empty folder in the projects. */
  makeFolder(path: string): Promise<{ path: string }> {
    return this.#http.json('POST', '/projects', { body: { path } });
  }

  /** Resolves when the clone is whole. */
  clone(body: Api.Clone, signal?: AbortSignal): Promise<{ path: string }> {
    return this.#http.json('POST', '/projects/clone', { body, signal });
  }

  /** Sends the model one short request. */
  testModel(body: Api.ModelTest): Promise<Api.TestResult> {
    return this.#http.json('POST', '/models/test', { body });
  }

  settings(): Promise<Api.Stored> {
    return this.#http.json('GET', '/settings');
  }

  /** Replaces them all. */
  setDefaults(defaults: Api.Flags): Promise<Api.Stored> {
    return this.#http.json('PUT', '/settings/defaults', { body: defaults });
  }

  setKey(body: Api.NewKey): Promise<Api.Stored> {
    return this.#http.json('PUT', '/settings/keys', { body });
  }

  deleteKey(query: Api.Account): Promise<Api.Stored> {
    return this.#http.json('DELETE', '/settings/keys', { query });
  }

  /** A conversation gets it through the setting `secret`. Null removes it, here and below. */
  setSecret(name: string, value: string | null): Promise<Api.Stored> {
    return this.#set('secrets', name, value === null ? null : { value });
  }

  setMcpServer(name: string, server: Api.McpServer | null): Promise<Api.Stored> {
    return this.#set('mcp-servers', name, server);
  }

  setSkill(name: string, skill: Api.Skill | null): Promise<Api.Stored> {
    return this.#set('skills', name, skill);
  }

  /** Frees the space of sandboxes that have been idle that long, by default 7 days. History stays. */
  async gc(body: { idleSeconds?: number; dryRun?: boolean } = {}): Promise<Api.Reclaimed[]> {
    return (await this.#http.json<{ reclaimed: Api.Reclaimed[] }>('POST', '/gc', { body })).reclaimed;
  }

  #set(kind: string, name: string, body: object | null): Promise<Api.Stored> {
    const path = `/settings/${kind}/${encodeURIComponent(name)}`;
    return body ? this.#http.json('PUT', path, { body }) : this.#http.json('DELETE', path);
  }
}
