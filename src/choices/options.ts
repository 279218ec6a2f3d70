// The settings of a run. One table serves the flags, the environment variables and the config file.
import type { Command } from 'commander';
import { DEFAULT_LIMITS } from '../conversation/settings.js';
import { ConfirmationPolicy } from '../events/confirmation.js';
import { type ModelSettings, NetworkPolicy, ReasoningEffort, WorkspaceMode } from '../events/settings.js';
import { AGENT_NAMES, isCommand } from '../interop/acp/names.js';
import type { McpServer } from '../mcp/definition.js';
import { BACKEND_NAMES, type BackendName } from '../sandbox/backends/backends.js';
import type { SandboxOptions } from '../sandbox/settings.js';
import { choice, list, type Option, option } from './option.js';
import { amount, bytes, count, decimal, oneOf, orNone, seconds, wholeNumber } from './values.js';

/** What one source has chosen. What it leaves out is up to the next. Null is the word "none". */
export interface Choices
  extends Omit<ModelSettings, 'name' | 'fallback'>,
    Omit<SandboxOptions, 'name' | ListName>,
    Partial<Record<ListName, string[]>> {
  workspace?: string;
  agent?: string;
  model?: string;
  /** The model that LLM_API_KEY was presumably set for, if `model` has replaced it. */
  keyedModel?: string;
  /** LLM_API_KEY is known to be another model's. */
  hasOwnKey?: boolean;
  fallbackModel?: ModelSettings | null;
  fallbackBaseUrl?: string;
  iterations?: number | null;
  budget?: number | null;
  seconds?: number | null;
  stuckDetection?: boolean;
  repositoryMcp?: boolean;
  mcpServers?: Record<string, McpServer>;
  openHandsSettings?: string | null;
  /** From OpenHands' settings, with the model and address that it was saved for. */
  savedKey?: { key: string; model?: string; baseUrl?: string };
  hooks?: boolean;
  delegationDepth?: number;
  verify?: string | null;
  verifyTries?: number;
  verifySeconds?: number;
  checkpointBytes?: number | null;
  condenser?: 'summary' | 'mask';
  mediaModel?: ModelSettings | null;
  condenserModel?: ModelSettings | null;
  maxSize?: number | null;
  keepFirst?: number;
  confirm?: ConfirmationPolicy['mode'];
  threshold?: ConfirmationPolicy['threshold'];
  askWhenUnknown?: boolean;
  confirmModel?: ModelSettings | null;
  mode?: WorkspaceMode;
  plan?: boolean;
  sandbox?: BackendName;
  network?: NetworkPolicy['mode'];
}

/** Each source adds to these, and "none" empties one. */
export const LISTS = [
  'volumes',
  'packages',
  'extras',
  'forwardEnv',
  'allowHosts',
  'services',
  'ports',
  'gitRemotes',
  'secrets',
  'allow',
  'ask',
  'deny',
  'mcpFiles',
  'disabledTools',
] as const;
export type ListName = (typeof LISTS)[number];

const modelNamed = (text: string) => orNone((name) => ({ name }), text);
const agentName = (text: string) => (isCommand(text) ? text : oneOf(['codeact', ...AGENT_NAMES, 'acp:COMMAND'], text));
const isOn = (text: string) => ['on', 'true', 'yes'].includes(oneOf(['on', 'off', 'true', 'false', 'yes', 'no'], text));
const { mode: MODES, threshold: THRESHOLDS } = ConfirmationPolicy.shape;

/** Under the headings of the help. */
export const GROUPS: Record<string, Option[]> = {
  Model: [
    option(
      'agent NAME',
      'codeact (default), claude-code, codex, gemini or acp:COMMAND',
      (text) => ({ agent: agentName(text) }),
      { words: ['codeact', ...AGENT_NAMES] },
    ),
    option('model NAME', 'provider/model, such as anthropic/claude-sonnet-4-5', (model) => ({ model }), {
      variable: 'LLM_MODEL',
    }),
    option('base-url URL', "its endpoint, if not the provider's own", (baseUrl) => ({ baseUrl }), {
      variable: 'LLM_BASE_URL',
    }),
    option('context-window N', "its window, in tokens (default: the catalogue's)", (text) => ({
      contextWindow: wholeNumber(text),
    })),
    option('max-output-tokens N', 'its longest reply, in tokens', (text) => ({ maxOutputTokens: wholeNumber(text) })),
    choice(
      'reasoning-effort LEVEL',
      ReasoningEffort.options.join(', '),
      ReasoningEffort.options,
      (reasoningEffort) => ({ reasoningEffort }),
    ),
    option('temperature N', 'from 0 to 2', (text) => ({ temperature: decimal(text) })),
    option('retries N', 'further tries of a request after a passing failure (default: 10)', (text) => ({
      retries: count(text),
    })),
    option('model-timeout TIME', 'the longest silence of the model (default: 20m)', (text) => ({
      timeoutSeconds: seconds(text, 86_400),
    })),
    choice(
      'tool-calls HOW',
      'native or prompted (default: native, until the server refuses tools)',
      ['native', 'prompted'],
      (toolCalls) => ({ toolCalls }),
    ),
    option('fallback-model NAME', 'answers when the model has given up', (text) => ({
      fallbackModel: modelNamed(text),
    })),
    option('fallback-base-url URL', "the fallback's endpoint", (fallbackBaseUrl) => ({ fallbackBaseUrl })),
    option('media-model NAME', "reads images and audio for Python (default: the agent's)", (text) => ({
      mediaModel: modelNamed(text),
    })),
    option(
      'openhands-settings PATH',
      'a file or folder of OpenHands\' settings, or "none" (default: ~/.openhands)',
      (text) => ({ openHandsSettings: orNone(String, text) }),
    ),
  ],
  Limits: [
    option(
      'max-iterations N',
      `the most replies in a run, or "none" (default: ${DEFAULT_LIMITS.iterations})`,
      (text) => ({ iterations: orNone(wholeNumber, text) }),
    ),
    option('max-budget USD', `the most that a run spends, or "none" (default: ${DEFAULT_LIMITS.budget})`, (text) => ({
      budget: orNone(amount, text),
    })),
    option('max-time TIME', 'the longest run, such as 30m (default: none)', (text) => ({
      seconds: orNone(seconds, text),
    })),
    option('delegation-depth N', 'levels of sub-agents, from 0 to 4 (default: 2)', (text) => ({
      delegationDepth: count(text),
    })),
    list('disable-tool NAME', 'take away a built-in tool, such as browser', 'disabledTools'),
    option('stuck-detection on|off', 'stop an agent that goes in circles (default: on)', (text) => ({
      stuckDetection: isOn(text),
    })),
  ],
  Workspace: [
    option('workspace DIR', 'the folder to work in (default: the current one)', (workspace) => ({ workspace })),
    choice(
      'mode MODE',
      'mount (default) edits in place; overlay and clone wait for `glovebox apply`',
      WorkspaceMode.options,
      (mode) => ({ mode }),
    ),
    option('plan', 'only investigate and plan: your files are read-only', (text) => ({ plan: isOn(text) })),
    list('volume HOST:GUEST[:ro|rw|overlay]', 'show the sandbox a further folder', 'volumes'),
    option('workdir DIR', 'where the shell starts', (workdir) => ({ workdir })),
    option('hooks on|off', 'run the set-up script and hooks (default: on)', (text) => ({ hooks: isOn(text) })),
    option('checkpoints SIZE', 'the most space that checkpoints take, or "none" (default: 1g)', (text) => ({
      checkpointBytes: orNone(bytes, text),
    })),
  ],
  Sandbox: [
    choice(
      'sandbox NAME',
      `${BACKEND_NAMES.join(', ')} (default: auto); local is no sandbox at all`,
      BACKEND_NAMES,
      (sandbox) => ({ sandbox }),
    ),
    option('image REF', 'run in this container image', (image) => ({ image })),
    option('dockerfile FILE', 'build the image from this', (dockerfile) => ({ dockerfile })),
    list('package NAME', 'build this system package on top of the image', 'packages'),
    list('extra NAME', 'build python or browser on top of the image', 'extras', { words: ['python', 'browser'] }),
    option('runtime NAME', 'an OCI runtime, such as runsc for gVisor', (runtime) => ({ runtime })),
    option('ssh USER@HOST', 'the machine of the sandbox "remote"', (ssh) => ({ ssh })),
    option('hosted-url URL', 'the service that rents out the sandbox "hosted"', (hostedUrl) => ({ hostedUrl })),
    choice('hosted-api NAME', 'what it speaks: runtime (default) or cloud', ['runtime', 'cloud'], (hostedApi) => ({
      hostedApi,
    })),
    option('hosted-size N', '1 (default), 2, 4 or 8 times its smallest machine', (text) => ({
      hostedSize: wholeNumber(text),
    })),
    option('kube-context NAME', 'the cluster of the sandbox "kubernetes"', (kubeContext) => ({ kubeContext })),
    option('kube-namespace NAME', "where its pods go (default: the context's)", (kubeNamespace) => ({ kubeNamespace })),
    option('kube-storage SIZE', 'the size of its claim (default: 10g)', (text) => ({ kubeStorage: bytes(text) })),
    option('kube-storage-class NAME', 'the class of its claim', (kubeStorageClass) => ({ kubeStorageClass })),
    option('kube-helper-image REF', 'an image with Node, for its sidecar', (kubeHelperImage) => ({ kubeHelperImage })),
    option('kube-pull-secret NAME', 'the Secret to pull its images with', (kubePullSecret) => ({ kubePullSecret })),
    choice(
      'kube-policy warn|require',
      'what to do if the cluster does not close its network (default: warn)',
      ['warn', 'require'],
      (kubePolicy) => ({ kubePolicy }),
    ),
    option('memory SIZE', 'the most memory, such as 2g, or "none" (default: 3/4 of the machine)', (text) => ({
      memory: orNone(bytes, text),
    })),
    option('cpus N', 'the most cores, such as 1.5 (default: none)', (text) => ({ cpus: orNone(decimal, text) })),
    option('pids N', 'the most processes and threads, or "none" (default: 4096)', (text) => ({
      pids: orNone(wholeNumber, text),
    })),
    list('env NAME', 'pass this variable in', 'forwardEnv', { isQuiet: true }),
    list('secret NAME', 'pass this variable in, and mask it in all output', 'secrets', { isQuiet: true }),
    option('startup-timeout TIME', 'give up on a start that makes no progress (default: 2m)', (text) => ({
      startupSeconds: seconds(text),
    })),
  ],
  Network: [
    choice(
      'network MODE',
      'public (default; refuses this machine and private addresses), allowlist or none',
      NetworkPolicy.shape.mode.options,
      (network) => ({ network }),
    ),
    list('allow-host HOST[:PORT]', 'let the sandbox reach this host, *.domain or @preset', 'allowHosts'),
    list('service [PORT:]HOST:PORT', "put this TCP service on the sandbox's loopback", 'services'),
    list('port [HOST_PORT:]PORT', 'put this port of the sandbox on your loopback', 'ports'),
    list(
      'git-remote URL,token=NAME[,user=NAME][,push=BRANCH]',
      'let git use this token, which stays outside',
      'gitRemotes',
      { isQuiet: true },
    ),
    option('join-network NAME', "join the engine's network, which passes by the policy", (joinNetwork) => ({
      joinNetwork,
    })),
  ],
  MCP: [
    list('mcp-config FILE', 'use the servers of this mcpServers JSON, beside your mcp.json', 'mcpFiles', {
      isQuiet: true,
    }),
    option(
      'repository-mcp on|off',
      "use the workspace's .mcp.json (default: on, unless there are approvals or rules, or hooks are off)",
      (text) => ({ repositoryMcp: isOn(text) }),
    ),
  ],
  Verification: [
    option('verify CMD', 'a command that must pass before the run may finish', (text) => ({
      verify: orNone(String, text),
    })),
    option('verify-tries N', 'give up after this many failures (default: 3)', (text) => ({
      verifyTries: wholeNumber(text),
    })),
    option('verify-time TIME', 'the longest try (default: 30m)', (text) => ({ verifySeconds: seconds(text) })),
  ],
  Approvals: [
    choice('confirm MODE', 'when to ask: never (default), risky or always', MODES.options, (confirm) => ({ confirm })),
    choice(
      'confirm-threshold RISK',
      'risky asks from this risk up: low, medium or high (default)',
      THRESHOLDS.options,
      (threshold) => ({ threshold }),
    ),
    option('confirm-unknown on|off', 'risky asks when the risk is unknown (default: on)', (text) => ({
      askWhenUnknown: isOn(text),
    })),
    option('confirm-model NAME', "add this model's rating of each action", (text) => ({
      confirmModel: modelNamed(text),
    })),
    list('allow RULE', 'never ask about this', 'allow'),
    list('ask RULE', 'always ask about this', 'ask'),
    list('deny RULE', 'refuse this', 'deny'),
  ],
  'Long runs': [
    choice('condenser NAME', 'summary (default), or mask, which needs no model', ['summary', 'mask'], (condenser) => ({
      condenser,
    })),
    option('condenser-model NAME', "writes the summaries (default: the agent's)", (text) => ({
      condenserModel: modelNamed(text),
    })),
    option('condenser-max-size N', 'condense at this many events, or "none" (default: 240)', (text) => ({
      maxSize: orNone(wholeNumber, text),
    })),
    option('condenser-keep-first N', 'events at the start that stay (default: 2)', (text) => ({
      keepFirst: count(text),
    })),
  ],
};

export const OPTIONS: Option[] = Object.values(GROUPS).flat();

/** `only` and `except` hold the names of groups or of options. */
export function addRunOptions(
  command: Command,
  { only, except }: { only?: string[]; except?: string[] } = {},
): Command {
  for (const [group, options] of Object.entries(GROUPS)) {
    command.optionsGroup(`${group}:`);
    for (const { name, value, help, variable } of options) {
      const isAmong = (names: string[]) => names.includes(group) || names.includes(name);
      if ((only && !isAmong(only)) || (except && isAmong(except))) continue;
      const text = variable ? `${help} (or ${variable})` : help;
      if (value === '') command.option(`--${name}`, text).option(`--no-${name}`, `turn --${name} off`);
      else command.option(`--${name} <${value}>`, text, (given: string, earlier: string[] = []) => [...earlier, given]);
    }
  }
  return command;
}
