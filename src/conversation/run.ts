// One run, from `run_started` to `run_ended`: what comes before the loop, what can stop it, and what follows it.
import type { Condenser } from '../agent/condenser.js';
import type { Subagent } from '../agent/subagents.js';
import type { BodyOf, ChildDelta, Delta, Ending, Event } from '../events/events.js';
import { messageOf, UsageError } from '../host/errors.js';
import type { Environment } from '../host/folders.js';
import { ModelError } from '../model/failures.js';
import type { Model } from '../model/model.js';
import type { Analyzer } from '../safety/analyzer.js';
import type { Sandbox } from '../sandbox/sandbox.js';
import type { Tool } from '../tools/tool.js';
import { takeMessages, takePolicy } from './between-steps/inbox.js';
import { findWeakenedTests } from './between-steps/test-changes.js';
import type { Approve } from './calls/approval.js';
import type { McpServers } from './calls/mcp-servers.js';
import type { Checkpointer } from './checkpointer.js';
import { type AnyAgent, isOutside } from './driver.js';
import type { Outcome } from './folds/story.js';
import { Repetition } from './folds/stuck.js';
import { closePendingCalls } from './gate.js';
import type { Home } from './home.js';
import type { Log } from './log.js';
import { loop } from './loop.js';
import { prepare } from './prepare.js';
import type { Repository } from './repository/repository.js';
import { Stopper } from './stopper.js';

const RESUMED_AFTER_BLOCK =
  'The user has resumed the run. See whether what blocked you is gone, and carry on if it is.';
/** After a stop, the last checkpoint gets this long. If it misses that, the next run makes up for it. */
const LAST_CHECKPOINT_MS = 1000;
/** The endings after which someone will judge the work. */
const JUDGED: readonly Ending[] = ['finished', 'blocked', 'unverified', 'limit', 'stuck'];

export interface Run {
  agent: AnyAgent;
  /** The agent's own, until the run's start has gathered the rest. */
  tools: readonly Tool[];
  condenser: Condenser;
  analyzer: Analyzer;
  mediaModel?: Model;
  log: Log;
  sandbox: Sandbox;
  repository: Repository;
  /** The host's. */
  env: Environment;
  checkpointer: Checkpointer;
  mcp: McpServers;
  signal: AbortSignal;
  approve: Approve | undefined;
  onDelta(delta: Delta): void;
  home: Home;
  /** The caller's own, until the run's start has gathered the rest. */
  subagents: readonly Subagent[];
  /** Set for a sub-agent. */
  parent?: Run;
  onChildEvent(event: Event): void;
  onChildDelta(delta: ChildDelta): void;
}

export type Report = Omit<BodyOf<'run_ended'>, 'type'> & { error?: unknown };

/** Once the run has started, only a broken log makes this throw. Every other failure is an outcome, with the error beside it. */
export async function runToEnd(given: Run, stopSandbox: boolean, secondsSoFar?: number): Promise<Report> {
  for (let report: Report | undefined; ; ) {
    report = await runOnce(given, stopSandbox, report?.seconds ?? secondsSoFar);
    // Whoever sent a message while the run was winding up was told that the agent would get it.
    const hasEndedTurn = report.status === 'finished' || report.status === 'blocked';
    if (!hasEndedTurn || given.signal.aborted || !(await given.log.holds('message'))) return report;
  }
}

/** `secondsSoFar` is set for a sequel. */
async function runOnce(given: Run, stopSandbox: boolean, secondsSoFar: number | undefined): Promise<Report> {
  const { log, sandbox, checkpointer } = given;
  await begin(given, secondsSoFar !== undefined);
  const startedAt = performance.now() - (secondsSoFar ?? 0) * 1000;
  const stopper = new Stopper(given.signal, log, secondsSoFar);
  const run = { ...given, signal: stopper.signal };
  let outcome: Outcome;
  let error: unknown;
  try {
    outcome = await drive(run);
  } catch (thrown) {
    outcome = stopper.outcome ?? { status: 'failed', message: log.secrets.mask(messageOf(thrown)) };
    if (!stopper.outcome) error = thrown;
  }
  stopper.dispose();
  if (outcome.status === 'paused') await log.take('pause');

  closePendingCalls(log);
  // A command that timed out is left running between steps, but not past a stop.
  if (run.signal.aborted) await sandbox.shell.stopCommand();
  const isCutShort = stopSandbox && outcome.status === 'finished' && sandbox.shell.state === 'running';
  if (isCutShort) log.warn('The agent finished while its last command was still running. That command is now stopped.');
  await sandbox.bringBack().catch((fault: unknown) => {
    if (outcome.status !== 'finished') return log.warn(messageOf(fault));
    outcome = { status: 'failed', message: log.secrets.mask(messageOf(fault)) };
    error = fault;
  });
  await (stopSandbox ? sandbox.stop() : sandbox.checkGit());
  // The checkpoints may be another owner's by now.
  log.broken.throwIfAborted();
  await checkpointer.endRun(run.signal.aborted ? AbortSignal.timeout(LAST_CHECKPOINT_MS) : given.signal);
  const report = {
    ...outcome,
    ...(error instanceof ModelError && error.isPassing && { isPassing: true }),
    ...(await evidenceFor(outcome, run)),
    seconds: Math.ceil(performance.now() - startedAt) / 1000,
  };
  log.record({ type: 'run_ended', ...report });
  await log.flush();
  return error === undefined ? report : { ...report, error };
}

async function drive(run: Run): Promise<Outcome> {
  const { agent } = run;
  if (isOutside(agent)) return agent.driver.drive(run);
  return (await prepare(run, agent)) ?? loop(run, agent);
}

async function begin({ log, checkpointer }: Run, isSequel: boolean): Promise<void> {
  // A request to stop an earlier run is not for this one.
  await log.take('stop');
  await log.take('pause');
  await takePolicy(log);
  await takeMessages(log);
  const { history, status, conclusion } = log.state;
  if (history.messages.length === 0) {
    throw new UsageError(`There is no task yet. Give one with send(), or with: glovebox resume ${log.id} "…"`);
  }
  if (status !== 'finished' && conclusion?.status === 'blocked') {
    log.record({ type: 'notice', reason: 'resumed', text: RESUMED_AFTER_BLOCK });
  }
  log.record({ type: 'run_started', ...(isSequel && { isSequel }) });
  log.state.repetition = log.settings.stuckDetection ? new Repetition() : undefined;
  checkpointer.beginRun();
}

async function evidenceFor({ status }: Outcome, run: Run): Promise<Pick<Report, 'verifiedBy' | 'weakenedTests'>> {
  const { log } = run;
  if (!JUDGED.includes(status)) return {};
  const isVerified = status === 'finished' && log.state.verification.hasPassed;
  const weakenedTests = await findWeakenedTests(run).catch((error: unknown) => {
    log.warn(`The changes to tests could not be looked at. ${messageOf(error)}`);
    return undefined;
  });
  if (isVerified && !weakenedTests) log.warn('Without checkpoints, nobody has looked for deleted or weakened tests.');
  return { verifiedBy: isVerified ? log.settings.verify?.command : undefined, weakenedTests };
}
