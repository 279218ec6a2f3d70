// The SDK. Whatever is exported here is kept working in every later release.
export { type Agent, type AgentState, callTool, type StepContext, type Surroundings, say } from './agent/agent.js';
export { CodeActAgent, type CodeActOptions } from './agent/code-act.js';
export {
  type Condenser,
  type CondenserContext,
  type CondenserOptions,
  maskingCondenser,
  summarizingCondenser,
} from './agent/condenser.js';
export type { Subagent } from './agent/subagents.js';
export type { Automation, AutomationRun } from './api/automations.js';
export { Automations, type AutomationsOptions, type RunAutomationOptions } from './automation/automations.js';
export { type IssueOptions, type IssueResult, runIssue } from './automation/publish/issue.js';
export type { Published } from './automation/publish/job.js';
export {
  type AttemptsOptions,
  type AttemptsResult,
  type ResumeAttemptsOptions,
  resumeAttempts,
  runAttempts,
} from './conversation/attempts/attempts.js';
export type { Attempt, Standings } from './conversation/attempts/standings.js';
export type { Backup, BackupContents, BackupOptions } from './conversation/backup/backup.js';
export { backUp, checkBackup, moveToPostgres, restore } from './conversation/backup/lazy.js';
export type { Answer, ApprovalRequest, Approve } from './conversation/calls/approval.js';
export {
  Conversation,
  type RunOptions,
  type RunResult,
} from './conversation/conversation.js';
export type { Metrics, Spending } from './conversation/folds/metrics.js';
export { Home, type MessageOptions } from './conversation/home.js';
export type { Applied, ApplyOptions } from './conversation/past/apply.js';
export type { ExportOptions, ImportOptions } from './conversation/past/archive.js';
export type { Branched } from './conversation/past/branch.js';
export type { Copy } from './conversation/past/copy.js';
export type { DiffOptions } from './conversation/past/diff.js';
export type { ForkOptions } from './conversation/past/fork.js';
export type { GcOptions, Reclaimed } from './conversation/past/gc.js';
export type { Difference, Replay, ReplayOptions } from './conversation/past/replay.js';
export type { RewindOptions, RewindPlan } from './conversation/past/rewind.js';
export type { ConversationOptions, WorkspaceOptions } from './conversation/settings.js';
export {
  type Benchmark,
  defineBenchmark,
  type Instance,
  type Score,
  type Scored,
  type Source,
  type Task,
  type TaskEnvironment,
  type TaskSandbox,
  type Trial,
} from './eval/benchmark.js';
export { type ExaminedCommit, type MakeTasksOptions, makeTasks } from './eval/benchmarks/repository/make.js';
export { type EvaluateOptions, type EvaluationProgress, evaluate } from './eval/evaluate.js';
export { type Comparison, compareEvaluations } from './eval/report/compare.js';
export type { EvaluationReport } from './eval/report/summary.js';
export type { Action, ActionOf } from './events/actions.js';
export type { Assessment, ConfirmationPolicy, Risk, Rules } from './events/confirmation.js';
export type { Delta, Ending, Event, EventOf, Status } from './events/events.js';
export type { Observation, ObservationOf } from './events/observations.js';
export type { Reply, Usage } from './events/reply.js';
export type { Limits, ModelSettings, NetworkPolicy, Settings } from './events/settings.js';
export { GloveboxError, UsageError } from './host/errors.js';
export { AcpAgent, type AcpAgentOptions } from './interop/acp/acp-agent.js';
export { exportAtif } from './interop/atif/export.js';
export { type Trajectory as AtifTrajectory, validateAtif } from './interop/atif/schema.js';
export { type AcpOptions, serveAcp } from './interop/editor/serve.js';
export { importOpenHands, type OpenHandsCopy } from './interop/openhands/import.js';
export type { McpOAuth, McpServer } from './mcp/definition.js';
export { type SignInOptions as McpSignInOptions, signInToMcp, signOutOfMcp } from './mcp/sign-in.js';
export { ModelError } from './model/failures.js';
export type { Message, ModelRequest } from './model/messages.js';
export { Model, type ModelOptions } from './model/model.js';
export {
  type Analyzer,
  type AnalyzerContext,
  ensemble,
  modelAnalyzer,
  patternAnalyzer,
  rulesAnalyzer,
} from './safety/analyzer.js';
export { confirmAlways, confirmNever, confirmRisky } from './safety/policy.js';
export {
  apptainer,
  bubblewrap,
  docker,
  hosted,
  kubernetes,
  podman,
  remote,
  type SandboxOptions,
} from './sandbox/settings.js';
export type { Summary } from './store/store.js';
export { defaultTools } from './tools/default-tools.js';
export { type CustomToolContext, defineTool, type ToolDefinition, withImages } from './tools/define-tool.js';
export type { Tool } from './tools/tool.js';
export type { Change } from './workspace/checkpoints.js';
export type { Commits } from './workspace/commits.js';
