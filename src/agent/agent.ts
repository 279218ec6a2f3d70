// An agent only decides. It has no handle on the sandbox: what it asks for passes the gate and lands in the log.
import type { Delta } from '../events/events.js';
import type { JsonObject } from '../events/json.js';
import type { Reply } from '../events/reply.js';
import type { NetworkPolicy } from '../events/settings.js';
import type { ModelRequest } from '../model/messages.js';
import type { Model } from '../model/model.js';
import type { Tool } from '../tools/tool.js';
import type { Guidance } from './guidance.js';

/** The conversation as the agent sees it. It is also a complete request for `Model.complete`. */
export type AgentState = Readonly<ModelRequest>;

/** Can be passed whole to `Model.complete`. */
export interface StepContext {
  signal: AbortSignal;
  onDelta(delta: Delta): void;
  onRetry(retry: { attempt: number; waitSeconds: number; cause: string }): void;
  onWarning(text: string): void;
}

/** What an agent may want to say in its system prompt. */
export interface Surroundings {
  workspace: string;
  /** The workspace has a random name, which would keep conversations from sharing the provider's cache. */
  isScratch?: boolean;
  /** Where the shell starts, if that is not the workspace. */
  workdir?: string;
  /** A few lines on what the sandbox allows. */
  sandbox: string;
  /** Absent if there is no sandbox to enforce one. */
  network?: NetworkPolicy;
  /** The user has package registries of their own, and the proxy lets them through unless the network is off. */
  hasRegistries?: boolean;
  /** The names of the variables that hold secrets. */
  secrets: string[];
  /** The command that must pass before the agent may finish. */
  verify?: string;
  /** The user's files are read-only, whatever `sandbox` says, and a plan is wanted. */
  plan?: boolean;
  /** @internal `rg` is known to be on the PATH. */
  hasRipgrep?: boolean;
  /** Those that `delegate` takes besides the built-in ones. */
  subagents?: readonly { name: string; description: string }[];
  /** The repository's AGENTS.md and its like. */
  guidance: Guidance[];
  /** Those that the tool `invoke_skill` loads. */
  skills?: { name: string; description: string }[];
}

export interface Agent {
  readonly name: string;
  readonly tools: readonly Tool[];
  /** Its window bounds the history, and its settings are logged, so that a later `resume` can use it again. */
  readonly model?: Model;
  /** The system prompt. Asked for at the start of each run, and logged if it has changed. */
  instructions?(surroundings: Surroundings): string;
  /** A reply with calls has them run. One with text alone ends the turn. */
  step(state: AgentState, context: StepContext): Reply | Promise<Reply>;
}

/** A reply that calls one tool, for an agent that decides without a model. */
export function callTool(name: string, input: JsonObject): Reply {
  const call = { type: 'call', id: '', name, arguments: JSON.stringify(input) } as const;
  return { type: 'reply', parts: [call], ending: 'complete' };
}

/** A reply that ends the turn with a message to the user. */
export function say(text: string): Reply {
  return { type: 'reply', parts: [{ type: 'text', text }], ending: 'complete' };
}
