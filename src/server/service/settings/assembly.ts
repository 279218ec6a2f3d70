// Makes the SDK's options for a conversation: the operator's defaults, then the stored ones, then the request's.
// Each user has their own, with their folders, their vault and the policy that binds them.
import { mkdirSync } from 'node:fs';
import type { Flags } from '../../../api/setup.js';
import type { User } from '../../../api/team.js';
import { conversationOptions, modelSettingsFrom, usesModel } from '../../../choices/assemble.js';
import { fromSettings, override } from '../../../choices/choices.js';
import { DEMO_MODEL, startDemoModel } from '../../../choices/demo-model.js';
import type { Choices } from '../../../choices/options.js';
import { resolveParts } from '../../../conversation/parts.js';
import { type ConversationOptions, resolveSettings } from '../../../conversation/settings.js';
import type { ModelSettings, Settings } from '../../../events/settings.js';
import { UsageError } from '../../../host/errors.js';
import { contains, type Environment } from '../../../host/folders.js';
import { PRIVATE_HOSTS } from '../../../host/private-hosts.js';
import { isNamedAgent } from '../../../interop/acp/names.js';
import { Model } from '../../../model/model.js';
import { PROGRAM_FOLDERS } from '../../../sandbox/backends/bubblewrap/system.js';
import { parseGitRemote } from '../../../sandbox/egress/git-remote.js';
import { findRepository } from '../../../sandbox/git/repository.js';
import { parseVolume } from '../../../sandbox/mounts/volumes.js';
import { ApiError } from '../../errors.js';
import type { ServerOptions } from '../../options.js';
import { notAMember } from '../../team/quotas.js';
import type { Rules } from '../../team/rules.js';
import type { Projects } from '../workspace/projects.js';
import { type Belongings, BROUGHT_AGENT, keyAmong, withBelongings } from './belongings.js';
import type { Models } from './models.js';
import { requested, STORED } from './requested.js';
import { mcpServersIn, shelveSkills } from './stored.js';
import type { Vault } from './vault.js';

interface Parts {
  options: ServerOptions;
  projects: Projects;
  vault: Vault;
  models: Models;
  user: User;
  rules?: Rules;
  demo: DemoModel;
}

/** One for the whole server, started at its first use. */
export class DemoModel {
  #started: ReturnType<typeof startDemoModel> | undefined;

  async open(): Promise<Model> {
    this.#started ??= startDemoModel();
    return new Model(DEMO_MODEL, { baseUrl: (await this.#started).url, env: {} });
  }

  async close(): Promise<void> {
    await (await this.#started)?.[Symbol.asyncDispose]();
  }
}

/** Those of the operator and the admins, for a member. A default workspace is not passed on. */
export function defaultsOf({ choices }: ServerOptions, common: Vault, whole: Projects): Choices {
  const { workspace, ...stored } = common.contents.defaults;
  const { workspace: _, ...defaults } = override(choices, requested(stored, whole));
  return defaults;
}

export class Assembly {
  readonly #parts: Parts;

  constructor(parts: Parts) {
    this.#parts = parts;
  }

  get allowsUnsandboxed(): boolean {
    const { allowsUnsandboxed, choices } = this.#parts.options;
    return !this.#parts.rules && (allowsUnsandboxed || choices.sandbox === 'local');
  }

  read(flags: Flags): Choices {
    const choices = requested(flags, this.#parts.projects);
    // Whatever kubeconfig the server's account has is not there for requests to use.
    if (choices.sandbox === 'kubernetes' && this.#parts.options.choices.sandbox !== 'kubernetes') {
      throw new ApiError(
        'forbidden',
        'Only the operator can choose a cluster, with glovebox serve --sandbox kubernetes.',
      );
    }
    this.#checkSandbox(choices.sandbox);
    return choices;
  }

  forNew(flags: Flags): Choices {
    const { options, vault, projects, rules } = this.#parts;
    const base = rules ? rules.narrowed(rules.defaults) : options.choices;
    const sources = [base, this.read(vault.contents.defaults), this.read(flags)];
    return sources.reduce(override, { workspace: projects.usual });
  }

  forStored(earlier: Settings | undefined, changes: readonly Flags[]): Choices {
    if (!earlier) throw new ApiError('conflict', 'Its settings cannot be read. Resume it from the command line.');
    if (earlier.parent) throw new ApiError('conflict', `It is a sub-agent. Steer ${earlier.parent.conversation}.`);
    const hasAgent = isNamedAgent(earlier.agent) || earlier.agent === BROUGHT_AGENT;
    if (!hasAgent || !['patterns', 'patterns+model'].includes(earlier.analyzer.name)) {
      throw new ApiError('conflict', 'Its agent or analyzer is code that this server does not have.');
    }
    // An imported conversation brings no settings of its own.
    const own =
      earlier.model || earlier.agent !== 'codeact' ? fromSettings(earlier) : { ...this.forNew({}), mode: earlier.mode };
    const start = { ...own, workspace: earlier.workspace };
    if (earlier.agent === BROUGHT_AGENT) start.agent = 'codeact';
    const choices = changes.map((flags) => this.read(flags)).reduce(override, start);
    this.#checkSandbox(choices.sandbox ?? earlier.sandbox.name);
    return choices;
  }

  /** False once its user has lost their role, or the right to one of the folders. */
  keepsPlace({ workspace, mode, sandbox }: Pick<Settings, 'workspace' | 'mode' | 'sandbox'>): boolean {
    const { user, projects } = this.#parts;
    if (user.role !== 'member') return user.role === 'admin';
    try {
      projects.resolve(workspace, mode === 'mount' ? 'steer' : 'read');
      this.#checkVolumes(sandbox.volumes);
      return true;
    } catch (error) {
      if (error instanceof ApiError) return false;
      throw error;
    }
  }

  /** Whoever made the conversation, and whatever has become of its folders since. */
  checkPlace({
    workspace,
    mode,
    sandbox,
    network,
  }: Pick<Settings, 'workspace' | 'mode' | 'sandbox' | 'network'>): void {
    const { user, projects, rules } = this.#parts;
    if (user.role === 'viewer') throw notAMember(user);
    const need = mode === 'mount' ? 'steer' : 'read';
    projects.resolve(workspace, need);
    // The sandbox is also shown the repository that the workspace is a part of.
    const repository = rules && findRepository(workspace, projects.env);
    if (repository && 'top' in repository) {
      for (const folder of [repository.top, repository.common]) projects.projectAround(folder, need);
    }
    this.#checkVolumes(sandbox.volumes);
    this.#checkSandbox(sandbox.name);
    rules?.check({ sandbox, network });
    const shown = rules && PROGRAM_FOLDERS.find((folder) => contains(folder, projects.whole));
    if (shown && ['auto', 'bubblewrap'].includes(sandbox.name)) {
      const advice = 'Ask the operator to move them, for example to /srv.';
      throw new ApiError('forbidden', `This sandbox shows all of ${shown}, with everybody's projects. ${advice}`);
    }
  }

  /** For a sandbox with no conversation: checks it, and gives its settings within the policy's limits. */
  bare(place: Pick<Settings, 'workspace' | 'sandbox' | 'network'>): Settings['sandbox'] {
    const { rules } = this.#parts;
    if (!rules) return place.sandbox;
    this.checkPlace({ ...place, mode: 'mount' });
    const { iterations, budget, seconds, ...caps } = rules.caps(place);
    return { ...place.sandbox, ...caps };
  }

  model(choices: Choices, own?: Belongings): Model {
    if (choices.model) return this.#open(modelSettingsFrom(choices), own);
    throw new ApiError('model_not_ready', 'No model is set. Choose one in the settings, or try the demo.');
  }

  async options(choices: Choices, earlier?: Settings, own?: Belongings): Promise<ConversationOptions> {
    const { user, rules } = this.#parts;
    if (user.role === 'viewer') throw notAMember(user);
    const options = await this.#assemble(choices, earlier, own);
    if (!rules) return options;
    // Judged as they will be, since the earlier settings fill in whatever the choices leave out.
    const env = options.env ?? {};
    const settings = resolveSettings(options, resolveParts(options, earlier, env), earlier, env);
    this.checkPlace(settings);
    rules.checkMcpFiles(choices.mcpFiles);
    return this.#assemble({ ...choices, ...rules.caps(settings) }, earlier, own);
  }

  async #assemble(choices: Choices, earlier?: Settings, own?: Belongings): Promise<ConversationOptions> {
    const { projects, vault, models } = this.#parts;
    if (earlier?.agent === BROUGHT_AGENT && !own) {
      throw new ApiError(
        'conflict',
        'The agent that its client brought is not on this server. Start a new conversation.',
      );
    }
    const workspace = projects.resolve(choices.workspace ?? projects.usual, 'read');
    if (workspace === projects.usual) mkdirSync(workspace, { recursive: true });
    this.#checkVolumes(choices.volumes ?? []);
    const model = usesModel(choices) ? await this.#modelOrDemo(choices, own) : undefined;
    const secrets = this.secrets(choices.secrets ?? [], own);
    const opened = model ? [model] : [];
    const open = (settings: ModelSettings) => {
      const companion = this.#open(settings, own);
      opened.push(companion);
      return companion;
    };
    const env = this.environment(choices.gitRemotes ?? []);
    const stored =
      choices.model === DEMO_MODEL ? {} : { ...this.#parts.options.choices.mcpServers, ...mcpServersIn(vault) };
    const mcpServers = Object.keys(stored).length > 0 || earlier?.mcp?.servers.length ? stored : undefined;
    const options = conversationOptions({ ...choices, workspace }, model, { secrets, open });
    for (const each of opened) await models.checkPriced(each, own?.keys);
    return withBelongings({ ...options, mcpServers, keepsMcpServers: false, env }, own);
  }

  /** Only ever among the stored ones, and never in the server's environment. */
  secrets(names: readonly string[], own?: Belongings): Record<string, string> {
    const stored = new Map(Object.entries({ ...this.#parts.vault.secrets, ...own?.secrets }));
    const entries = names.map((name) => {
      const value = stored.get(name);
      if (value) return [name, value];
      // A value given in place of its name must not be repeated.
      const which = /^[A-Z_][A-Z\d_]{0,63}$/.test(name) ? `The secret ${name}` : 'A secret';
      throw new UsageError(`${which} is not stored on this server. Add it in the settings, and give only its name.`);
    });
    return Object.fromEntries(entries);
  }

  /** The host's, with the stored skills, and the stored tokens of these git remotes. */
  environment(gitRemotes: readonly string[]): Environment {
    const variables = gitRemotes.map((remote) => parseGitRemote(remote).variable);
    const names = variables.flatMap((name) => (name.startsWith(STORED) ? [name.slice(STORED.length)] : []));
    const tokens = Object.entries(this.secrets(names)).map(([name, value]) => [STORED + name, value]);
    const { options, vault, rules } = this.#parts;
    shelveSkills(vault);
    const skills = Object.keys(vault.skills).length > 0 && { GLOVEBOX_SKILLS: vault.skillsFolder };
    const guard = rules && { [PRIVATE_HOSTS]: rules.privateHosts.join(',') };
    return { ...options.env, ...Object.fromEntries(tokens), ...skills, ...guard };
  }

  #open(settings: ModelSettings, own: Belongings | undefined): Model {
    const timeoutSeconds = own?.timeoutSeconds ?? settings.timeoutSeconds;
    return this.#parts.models.open({ ...settings, timeoutSeconds }, keyAmong(own, settings));
  }

  async #modelOrDemo(choices: Choices, own: Belongings | undefined): Promise<Model> {
    return choices.model === DEMO_MODEL ? this.#parts.demo.open() : this.model(choices, own);
  }

  #checkVolumes(volumes: readonly string[]): void {
    const { options, projects, rules } = this.#parts;
    const defaults = ((rules?.defaults ?? options.choices).volumes ?? []).map(parseVolume);
    for (const { host, access } of volumes.map(parseVolume)) {
      const isDefault = defaults.some((each) => each.host === host && (!rules || each.access === access));
      if (!isDefault) projects.resolve(host, access === 'rw' ? 'steer' : 'read');
    }
  }

  #checkSandbox(name: string | undefined): void {
    if (name !== 'local' || this.allowsUnsandboxed) return;
    if (this.#parts.rules) throw new ApiError('forbidden', 'Nothing runs for a member without a sandbox. Choose one.');
    throw new ApiError('forbidden', 'This server runs nothing without a sandbox, unless it has --allow-unsandboxed.');
  }
}
