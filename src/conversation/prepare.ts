// What the step loop needs before its first step: a sandbox that is set up, and a prompt and tools to match it.
import { isDeepStrictEqual } from 'node:util';
import type { Agent } from '../agent/agent.js';
import type { ToolSpec } from '../events/reply.js';
import { SCRATCH_WORKSPACE } from '../host/left-out.js';
import type { Sandbox } from '../sandbox/sandbox.js';
import type { Tool } from '../tools/tool.js';
import { removeHalfWritten } from './calls/half-written.js';
import { gatherTools } from './calls/toolset.js';
import { gatherSubagents } from './delegation/lineage.js';
import type { Outcome } from './folds/story.js';
import type { Run } from './run.js';
import { unlessAborted } from './unless-aborted.js';

const REQUEST_LEAVES_MS = 15;

/** Completes `run`. Returns an outcome only if it cannot go on. */
export async function prepare(run: Run, agent: Agent): Promise<Outcome | undefined> {
  const { repository, signal } = run;
  // Done now, these take no time, since the sandbox is still starting.
  agent.model?.warmUp();
  agent.tools.forEach(specOf);
  await unlessAborted(startSandbox(run), signal);
  const { unfinished } = run.log.state;
  if (unfinished) await removeHalfWritten(unfinished, run);
  // Before the tools are gathered, since it may install an MCP server.
  const outcome = await repository.setUp(run);
  if (outcome) return outcome;
  signal.throwIfAborted();
  Object.assign(run, await unlessAborted(instruct(run, agent), signal));
  return undefined;
}

export async function startSandbox({ sandbox }: Run): Promise<void> {
  await sandbox.start();
  // A sandbox on another machine that lived between runs has yet to see the user's edits.
  await sandbox.bringBack();
}

/** Gives the tools and sub-agents that the model is told of. */
async function instruct(run: Run, agent: Agent): Promise<Pick<Run, 'tools' | 'subagents'>> {
  const { log, sandbox, signal } = run;
  const { workspace, network, secrets, verify } = log.settings;
  const [tools, subagents, overview] = await Promise.all([
    gatherTools(run),
    gatherSubagents(run),
    run.repository.overview(run),
  ]);
  const text = agent.instructions?.({
    workspace,
    isScratch: Boolean(sandbox.options.hostEnv[SCRATCH_WORKSPACE]),
    workdir: log.settings.sandbox.workdir,
    sandbox: sandbox.backend.description,
    network: sandbox.backend.isolated ? network : undefined,
    hasRegistries: await sandbox.hasRegistries(),
    secrets,
    verify: verify?.command,
    // A sub-agent owes a report, and no plan.
    plan: log.settings.plan && !run.parent,
    hasRipgrep: await sandbox.hasRipgrep(),
    ...overview,
    subagents,
  });
  signal.throwIfAborted();
  const { toldWorkspace = workspace } = log.state;
  if (toldWorkspace !== workspace) {
    const moved = `The workspace is now ${workspace}, not ${toldWorkspace}. Files that git ignores may not have come along.`;
    log.record({ type: 'notice', reason: 'moved', text: moved });
  }
  const specs = tools.map(specOf);
  const instructions = { text: log.secrets.mask(text ?? ''), tools: specs };
  const isNew = toldWorkspace !== workspace || !isDeepStrictEqual(instructions, log.state.instructions);
  if (isNew) log.record({ type: 'instructions', ...instructions });
  // A sub-agent's guest is its parent's, and is running.
  if (run.parent) sandbox.shell.warmUp();
  else warmUpShell(sandbox);
  return { tools, subagents };
}

function specOf({ name, description, parameters }: Tool): ToolSpec {
  return { name, description, parameters };
}

/** bash starts while the model thinks, unless the run is over by then. */
function warmUpShell(sandbox: Sandbox): void {
  const start = async () => (await sandbox.runningGuest()) && sandbox.shell.warmUp();
  setTimeout(start, REQUEST_LEAVES_MS).unref();
}
