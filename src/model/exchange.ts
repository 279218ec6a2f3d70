// One request and its reply. The outcome is a whole reply or an error, never half a reply.
import type { ClientRequest, IncomingMessage } from 'node:http';
import { codeOf, messageOf } from '../host/errors.js';
import { TunnelRefused } from '../host/upstream-proxy.js';
import type { Post, Target } from './connection.js';
import { BrokenReply } from './failures.js';
import { type Framing, serverSentEvents } from './framing.js';
import type { ReplyReader } from './protocol.js';
import { Refusal } from './refusal.js';

/** In bytes, framing included: a stream spends about 300 on each token. */
const MAX_REPLY = 128 * 1024 * 1024;
const MAX_ERROR = 256 * 1024;
/** How long a server may take to close a stream after its last event, before the connection is given up. */
const LINGER_MS = 1000;

export interface Exchange<Result> {
  post: Post;
  target: Target;
  body: string;
  framing?: Framing;
  reader: ReplyReader<Result>;
  timeoutSeconds: number;
  signal: AbortSignal | undefined;
  /** The request has left, so work done now costs no time. */
  onSent?(): void;
  onAnswered?(): void;
}

/** Where a response's outcome goes. */
interface Outcome<Result> {
  progress(): void;
  succeed(reply: Result): void;
  fail(error: unknown): void;
}

/** Rejects with a `Refusal`, a `BrokenReply`, the signal's reason, or whatever the reader's listener threw. */
export async function exchange<Result>(plan: Exchange<Result>): Promise<Result> {
  const { post, target, timeoutSeconds, signal } = plan;
  // Lets Node put back the connection of a reply that has only just been read.
  await new Promise((resolve) => process.nextTick(resolve));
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
    function succeed(reply: Result): void {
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
      const sent = post(target, bytes.length, failed);
      let isAnswered = false;
      request = sent;
      sent.on('finish', () => plan.onSent?.());
      sent.on('response', (response) => {
        isAnswered = true;
        plan.onAnswered?.();
        read(response, plan, { progress: () => void silence.refresh(), succeed, fail });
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
function read<Result>(response: IncomingMessage, plan: Exchange<Result>, outcome: Outcome<Result>): void {
  const { reader, framing = serverSentEvents } = plan;
  const { statusCode: status = 0, headers } = response;
  const isRefusal = status < 200 || status > 299;
  let form: 'unknown' | 'document' | 'events' = isRefusal ? 'document' : 'unknown';
  const pieces: Buffer[] = [];
  let size = 0;
  let isOver = false;
  // Comments only keep the connection open, so they do not count as progress.
  const events = framing.splitter((data) => {
    if (isOver || data === '') return;
    outcome.progress();
    if (reader.event(data)) conclude();
  });

  function conclude(): void {
    const reply = reader.reply();
    if (!reply) throw new BrokenReply('unavailable', 'the reply stopped before its end');
    isOver = true;
    outcome.succeed(reply);
    // The rest is left to drain, so that the connection can be used again.
    if (response.complete) return;
    const linger = setTimeout(() => response.destroy(), LINGER_MS).unref();
    response.on('close', () => clearTimeout(linger));
  }
  function take(bytes: Buffer): void {
    size += bytes.length;
    if (size > MAX_REPLY) throw new BrokenReply('bad_reply', 'the reply passed the limit of 128 MiB');
    let piece = bytes;
    if (form === 'unknown') {
      const [, padding = '', first = ''] = /^(\s*)(.?)/s.exec(bytes.toString()) ?? [];
      if (!first) return;
      piece = bytes.subarray(Buffer.byteLength(padding));
      form = first === '<' || (framing.hasDocuments && '{['.includes(first)) ? 'document' : 'events';
    }
    if (form === 'events') events.feed(piece);
    else {
      pieces.push(piece);
      outcome.progress();
    }
    if (isRefusal && size > MAX_ERROR) end();
  }
  function end(): void {
    if (status >= 300 && status <= 399) {
      const target = headers.location?.replace(/[?#].*/, '') ?? 'elsewhere';
      throw new BrokenReply('not_found', `it redirects to ${target}, and the key is never sent after a redirect`);
    }
    const document = Buffer.concat(pieces).toString();
    if (isRefusal) throw new Refusal(document, status, headers);
    if (document.startsWith('<')) throw new BrokenReply('bad_reply', 'it answered with a web page');
    if (form === 'document') reader.whole(document);
    else events.end();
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
  function takeAll(): void {
    for (let bytes = response.read(); bytes !== null; bytes = response.read()) guarded(() => take(bytes));
  }
  // In a microtask, so that what follows from the reply comes before Node's tidying of the connection.
  response.on('readable', () => void Promise.resolve().then(takeAll));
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
