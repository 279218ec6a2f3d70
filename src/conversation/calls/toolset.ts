// The tools of one run: the agent's own, then those that the conversation adds. The order never depends on timing, since
// a change in it would spoil the provider's cache.
import type { Settings } from '../../events/settings.js';
import type { Model } from '../../model/model.js';
import { delegate } from '../../tools/delegate.js';
import type { Tool } from '../../tools/tool.js';
import { mayDelegate } from '../delegation/lineage.js';
import type { Run } from '../run.js';

/** Asked at the start of each run, once the sandbox is up. One that cannot deliver warns, and gives no tools. */
type ToolSource = (run: Run) => readonly Tool[] | Promise<readonly Tool[]>;

const SOURCES: ToolSource[] = [
  ({ agent, log }) => usable(agent.tools, agent.model, log.settings),
  (run) => run.mcp.tools(run),
  (run) => run.repository.tools(run),
];

/** Those of an agent's own tools that are on, and that suit the model. */
export function usable(tools: readonly Tool[], model: Model | undefined, settings: Settings): Tool[] {
  return tools
    .filter(({ name }) => !settings.disabledTools?.includes(name))
    .filter((tool) => tool !== delegate || mayDelegate(settings))
    .filter(({ suits }) => !model || !suits || suits(model.settings.name));
}

export async function gatherTools(run: Run): Promise<Tool[]> {
  // A sub-agent's are chosen from those that its parent has gathered.
  if (run.parent) return [...run.agent.tools];
  const offered = await Promise.all(SOURCES.map((source) => source(run)));
  const tools = new Map<string, Tool>();
  for (const tool of offered.flat()) {
    if (tools.has(tool.name)) run.log.warn(`Two tools are called "${tool.name}". The second is left out.`);
    else tools.set(tool.name, tool);
  }
  run.mcp.warnOfIdleRules(run.log, [...tools.keys()]);
  return [...tools.values()];
}
