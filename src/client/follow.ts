// Follows one of the server's streams, through every dropped connection.
import { type Query, ServerError, type Transport } from './transport.js';

/** Without a first message by then, the handshake is given up. */
const HANDSHAKE_MS = 10_000;
/** The server pings every 15 seconds. */
const SILENCE_MS = 40_000;
const FIRST_WAIT_MS = 250;
const LONGEST_WAIT_MS = 8000;

export interface Following {
  /** The link has dropped, and is being tried again. `onLive` tells when it is back. */
  onOffline?(): void;
  /** Trying again would not help: the token is refused, the log is gone, or it ends before `after`. Nothing follows. */
  onError?(error: ServerError): void;
}

interface Stream<Frame> extends Following {
  path: string;
  /** Asked anew for each connection. */
  query(): Query;
  /** A plain request that fails for the same reasons. A browser does not say why a socket was refused. */
  probe(signal: AbortSignal): Promise<unknown>;
  onFrame(frame: Frame): void;
}

/** Returns a function that stops it. */
export function follow<Frame>(transport: Transport, stream: Stream<Frame>): () => void {
  const stopped = new AbortController();
  void keepFollowing(transport, stream, stopped.signal);
  return () => stopped.abort();
}

async function keepFollowing<Frame>(transport: Transport, stream: Stream<Frame>, stopped: AbortSignal): Promise<void> {
  // A browser has six connections for each server, over all its tabs. Sockets do not count among them.
  const read = 'document' in globalThis ? readSocket : readEventStream;
  for (let wait = FIRST_WAIT_MS; !stopped.aborted; wait = Math.min(wait * 2, LONGEST_WAIT_MS)) {
    const attempt = new AbortController();
    const giveUp = () => attempt.abort();
    let deadline = setTimeout(giveUp, HANDSHAKE_MS);
    stopped.addEventListener('abort', giveUp);
    const onText = (text: string) => {
      if (attempt.signal.aborted) return;
      clearTimeout(deadline);
      deadline = setTimeout(giveUp, SILENCE_MS);
      wait = FIRST_WAIT_MS;
      const frame = JSON.parse(text);
      surfacing(() => stream.onFrame(frame));
    };
    const error = await read(transport, stream, onText, attempt.signal).catch((thrown: unknown) => thrown);
    clearTimeout(deadline);
    stopped.removeEventListener('abort', giveUp);
    giveUp();
    if (stopped.aborted) return;
    if (error instanceof ServerError && !error.isPassing) return stream.onError?.(error);
    stream.onOffline?.();
    await pause(wait * (0.5 + Math.random() / 2), stopped);
  }
}

async function readEventStream<Frame>(
  transport: Transport,
  { path, query }: Stream<Frame>,
  onText: (text: string) => void,
  signal: AbortSignal,
): Promise<void> {
  const { body } = await transport.request('GET', path, { query: query(), signal });
  const reader = body?.pipeThrough(new TextDecoderStream()).getReader();
  // After a collection, Node's fetch no longer passes an abort on to a request that refuses redirects.
  const hangUp = () => void reader?.cancel().catch(() => {});
  signal.addEventListener('abort', hangUp);
  if (signal.aborted) hangUp();
  let rest = '';
  for (let piece = await reader?.read(); piece && !piece.done; piece = await reader?.read()) {
    const lines = piece.value.split('\n');
    lines[0] = rest + lines[0];
    rest = lines.pop() ?? '';
    for (const line of lines) if (line.startsWith('data: ')) onText(line.slice('data: '.length));
  }
}

async function readSocket<Frame>(
  transport: Transport,
  { path, query, probe }: Stream<Frame>,
  onText: (text: string) => void,
  signal: AbortSignal,
): Promise<void> {
  const socket = transport.socket(path, query());
  let hasOpened = false;
  await new Promise((resolve) => {
    socket.addEventListener('open', () => {
      hasOpened = true;
    });
    socket.addEventListener('message', ({ data }) => onText(String(data)));
    socket.addEventListener('close', resolve);
    signal.addEventListener('abort', resolve);
  });
  socket.close();
  if (!hasOpened) await probe(signal);
}

export function pause(milliseconds: number, signal: AbortSignal): Promise<void> {
  return new Promise((resolve) => {
    const end = () => {
      clearTimeout(timer);
      signal.removeEventListener('abort', end);
      resolve();
    };
    const timer = setTimeout(end, milliseconds);
    signal.addEventListener('abort', end);
  });
}

/** A listener's fault must not pass for a dropped link. It surfaces as an uncaught exception, as with an EventTarget. */
export function surfacing(listen: () => void): void {
  try {
    listen();
  } catch (error) {
    queueMicrotask(() => {
      throw error;
    });
  }
}
