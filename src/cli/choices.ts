// Gathers the settings from their sources, and makes the SDK's options out of them.
import { existsSync } from 'node:fs';
import { CodeActAgent } from '../agent/code-act.js';
import type { ConversationOptions, WorkspaceOptions } from '../conversation/settings.js';
import type { ModelSettings } from '../events/settings.js';
import { UsageError } from '../host/errors.js';
import { configFile } from '../host/folders.js';
import { Model } from '../model/model.js';
import { type Choices, choose, OPTIONS } from './options.js';

/** As Commander hands them over: under their names in camel case. */
export type Flags = Record<string, unknown> & { json?: boolean; file?: string };

export function fromFlags(flags: Flags): Choices {
  const choices: Choices = {};
  for (const option of OPTIONS) {
    const given = flags[option.name.replace(/-(.)/g, (_, letter: string) => letter.toUpperCase())];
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
  return choices;
}

export async function fromConfigFile(): Promise<Choices> {
  const path = configFile(process.env);
  // A file that was named outright and is missing is an error, which reading it reports.
  if (!existsSync(path) && !process.env.GLOVEBOX_CONFIG) return {};
  return (await import('./config-file.js')).readConfigFile(path);
}

export function fromModelSettings(settings: ModelSettings | undefined): Choices {
  if (!settings) return {};
  const { name, ...rest } = settings;
  return { model: name, ...rest };
}

/** For a new conversation: flags beat the environment, which beats the config file. */
export async function gatherChoices(flags: Flags): Promise<Choices> {
  const given = fromFlags(flags);
  return [await fromConfigFile(), fromEnvironment(), given].reduce(override);
}

/** What was set for one model does not pass to another. Above all, one provider's key must not go to another's URL. */
export function override(weaker: Choices, stronger: Choices): Choices {
  const kept = { ...weaker };
  if (weaker.model && stronger.model && weaker.model !== stronger.model) {
    delete kept.contextWindow;
    delete kept.maxOutputTokens;
    if (weaker.model.split('/')[0] !== stronger.model.split('/')[0]) delete kept.baseUrl;
  }
  return { ...kept, ...stronger };
}

export function modelFrom({ model, baseUrl, contextWindow, maxOutputTokens }: Choices): Model {
  if (!model) {
    throw new UsageError(
      'No model is set. Pass --model anthropic/claude-sonnet-4-5 (or another provider/model), set LLM_MODEL, or put ' +
        `"model:" in ${configFile(process.env)}. The key goes in LLM_API_KEY. \`glovebox demo\` needs neither.`,
    );
  }
  // Whether LLM_BASE_URL applies has been decided above.
  const env = { ...process.env, LLM_BASE_URL: undefined };
  return new Model(model, { baseUrl, contextWindow, maxOutputTokens, env });
}

export function conversationOptions(
  choices: Choices,
  model = modelFrom(choices),
): Omit<ConversationOptions, 'workspace'> & { workspace: WorkspaceOptions } {
  const { workspace, sandbox, network, allowHosts, iterations, budget, seconds } = choices;
  return {
    agent: new CodeActAgent({ model }),
    workspace: { path: workspace, sandbox, network: { mode: network, allowHosts } },
    limits: { iterations, budget, seconds },
  };
}
