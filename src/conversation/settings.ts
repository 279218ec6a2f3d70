// Turns a caller's options, a conversation's earlier settings and the defaults into checked settings.
import { type Condenser, sizes } from '../agent/condenser.js';
import type { Subagent } from '../agent/subagents.js';
import type { ConfirmationPolicy } from '../events/confirmation.js';
import type { Limits, NetworkPolicy, Settings, Verification } from '../events/settings.js';
import { WorkspaceMode } from '../events/settings.js';
import { UsageError } from '../host/errors.js';
import type { Environment } from '../host/folders.js';
import { changed, checkKeys, positive } from '../host/options.js';
import type { McpServer } from '../mcp/definition.js';
import type { Model } from '../model/model.js';
import type { Analyzer } from '../safety/analyzer.js';
import { checkPolicy, confirmNever } from '../safety/policy.js';
import type { Secrets } from '../safety/secrets.js';
import type { BackendName } from '../sandbox/backends/backends.js';
import { checkNetwork, DEFAULT_NETWORK } from '../sandbox/egress/settings.js';
import { checkWorkspace } from '../sandbox/mounts/workspace.js';
import { checkSandbox, DEFAULT_SANDBOX, type SandboxOptions } from '../sandbox/settings.js';
import { checkDisabled } from '../tools/default-tools.js';
import { checkDepth } from './delegation/lineage.js';
import type { AnyAgent } from './driver.js';
import { checkPlan } from './plan.js';

export const DEFAULT_LIMITS: Limits = { iterations: 500, budget: 10, seconds: null };
/** Node's timers go no further. */
export const MAX_SECONDS = 24 * 24 * 60 * 60;
const MAX_VERIFY_CHARACTERS = 100_000;

export const DEFAULT_SETTINGS: Omit<Settings, 'workspace'> = {
  mode: 'mount',
  sandbox: DEFAULT_SANDBOX,
  network: DEFAULT_NETWORK,
  limits: DEFAULT_LIMITS,
  agent: 'codeact',
  condenser: { name: 'summary', ...sizes({}) },
  confirmation: confirmNever(),
  analyzer: { name: 'patterns' },
  secrets: [],
  verify: null,
  checkpoints: { maxBytes: 2 ** 30 },
  stuckDetection: true,
};

export interface WorkspaceOptions {
  /** Default: the current folder. */
  path?: string;
  /** Default: `mount`. It cannot change on resume. */
  mode?: WorkspaceMode;
  /** Default: `auto`, which never picks `local`. */
  sandbox?: BackendName | SandboxOptions;
  /** Default: `{ mode: 'public' }`. */
  network?: Partial<NetworkPolicy>;
}

export interface ConversationOptions {
  agent: AnyAgent;
  /** A path, or a path with its sandbox. */
  workspace?: string | WorkspaceOptions;
  /** The sandbox shows the user's files read-only, and the agent is asked for a plan. Default: false. */
  plan?: boolean;
  /** For each run. Default: 500 iterations, 10 dollars and no time limit. `null` lifts a limit. */
  limits?: Partial<Limits>;
  /** Default: `summarizingCondenser()`. */
  condenser?: Condenser;
  /** Default: `confirmNever()`. */
  confirmation?: ConfirmationPolicy;
  /** Rates actions for the policy. Default: `patternAnalyzer()`. */
  analyzer?: Analyzer;
  /** Answers `parse_image` and `parse_audio` in a Python cell. Default: the agent's model. */
  mediaModel?: Model;
  /** Variables for the sandbox, masked in all that leaves it. On resume the default is the earlier names, from `env`. */
  secrets?: Record<string, string>;
  /** Must pass before a run may finish. Default: 3 tries of 30 minutes each. `null` takes it off. */
  verify?: string | (Pick<Verification, 'command'> & Partial<Verification>) | null;
  /** Default: `{ maxBytes: 2 ** 30 }`. `null` turns them off. */
  checkpoints?: Settings['checkpoints'];
  /** Default: true. */
  stuckDetection?: boolean;
  /** Whether the repository's set-up script and hooks, and your own hooks, are run. Default: true. */
  hooks?: boolean;
  /** By name. They are taken as written, and kept for `resume` in a private file. `{}` takes them off. */
  mcpServers?: Record<string, McpServer>;
  /** @internal False for a server, which keeps them encrypted and gives them at each resume. */
  keepsMcpServers?: boolean;
  /** JSON files with `mcpServers`. A later file's server, or one in `mcpServers`, replaces one of the same name. */
  mcpFiles?: readonly string[];
  /** Whether the workspace's `.mcp.json` is used. Default: if there are a sandbox and hooks, and no approvals or rules. */
  repositoryMcp?: boolean;
  /** Built-in tools that neither the agent nor its sub-agents are given, such as `browser`. `[]` gives them back. */
  disabledTools?: readonly string[];
  /** For `delegate`, besides the built-in ones and those in files. */
  subagents?: readonly Subagent[];
  /** How many levels of sub-agents there may be, from 0 to 4. Default: 2. */
  delegationDepth?: number;
  /** The host's environment: GLOVEBOX_HOME, PATH, proxies and so on. Default: `process.env`. */
  env?: Environment;
}

const OPTIONS: (keyof ConversationOptions)[] = [
  'agent',
  'workspace',
  'plan',
  'limits',
  'condenser',
  'confirmation',
  'analyzer',
  'mediaModel',
  'secrets',
  'verify',
  'checkpoints',
  'stuckDetection',
  'hooks',
  'mcpServers',
  'keepsMcpServers',
  'mcpFiles',
  'repositoryMcp',
  'disabledTools',
  'subagents',
  'delegationDepth',
  'env',
];

/** What settings can only name, since it is code or must not be stored. */
export interface Parts {
  agent: AnyAgent;
  condenser: Condenser;
  analyzer: Analyzer;
  mediaModel?: Model;
  secrets: Secrets;
  subagents: readonly Subagent[];
}

/** A mistyped option must not leave a looser default in force. */
export function checkOptions(options: ConversationOptions): void {
  checkKeys(options, OPTIONS, 'The options of a conversation');
}

export function resolveSettings(
  options: ConversationOptions,
  parts: Parts,
  earlier: Settings | undefined,
  env: Environment,
): Settings {
  const { workspace = {}, limits = {} } = options;
  const given = typeof workspace === 'string' ? { path: workspace } : workspace;
  checkKeys(given, ['path', 'mode', 'sandbox', 'network'], '`workspace`');
  const { network = {} } = given;
  checkKeys(network, Object.keys(DEFAULT_NETWORK), '`workspace.network`');
  const fallback = earlier ?? DEFAULT_SETTINGS;
  const { agent, condenser, analyzer, secrets } = parts;
  const path = checkWorkspace(given.path ?? earlier?.workspace ?? '.', env);
  return {
    workspace: path,
    mode: checkMode(given.mode, earlier?.mode),
    plan: checkPlan(options.plan ?? earlier?.plan),
    sandbox: checkSandbox(given.sandbox ?? {}, fallback.sandbox, path, env),
    network: checkNetwork(changed(fallback.network, network), env),
    limits: checkLimits(limits, fallback.limits),
    agent: agent.name,
    model: agent.model?.settings,
    condenser: { name: condenser.name, ...sizes(condenser), model: condenser.model?.settings },
    confirmation: options.confirmation === undefined ? fallback.confirmation : checkPolicy(options.confirmation),
    analyzer: { name: analyzer.name ?? 'custom', model: analyzer.model?.settings },
    mediaModel: parts.mediaModel?.settings,
    secrets: secrets.names,
    verify: options.verify === undefined ? fallback.verify : checkVerify(options.verify, secrets),
    checkpoints: options.checkpoints === undefined ? fallback.checkpoints : checkCheckpoints(options.checkpoints),
    stuckDetection: Boolean(options.stuckDetection ?? fallback.stuckDetection),
    hooks: (options.hooks ?? fallback.hooks ?? true) ? undefined : false,
    disabledTools: checkDisabled(options.disabledTools ?? fallback.disabledTools),
    delegationDepth: checkDepth(options.delegationDepth ?? fallback.delegationDepth),
  };
}

function checkMode(given: WorkspaceMode | undefined, earlier: WorkspaceMode | undefined): WorkspaceMode {
  const mode = given ?? earlier ?? 'mount';
  const modes = WorkspaceMode.options;
  if (!modes.includes(mode)) throw new UsageError(`There is no workspace mode "${mode}". Use ${modes.join(', ')}.`);
  if (!earlier || mode === earlier) return mode;
  throw new UsageError(`This conversation's mode is "${earlier}", and cannot change. Fork it, or start a new one.`);
}

function checkLimits(given: Partial<Limits>, fallback: Limits): Limits {
  checkKeys(given, Object.keys(DEFAULT_LIMITS), '`limits`');
  const checked = (name: keyof Limits, most?: number) => {
    const value = given[name] === undefined ? fallback[name] : given[name];
    return value === null ? null : positive(value, `The limit "${name}", unless null for none,`, most);
  };
  return { iterations: checked('iterations'), budget: checked('budget'), seconds: checked('seconds', MAX_SECONDS) };
}

function checkVerify(given: NonNullable<ConversationOptions['verify']> | null, secrets: Secrets): Verification | null {
  if (given === null) return null;
  const verify = typeof given === 'string' ? { command: given } : given;
  checkKeys(verify, ['command', 'tries', 'seconds'], '`verify`');
  const { command, tries = 3, seconds = 1800 }: Partial<Verification> = verify;
  if (
    typeof command !== 'string' ||
    !command.trim() ||
    command.includes('\0') ||
    command.length > MAX_VERIFY_CHARACTERS
  ) {
    throw new UsageError('The verify command must be 1 to 100,000 characters of bash, such as "npm test".');
  }
  if (secrets.mask(command) !== command) {
    throw new UsageError('The verify command is stored, so it may not hold a secret. Write $NAME in its place.');
  }
  return {
    command,
    tries: Math.ceil(positive(tries, '`verify.tries`')),
    seconds: positive(seconds, '`verify.seconds`', MAX_SECONDS - 60),
  };
}

function checkCheckpoints(given: Settings['checkpoints']): Settings['checkpoints'] {
  if (given === null) return null;
  checkKeys(given, ['maxBytes'], '`checkpoints`, unless null for none,');
  return { maxBytes: positive(given.maxBytes, '`checkpoints.maxBytes`') };
}
