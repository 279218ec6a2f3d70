// Takes one due hook through the gate, and acts on its answer. A hook can object, or tell the agent something. It has
// no way to approve: a call that its hooks let by still meets the user's policy.
import * as z from 'zod';
import type { ActionOf } from '../../events/actions.js';
import { parseJson } from '../../events/json.js';
import type { ObservationOf } from '../../events/observations.js';
import { lastCharacters, revealInvisible, shorten } from '../../host/text.js';
import { GuestError, GuestLost } from '../../sandbox/guest.js';
import { plainText } from '../../sandbox/shell/plain-text.js';
import { clear, waitForAnswer } from '../calls/approval.js';
import type { Outcome, PendingCall } from '../folds/story.js';
import { skipPendingCalls } from '../gate.js';
import type { Log } from '../log.js';
import type { Run } from '../run.js';
import { type Ending, runApart, runInShell } from './hook-process.js';
import { applies, type DueHook } from './state.js';

const SHOWN_CHARACTERS = 10_000;
const OBJECTS = 2;

const text = z.string().optional().catch(undefined);
const Answer = z.object({ decision: text, reason: text, additionalContext: text, continue: z.unknown().optional() });

/** Returns an outcome only if the run cannot go on. */
export async function runHook(pending: PendingCall, hook: DueHook, run: Run): Promise<Outcome | undefined> {
  const { log, signal } = run;
  const callId = pending.call.id;
  if (log.settings.hooks === false) return fail(log, callId, 'not_run', '[not run: hooks are off]');
  if (!applies(hook, log.settings)) return fail(log, callId, 'not_run', '[not run: plan mode is on]');
  const action: ActionOf<'run_command'> = {
    kind: 'run_command',
    command: hook.command,
    isInput: false,
    timeoutSeconds: hook.seconds,
    reset: false,
    hook: hook.hook,
  };
  const clearance = await clear(pending, action, run);
  if (clearance.kind === 'stop') return clearance.outcome;
  if (clearance.kind === 'wait') return waitForAnswer(pending.approval, run);
  if (clearance.kind === 'refused') {
    fail(log, callId, 'refused', clearance.text);
    log.warn(`${nameOf(hook)} was refused, so the run goes on without it.`);
    return undefined;
  }

  await run.checkpointer.settle(signal);
  signal.throwIfAborted();
  log.record({ type: 'action', callId, action });
  await log.flush();
  const ending = await (hook.hook === 'Setup' ? runInShell : runApart)(hook, run).catch((error: unknown): Ending => {
    if (error instanceof GuestError || error instanceof GuestLost) return { stdout: '', stderr: error.message };
    throw error;
  });
  if (signal.aborted) return fail(log, callId, 'interrupted', '[interrupted: the run was stopped during this hook]');

  // With no wait between them, the result and what follows from it are one transaction.
  const { exitCode, stdout, stderr } = ending;
  const status = exitCode === undefined ? '' : `[exit code ${exitCode}]`;
  const report = [shown(stdout, log), shown(stderr, log), status].filter(Boolean).join('\n');
  if (exitCode === undefined) fail(log, callId, 'failed', report);
  else log.record({ type: 'observation', callId, observation: { kind: 'command', exitCode }, text: report });
  if (hook.hook !== 'Setup') heed(hook, ending, log);
  else if (exitCode !== 0) {
    log.warn(`${nameOf(hook)} failed. The run goes on, and the agent is told.`);
    log.record({
      type: 'notice',
      reason: 'setup',
      text: `The repository's set-up script failed.\n$ ${hook.command}\n${report}`,
    });
  }
  return undefined;
}

function heed(hook: DueHook, { exitCode, stdout, stderr }: Ending, log: Log): void {
  const answer = exitCode === undefined ? undefined : Answer.safeParse(parseJson(stdout)).data;
  const context = shown(answer?.additionalContext ?? '', log);
  if (context) log.record({ type: 'notice', reason: 'guidance', text: `A ${hook.hook} hook says:\n${context}` });
  const objects =
    exitCode === OBJECTS || answer?.continue === false || /^(?:deny|block)$/i.test(answer?.decision ?? '');
  if (!objects) {
    if (exitCode !== 0) log.warn(`${nameOf(hook)} failed, which blocks nothing. Only exit code ${OBJECTS} does.`);
    return;
  }
  const given = answer?.reason || stderr.trim() || (answer ? '' : stdout);
  const reason = shown(given, log) || (context ? 'See what it says.' : 'It gave no reason.');
  if (!hook.mayBlock || hook.hook === 'SessionStart' || hook.hook === 'UserPromptSubmit') {
    log.warn(`${nameOf(hook)} objects, but cannot block. ${shorten(reason, 500)}`);
  } else if (hook.hook === 'PreToolUse' && hook.about) {
    fail(log, hook.about, 'refused', `A hook blocked this call, so it was not run. ${reason}`);
    skipPendingCalls(log, 'an earlier call of the same reply was refused');
  } else if (hook.hook === 'Stop') {
    skipPendingCalls(log, 'an earlier hook has objected');
    const advice = 'Fix the cause, not the hook, and finish again. If you cannot, finish with outcome "blocked".';
    log.record({
      type: 'notice',
      reason: 'hook',
      text: `You are not done: a Stop hook objects.\n${reason}\n${advice}`,
    });
  } else {
    log.record({
      type: 'notice',
      reason: 'hook',
      text: `A hook objects to the result of call ${hook.about}.\n${reason}`,
    });
  }
}

function fail(log: Log, callId: string, reason: ObservationOf<'error'>['reason'], text: string): undefined {
  log.record({ type: 'observation', callId, observation: { kind: 'error', reason }, text });
}

/** Masked before it is cut, which could leave half a secret. */
function shown(output: string, log: Log): string {
  const whole = revealInvisible(log.secrets.mask(plainText(output)))
    .trim()
    .toWellFormed();
  return whole.length > SHOWN_CHARACTERS ? `[…]\n${lastCharacters(whole, SHOWN_CHARACTERS)}` : whole;
}

function nameOf({ hook, command }: DueHook): string {
  return hook === 'Setup' ? 'The set-up script' : `The ${hook} hook \`${revealInvisible(shorten(command, 80))}\``;
}
