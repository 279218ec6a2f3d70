// The SDK. Whatever is exported here is kept working in every later release.
export { type Agent, type AgentState, callTool, type StepContext, type Surroundings, say } from './agent/agent.js';
export { CodeActAgent, type CodeActOptions } from './agent/code-act.js';
export {
  Conversation,
  type RunOptions,
  type RunResult,
} from './conversation/conversation.js';
export { Home } from './conversation/home.js';
export type { Metrics } from './conversation/metrics.js';
export type { ConversationOptions, WorkspaceOptions } from './conversation/settings.js';
export type { Action, ActionOf } from './events/actions.js';
export type { Delta, Event, EventOf, Status } from './events/events.js';
export type { Observation, ObservationOf } from './events/observations.js';
export type { Reply, Usage } from './events/reply.js';
export type { Limits, NetworkPolicy, Settings } from './events/settings.js';
export { GloveboxError, UsageError } from './host/errors.js';
export type { Message } from './model/messages.js';
export { Model, type ModelOptions } from './model/model.js';
export type { Summary } from './store/store.js';
export { defaultTools } from './tools/default-tools.js';
export { type CustomToolContext, defineTool, type ToolDefinition } from './tools/define-tool.js';
export type { Tool } from './tools/tool.js';
