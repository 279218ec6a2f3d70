// The policy, as it binds one member. What the operator or an admin has made the default is always allowed.
import { resolve } from 'node:path';
import type { Policy, Quotas } from '../../api/team.js';
import { DEMO_MODEL } from '../../choices/demo-model.js';
import type { Choices } from '../../choices/options.js';
import type { NetworkPolicy, SandboxSettings, Settings } from '../../events/settings.js';
import { UsageError } from '../../host/errors.js';
import { shorten } from '../../host/text.js';
import { parseBaseUrl } from '../../model/options.js';
import { BACKEND_NAMES } from '../../sandbox/backends/backends.js';
import { parseService } from '../../sandbox/egress/forwards.js';
import { parseGitRemote } from '../../sandbox/egress/git-remote.js';
import { checkAllowHost, type Destination, isNamed, parseHost } from '../../sandbox/egress/policy.js';
import { PRESETS } from '../../sandbox/egress/presets.js';
import { ApiError } from '../errors.js';
import { STORED } from '../service/settings/requested.js';
import { realPathOf } from '../service/workspace/projects.js';

const NARROWEST_FIRST: NetworkPolicy['mode'][] = ['none', 'allowlist', 'public'];
/** Only the operator sets these, but a fork would bring those of another conversation. */
const OPERATORS = ['dockerfile', 'runtime', 'joinNetwork', 'ssh', 'hostedUrl'] as const;
/** The engine would pull from that host, and no proxy of ours is between. */
const NAMES_REGISTRY = /^(?!docker\.io\/)([^/]*[.:A-Z][^/]*|localhost)\//;

type Caps = NonNullable<Policy['limits']>;

export class Rules {
  readonly policy: Policy;
  /** Those of the operator and the admins. */
  readonly defaults: Choices;
  readonly hasSpendingQuota: boolean;

  constructor(policy: Policy, defaults: Choices, member: string) {
    const { dollarsPerDay, dollarsPerMonth } = quotasOf(policy, member);
    this.policy = policy;
    this.defaults = defaults;
    this.hasSpendingQuota = (dollarsPerDay ?? dollarsPerMonth) !== undefined;
  }

  /** The only hosts that may have a private address. */
  get privateHosts(): string[] {
    return this.#hosts.filter((host) => !/^[*@]/.test(host));
  }

  allowsModel(name: string): boolean {
    return this.namesModel(name) || isAmong(name, this.policy.models);
  }

  /** Whether an admin has chosen this very one, and not a pattern that it fits. */
  namesModel(name: string): boolean {
    const { model, fallbackModel, condenserModel, confirmModel, mediaModel } = this.defaults;
    const defaults = [model, ...[fallbackModel, condenserModel, confirmModel, mediaModel].map((each) => each?.name)];
    return [DEMO_MODEL, ...defaults, ...(this.policy.models ?? [])].includes(name);
  }

  checkModel(name: string): void {
    if (!this.allowsModel(name)) throw refusal(`the model ${shorten(name, 100)}`, this.policy.models);
  }

  allowsSandbox(name: string): boolean {
    const isDefault = name === (this.defaults.sandbox ?? 'auto');
    return name !== 'local' && (isDefault || isAmong(name, this.policy.sandboxes));
  }

  /** The defaults, brought within the policy. */
  narrowed(choices: Choices): Choices {
    const widest = this.policy.network ?? 'public';
    return isWider(choices.network ?? 'public', widest) ? { ...choices, network: widest } : choices;
  }

  check({ sandbox, network }: Pick<Settings, 'sandbox' | 'network'>): void {
    this.#checkSandbox(sandbox);
    this.#checkNetwork(network);
  }

  /** What it leaves out stays as it is. */
  caps({ limits, sandbox }: Pick<Settings, 'sandbox'> & Partial<Pick<Settings, 'limits'>>): Caps {
    const now = { ...limits, ...sandbox };
    const caps: Caps = {};
    for (const name of ['iterations', 'budget', 'seconds', 'memory', 'cpus', 'pids'] as const) {
      const most = this.policy.limits?.[name];
      if (most !== undefined) caps[name] = Math.min(most, now[name] ?? most);
    }
    return caps;
  }

  checkMcpFiles(files: readonly string[] = []): void {
    const operators = (this.defaults.mcpFiles ?? []).map((file) => resolve(file));
    if (!files.every((file) => operators.includes(resolve(file)))) throw refusal('that file of MCP servers');
  }

  get #hosts(): string[] {
    const { allowHosts = [], services = [], gitRemotes = [] } = this.defaults;
    const others = [...services.map(parseService), ...gitRemotes.map(remoteHost)];
    const named = [...(this.policy.hosts ?? []), ...allowHosts].map(checkAllowHost);
    return [...named, ...others.map(({ host, port }) => `${host}:${port}`)];
  }

  #checkSandbox(sandbox: SandboxSettings): void {
    const defaults = this.defaults;
    const { name, image, forwardEnv } = sandbox;
    const isImplied = (name === 'remote' && defaults.ssh) || (name === 'hosted' && defaults.hostedUrl);
    if (!isImplied && !this.allowsSandbox(name)) throw refusal(`the sandbox "${name}"`, this.policy.sandboxes);
    const { images } = this.policy;
    if (image && image !== defaults.image && (images ? !isAmong(image, images) : NAMES_REGISTRY.test(image))) {
      throw refusal(`the image ${shorten(image, 100)}`, images);
    }
    this.#checkBuild(sandbox);
    const operators = { ...defaults, dockerfile: defaults.dockerfile && realPathOf(resolve(defaults.dockerfile)) };
    const own = { ...sandbox, dockerfile: sandbox.dockerfile && realPathOf(sandbox.dockerfile) };
    const foreign = OPERATORS.find((key) => own[key] !== undefined && own[key] !== operators[key]);
    if (foreign) throw refusal(`this conversation's ${foreign}`);
    if (!forwardEnv.every((each) => defaults.forwardEnv?.includes(each))) throw refusal("the server's variables");
  }

  /** A build has the engine's own network, so a member chooses neither the programs that run in it nor an address. */
  #checkBuild({ image, packages, extras }: SandboxSettings): void {
    const isOwnImage = image !== undefined && image !== this.defaults.image && !this.policy.images;
    if (isOwnImage && packages.length + extras.length > 0) {
      throw refusal('packages or extras on an image that it does not list');
    }
    const address = packages.find((name) => name.includes('/') && !this.defaults.packages?.includes(name));
    if (address) throw refusal('a package by its path or address');
  }

  #checkNetwork({ mode, allowHosts, services, ports, gitRemotes }: NetworkPolicy): void {
    const widest = this.policy.network ?? 'public';
    if (isWider(mode, widest)) throw refusal(`the network mode "${mode}"`, [widest]);
    if (!ports.every((port) => this.defaults.ports?.includes(port))) throw refusal("the server's ports");
    const ownRemotes = gitRemotes.filter((remote) => !this.defaults.gitRemotes?.includes(remote));
    if (ownRemotes.some((remote) => !parseGitRemote(remote).variable.startsWith(STORED))) {
      throw refusal("the server's variables");
    }
    // Whether a host has a private address is judged when it is dialled.
    if (widest === 'public') return;
    const hosts = this.#hosts;
    const expanded = hosts.flatMap((host) => PRESETS.get(host) ?? host);
    const others = [...services.map(parseService), ...gitRemotes.map(remoteHost)];
    const stranger = [...allowHosts, ...others.map(({ host, port }) => `${host}:${port}`)].find((entry) => {
      const { host, port = 0 } = parseHost(entry) ?? {};
      return !hosts.includes(entry) && !(host && isNamed({ host, port }, expanded));
    });
    if (stranger) throw refusal(`the host ${stranger}`, hosts);
  }
}

export function quotasOf({ quotas, userQuotas = {} }: Policy, member: string): Quotas {
  return { ...quotas, ...(Object.hasOwn(userQuotas, member) && userQuotas[member]) };
}

/** Gives it in the one spelling in which it is compared. */
export function checkPolicy(policy: Policy): Policy {
  const { endpoints, sandboxes, hosts, userQuotas } = policy;
  const unknown = sandboxes?.find((name) => name === 'local' || !BACKEND_NAMES.some((known) => known === name));
  if (unknown) {
    const names = BACKEND_NAMES.filter((name) => name !== 'local').join(', ');
    throw new UsageError(`"${shorten(unknown, 40)}" is no sandbox for members. Choose among ${names}.`);
  }
  const byName = Object.entries(userQuotas ?? {}).map(([name, quotas]) => [name.trim().toLowerCase(), quotas]);
  return {
    ...policy,
    endpoints: endpoints?.map((url) => parseBaseUrl('An endpoint', url.trim()).href.replace(/\/+$/, '')),
    hosts: hosts?.map(checkAllowHost),
    userQuotas: userQuotas && Object.fromEntries(byName),
  };
}

export function refusal(what: string, allowed: readonly string[] = []): ApiError {
  const advice = allowed.length > 0 ? `Choose among ${shorten(allowed.join(', '), 500)}, or ask` : 'Ask';
  return new ApiError('forbidden', `The policy does not let members use ${what}. ${advice} an admin.`);
}

export function destinationOf({ hostname, port, protocol }: URL): Destination {
  return { host: hostname.replace(/\.$/, ''), port: Number(port) || (protocol === 'https:' ? 443 : 80) };
}

function remoteHost(remote: string): Destination {
  return destinationOf(new URL(parseGitRemote(remote).url));
}

function isWider(mode: NetworkPolicy['mode'], other: NetworkPolicy['mode']): boolean {
  return NARROWEST_FIRST.indexOf(mode) > NARROWEST_FIRST.indexOf(other);
}

function isAmong(name: string, patterns: readonly string[] | undefined): boolean {
  // A name goes into some providers' URLs, where this would lead out of what the pattern means.
  return patterns?.some((pattern) => pattern === name || (!name.includes('..') && fits(name, pattern))) ?? true;
}

function fits(name: string, pattern: string): boolean {
  const [start = '', ...pieces] = pattern.split('*');
  const end = pieces.pop();
  if (end === undefined || !name.startsWith(start)) return false;
  let at = start.length;
  for (const piece of pieces) {
    const found = name.indexOf(piece, at);
    if (found < 0) return false;
    at = found + piece.length;
  }
  return name.slice(at).endsWith(end);
}
