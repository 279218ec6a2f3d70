// One request and its reply. The outcome is a whole reply or an error, never half a reply.
import type { ClientRequest, IncomingMessage } from 'node:http';
import { createParser } from 'eventsource-parser';
import { codeOf, messageOf } from '../host/errors.js';
import { TunnelRefused } from '../host/upstream-proxy.js';
import type { Post } from './connection.js';
import { BrokenReply } from './failures.js';
import type { ReplyReader, WireReply } from './protocol.js';
import { Refusal } from './refusal.js';

/** In characters, framing included: a stream spends about 300 on each token. */
const MAX_REPLY = 128 * 1024 * 1024;
const MAX_ERROR = 256 * 1024;
/** How long a server may take to close a stream after its last event, before the connection is given up. */
const LINGER_MS = 1000;

export interface Exchange {
  post: Post;
  body: string;
  reader: ReplyReader;
  timeoutSeconds: number;
  signal: AbortSignal | undefined;
  /** The request has left, so work done now costs no time. */
  onSent(): void;
  onAnswered(): void;
}

/** Where a response's outcome goes. */
interface Outcome {
  progress(): void;
  succeed(reply: WireReply): void;
  fail(error: unknown): void;
}

/** Rejects with a `Refusal`, a `BrokenReply`, the signal's reason, or whatever the reader's listener threw. */
export function exchange(plan: Exchange): Promise<WireReply> {
  const { post, reader, timeoutSeconds, signal } = plan;
  return new Promise((resolve, reject) => {
    signal?.throwIfAborted();
    const bytes = Buffer.from(plan.body);
    const failed = new AbortController();
    let request: ClientRequest | undefined;
    const stall = (): void => fail(new BrokenReply('unavailable', `it was silent for ${timeoutSeconds} s`));
    const cancel = (): void => fail(signal?.reason);
    const silence = setTimeout(stall, timeoutSeconds * 1000);
    signal?.addEventListener('abort', cancel);

    function release(): void {
      clearTimeout(silence);
      signal?.removeEventListener('abort', cancel);
    }
    function succeed(reply: WireReply): void {
      release();
      resolve(reply);
    }
    function fail(error: unknown): void {
      release();
      reject(error);
      failed.abort();
      request?.destroy();
    }
    function send(): void {
      const sent = post(bytes.length, failed.signal);
      let isAnswered = false;
      request = sent;
      sent.on('finish', plan.onSent);
      sent.on('response', (response) => {
        isAnswered = true;
        plan.onAnswered();
        read(response, reader, { progress: () => void silence.refresh(), succeed, fail });
      });
      sent.on('error', (error) => {
        // Once there is a response, that tells what happened: a server may refuse before it has read everything.
        if (isAnswered || failed.signal.aborted) return;
        // The server closed an idle connection just as it was used again. Each try uses one up, so this ends.
        if (sent.reusedSocket && /^(ECONNRESET|EPIPE)$/.test(codeOf(error) ?? '')) send();
        else fail(networkFailure(error));
      });
      sent.end(bytes);
    }
    send();
  });
}

/** Goes by the body and not by its content type, which servers get wrong. */
function read(response: IncomingMessage, reader: ReplyReader, outcome: Outcome): void {
  const { statusCode: status = 0, headers } = response;
  const isRefusal = status < 200 || status > 299;
  let form: 'unknown' | 'document' | 'events' = isRefusal ? 'document' : 'unknown';
  let document = '';
  let size = 0;
  let isOver = false;
  // Comments only keep the connection open, so they do not count as progress.
  const events = createParser({
    onEvent({ data }) {
      if (isOver || data === '') return;
      outcome.progress();
      if (reader.event(data)) conclude();
    },
  });

  function conclude(): void {
    const reply = reader.reply();
    if (!reply) throw new BrokenReply('unavailable', 'the reply stopped before its end');
    isOver = true;
    outcome.succeed(reply);
    // The rest is left to drain, so that the connection can be used again.
    const linger = setTimeout(() => response.destroy(), LINGER_MS).unref();
    response.on('close', () => clearTimeout(linger));
  }
  function take(text: string): void {
    size += text.length;
    if (size > MAX_REPLY) throw new BrokenReply('bad_reply', 'the reply passed the limit of 128 MiB');
    const piece = form === 'unknown' ? text.trimStart() : text;
    if (piece === '') return;
    if (form === 'unknown') form = /^[{[<]/.test(piece) ? 'document' : 'events';
    if (form === 'events') events.feed(piece);
    else {
      document += piece;
      outcome.progress();
    }
    if (isRefusal && size > MAX_ERROR) end();
  }
  function end(): void {
    if (status >= 300 && status <= 399) {
      const target = headers.location?.replace(/[?#].*/, '') ?? 'elsewhere';
      throw new BrokenReply('not_found', `it redirects to ${target}, and the key is never sent after a redirect`);
    }
    if (isRefusal) throw new Refusal(document, status, headers);
    if (document.startsWith('<')) throw new BrokenReply('bad_reply', 'it answered with a web page');
    if (form === 'document') reader.whole(document);
    else events.feed('\n\n');
    if (!isOver) conclude();
  }
  function broken(): void {
    if (isRefusal) end();
    throw new BrokenReply('unavailable', 'the connection broke in the middle of the reply');
  }
  function guarded(step: () => void): void {
    try {
      if (!isOver) step();
    } catch (error) {
      isOver = true;
      outcome.fail(error);
    }
  }
  response.setEncoding('utf8');
  response.on('data', (text: string) => guarded(() => take(text)));
  response.on('end', () => guarded(end));
  response.on('error', () => guarded(broken));
}

function networkFailure(error: Error): BrokenReply {
  if (error instanceof TunnelRefused) return new BrokenReply('unreachable', error.message);
  const code = codeOf(error) ?? '';
  // When every address of a name fails, the error has a code and no message.
  const words = messageOf(error) || code;
  if (/CERT|SIGNATURE|^ERR_(SSL|TLS)|^EPROTO$/.test(code)) return new BrokenReply('certificate', words);
  if (code.startsWith('HPE_')) return new BrokenReply('bad_reply', 'it does not speak HTTP');
  return new BrokenReply('unreachable', words);
}
