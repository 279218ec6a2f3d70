// The one way from a call to its effect. The action is cleared and durable before it starts, and the call gets
// exactly one result.
import type { Action } from '../events/actions.js';
import type { ObservationOf } from '../events/observations.js';
import { messageOf } from '../host/errors.js';
import { firstCharacters, lastCharacters, shorten, withCommas } from '../host/text.js';
import { readArguments, resolveName } from '../model/repair.js';
import { GuestError, GuestLost } from '../sandbox/guest.js';
import { fitArguments } from '../tools/fit-arguments.js';
import { type Tool, type ToolContext, ToolError, type ToolResult } from '../tools/tool.js';
import { clear, waitForAnswer } from './calls/approval.js';
import { removeHalfWritten } from './calls/half-written.js';
import { faultInImages, storeImages } from './calls/pictures.js';
import { Suspended } from './delegation/lineage.js';
import type { Outcome, PendingCall } from './folds/story.js';
import type { Log } from './log.js';
import type { Run } from './run.js';
import { unlessAborted } from './unless-aborted.js';

/** The built-in tools keep well below this. It is for the tools that users write. */
const MAX_RESULT_CHARACTERS = 50_000;
/** How long a tool has, after a stop, to end its work and say how far it got. */
const GRACE_MS = 1800;

const OUTCOME_UNKNOWN =
  '[outcome unknown: the run was cut off after this action started. It may have had all, part or none ' +
  'of its effect, and it was not repeated. Check before you repeat it.]';

/** Returns an outcome only if the run cannot go on. */
export async function perform(pending: PendingCall, run: Run): Promise<Outcome | undefined> {
  const { log, signal } = run;
  const callId = pending.call.id;
  let chosen: { tool: Tool; action: Action };
  try {
    chosen = await interpret(pending, run.tools);
  } catch (error) {
    if (!(error instanceof ToolError)) throw error;
    await recordResult(log, callId, failure('invalid_call', error.message));
    return undefined;
  }
  const action = pending.approval?.request.action ?? chosen.action;
  if (action.kind === 'finish' && action.outcome === 'done' && log.state.hasUnseenFailure) {
    skipPendingCalls(log, 'an earlier call of the same reply failed, so read its result before you finish');
    return undefined;
  }

  const clearance = await clear(pending, action, run);
  if (clearance.kind === 'stop') return clearance.outcome;
  if (clearance.kind === 'wait') return waitForAnswer(pending.approval, run);
  if (clearance.kind === 'refused') {
    await recordResult(log, callId, failure('refused', clearance.text));
    skipPendingCalls(log, 'an earlier call of the same reply was refused');
    return undefined;
  }

  // A sandbox that cannot come back ends the run here, while it is still certain that the action has not run.
  if (action.kind !== 'finish') await unlessAborted(run.sandbox.start(), signal);
  await run.checkpointer.settle(signal);
  signal.throwIfAborted();
  if (!pending.isDelegation) log.record({ type: 'action', callId, action });
  await log.flush();

  try {
    await recordResult(log, callId, await carryOut(chosen.tool, action, pending, run));
  } catch (error) {
    if (!(error instanceof Suspended)) throw error;
    signal.throwIfAborted();
    return error.outcome;
  }
  return undefined;
}

async function carryOut(tool: Tool, action: Action, pending: PendingCall, run: Run): Promise<ToolResult> {
  const { signal } = run;
  if (signal.aborted && !pending.child)
    return failure('not_run', '[not run: the run was stopped just before this action]');
  try {
    const work = tool.run(action, contextFor(run, pending));
    // A sub-agent's run ends by the same signal, and must be left to close its log.
    return await (action.kind === 'delegate' ? work : unlessAborted(work, signal, GRACE_MS));
  } catch (error) {
    if (error instanceof GuestLost && !signal.aborted) await removeHalfWritten(action, run);
    return resultOfError(error, signal);
  }
}

/**
 * Answers the calls that a run left open, whether it was stopped or it crashed. One that awaits the user stays, and so
 * does a delegation, each with the calls after it.
 */
export function closePendingCalls(log: Log): void {
  const [first] = log.state.pending;
  if (first?.approval && !first.isStarted) return;
  for (const { call, isStarted, isDelegation } of log.state.pending) {
    if (!isStarted || isDelegation) continue;
    log.record({ type: 'observation', callId: call.id, ...failure('outcome_unknown', OUTCOME_UNKNOWN) });
  }
  if (!log.state.pending.some(({ isDelegation }) => isDelegation))
    skipPendingCalls(log, 'the run ended before this call');
}

export function skipPendingCalls(log: Log, why: string): void {
  const result = failure('not_run', `[not run: ${why}. Make it again if you still need it.]`);
  for (const { call } of log.state.pending) log.record({ type: 'observation', callId: call.id, ...result });
}

async function interpret(
  { call, isCutOff }: PendingCall,
  tools: readonly Tool[],
): Promise<{ tool: Tool; action: Action }> {
  const names = tools.map((tool) => tool.name);
  const name = resolveName(call.name, names);
  const tool = tools.find((candidate) => candidate.name === name);
  if (!tool) throw new ToolError(`There is no tool "${shorten(call.name, 100)}". The tools are: ${names.join(', ')}.`);
  const read = isCutOff ? ({ problem: 'cut_off' } as const) : readArguments(call.arguments);
  if ('input' in read) return { tool, action: await tool.parse(fitArguments(tool.parameters, read.input)) };
  throw new ToolError(
    read.problem === 'cut_off'
      ? 'This call was cut off before its end, so it was not run. Send it again, in smaller pieces if it was long.'
      : `The arguments must be one JSON object, so this call was not run. You sent: ${shorten(call.arguments, 300)}`,
  );
}

function contextFor(run: Run, pending: PendingCall): ToolContext {
  const { log, sandbox, signal, onDelta } = run;
  return {
    sandbox,
    signal,
    showOutput: (text) => onDelta({ type: 'output', text: log.secrets.mask(text) }),
    async *earlierObservations() {
      for await (const event of log.newestFirst({ type: 'observation' })) {
        if (event.type === 'observation' && !log.state.rewinds.covers(event.seq)) yield event.observation;
      }
    },
    async *earlierEvents(options) {
      for await (const event of log.newestFirst(options))
        yield { event, isRewound: log.state.rewinds.covers(event.seq) };
    },
    askAboutMedia: async (task, files, signal) =>
      (await import('./calls/media.js')).askAboutMedia(task, files, { ...run, signal }),
    delegate: async (action) => (await import('./delegation/child.js')).runChild(action, pending, run),
    blobs: { put: (bytes) => log.putBlob(bytes), get: (hash) => log.getBlob(hash) },
  };
}

/** A tool's own error is for the model. Any other ends the run. */
function resultOfError(error: unknown, signal: AbortSignal): ToolResult {
  if (error instanceof Suspended) throw error;
  if (signal.aborted) return failure('interrupted', '[interrupted: the run was stopped during this action]');
  if (error instanceof ToolError || error instanceof GuestError) return failure('failed', error.message);
  if (error instanceof GuestLost) return failure('outcome_unknown', `${messageOf(error)} The outcome is unknown.`);
  throw error;
}

export function failure(reason: ObservationOf<'error'>['reason'], text: string): Omit<ToolResult, 'images'> {
  return { observation: { kind: 'error', reason }, text };
}

export async function recordResult(
  log: Log,
  callId: string,
  { observation, images = [], ...result }: ToolResult,
): Promise<void> {
  const fault = faultInImages(images);
  const stored = fault ? [] : await storeImages(log, images);
  // Masked before it is cut, which could leave half a secret.
  const text = log.secrets.mask(fault ? `${result.text}\n[The images are left out. ${fault}]` : result.text);
  const event = { type: 'observation', callId, observation, ...(stored.length > 0 && { images: stored }) } as const;
  if (text.length <= MAX_RESULT_CHARACTERS) return log.record({ ...event, text: text.toWellFormed() });

  const fullText = await log.putBlob(Buffer.from(text));
  const half = MAX_RESULT_CHARACTERS / 2;
  const gap = `\n[… ${withCommas(text.length - MAX_RESULT_CHARACTERS)} characters left out …]\n`;
  const shown = firstCharacters(text, half) + gap + lastCharacters(text, half);
  log.record({ ...event, text: shown.toWellFormed(), fullText });
}
