// An OpenHands agent, as our flags and a conversation's belongings.
import * as z from 'zod';
import type { Flags } from '../../api/setup.js';
import { isJsonObject, type JsonObject } from '../../events/json.js';
import { shorten } from '../../host/text.js';
import { parseModelName } from '../../model/providers.js';
import { type Belongings, McpServer } from '../service/settings/belongings.js';
import { refuseMask } from '../service/settings/vault.js';
import { isSet, parse, refuseIfSet, unsupported } from './refusals.js';

const MAX_INSTRUCTION_CHARACTERS = 200_000;
const MASK = '**********';

/** Under their names of today and of earlier versions. `apply_patch` goes only to the models that were trained on it. */
const TOOLS: [RegExp, string[]][] = [
  [/^(terminal|TerminalTool|BashTool|execute_bash)$/, ['terminal']],
  [/^(file_editor|FileEditorTool|str_replace_editor)$/, ['file_editor', 'apply_patch']],
  [/^(task_tracker|TaskTrackerTool)$/, ['task_tracker']],
  [/^(browser_tool_set|BrowserToolSet)$/, ['browser']],
  [/^(task_tool_set|delegate|DelegateTool)$/, ['delegate']],
  [/^(think|ThinkTool)$/, ['think']],
  [/^(finish|FinishTool)$/, ['finish']],
];

const UNSUPPORTED_OF_LLM = [
  ...['top_p', 'top_k', 'seed', 'extra_headers', 'litellm_extra_body', 'api_version', 'capability_overrides'],
  ...['input_cost_per_token', 'output_cost_per_token', 'log_completions', 'disable_vision', 'fallback_strategy'],
  ...['aws_access_key_id', 'aws_secret_access_key', 'aws_session_token', 'aws_region_name', 'aws_profile_name'],
  ...['aws_role_name', 'aws_bedrock_runtime_endpoint', 'provider_connection_id', 'subscription_vendor'],
];

const Llm = z.looseObject({
  model: z.string().max(500),
  api_key: z.string().max(16_384).optional(),
  base_url: z.string().trim().optional(),
  ollama_base_url: z.string().trim().optional(),
  usage_id: z.string().max(200).optional(),
  api_mode: z.string().optional(),
  stream: z.boolean().optional(),
  temperature: z.number().optional(),
  max_input_tokens: z.number().optional(),
  max_output_tokens: z.number().optional(),
  num_retries: z.number().optional(),
  timeout: z.number().positive().optional(),
  reasoning_effort: z.string().optional(),
  native_tool_calling: z.boolean().optional(),
});
type Llm = z.infer<typeof Llm>;

const Skill = z.looseObject({
  name: z.string(),
  content: z.string(),
  description: z.string().optional(),
  trigger: z.looseObject({ keywords: z.array(z.string()).optional() }).optional(),
});

export const Agent = z.looseObject({
  kind: z.string().default('Agent'),
  llm: Llm,
  tools: z.array(z.looseObject({ name: z.string() })).default([]),
  include_default_tools: z.array(z.string()).default(['ThinkTool']),
  mcp_config: z.record(z.string(), z.looseObject({})).default({}),
  agent_context: z
    .looseObject({
      skills: z.array(Skill).default([]),
      disabled_skills: z.array(z.string()).default([]),
      system_message_suffix: z.string().optional(),
      user_message_suffix: z.string().optional(),
    })
    .optional(),
  condenser: z
    .looseObject({
      kind: z.string().default('LLMSummarizingCondenser'),
      llm: Llm.optional(),
      max_size: z.number().default(240),
      keep_first: z.number().default(2),
    })
    .optional(),
});
export type Agent = z.infer<typeof Agent>;

export const Definition = z.looseObject({
  name: z.string(),
  description: z.string().default(''),
  system_prompt: z.string().default(''),
  model: z.string().default('inherit'),
  tools: z.array(z.string()).default([]),
  permission_mode: z.string().optional(),
  max_iteration_per_run: z.number().optional(),
  max_budget_per_run: z.number().optional(),
});

export function flagsOf({ llm, condenser }: Agent): Flags {
  const { num_retries: attempts, reasoning_effort: effort } = llm;
  const flags = {
    agent: 'codeact',
    model: nameOf(llm),
    // The client's key must not follow the server's default to another address.
    'base-url': addressOf(llm) ?? (llm.api_key ? 'none' : undefined),
    temperature: llm.temperature,
    'context-window': llm.max_input_tokens,
    'max-output-tokens': llm.max_output_tokens,
    retries: attempts === undefined ? undefined : Math.max(0, attempts - 1),
    'reasoning-effort': effort === 'xhigh' ? 'max' : effort,
    'tool-calls': llm.native_tool_calling === false ? 'prompted' : undefined,
    ...condenserFlags(condenser, llm),
  };
  return Object.fromEntries(
    Object.entries(flags).flatMap(([name, value]) => (value === undefined ? [] : [[name, value]])),
  );
}

function condenserFlags(condenser: Agent['condenser'], main: Llm): Flags {
  if (!condenser || condenser.kind === 'NoOpCondenser') return { 'condenser-max-size': 'none' };
  if (condenser.kind !== 'LLMSummarizingCondenser') {
    throw unsupported(`the condenser ${shorten(condenser.kind, 60)}`, 'Use LLMSummarizingCondenser.');
  }
  refuseIfSet(condenser, 'agent.condenser.', { max_tokens: "Set the LLM's max_input_tokens instead." });
  const { llm = main } = condenser;
  const isSameProvider = parseModelName(nameOf(llm)).provider === parseModelName(nameOf(main)).provider;
  if (addressOf(llm) !== (isSameProvider ? addressOf(main) : undefined)) {
    throw unsupported('a condenser with a base_url of its own', "Give it the agent's.");
  }
  return {
    condenser: 'summary',
    'condenser-model': nameOf(llm) === nameOf(main) ? 'none' : nameOf(llm),
    'condenser-max-size': condenser.max_size,
    'condenser-keep-first': condenser.keep_first,
  };
}

export function belongingsFrom(agent: Agent, definitions: z.infer<typeof Definition>[]): Omit<Belongings, 'secrets'> {
  const advice = 'Use agent_context.system_message_suffix.';
  refuseIfSet(agent, 'agent.', { system_prompt: advice, persona: advice });
  refuseIfSet(agent, 'agent.', ['filter_tools_regex', 'critic']);
  if (![undefined, 'system_prompt.j2'].some((usual) => usual === agent.system_prompt_filename)) {
    throw unsupported('agent.system_prompt_filename', advice);
  }
  for (const tool of agent.tools) refuseIfSet(tool, `${shorten(tool.name, 60)}'s `, ['params']);
  const models = [agent.llm, agent.condenser?.llm].filter((llm) => llm !== undefined);
  // Earlier versions send and save a top_p of 1, which changes nothing.
  for (const llm of models) refuseIfSet({ ...llm, top_p: llm.top_p !== 1 && llm.top_p }, 'llm.', UNSUPPORTED_OF_LLM);
  const names = [...agent.tools.map(({ name }) => name), ...agent.include_default_tools];
  return {
    keys: models.flatMap(keyOf),
    timeoutSeconds: agent.llm.timeout,
    tools: [...names.flatMap(toolsNamed), 'recall', 'finish'],
    instructions: instructionsOf(agent),
    mcpServers: mcpServersOf(agent),
    // The SDK registers its stock agents all at once, and its web researcher has MCP servers.
    subagents: definitions.filter((each) => each.level !== 'builtin' || !isSet(each.mcp_config)).map(subagentOf),
  };
}

/** As it was sent, since Python checks it when it attaches, but with nothing secret. */
export function shownAgent(agent: Agent): JsonObject {
  const hide = (llm?: Llm) => llm && { ...llm, api_key: llm.api_key && MASK };
  const masks = (table: unknown) =>
    isJsonObject(table) ? Object.fromEntries(Object.keys(table).map((name) => [name, MASK])) : undefined;
  const servers = serversIn(agent).map(([name, { auth: _, ...server }]) => {
    const url = server.url?.toString().replace(/(?<=\/\/)[^/?]*@|\?.*/gs, '');
    return [name, { ...server, url, env: masks(server.env), headers: masks(server.headers) }];
  });
  const { llm, condenser, agent_context: context } = agent;
  const isIdle = condenser?.kind === 'NoOpCondenser';
  return {
    ...agent,
    llm: hide(llm),
    include_default_tools: [...new Set(['FinishTool', ...agent.include_default_tools])],
    condenser: isIdle ? { kind: condenser.kind } : condenser && { ...condenser, llm: hide(condenser.llm ?? llm) },
    agent_context: context && { ...context, secrets: undefined },
    mcp_config: Object.fromEntries(servers),
  };
}

function nameOf({ model, api_mode: mode }: Llm): string {
  return mode === 'responses' ? model.replace(/^(?:(openai|azure)\/|(?=[^/]*$))(?!responses\/)/, responses) : model;
}

function responses(_: string, provider = 'openai'): string {
  return `${provider}/responses/`;
}

function addressOf(llm: Llm): string | undefined {
  return llm.base_url || llm.ollama_base_url || undefined;
}

function keyOf(llm: Llm): Belongings['keys'] {
  if (!llm.api_key) return [];
  refuseMask(llm.api_key);
  return [{ model: nameOf(llm), baseUrl: addressOf(llm), key: llm.api_key }];
}

function toolsNamed(name: string): string[] {
  const ours = TOOLS.find(([pattern]) => pattern.test(name))?.[1];
  if (ours) return ours;
  throw unsupported(
    `the tool "${shorten(name, 60)}"`,
    'The tools are terminal, file_editor, task_tracker, browser_tool_set and task_tool_set. Offer others over MCP.',
  );
}

function instructionsOf({ agent_context: context }: Agent): string {
  if (!context) return '';
  refuseIfSet(context, 'agent_context.', ['load_public_skills', 'load_memory', 'registered_marketplaces']);
  const skills = context.skills.filter(({ name }) => !context.disabled_skills.includes(name));
  const sections = skills.map((skill) => {
    refuseIfSet(skill, "a skill's ", ['mcp_tools', 'inputs', 'resources', 'disable_model_invocation']);
    const { name, content, description, trigger } = skill;
    if (trigger && !trigger.keywords) throw unsupported('that trigger of a skill', 'Use keywords, or a SKILL.md file.');
    const when = trigger?.keywords && `Follow this only once the user has mentioned ${trigger.keywords.join(' or ')}.`;
    return [`# ${name}`, description, when, content].filter(Boolean).join('\n\n');
  });
  const text = [...sections, context.system_message_suffix].filter(Boolean).join('\n\n');
  if (text.length <= MAX_INSTRUCTION_CHARACTERS) return text;
  throw unsupported('over 200,000 characters of skills in a request', 'Put them in the workspace, in .agents/skills.');
}

function serversIn({ mcp_config: config }: Agent): [string, JsonObject][] {
  const entries = Object.entries<unknown>(config.mcpServers ?? config);
  return entries.flatMap(([name, server]) => (isJsonObject(server) ? [[name, server]] : []));
}

function mcpServersOf(agent: Agent): Belongings['mcpServers'] {
  const servers = serversIn(agent)
    .filter(([, { enabled }]) => enabled !== false)
    .map(([name, server]) => {
      refuseIfSet(server, "an MCP server's ", { auth: 'Send a header.' });
      return [name, parse(McpServer, { type: server.transport, ...server }, 'agent.mcp_config')];
    });
  return Object.fromEntries(servers);
}

function subagentOf(definition: z.infer<typeof Definition>): Belongings['subagents'][number] {
  refuseIfSet(definition, "an agent definition's ", ['skills', 'hooks', 'mcp_config', 'condenser']);
  if (definition.model !== 'inherit') throw unsupported("an agent definition's model", 'Use "inherit".');
  const { name, description, permission_mode: mode } = definition;
  const unlessAlways = mode === 'confirm_risky' ? 'risky' : undefined;
  return {
    name,
    description,
    instructions: definition.system_prompt,
    tools: definition.tools.flatMap((tool) => toolsNamed(tool).slice(0, 1)),
    limits: { iterations: definition.max_iteration_per_run, budget: definition.max_budget_per_run },
    confirm: mode === 'always_confirm' ? 'always' : unlessAlways,
  };
}
