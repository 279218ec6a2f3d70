// All that the server can do, with no HTTP in it. A protocol is a set of thin routes over this.

import { join } from 'node:path';
import type { ConversationPage, ListFrame, ListQuery } from '../../api/conversations.js';
import type { Flags, Stored } from '../../api/setup.js';
import { Home } from '../../conversation/home.js';
import { explanationOf } from '../../host/errors.js';
import { ownVersion } from '../../host/version.js';
import { parseBaseUrl } from '../../model/options.js';
import { parseModelName } from '../../model/providers.js';
import { asApiError } from '../errors.js';
import { Monitor } from '../operations/monitor.js';
import type { ServerOptions } from '../options.js';
import { Previews } from '../previews/previews.js';
import { Replica } from '../replicas/replica.js';
import { Desks } from '../team/desks.js';
import { Evictions } from '../team/evictions.js';
import { Keyring } from '../team/keyring.js';
import { Quotas } from '../team/quotas.js';
import { Sealed } from '../team/sealed.js';
import { Access, type Caller, type Need } from './access.js';
import { Automations } from './automations.js';
import { Catalog, noConversation } from './catalog.js';
import { Feeds } from './feeds/feed.js';
import { ListFeed } from './feeds/list-feed.js';
import { Attempts } from './runs/attempts.js';
import { Held } from './runs/held.js';
import { Jobs } from './runs/jobs.js';
import { Mail } from './runs/mail.js';
import { Runs } from './runs/runs.js';
import { Steering } from './runs/steering.js';
import { hideKeys, importSettings } from './settings/vault.js';
import { Files } from './workspace/files.js';
import { Past } from './workspace/past.js';
import { Projects } from './workspace/projects.js';
import { Terminals } from './workspace/terminals.js';

const SWEEP_EVERY_MS = 500;
/** A replica that only serves keeps no conversation from the workers. */
const SERVER_IDLE_SECONDS = 1;

export class Service {
  readonly options: ServerOptions;
  readonly version = ownVersion();
  readonly home: Home;
  readonly access: Access;
  readonly sealed: Sealed;
  /** All of them. A user's own are on their desk. */
  readonly projects: Projects;
  readonly desks: Desks;
  readonly quotas: Quotas;
  readonly held: Held;
  readonly catalog: Catalog;
  readonly feeds: Feeds;
  readonly listFeed: ListFeed;
  readonly steering: Steering;
  readonly attempts: Attempts;
  readonly files: Files;
  readonly past: Past;
  readonly terminals: Terminals;
  readonly previews: Previews;
  readonly automations: Automations;
  readonly evictions: Evictions;
  readonly monitor: Monitor;
  /** Set once it has joined the others that share its PostgreSQL. */
  replica: Replica | undefined;
  readonly #jobs: Jobs;
  readonly #mail: Mail;
  readonly #runs: Runs;
  #sweeping: Promise<void> = Promise.resolve();
  #timer: NodeJS.Timeout | undefined;
  #isClosed = false;

  static async open(given: ServerOptions): Promise<Service> {
    const { GLOVEBOX_TOKEN: token, GLOVEBOX_SECRET_KEY: _, GLOVEBOX_OIDC_CLIENT_SECRET: __, ...env } = given.env;
    const home = await Home.open({ env });
    try {
      const service = new Service({ ...given, env }, home, token, new Keyring(given.env));
      const folder = join(home.folder, 'server');
      await service.access.importSessions(folder);
      await importSettings(service.sealed, folder);
      await service.desks.belongings.importFiles(env);
      await service.#jobs.importFiles(folder);
      if (!home.store.shared) await service.#runs.inherit();
      // A wrong key is told now, and not at the first request.
      await service.desks.of();
      await service.monitor.startTraces();
      return service;
    } catch (error) {
      await home.close();
      throw error;
    }
  }

  private constructor(options: ServerOptions, home: Home, token: string | undefined, keyring: Keyring) {
    const folder = join(home.folder, 'server');
    const onChange = (id: string) => this.#changed(id);
    const { store } = home;
    const projects = Projects.at(options.projects, options.env);
    const access = new Access(store.records, folder, token);
    const sealed = new Sealed(store.records, keyring);
    const desks = new Desks({ options, store, folder, access, sealed, projects });
    const quotas = new Quotas({
      records: store.records,
      desks,
      onFault: this.reportFault,
      isBusy: async (id) => ['running', 'queued'].includes((await this.catalog.summary(id))?.status ?? ''),
      stop: (id) => this.steering.stop(id),
    });
    const held = new Held({
      home,
      desks,
      onClose: (id) => {
        this.monitor.closed(id);
        onChange(id);
      },
      lendsSandboxes: options.role !== 'server',
      onOpen: async (conversation) => {
        conversation.on('delta', (delta) => this.feeds.delta(conversation.id, delta));
        conversation.on('event', (event) => {
          this.attempts.noteCost(conversation);
          quotas.note(event);
          this.monitor.event(event);
          this.feeds.event(event);
          this.listFeed.changed(conversation.id);
        });
        conversation.on('child', (event) => this.feeds.event(event));
        conversation.on('childDelta', ({ conversation: child, ...delta }) => this.feeds.delta(child, delta));
        await this.#mail.passOver(conversation.id);
        onChange(conversation.id);
      },
    });
    this.#jobs = new Jobs(home.store);
    this.#mail = new Mail(home, held);
    const runs = new Runs({
      home,
      held,
      jobs: this.#jobs,
      mail: this.#mail,
      concurrency: options.concurrency,
      onChange,
      configure: (id, changes) => this.steering.apply(id, changes),
      prepare: async (conversation, isSequel) => {
        await quotas.checkSpending(await desks.ownerOf(conversation.id));
        await this.attempts.prepare(conversation, isSequel);
      },
      redact: (text) => this.redact(text),
      onFault: this.reportFault,
    });
    const catalog = new Catalog(home, held, runs);
    this.options = options;
    this.home = home;
    this.access = access;
    this.sealed = sealed;
    this.projects = projects;
    this.desks = desks;
    this.quotas = quotas;
    this.held = held;
    this.#runs = runs;
    this.catalog = catalog;
    this.feeds = new Feeds(home.store, async (id) => (await catalog.summary(id)) && catalog.detail(id));
    this.listFeed = new ListFeed((id) => catalog.summary(id));
    this.steering = new Steering({ home, held, runs, desks, quotas, onChange });
    this.attempts = new Attempts({ home, held, runs, catalog, steering: this.steering, desks, quotas });
    this.files = new Files(home, held, desks);
    this.terminals = new Terminals(held);
    this.previews = new Previews({
      options,
      held,
      access: this.access,
      onFault: this.reportFault,
      onLink: async (label) => this.replica?.previews.put(label, this.replica.address),
    });
    this.past = new Past({ home, held, runs, steering: this.steering, desks, quotas, access, onChange });
    this.monitor = new Monitor(this, () => runs.load);
    this.automations = new Automations(this);
    this.evictions = new Evictions({ access, desks, held, steering: this.steering, onFault: this.reportFault });
  }

  /** On PostgreSQL, becomes one of its replicas, at that address. */
  async join(address: string): Promise<void> {
    const { options, home, held, feeds } = this;
    const { shared } = home.store;
    if (!shared) return;
    const parts = {
      options,
      home,
      shared,
      held,
      feeds,
      runs: this.#runs,
      jobs: this.#jobs,
      onFault: this.reportFault,
      projects: this.projects.top,
      token: this.access.token,
      onGap: () => this.#lookElsewhere(),
      onChange: (id: string) => {
        this.#changed(id);
        this.attempts.noteFarCost(id).catch(this.reportFault);
      },
    };
    this.replica = await Replica.join(parts, address);
    this.#runs.peers = this.replica;
    feeds.far = this.replica.deltas;
    await this.replica.begin();
  }

  /** Carries on the runs from before a restart. */
  begin(): void {
    this.#sweeping = this.#sweep()
      .catch(this.reportFault)
      .then(() => {
        if (!this.#isClosed) this.#timer = setTimeout(() => this.begin(), SWEEP_EVERY_MS);
      });
  }

  /** The one check before anything is done for a caller. Gives the whole id of the conversation, if one is named. */
  async admit(caller: Caller, need: Need, given?: string): Promise<string> {
    await this.access.authorize(caller, need);
    if (given === undefined) return '';
    const conversation = await this.catalog.find(given);
    if (caller.user.role === 'admin') return conversation.id;
    await this.access.authorize(caller, need, await this.desks.thingOf(conversation.id)).catch((error: unknown) => {
      // In the words for one that does not exist, which give away no more of the id.
      throw asApiError(error).code === 'not_found' ? noConversation(given) : error;
    });
    return conversation.id;
  }

  /** Those that the caller may read. */
  async list(caller: Caller, query: ListQuery): Promise<ConversationPage> {
    if (caller.user.role === 'admin') return this.catalog.list(query);
    if (query.parent !== undefined) {
      return this.catalog.list({ ...query, parent: await this.admit(caller, 'read', query.parent) });
    }
    const reached = await this.access.owners.reachedBy(caller.user.name, 'conversation');
    return this.catalog.list(query, new Set(reached.keys()));
  }

  watchList({ user }: Caller, signal: AbortSignal): AsyncGenerator<ListFrame[]> {
    return this.listFeed.watch(signal, (name) => this.access.may(user, 'read', { kind: 'conversation', name }));
  }

  async setDefaults({ user }: Caller, defaults: Flags): Promise<Stored> {
    const { assembly, vault } = await this.desks.of(user.name);
    const { model, baseUrl, fallbackBaseUrl } = assembly.read(defaults);
    if (model) parseModelName(model);
    for (const url of [baseUrl, fallbackBaseUrl]) if (url) parseBaseUrl('The model', url);
    return vault.change(() => ({ defaults }));
  }

  /** Every error and every line of the server's own output passes here. */
  redact(text: string): string {
    const { env } = this.options;
    const keys = Object.keys(env).filter((name) => /_(KEY|TOKEN|DATABASE_URL)$/.test(name));
    const others = [this.access.token, this.options.metricsToken, ...keys.map((name) => env[name])];
    return this.desks.lastVault?.redact(text, others) ?? hideKeys(text, others);
  }

  reportFault = (error: unknown): void => {
    const text = explanationOf(error) ?? (error instanceof Error ? (error.stack ?? error.message) : String(error));
    this.monitor.metrics.faults.inc();
    this.options.report(this.redact(text));
  };

  async close(): Promise<void> {
    this.#isClosed = true;
    clearTimeout(this.#timer);
    this.previews.close();
    await this.automations.engine.close();
    await this.#runs.close();
    await this.#sweeping;
    await this.evictions.close();
    await this.held.closeAll();
    await this.replica?.leave();
    await this.quotas.settled();
    await this.monitor.close();
    await this.desks.close();
    await this.home.close();
  }

  #changed(id: string): void {
    this.feeds.changed(id);
    this.listFeed.changed(id);
  }

  async #lookElsewhere(): Promise<void> {
    for (const id of await this.catalog.changedElsewhere(this.feeds.watched, this.listFeed.isWatched))
      this.#changed(id);
  }

  async #sweep(): Promise<void> {
    const { held, options } = this;
    const idleSeconds = options.role === 'server' ? SERVER_IDLE_SECONDS : options.idleSeconds;
    await this.access.endLapsed();
    await this.#runs.sweep();
    await this.#mail.sweep(this.#runs, this.reportFault);
    // Replicas tell each other instead.
    if (!this.replica) await this.#lookElsewhere();
    for (const id of held.broken) {
      held
        .inTurn(id, async () => held.get(id)?.isBroken && !this.#runs.stateOf(id) && held.close(id))
        .catch(this.reportFault);
    }
    for (const id of held.overdue(idleSeconds)) {
      const isStillIdle = () => held.overdue(idleSeconds).includes(id) && !this.#runs.stateOf(id);
      held.inTurn(id, async () => isStillIdle() && held.close(id)).catch(this.reportFault);
    }
  }
}
