// The server's automations: who may touch which, and the engine that runs them.
import type * as Api from '../../api/automations.js';
import { Book, NoSuchAutomation } from '../../automation/book.js';
import { Engine } from '../../automation/engine.js';
import { type Receipt, receive } from '../../automation/intake/webhooks.js';
import type { Standing } from '../../automation/record.js';
import { Registry } from '../../automation/registry.js';
import type { Runner } from '../../automation/runner.js';
import { BadDelivery, type Delivery } from '../../forge/forge.js';
import { messageOf } from '../../host/errors.js';
import { shorten } from '../../host/text.js';
import { ApiError } from '../errors.js';
import type { Right, Thing } from '../team/owners.js';
import { OPERATOR } from '../team/users.js';
import type { Caller } from './access.js';
import { ServerRunner } from './automation-runner.js';
import type { Service } from './service.js';

function thingOf({ name, owner = OPERATOR.name }: Standing): Thing {
  return { kind: 'automation', name, owner };
}

export class Automations {
  readonly registry: Registry;
  readonly engine: Engine;
  /** Where this server listens, for links. */
  origin: string | undefined;
  readonly #service: Service;
  readonly #book: Book;
  readonly #runner: Runner;

  constructor(service: Service) {
    this.#service = service;
    this.#book = new Book(service.home.store.records);
    this.#runner = new ServerRunner(service);
    this.registry = new Registry(this.#book, this.#runner);
    this.engine = new Engine(this.#book, this.#runner);
  }

  start(origin: string): void {
    this.origin = origin;
    // Its clones and conversations need sandboxes, so among replicas it is the workers'.
    if (this.#service.options.role !== 'server') this.engine.start();
  }

  /** Gives its name. One that is not there gets the same answer as one that is not theirs to see. */
  async admit(caller: Caller, need: Right, given: string): Promise<string> {
    const standing = await this.#book.standings.get(given.toLowerCase());
    if (!standing) throw new ApiError('not_found', `There is no automation "${shorten(given, 40)}".`);
    await this.#service.access.authorize(caller, need, thingOf(standing));
    return standing.name;
  }

  async thing(name: string): Promise<Thing> {
    return thingOf(await this.#book.standing(name));
  }

  /** Its shares go with it. */
  async remove(name: string): Promise<void> {
    const thing = await this.thing(name);
    await this.registry.remove(name);
    await this.#service.access.owners.forget(thing);
  }

  async list({ user }: Caller): Promise<Api.Automation[]> {
    const shown: Api.Automation[] = [];
    for await (const { value } of this.#book.standings.all()) {
      if (await this.#service.access.may(user, 'read', thingOf(value))) shown.push(await this.registry.describe(value));
    }
    return shown;
  }

  async get(name: string): Promise<Api.Automation> {
    return this.registry.describe(await this.#book.standing(name));
  }

  async create({ user }: Caller, source: string): Promise<Api.Automation> {
    const name = await this.registry.add(source, { owner: user.name === OPERATOR.name ? undefined : user.name });
    this.engine.wake();
    return this.get(name);
  }

  async run(name: string, options: Api.RunNow): Promise<Api.AutomationRun> {
    const run = await this.registry.queue(name, options);
    this.engine.wake();
    return this.registry.shown(run, await this.#book.standing(name));
  }

  /** The sender may be anybody, so the cause of any other failure goes only to the operator. */
  async receive(name: string, delivery: Delivery): Promise<Receipt> {
    try {
      const receipt = await receive(this.#book, this.#runner, name, delivery);
      this.engine.wake();
      return receipt;
    } catch (error) {
      if (error instanceof BadDelivery) throw error;
      if (error instanceof NoSuchAutomation) throw new ApiError('not_found', 'No automation takes webhooks here.');
      const text = `A webhook for ${shorten(name, 64)} was not taken: ${messageOf(error)}`;
      this.#service.options.report(this.#service.redact(text));
      throw new ApiError('unavailable', "It was not taken. The server's output has the cause. Send it again later.");
    }
  }
}
