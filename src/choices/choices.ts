// Gathers the settings from their sources.
import { existsSync } from 'node:fs';
import { resolve } from 'node:path';
import type { ConfirmationPolicy } from '../events/confirmation.js';
import type { ModelSettings, Settings } from '../events/settings.js';
import { configFile, type Environment, mcpFile, openHandsFolder } from '../host/folders.js';
import { volumesIn } from '../interop/openhands/volumes.js';
import { parseModelName } from '../model/providers.js';
import { choose } from './option.js';
import { type Choices, LISTS, OPTIONS } from './options.js';

/** As Commander hands them over: under their names in camel case. */
export type Flags = Record<string, unknown> & { json?: boolean; file?: string; attach?: string[]; branch?: string };

/** OpenHands' variables, less those that are ours too. */
const OPENHANDS_VARIABLE = /^(?:LLM_(?!(?:MODEL|BASE_URL|(?:FALLBACK_)?API_KEY)$)|SANDBOX_(?!VOLUME(?:S|_OVERLAYS)$))/;

export function fromFlags(flags: Flags): Choices {
  const choices: Choices = {};
  for (const option of OPTIONS) {
    const given = flags[option.name.replace(/-(.)/g, (_, letter: string) => letter.toUpperCase())];
    if (typeof given === 'boolean') choose(choices, option, String(given), `--${option.name}`);
    for (const text of Array.isArray(given) ? given : []) choose(choices, option, text, `--${option.name}`);
  }
  return choices;
}

export function fromEnvironment(): Choices {
  const choices: Choices = {};
  for (const option of OPTIONS) {
    const text = option.variable && process.env[option.variable];
    if (text) choose(choices, option, text, option.variable ?? '');
  }
  if (process.env.SANDBOX_VOLUMES !== undefined) choices.volumes = volumesIn(process.env.SANDBOX_VOLUMES);
  return choices;
}

export async function fromConfigFile(): Promise<Choices> {
  const path = configFile(process.env);
  // A file that was named outright and is missing is an error, which reading it reports.
  if (!existsSync(path) && !process.env.GLOVEBOX_CONFIG) return {};
  return (await import('./config-file.js')).readConfigFile(path);
}

/** Those that flags can change a part of. The SDK keeps the rest by itself. */
export function fromSettings(settings: Settings): Choices {
  const { model, condenser, analyzer, confirmation, verify, secrets } = settings;
  const { allowHosts, services, ports, gitRemotes } = settings.network;
  const { volumes, packages, extras, forwardEnv } = settings.sandbox;
  const { name, fallback, ...tuning } = model ?? { name: undefined };
  // One that shared the model's address goes on sharing it, should that change.
  const companion = (other?: ModelSettings) =>
    other && (other.baseUrl === model?.baseUrl ? { ...other, baseUrl: undefined } : other);
  return {
    agent: settings.agent,
    model: name,
    ...tuning,
    fallbackModel: companion(fallback),
    mediaModel: companion(settings.mediaModel),
    condenser: condenser.name === 'mask' ? 'mask' : 'summary',
    condenserModel: companion(condenser.model),
    maxSize: condenser.maxSize,
    keepFirst: condenser.keepFirst,
    ...fromPolicy(confirmation),
    confirmModel: companion(analyzer.model),
    verify: verify?.command,
    verifyTries: verify?.tries,
    verifySeconds: verify?.seconds,
    secrets,
    disabledTools: settings.disabledTools,
    mcpFiles: settings.mcp?.files.map((file) => resolve(settings.workspace, file)),
    allowHosts,
    services,
    ports,
    gitRemotes,
    volumes,
    packages,
    extras,
    forwardEnv,
  };
}

export function fromPolicy({ mode, threshold, askWhenUnknown, rules }: ConfirmationPolicy): Choices {
  return { confirm: mode, threshold, askWhenUnknown, ...rules };
}

/**
 * For a new conversation: flags beat the environment, which beats the config file, and that OpenHands' files.
 * `projects` is a server's, whose agents work there and not in the current folder.
 */
export async function gatherChoices(flags: Flags, projects?: string): Promise<Choices> {
  const given = fromFlags(flags);
  const own: Choices = existsSync(mcpFile(process.env)) ? { mcpFiles: [mcpFile(process.env)] } : {};
  const names = Object.keys(process.env).filter((name) => OPENHANDS_VARIABLE.test(name));
  const further = names.length > 0 ? (await import('./openhands.js')).fromVariables(names) : {};
  const sources = [own, await fromConfigFile(), { ...further, ...fromEnvironment() }, given];
  const chosen = sources.reduce(override, {});
  if (!hasOpenHandsFiles(chosen)) return chosen;
  const { fromFiles } = await import('./openhands.js');
  return sources.reduce(override, await fromFiles({ ...chosen, workspace: projects ?? chosen.workspace }));
}

export function hasOpenHandsFiles({ openHandsSettings: path }: Choices): boolean {
  return path === undefined ? existsSync(openHandsFolder(process.env)) : path !== null;
}

export function providerOf(model: string): string | undefined {
  return model.split('/')[0];
}

/** Whether one key may go to both. */
export function isSameAccount(one: Choices, other: Choices): boolean {
  return providerOf(one.model ?? '') === providerOf(other.model ?? '') && one.baseUrl === other.baseUrl;
}

/** Where the model's key is looked for. A saved one goes only to its own provider and address, and a variable beats it. */
export function keyEnvironment(choices: Choices): Environment {
  const { savedKey, model, baseUrl } = choices;
  if (!savedKey || !model || process.env.LLM_API_KEY || !isSameAccount(savedKey, choices)) return process.env;
  if (!baseUrl && process.env[parseModelName(model).provider.key]) return process.env;
  return { ...process.env, LLM_API_KEY: savedKey.key };
}

/** What was set for one model does not pass to another. Above all, one provider's key must not go to another's URL. */
export function override(weaker: Choices, stronger: Choices): Choices {
  const kept = { ...weaker };
  if (weaker.model && stronger.model && weaker.model !== stronger.model) {
    for (const name of ['contextWindow', 'maxOutputTokens', 'toolCalls'] as const) delete kept[name];
    if (providerOf(weaker.model) !== providerOf(stronger.model)) delete kept.baseUrl;
  }
  if (stronger.image || stronger.dockerfile) Object.assign(kept, { image: undefined, dockerfile: undefined });
  kept.keyedModel ??= weaker.model;
  if (stronger.fallbackModel !== undefined) delete kept.fallbackBaseUrl;
  const merged = { ...kept, ...stronger };
  for (const name of LISTS) {
    const items = [...(weaker[name] ?? []), ...(stronger[name] ?? [])];
    const start = items.findLastIndex((item) => item.toLowerCase() === 'none') + 1;
    if (items.length > 0) merged[name] = [...new Set(items.slice(start))];
  }
  return merged;
}
