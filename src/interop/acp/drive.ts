// The driver for an outside agent: prompt it, wait for its turn to end, and again, until its work stands or something
// ends the run. It is the step loop's twin, with a whole turn in place of a step.
import { isPauseAsked, takeMessages, takePolicy } from '../../conversation/between-steps/inbox.js';
import { limitReached, PAUSED } from '../../conversation/between-steps/limits.js';
import { conclude } from '../../conversation/between-steps/verify.js';
import type { Outcome } from '../../conversation/folds/story.js';
import { startSandbox } from '../../conversation/prepare.js';
import type { Run } from '../../conversation/run.js';
import { unlessAborted } from '../../conversation/unless-aborted.js';
import { Permissions } from './permission.js';
import { Session } from './session.js';

export async function drive(run: Run): Promise<Outcome> {
  await unlessAborted(prepare(run), run.signal);
  const permissions = new Permissions(run);
  let session = new Session(run, permissions);
  try {
    for (;;) {
      run.signal.throwIfAborted();
      await takePolicy(run.log);
      if (!session.isUsable) {
        await session.close();
        session = new Session(run, permissions);
      }
      const outcome = await advance(run, session, permissions);
      if (outcome) return outcome;
    }
  } finally {
    await session.close();
  }
}

/** Does the one thing that is due. */
async function advance(run: Run, session: Session, permissions: Permissions): Promise<Outcome | undefined> {
  const { log, repository } = run;
  const [next] = log.state.pending;
  if (next) return next.hook ? (await repository.takeTurn(run, next))?.outcome : permissions.resume(next);
  await takeMessages(log);
  const turn = await repository.takeTurn(run);
  if (turn) return turn.outcome;
  if (log.state.conclusion) return conclude(log.state.conclusion, run);
  if (await isPauseAsked(log)) return PAUSED;
  return limitReached(log) ?? session.takeTurn();
}

async function prepare(run: Run): Promise<void> {
  const { agent, log, repository } = run;
  await startSandbox(run);
  const { mcp, model, limits, disabledTools } = log.settings;
  if (!agent.model && limits.budget !== null) {
    log.warn(
      'This agent signs in by itself, so the budget counts only the cost that it reports. The other limits hold.',
    );
  }
  if (mcp && mcp.files.length + mcp.servers.length > 0) log.warn('Your MCP servers are not given to another agent.');
  if (disabledTools) log.warn('Another agent has tools of its own, which --disable-tool does not take away.');
  if (model?.fallback) log.warn('Another agent makes its own requests, so it does not use the fallback model.');
  if (await repository.hasToolHooks(run))
    log.warn("PreToolUse and PostToolUse hooks do not run for another agent's tools.");
}
