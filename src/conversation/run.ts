// One run, from `run_started` to `run_ended`: what comes before the loop, what can stop it, and what follows it.
import { isDeepStrictEqual } from 'node:util';
import type { Agent } from '../agent/agent.js';
import { readGuidance } from '../agent/guidance.js';
import type { Delta } from '../events/events.js';
import type { Settings } from '../events/settings.js';
import { messageOf, UsageError } from '../host/errors.js';
import type { Sandbox } from '../sandbox/sandbox.js';
import { closePendingCalls } from './gate.js';
import type { Log } from './log.js';
import { loop } from './loop.js';
import type { Outcome } from './state.js';
import { Stopper } from './stopper.js';
import { unlessAborted } from './unless-aborted.js';

const RESUMED_AFTER_BLOCK =
  'The user has resumed the run. See whether what blocked you is gone, and carry on if it is.';

export interface Run {
  agent: Agent;
  log: Log;
  sandbox: Sandbox;
  settings: Settings;
  signal: AbortSignal;
  onDelta(delta: Delta): void;
}

/** Once the run has started, only a broken log makes this throw. Every other failure is an outcome, with the error beside it. */
export async function runToEnd(given: Run, stopSandbox: boolean): Promise<Outcome & { error?: unknown }> {
  const { log, sandbox, settings } = given;
  // A request to stop an earlier run is not for this one.
  await log.take('stop');
  await log.take('message');
  if (log.state.history.messages.length === 0) throw new UsageError('There is no task yet. Send a message first.');
  if (log.state.status === 'blocked' && log.state.conclusion) log.record({ type: 'notice', text: RESUMED_AFTER_BLOCK });
  log.record({ type: 'run_started' });
  const startedAt = performance.now();

  const stopper = new Stopper(given.signal, log, settings.limits.seconds);
  const run = { ...given, signal: stopper.signal };
  let result: Outcome & { error?: unknown };
  try {
    if (!log.state.conclusion) await unlessAborted(prepare(run), run.signal);
    result = await loop(run);
  } catch (error) {
    result = stopper.outcome ?? { status: 'failed', message: messageOf(error), error };
  }
  stopper.dispose();

  closePendingCalls(log);
  // A command that timed out is left running between steps, but not past a stop.
  if (stopper.signal.aborted) await sandbox.shell.stopCommand();
  await (stopSandbox ? sandbox.stop() : sandbox.checkGit());
  const seconds = Math.ceil(performance.now() - startedAt) / 1000;
  log.record({ type: 'run_ended', status: result.status, message: result.message, seconds });
  await log.flush();
  return result;
}

async function prepare({ agent, log, sandbox, settings, signal }: Run): Promise<void> {
  agent.model?.warmUp();
  await sandbox.start();
  const text = agent.instructions?.({
    workspace: settings.workspace,
    sandbox: sandbox.backend.description,
    network: sandbox.backend.isolated ? settings.network : undefined,
    guidance: await readGuidance(sandbox, (warning) => log.warn(warning)),
  });
  signal.throwIfAborted();
  const tools = agent.tools.map(({ name, description, parameters }) => ({ name, description, parameters }));
  const instructions = { text: text ?? '', tools };
  if (!isDeepStrictEqual(instructions, log.state.instructions)) log.record({ type: 'instructions', ...instructions });
  // bash starts while the model thinks.
  sandbox.shell.warmUp();
}
