// A conversation is moved by a driver. The step loop is one. An outside agent, which runs a loop of its own inside the
// sandbox, brings another.
import type { Agent } from '../agent/agent.js';
import type { SandboxSettings, Settings } from '../events/settings.js';
import { UsageError } from '../host/errors.js';
import type { Environment } from '../host/folders.js';
import type { Backend } from '../sandbox/backend.js';
import type { Sandbox } from '../sandbox/sandbox.js';
import type { Outcome } from './folds/story.js';
import type { Run } from './run.js';

export interface Driver {
  /** The volumes that hold the agent's program. Throws if it cannot run in such a sandbox. */
  volumes(place: { backend: Backend; workspace: string; hostEnv: Environment }): string[];
  /** @internal All of a run between its start and its end. */
  drive(run: Run): Promise<Outcome>;
}

export interface OutsideAgent extends Pick<Agent, 'name' | 'tools' | 'model'> {
  readonly protocol: 'acp';
  /** @internal */
  readonly driver: Driver;
}

export type AnyAgent = Agent | OutsideAgent;

export function isOutside(agent: AnyAgent): agent is OutsideAgent {
  return 'driver' in agent && !('step' in agent);
}

/** The agent's volumes are not among the logged settings: they follow from its name. */
export function sandboxFor(
  agent: AnyAgent,
  { sandbox, workspace }: Settings,
  backend: Backend,
  hostEnv: Environment,
): SandboxSettings {
  if (!isOutside(agent)) return sandbox;
  return { ...sandbox, volumes: [...sandbox.volumes, ...agent.driver.volumes({ backend, workspace, hostEnv })] };
}

/** Mounts cannot change under an open conversation. */
export function checkShown(agent: AnyAgent, { options }: Sandbox): void {
  const needed = isOutside(agent) ? agent.driver.volumes(options) : [];
  if (needed.every((volume) => options.settings.volumes.includes(volume))) return;
  throw new UsageError(
    `This sandbox does not have ${agent.name}. Close the conversation, and resume it with that agent.`,
  );
}
