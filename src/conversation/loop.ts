// The step loop: ask the agent, carry out its calls, and again, until it ends its turn or something ends the run.
import type { Agent } from '../agent/agent.js';
import { ModelError } from '../model/failures.js';
import { makeRoom, makeRoomAfter } from './between-steps/condense.js';
import { isPauseAsked, takeMessages } from './between-steps/inbox.js';
import { limitReached, PAUSED } from './between-steps/limits.js';
import { conclude } from './between-steps/verify.js';
import { performNext } from './calls/side-by-side.js';
import type { Outcome } from './folds/story.js';
import type { Run } from './run.js';
import { step } from './step.js';

const TURNS_BETWEEN_YIELDS = 50;

export async function loop(run: Run, agent: Agent): Promise<Outcome> {
  for (let turn = 1; ; turn++) {
    // An agent that never waits for anything would otherwise keep timers, and so every stop, from firing.
    if (turn % TURNS_BETWEEN_YIELDS === 0) await new Promise(setImmediate);
    run.signal.throwIfAborted();
    const outcome = run.log.state.pending.length > 0 ? await performNext(run) : await advance(run, agent);
    if (outcome) return outcome;
  }
}

/** Does the one thing that is due when no call is open. */
async function advance(run: Run, agent: Agent): Promise<Outcome | undefined> {
  const { log } = run;
  const { state } = log;
  if (state.fault) log.record({ type: 'notice', reason: 'faulty_reply', text: state.fault.nudge });
  // Only here, so that a message never comes between a call and its result.
  await takeMessages(log);
  const turn = await run.repository.takeTurn(run);
  if (turn) return turn.outcome;
  if (state.conclusion) return conclude(state.conclusion, run);
  if (await isPauseAsked(log)) return PAUSED;

  const limit = limitReached(log);
  if (limit) return limit;
  const circling = state.repetition?.verdict();
  if (circling?.kind === 'stop') return { status: 'stuck', message: circling.cause };

  run.checkpointer.recordSoon(run.signal);
  // A summary costs money, so the limits are checked again after one.
  if (await makeRoom(run)) return undefined;
  if (circling) log.record({ type: 'notice', reason: 'repetition', text: circling.nudge });
  try {
    await step(run, agent);
  } catch (error) {
    if (!(error instanceof ModelError && error.isTooLong)) throw error;
    await makeRoomAfter(error, run);
  }
  return undefined;
}
