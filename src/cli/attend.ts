// Runs a conversation in the foreground: shows it, turns signals into a clean stop, and gives the exit status.
import type { Conversation } from '../conversation/conversation.js';
import { GloveboxError } from '../host/errors.js';
import { EXIT } from './exit-status.js';
import { complain, outputClosed, printJson } from './output.js';

export async function attend(conversation: Conversation, message: string | undefined, json = false): Promise<number> {
  try {
    const signal = AbortSignal.any([stopSignal(), outputClosed]);
    if (json) showAsJson(conversation);
    else await showAsAccount(conversation);
    if (message !== undefined) await conversation.send(message);
    const result = await conversation.run({ signal, stopSandbox: true });
    if (result.status === 'failed' && !(result.error instanceof GloveboxError)) throw result.error;

    // On a terminal the account has said it already.
    const isSaid = !json && process.stdout.isTTY && process.stderr.isTTY;
    if (result.status !== 'finished' && !isSaid && (json || result.status === 'failed')) {
      complain(`${result.message}\nTo carry on: glovebox resume ${conversation.id}`);
    }
    return EXIT[result.status];
  } finally {
    await conversation.close();
  }
}

function showAsJson(conversation: Conversation): void {
  conversation.on('event', (event) => {
    printJson(event);
    if (event.type === 'warning') complain(event.text);
  });
}

async function showAsAccount(conversation: Conversation): Promise<void> {
  const { Account } = await import('./account.js');
  const account = new Account();
  account.heading(conversation.id, conversation.settings);
  conversation.on('event', (event) => account.event(event));
  conversation.on('delta', (delta) => account.delta(delta));
}

function stopSignal(): AbortSignal {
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
