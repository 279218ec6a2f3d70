// The one way from a call to its effect. The action is durable before it starts, and the call gets exactly one result.
import type { Action } from '../events/actions.js';
import type { ObservationOf } from '../events/observations.js';
import { messageOf } from '../host/errors.js';
import { firstCharacters, lastCharacters, shorten, withCommas } from '../host/text.js';
import { readArguments, resolveName } from '../model/repair.js';
import { GuestError, GuestLost } from '../sandbox/guest.js';
import { fitArguments } from '../tools/fit-arguments.js';
import { type Tool, type ToolContext, ToolError, type ToolResult } from '../tools/tool.js';
import type { Log } from './log.js';
import type { Run } from './run.js';
import type { PendingCall } from './state.js';
import { unlessAborted } from './unless-aborted.js';

/** The built-in tools keep well below this. It is for the tools that users write. */
const MAX_RESULT_CHARACTERS = 50_000;
/** How long a tool has, after a stop, to end its work and say how far it got. */
const GRACE_MS = 1800;

export async function perform(pending: PendingCall, run: Run): Promise<void> {
  const { log, signal } = run;
  const callId = pending.call.id;
  let chosen: { tool: Tool; action: Action };
  try {
    chosen = await interpret(pending, run.agent.tools);
  } catch (error) {
    if (!(error instanceof ToolError)) throw error;
    return recordResult(log, callId, failure('invalid_call', error.message));
  }

  log.record({ type: 'action', callId, action: chosen.action });
  await log.flush();

  const result = await unlessAborted(chosen.tool.run(chosen.action, contextFor(run)), signal, GRACE_MS).catch(
    (error: unknown) => resultOfError(error, signal),
  );
  await recordResult(log, callId, result);
}

/** Answers the calls that a run left open, whether it was stopped or it crashed. None of them is ever run. */
export function closePendingCalls(log: Log): void {
  for (const { call, isStarted } of log.state.pending) {
    const result = isStarted
      ? failure(
          'outcome_unknown',
          '[outcome unknown: the run was cut off after this action started. It may have had all, part or none ' +
            'of its effect, and it was not repeated. Check before you repeat it.]',
        )
      : failure('not_run', '[not run: the run ended before this call. Make it again if you still need it.]');
    log.record({ type: 'observation', callId: call.id, ...result });
  }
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

function contextFor({ log, sandbox, signal, onDelta }: Run): ToolContext {
  return {
    sandbox,
    signal,
    showOutput: (text) => onDelta({ type: 'output', text }),
    earlierObservations: () => log.observationsNewestFirst(),
    blobs: { put: (bytes) => log.putBlob(bytes), get: (hash) => log.getBlob(hash) },
  };
}

/** A tool's own error is for the model. Any other ends the run. */
function resultOfError(error: unknown, signal: AbortSignal): ToolResult {
  if (signal.aborted) return failure('interrupted', '[interrupted: the run was stopped during this action]');
  if (error instanceof ToolError || error instanceof GuestError) return failure('failed', error.message);
  if (error instanceof GuestLost) return failure('outcome_unknown', `${messageOf(error)} The outcome is unknown.`);
  throw error;
}

function failure(reason: ObservationOf<'error'>['reason'], text: string): ToolResult {
  return { observation: { kind: 'error', reason }, text };
}

async function recordResult(log: Log, callId: string, { observation, text }: ToolResult): Promise<void> {
  if (text.length <= MAX_RESULT_CHARACTERS) {
    return log.record({ type: 'observation', callId, observation, text: text.toWellFormed() });
  }
  const fullText = await log.putBlob(Buffer.from(text));
  const half = MAX_RESULT_CHARACTERS / 2;
  const gap = `\n[… ${withCommas(text.length - MAX_RESULT_CHARACTERS)} characters left out …]\n`;
  const shown = firstCharacters(text, half) + gap + lastCharacters(text, half);
  log.record({ type: 'observation', callId, observation, text: shown.toWellFormed(), fullText });
}
