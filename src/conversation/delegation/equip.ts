// What a sub-agent works with: its tools, its sandbox and its settings. It never has more than its parent.
import type { Agent } from '../../agent/agent.js';
import { BUILT_IN_SUBAGENTS, READ_ONLY_ROLE, SUBAGENT_ROLE } from '../../agent/built-in-subagents.js';
import { CodeActAgent } from '../../agent/code-act.js';
import type { Subagent } from '../../agent/subagents.js';
import type { Action } from '../../events/actions.js';
import type { Settings } from '../../events/settings.js';
import { privateFolderOf } from '../../host/folders.js';
import { shorten } from '../../host/text.js';
import { atLeast } from '../../safety/policy.js';
import { inheritDockerfiles } from '../../sandbox/images/resolve.js';
import { Sandbox, type SandboxEvent } from '../../sandbox/sandbox.js';
import { SharedSandbox } from '../../sandbox/shared.js';
import { delegate } from '../../tools/delegate.js';
import { finish } from '../../tools/finish.js';
import { type Tool, ToolError } from '../../tools/tool.js';
import { usable } from '../calls/toolset.js';
import type { Log } from '../log.js';
import type { Run } from '../run.js';
import { DEFAULT_DEPTH } from './lineage.js';

const DEFAULT_ITERATIONS = 100;
/** What a read-only agent may have and do on any sandbox, and besides where the workspace is mounted read-only. */
const READING = {
  tools: ['file_editor', 'invoke_skill', 'task_tracker', 'think', 'recall', 'finish', 'delegate'],
  actions: ['read_file', 'track_tasks', 'think', 'recall', 'finish', 'delegate'],
};
const CONFINED_TOOLS = ['terminal', 'ipython', 'browser'];
/** Our tools under the names that OpenHands and Claude Code give them. */
const ALIASES: Record<string, string[]> = {
  terminal: ['bash', 'execute_bash', 'terminaltool'],
  file_editor: ['read', 'edit', 'write', 'multiedit', 'str_replace_editor', 'fileeditortool', 'apply_patch'],
  apply_patch: ['edit', 'write', 'multiedit', 'str_replace_editor', 'fileeditortool', 'file_editor'],
  task_tracker: ['todowrite', 'tasktrackertool'],
  browser: ['browser_tool_set', 'browsertoolset', 'webfetch'],
  delegate: ['task', 'task_tool_set'],
};
/** An agent that is given only these is meant to change nothing, though our editor could. */
const ONLY_LOOK = ['read', 'grep', 'glob', 'webfetch', 'websearch', 'todowrite'];

/** A definition may replace a built-in one, but what the parent was told is read-only stays so. */
export function subagentNamed(name: string, { subagents, log }: Run): Subagent {
  const all = [...subagents, ...BUILT_IN_SUBAGENTS];
  const named = all.filter((subagent) => subagent.name === name);
  const [chosen] = named;
  if (!chosen) {
    const names = [...new Set(all.map((subagent) => subagent.name))].join(', ');
    throw new ToolError(`There is no agent "${shorten(name, 100)}". The agents are: ${names}.`);
  }
  const wanted = chosen.tools?.map((tool) => tool.toLowerCase());
  const onlyLooks = wanted?.includes('read') && wanted.every((tool) => ONLY_LOOK.includes(tool));
  const readOnly = onlyLooks || named.some((each) => each.readOnly) || log.settings.parent?.isReadOnly;
  // Searching is done in the terminal, which can then do no harm.
  const tools = onlyLooks ? wanted?.map((tool) => (['grep', 'glob'].includes(tool) ? 'terminal' : tool)) : wanted;
  return { ...chosen, tools, readOnly };
}

export function settingsFor(subagent: Subagent, callId: string, { log, agent }: Run): Settings {
  const { limits, confirmation, delegationDepth = DEFAULT_DEPTH } = log.settings;
  const { iterations = DEFAULT_ITERATIONS, budget = null } = subagent.limits ?? {};
  return {
    ...log.settings,
    agent: subagent.name,
    model: (subagent.model ?? agent.model)?.settings,
    // The parent's budget and time hold too.
    limits: { iterations: Math.min(iterations, limits.iterations ?? iterations), budget, seconds: null },
    confirmation: atLeast(subagent.confirm, confirmation),
    // Both are for the work as a whole.
    verify: null,
    checkpoints: null,
    delegationDepth: delegationDepth - 1,
    parent: { conversation: log.id, callId, isReadOnly: Boolean(subagent.readOnly) },
  };
}

export function agentFor(subagent: Subagent, settings: Settings, parent: Run): Agent {
  const { name, tools: wanted, readOnly, instructions, model = parent.agent.model } = subagent;
  if (!model) throw new ToolError(`The agent "${name}" needs a model, and the agent that calls it has none.`);
  const isWanted = (tool: Tool) => !wanted || namesOf(tool).some((each) => wanted.includes(each));
  // Its model may be trained on other tools than its parent's.
  const own = parent.agent.tools;
  const offered = [...usable(own, model, settings), ...parent.tools.filter((tool) => !own.includes(tool))];
  const chosen = offered.filter(
    (tool) => tool.name !== finish.name && (isWanted(tool) || tool.name === 'invoke_skill'),
  );
  if (name === 'browser' && wanted?.includes('browser') && !chosen.some((tool) => tool.name === 'browser')) {
    throw new ToolError('This conversation has no browser tool, so the agent "browser" cannot work. Choose another.');
  }
  const isOnlyToRead = (tool: Tool) =>
    tool.name === 'file_editor' && wanted && !namesOf(tool).some((each) => each !== 'read' && wanted.includes(each));
  const given = chosen.map((tool) => (isOnlyToRead(tool) ? allowing(tool, (kind) => kind === 'read_file') : tool));
  const tools = [...(readOnly ? forReading(given, parent.sandbox) : given), finish];
  const role = [SUBAGENT_ROLE, (readOnly || settings.plan) && READ_ONLY_ROLE, instructions]
    .filter(Boolean)
    .join('\n\n');
  return new CodeActAgent({ model, tools, instructions: role });
}

/** What the user should know of tools that a definition names in vain. */
export function missingTools(subagent: Subagent, { tools }: Agent, { subagents }: Run): string | undefined {
  if (!subagents.some(({ name }) => name === subagent.name)) return undefined;
  const had = tools.flatMap(namesOf);
  const missing = subagent.tools?.filter((name) => !had.includes(name)) ?? [];
  if (missing.length === 0) return undefined;
  return `The sub-agent "${subagent.name}" goes without ${shorten(missing.join(', '), 200)}, which it cannot have here.`;
}

function namesOf({ name }: Tool): string[] {
  return [name.toLowerCase(), ...((Object.hasOwn(ALIASES, name) && ALIASES[name]) || [])];
}

/** Users' tools and MCP servers act outside the read-only mounts, so a read-only agent has none of them. */
function forReading(tools: Tool[], sandbox: Sandbox): Tool[] {
  return tools.flatMap((tool) => {
    if (CONFINED_TOOLS.includes(tool.name) && canConfine(sandbox))
      return [allowing(tool, (kind) => kind !== 'call_tool')];
    if (tool === delegate) return [tool];
    return READING.tools.includes(tool.name) ? [allowing(tool, (kind) => READING.actions.includes(kind))] : [];
  });
}

function allowing(tool: Tool, isAllowed: (kind: Action['kind']) => boolean): Tool {
  return {
    ...tool,
    async parse(input) {
      const action = await tool.parse(input);
      if (isAllowed(action.kind)) return action;
      throw new ToolError(READ_ONLY_ROLE);
    },
  };
}

/** Whether there can be a sandbox that shows the same files as this one, read-only. */
function canConfine({ isReadOnly, backend }: Sandbox): boolean {
  return isReadOnly || (backend.isolated && !backend.isFar);
}

export function sandboxFor({ readOnly }: Subagent, log: Log, { sandbox, home }: Run): Sandbox {
  const report = (event: SandboxEvent) => log.record(event);
  if (!readOnly || sandbox.isReadOnly || !canConfine(sandbox)) return new SharedSandbox(sandbox, log.id, report);
  const { options } = sandbox;
  const privateFolder = privateFolderOf(log.id, home.env);
  inheritDockerfiles(options.privateFolder, privateFolder);
  // The parent's sandbox holds the published ports.
  const network = { ...options.network, ports: [] };
  return new Sandbox({
    ...options,
    privateFolder,
    network,
    report,
    readOnly: true,
    layersIn: options.privateFolder,
    borrowed: undefined,
    inheritedVariables: () => sandbox.shell.exported(),
  });
}
