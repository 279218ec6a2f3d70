// Runs a program in a container, over a WebSocket. The first byte of each message names its stream.
import { PassThrough, Writable } from 'node:stream';
import { text } from 'node:stream/consumers';
import { WebSocket } from 'ws';
import * as z from 'zod';
import { parseJson } from '../../../events/json.js';
import { GloveboxError, messageOf } from '../../../host/errors.js';
import { lastCharacters } from '../../../host/text.js';
import { type Session, unlessAborted } from '../remote/machine.js';
import { type Cluster, Refusal } from './cluster.js';

/** The first in which the input can be closed by itself. */
const PROTOCOL = 'v5.channel.k8s.io';
const STREAM = { input: 0, output: 1, errors: 2, status: 3, close: 255 };
const PIECE_BYTES = 32 * 1024;
const MAX_MESSAGE_BYTES = 2 ** 20;
const KEPT_CHARACTERS = 2000;
const CONNECT_WITHIN_MS = 30_000;
/** Load balancers close a connection that is silent for a minute. */
const PING_EVERY_MS = 20_000;

const Status = z.object({
  status: z.string(),
  message: z.string().optional(),
  details: z.object({ causes: z.array(z.object({ reason: z.string().optional(), message: z.string() })) }).optional(),
});

export interface Target {
  cluster: Cluster;
  pod: string;
  container: string;
}

/** `script` is for `sh`. The session's code is null if the program's end was not seen. */
export function exec(target: Target, script: string, ...args: string[]): Session {
  const stdout = new PassThrough();
  const outcome: Awaited<Session['ended']> = { code: null, stderr: '' };
  const killed = new AbortController();
  const say = (more: string): void => {
    outcome.stderr = lastCharacters(outcome.stderr + more, KEPT_CHARACTERS);
  };
  const listen = (socket: WebSocket): void => {
    // Whoever has stopped reading must still see the end.
    stdout.on('drain', () => socket.resume()).on('close', () => socket.resume());
    socket.on('message', (message) => {
      if (!Buffer.isBuffer(message)) return;
      const content = message.subarray(1);
      if (message[0] === STREAM.output && !stdout.destroyed && !stdout.write(content)) socket.pause();
      if (message[0] === STREAM.errors) say(content.toString());
      if (message[0] !== STREAM.status || content.length === 0) return;
      const { status, message: cause = '', details } = Status.safeParse(parseJson(content.toString())).data ?? {};
      const code = status === 'Success' ? 0 : details?.causes.find(({ reason }) => reason === 'ExitCode')?.message;
      if (code === undefined) say(cause);
      else outcome.code = Number(code);
      socket.terminate();
    });
  };
  const opening = open(target, ['/bin/sh', '-c', script, 'sh', ...args], killed.signal, listen);
  const ended = opening
    .then(({ closed }) => closed)
    .catch((error: unknown) => say(messageOf(error)))
    .then(() => {
      stdout.end();
      return outcome;
    });
  // What can no longer be sent is dropped, as with a pipe whose reader has gone.
  const send = (stream: number, content: Uint8Array): Promise<unknown> =>
    opening.then(
      ({ socket }) => new Promise((resolve) => socket.send(Buffer.concat([Buffer.of(stream), content]), resolve)),
      () => {},
    );
  const pour = async (chunk: Buffer): Promise<void> => {
    for (let at = 0; at < chunk.length; at += PIECE_BYTES)
      await send(STREAM.input, chunk.subarray(at, at + PIECE_BYTES));
  };
  const stdin = new Writable({
    write: (chunk: Buffer, _encoding, done) => void pour(chunk).then(() => done()),
    // This follows `end` too.
    destroy(_error, done) {
      void send(STREAM.close, Buffer.of(STREAM.input));
      done(null);
    },
  });
  return { stdin, stdout, kill: () => killed.abort(), ended };
}

/** What a short script prints. Throws if it fails. */
export async function outputOf(
  target: Target,
  signal: AbortSignal,
  script: string,
  ...args: string[]
): Promise<string> {
  const session = exec(target, script, ...args);
  session.stdin.end();
  let output = '';
  session.stdout.setEncoding('utf8').on('data', (more: string) => {
    output = lastCharacters(output + more, MAX_MESSAGE_BYTES);
  });
  const read = new Promise((resolve) => session.stdout.on('close', resolve));
  const [{ code, stderr }] = await unlessAborted(session, signal, Promise.all([session.ended, read]));
  if (code === 0) return output;
  throw new GloveboxError(`A command in the pod ${target.pod} failed: ${stderr.trim() || `exit code ${code}`}`);
}

/** Ends every process of the container but its first. It does nothing to a container that has ended. */
export async function endProcesses(target: Target): Promise<void> {
  await outputOf(target, AbortSignal.timeout(CONNECT_WITHIN_MS), 'kill -9 -1').catch(() => {});
}

async function open(
  { cluster, pod, container }: Target,
  command: string[],
  killed: AbortSignal,
  listen: (socket: WebSocket) => void,
): Promise<{ socket: WebSocket; closed: Promise<unknown> }> {
  const url = cluster.urlOf('pods', pod, 'exec');
  url.search = String(new URLSearchParams({ container, stdin: 'true', stdout: 'true', stderr: 'true' }));
  for (const word of command) url.searchParams.append('command', word);
  const options = await cluster.requestOptions();
  killed.throwIfAborted();
  const limits = { handshakeTimeout: CONNECT_WITHIN_MS, maxPayload: MAX_MESSAGE_BYTES, perMessageDeflate: false };
  const socket = new WebSocket(url.href.replace(/^http/, 'ws'), PROTOCOL, { ...options, ...limits });
  killed.addEventListener('abort', () => socket.terminate());
  listen(socket);
  const closed = new Promise((resolve) => socket.on('close', resolve));
  await new Promise((resolve, reject) => {
    socket.on('open', resolve).on('error', (error) => reject(cluster.unreachable(error)));
    socket.on('unexpected-response', async (_request, response) => {
      const body = await text(response).catch(() => '');
      reject(new Refusal('run a command in a pod', response.statusCode ?? 0, body));
      socket.terminate();
    });
  });
  const pings = setInterval(() => socket.ping(), PING_EVERY_MS).unref();
  return { socket, closed: closed.finally(() => clearInterval(pings)) };
}
