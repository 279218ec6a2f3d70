// Turns a caller's options, a conversation's earlier settings and the defaults into checked settings.
import type { Agent } from '../agent/agent.js';
import type { Limits, NetworkPolicy, Settings } from '../events/settings.js';
import { NetworkPolicy as NetworkSchema } from '../events/settings.js';
import { UsageError } from '../host/errors.js';
import type { Environment } from '../host/folders.js';
import type { Backend } from '../sandbox/backend.js';
import { type BackendName, backendNamed } from '../sandbox/backends.js';
import { checkAllowHost } from '../sandbox/egress/policy.js';
import { checkWorkspace } from '../sandbox/workspace.js';

export const DEFAULT_LIMITS: Limits = { iterations: 500, budget: 10, seconds: null };
/** Node's timers go no further. */
export const MAX_SECONDS = 24 * 24 * 60 * 60;

export interface WorkspaceOptions {
  /** Default: the current folder. */
  path?: string;
  /** Default: `auto`, which never picks `local`. */
  sandbox?: BackendName;
  /** Default: `{ mode: 'public', allowHosts: [] }`. */
  network?: Partial<NetworkPolicy>;
}

export interface ConversationOptions {
  agent: Agent;
  /** A path, or a path with its sandbox. */
  workspace?: string | WorkspaceOptions;
  /** For each run. Default: 500 iterations, 10 dollars and no time limit. `null` lifts a limit. */
  limits?: Partial<Limits>;
  /** The host's environment: GLOVEBOX_HOME, PATH, proxies and so on. Default: `process.env`. */
  env?: Environment;
}

export async function resolveSettings(
  { agent, workspace = {}, limits = {} }: ConversationOptions,
  earlier: Settings | undefined,
  env: Environment,
): Promise<{ settings: Settings; backend: Backend }> {
  const given = typeof workspace === 'string' ? { path: workspace } : workspace;
  checkAgent(agent);
  const settings: Settings = {
    workspace: checkWorkspace(given.path ?? earlier?.workspace ?? '.', env),
    sandbox: given.sandbox ?? earlier?.sandbox ?? 'auto',
    network: checkNetwork({
      mode: given.network?.mode ?? earlier?.network.mode ?? 'public',
      allowHosts: given.network?.allowHosts ?? earlier?.network.allowHosts ?? [],
    }),
    limits: checkLimits(limits, earlier?.limits ?? DEFAULT_LIMITS),
    agent: agent.name,
    model: agent.model?.settings,
  };
  const backend = await backendNamed(settings.sandbox);
  if (!backend.isolated && settings.network.mode !== 'public') {
    throw new UsageError(
      `The network mode "${settings.network.mode}" cannot be enforced without a sandbox. ` +
        'Use the sandbox "auto", or the network mode "public".',
    );
  }
  return { settings, backend };
}

function checkAgent(agent: Agent): void {
  if (typeof agent?.name !== 'string' || typeof agent.step !== 'function' || !Array.isArray(agent.tools)) {
    throw new UsageError('`agent` needs a name, a list of tools and a step() method. Try new CodeActAgent({ model }).');
  }
  const names = agent.tools.map((tool) => tool.name);
  const twice = names.find((name, index) => names.indexOf(name) !== index);
  if (twice) throw new UsageError(`Two tools are called "${twice}". Rename one or leave it out.`);
}

function checkNetwork({ mode, allowHosts }: NetworkPolicy): NetworkPolicy {
  const modes = NetworkSchema.shape.mode.options;
  if (!modes.includes(mode)) throw new UsageError(`There is no network mode "${mode}". Use ${modes.join(', ')}.`);
  return { mode, allowHosts: [...new Set(allowHosts.map(checkAllowHost))] };
}

function checkLimits(given: Partial<Limits>, fallback: Limits): Limits {
  const unknown = Object.keys(given).find((name) => !(name in DEFAULT_LIMITS));
  if (unknown) throw new UsageError(`There is no limit "${unknown}". Use ${Object.keys(DEFAULT_LIMITS).join(', ')}.`);
  const checked = (name: keyof Limits, most: number) => {
    const value = given[name] === undefined ? fallback[name] : given[name];
    if (value === null || (typeof value === 'number' && value > 0 && value <= most)) return value;
    throw new UsageError(`The limit "${name}" must be above 0 and at most ${most}, or null for none; not ${value}.`);
  };
  return {
    iterations: checked('iterations', Number.MAX_SAFE_INTEGER),
    budget: checked('budget', Number.MAX_SAFE_INTEGER),
    seconds: checked('seconds', MAX_SECONDS),
  };
}
