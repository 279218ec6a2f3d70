// Runs a conversation in the foreground: shows it, asks for approvals, turns signals into a clean stop, and gives the
// exit status.

import type { UserMessage } from '../choices/text-file.js';
import type { ApprovalRequest, Approve } from '../conversation/calls/approval.js';
import type { Conversation, RunResult } from '../conversation/conversation.js';
import { askerOf, wholeAction } from '../events/action-text.js';
import { explanationOf, GloveboxError } from '../host/errors.js';
import { StoreFailure } from '../store/refusals.js';
import { EXIT } from './exit-status.js';
import { complain, outputClosed, printJson } from './output.js';
import { nextStep, testWarning } from './views/closing.js';

/** A conversation of this process's, or one on a server. */
type Attended = Pick<Conversation, 'id' | 'settings' | 'on' | 'send' | 'run' | 'pause' | 'close'>;

export async function attend(conversation: Attended, message: UserMessage | undefined, json = false): Promise<number> {
  try {
    const signal = AbortSignal.any([stopSignal(), outputClosed]);
    const account = json ? showAsJson(conversation) : await showAsAccount(conversation);
    conversation.on('event', ({ type }) => {
      if (type === 'condensation') void import('./garbage.js').then(({ collectGarbage }) => collectGarbage());
    });
    const stopWaiting = conversation.on('event', ({ type }) => {
      if (type !== 'sandbox_started') return;
      stopWaiting();
      void import('./warm-engine.js').then(({ warmEngine }) => warmEngine());
    });
    if (message) await conversation.send(message.text, { images: message.images });

    // The account shows a request as it is logged, which may have been in an earlier run or on another screen.
    const isShown = (request: ApprovalRequest) => process.stdout.isTTY && account?.lastRequest === request.seq;
    const approve = process.stdin.isTTY && process.stderr.isTTY ? askAtTerminal(conversation, isShown) : undefined;
    const result = await conversation.run({ signal, approve, stopSandbox: true }).catch((error: unknown) => {
      if (!(error instanceof StoreFailure)) throw error;
      throw new GloveboxError(`${error.message}\n${nextStep(conversation.id, 'failed')}`, { cause: error });
    });
    if (result.status === 'failed' && !explanationOf(result.error)) throw result.error;

    if (result.request && result.status === 'waiting' && account?.lastRequest !== result.request.seq) {
      complain(describe(result.request));
    }
    const isOnScreen = process.stdout.isTTY && process.stderr.isTTY;
    if (json || (result.status === 'failed' && !isOnScreen)) repeatEnding(conversation.id, result);
    return EXIT[result.status];
  } finally {
    await conversation.close();
  }
}

export function describe(request: ApprovalRequest): string {
  const { action, directory, risk, reason } = request;
  return `This needs approval${askerOf(request)}, in ${directory} (risk ${risk}). ${reason}\n${wholeAction(action)}`;
}

export function askAtTerminal(
  conversation: Pick<Attended, 'pause'>,
  isShown: (request: ApprovalRequest) => boolean,
): Approve {
  return async (request, { signal }) => {
    const { APPROVAL_PROMPT, askLine, canAsk, readAnswer } = await import('./ask.js');
    if (!isShown(request)) complain(describe(request));
    for (;;) {
      const line = canAsk() ? await askLine(APPROVAL_PROMPT, signal) : undefined;
      const answer = readAnswer(line ?? '');
      if (answer) return answer;
      if (line !== undefined) continue;
      // Nobody is left to answer, so the question is kept for later.
      await conversation.pause();
      return new Promise(() => {});
    }
  };
}

function repeatEnding(id: string, result: RunResult): void {
  const tests = testWarning(result);
  if (tests) complain(tests);
  if (result.status !== 'finished') complain(`${result.message}\n${nextStep(id, result.status, result.request?.seq)}`);
}

function showAsJson(conversation: Attended): undefined {
  conversation.on('event', (event) => {
    printJson(event);
    if (event.type === 'warning') complain(event.text);
  });
  conversation.on('child', (event) => event.type === 'warning' && complain(event.text));
  conversation.on('delta', ({ type, text }) => type === 'progress' && complain(text));
}

async function showAsAccount(conversation: Attended): Promise<{ lastRequest: number | undefined }> {
  const { Account } = await import('./views/account.js');
  const account = new Account();
  account.follow(conversation);
  return account;
}

export function stopSignal(): AbortSignal {
  const controller = new AbortController();
  let firstAt: number | undefined;
  const stop = () => {
    firstAt ??= performance.now();
    // A second Ctrl-C does not wait: the log is safe at every moment. npm passes one Ctrl-C on as two, hence the gap.
    if (performance.now() - firstAt > 300) process.exit(EXIT.interrupted);
    controller.abort();
  };
  process.on('SIGINT', stop).on('SIGTERM', stop);
  // Node undoes what `nohup` arranges, so a run whose output is not on the terminal has to outlive it by itself.
  process.on('SIGHUP', () => {
    if (process.stdout.isTTY) stop();
  });
  return controller.signal;
}
