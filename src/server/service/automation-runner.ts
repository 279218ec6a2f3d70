// Runs an automation's conversations as any others on this server: in its queue, where the console shows them.
import { join } from 'node:path';
import type { Flags } from '../../api/setup.js';
import type { Definition } from '../../automation/definition/file.js';
import type { Author, Changes, Runner } from '../../automation/runner.js';
import { override } from '../../choices/choices.js';
import { choose } from '../../choices/option.js';
import { type Choices, OPTIONS } from '../../choices/options.js';
import type { UserMessage } from '../../choices/text-file.js';
import { checkApart } from '../../conversation/attempts/check.js';
import type { Home } from '../../conversation/home.js';
import { GloveboxError, UsageError } from '../../host/errors.js';
import type { Environment } from '../../host/folders.js';
import { ApiError } from '../errors.js';
import { notAMember } from '../team/quotas.js';
import type { Service } from './service.js';
import { REQUESTABLE } from './settings/requested.js';

/** In the operator's own file these mean what they do in `glovebox run`, which a request cannot ask for. */
const isOperators = (name: string) =>
  name === 'git-remote' || name === 'image' || !REQUESTABLE.some((flag) => flag.name === name);

export class ServerRunner implements Runner {
  readonly home: Home;
  readonly now = () => Date.now();
  readonly #service: Service;

  constructor(service: Service) {
    this.home = service.home;
    this.#service = service;
  }

  /** A member's projects all lie directly in their own folder. */
  async clones({ owner }: Author): Promise<string> {
    const { projects, rules } = await this.#service.desks.of(owner);
    return rules ? projects.top : join(projects.top, 'glovebox-clones');
  }

  async check(file: Definition, author: Author): Promise<void> {
    const { assembly } = await this.#service.desks.of(author.owner);
    await this.#checkBranch(file, author);
    for (const [name, value] of Object.entries(split(file, author).settings)) {
      try {
        assembly.read({ [name]: value });
      } catch (error) {
        throw error instanceof GloveboxError ? new UsageError(`${file.at(name)} ${error.message}`) : error;
      }
    }
  }

  async choices(file: Definition, author: Author): Promise<Choices> {
    const { settings, granted } = split(file, author);
    const { assembly } = await this.#service.desks.of(author.owner);
    return override(assembly.forNew(settings), granted);
  }

  /** A file that came through the API never reads the server's variables. */
  async secret(name: string, { folder, owner }: Author): Promise<string | undefined> {
    const { secrets } = (await this.#service.desks.of(owner)).vault;
    if (Object.hasOwn(secrets, name)) return secrets[name];
    return folder ? this.#service.options.env[name] : undefined;
  }

  /** The operator's tokens serve only the operator's automations. */
  async forgeEnvironment({ owner, folder }: Author): Promise<Environment> {
    const { user, assembly } = await this.#service.desks.of(owner);
    if (user.role === 'viewer') throw notAMember(user);
    const env = assembly.environment([]);
    if (folder || !owner) return env;
    return Object.fromEntries(Object.entries(env).filter(([name]) => !/TOKEN|^GITHUB_APP_/.test(name)));
  }

  async start(file: Definition, author: Author, { workspace, mode, budget }: Changes): Promise<string> {
    const { settings, granted } = split(file, author);
    await this.#checkBranch(file, author);
    if (file.attempts) {
      const { assembly } = await this.#service.desks.of(author.owner);
      checkApart(await assembly.options(await this.choices(file, author)));
    }
    const changes = { ...(workspace && { workspace }), ...(mode && { mode }), ...budgetFlag(budget) };
    return this.#service.steering.start({ settings: { ...settings, ...changes } }, { owner: author.owner, granted });
  }

  async send(id: string, { text, images = [] }: UserMessage, budget: number | undefined): Promise<void> {
    const { steering } = this.#service;
    if (budget) await steering.configure(id, budgetFlag(budget));
    await steering.send(id, { text, images: images.map((bytes) => Buffer.from(bytes).toString('base64')), run: false });
  }

  run(id: string, { isSequel }: { isSequel: boolean }): Promise<void> {
    return this.#service.steering.run(id, {}, { isSequel });
  }

  stop(id: string): Promise<void> {
    return this.#service.steering.stop(id);
  }

  async isBusy(id: string): Promise<boolean> {
    return ['queued', 'running'].includes((await this.#service.catalog.find(id)).status);
  }

  close(id: string): Promise<void> {
    return this.#service.steering.close(id);
  }

  apply(id: string): Promise<unknown> {
    return this.#service.past.apply(id, {});
  }

  isPassing(error: unknown): boolean {
    return error instanceof ApiError && ['conflict', 'rate_limited', 'over_quota', 'unavailable'].includes(error.code);
  }

  logUrl(id: string): string | undefined {
    const origin = this.#service.options.publicUrl ?? this.#service.automations.origin;
    return origin && `${origin}/c/${id}`;
  }

  redact(text: string): string {
    return this.#service.redact(text);
  }

  report = (error: unknown): void => this.#service.reportFault(error);

  /** A branch is written into the workspace's repository, whatever the mode. */
  async #checkBranch({ branch, flags }: Definition, { owner }: Author): Promise<void> {
    const { projects, rules } = await this.#service.desks.of(owner);
    if (branch && rules) projects.resolve(String(flags.workspace ?? '.'));
  }
}

function budgetFlag(budget: number | undefined): Flags {
  return budget ? { 'max-budget': budget.toFixed(6) } : {};
}

/** `settings` pass the checks of any request. `granted` are the operator's own choices. */
function split({ flags }: Definition, { folder }: Author): { settings: Flags; granted: Choices } {
  const settings = { ...flags };
  const granted: Choices = {};
  for (const option of OPTIONS.filter(({ name }) => folder && isOperators(name))) {
    for (const text of [flags[option.name] ?? []].flat()) choose(granted, option, String(text), option.name);
    delete settings[option.name];
  }
  return { settings, granted };
}
