// Runs several attempts in the foreground, and gives the exit status.
import { agentFrom, conversationOptions, modelFrom } from '../choices/assemble.js';
import { type Flags, fromFlags, isSameAccount, override } from '../choices/choices.js';
import type { Choices } from '../choices/options.js';
import type { UserMessage } from '../choices/text-file.js';
import { type AttemptsResult, type ResumeAttemptsOptions, runAttempts } from '../conversation/attempts/attempts.js';
import type { Approve } from '../conversation/calls/approval.js';
import type { AnyAgent } from '../conversation/driver.js';
import { Home } from '../conversation/home.js';
import type { Event } from '../events/events.js';
import { UsageError } from '../host/errors.js';
import { askAtTerminal, describe, stopSignal } from './attend.js';
import { EXIT } from './exit-status.js';
import { complain, outputClosed, print, printJson } from './output.js';
import { printProgress, printStandings } from './views/attempts.js';

export type AttemptFlags = Flags & { attempts?: string; attemptModel?: string[] };
type Watch = Pick<ResumeAttemptsOptions, 'signal' | 'approve' | 'onEvent'>;

export function startAttempts(choices: Choices, task: UserMessage, flags: AttemptFlags): Promise<number> {
  const { attempts, attemptModel = [], json } = flags;
  if (attempts === undefined) throw new UsageError('--attempt-model needs --attempts N.');
  const options = conversationOptions(choices);
  const agent = [options.agent, ...attemptModel.map((written) => agentFor(written, choices))];
  const count = /^\d+$/.test(attempts.trim()) ? Number(attempts) : Number.NaN;
  return attendAttempts(json, (watch) =>
    runAttempts({ ...options, ...watch, agent, attempts: count, task: task.text, images: task.images }),
  );
}

/** From `NAME[,URL]`. LLM_API_KEY goes only to the first model's provider, at the first model's address. */
function agentFor(written: string, first: Choices): AnyAgent {
  const [name = '', url] = written.split(/,(.*)/);
  const choices = override(first, fromFlags({ model: [name], baseUrl: url && [url] }));
  return agentFrom(choices, modelFrom({ ...choices, hasOwnKey: !isSameAccount(choices, first) }));
}

export async function attendAttempts(json = false, run: (watch: Watch) => Promise<AttemptsResult>): Promise<number> {
  const signal = AbortSignal.any([stopSignal(), outputClosed]);
  const approve = process.stdin.isTTY && process.stderr.isTTY ? askInTurn() : undefined;
  const result = await run({ signal, approve, onEvent: json ? printEvent : printProgress });
  const { attempts, best, applied, error } = result;
  if (!json) {
    print('\n');
    printStandings(result);
  }
  const again = `To carry on: glovebox attempts ${attempts[0]?.id} --resume`;
  const has = (...statuses: string[]) => attempts.some(({ status }) => statuses.includes(status));
  const end = (status: number, message: string) => {
    if (json || status !== EXIT.finished) complain(message);
    else print(`${message}\n`, 'green');
    return status;
  };

  if (error) return end(EXIT.failed, `${best?.id} is the best. ${error.message}`);
  if (applied) return end(EXIT.finished, `${best?.id} is the best, and is applied.`);
  if (signal.aborted || has('paused')) return end(EXIT.interrupted, `Nothing was applied. ${again}`);
  if (has('waiting')) {
    await using home = await Home.open();
    for (const { id } of attempts) {
      const request = await home.request(id);
      if (request) complain(`${describe(request)}\nTo answer: glovebox resume ${id} --approve, or --reject REASON`);
    }
    return end(EXIT.waiting, `Nothing was applied. ${again}`);
  }
  if (best) return end(EXIT.finished, `${best.id} is the best. To keep it: glovebox apply ${best.id}`);
  const failures = attempts.filter(({ status }) => status === 'failed');
  if (failures.length === attempts.length) return end(EXIT.failed, `${failures[0]?.message}\n${again}`);
  const advice = has('limit', 'failed', 'interrupted') ? again : 'Take one all the same with `glovebox apply ID`.';
  return end(EXIT.unverified, `No attempt passed with its tests intact, so nothing was applied. ${advice}`);
}

function printEvent(event: Event): void {
  printJson(event);
  if (event.type === 'warning') complain(event.text);
}

/** There is one keyboard, so a question waits for the one before it. */
function askInTurn(): Approve {
  let turn: Promise<unknown> = Promise.resolve();
  return (request, context) => {
    const { signal } = context;
    const pause = async () => {
      await using home = await Home.open();
      await home.pause(request.conversation);
    };
    const before = turn;
    const isSettled = new Promise((resolve) => signal.addEventListener('abort', resolve));
    turn = Promise.all([before, signal.aborted || isSettled]);
    return before.then(() => {
      signal.throwIfAborted();
      complain(`Attempt ${request.conversation} asks.`);
      return askAtTerminal({ pause }, () => false)(request, context);
    });
  };
}
