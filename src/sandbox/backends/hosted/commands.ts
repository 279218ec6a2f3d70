// Shell commands over the agent server's WebSocket. It echoes each with an id, and sends its output when it ends.
import { randomBytes } from 'node:crypto';
import { WebSocket } from 'ws';
import * as z from 'zod';
import { parseJson } from '../../../events/json.js';
import { messageOf } from '../../../host/errors.js';
import type { Endpoint } from './endpoint.js';

/** It sends output in pieces of 1 Mi characters, and JSON may take six bytes for each. */
const MAX_MESSAGE_BYTES = 8 * 2 ** 20;
const MAX_OUTPUT_CHARACTERS = 8 * 2 ** 20;
const HANDSHAKE_MS = 60_000;
/** It kills a command after a time that must be given. */
const NEVER_SECONDS = 365 * 24 * 60 * 60;
const KEY_REFUSED = 4001;

const BashEvent = z.discriminatedUnion('kind', [
  z.object({ kind: z.literal('BashCommand'), id: z.string(), command: z.string() }),
  z.object({
    kind: z.literal('BashOutput'),
    command_id: z.string(),
    exit_code: z.number().nullish(),
    stdout: z.string().nullish(),
    stderr: z.string().nullish(),
  }),
  z.object({ kind: z.literal('BashError'), detail: z.string() }),
]);

interface Outcome {
  code: number;
  stdout: string;
  stderr: string;
}

/** Commands over one WebSocket. When that closes, each that has not ended is rejected. */
export interface Commands {
  run(command: string): Promise<Outcome>;
}

interface Pending extends Omit<Outcome, 'code'> {
  /** The server's, once it has echoed the command. */
  id?: string;
  resolve(outcome: Outcome): void;
  reject(error: Error): void;
}

/** The socket lasts until `signal` fires. */
export async function openCommands(endpoint: Endpoint, key: string, signal: AbortSignal): Promise<Commands> {
  signal.throwIfAborted();
  const { url, agent } = endpoint;
  const address = new URL('sockets/bash-events', url).href.replace(/^http/, 'ws');
  const limits = { maxPayload: MAX_MESSAGE_BYTES, handshakeTimeout: HANDSHAKE_MS };
  const socket = new WebSocket(address, { agent, perMessageDeflate: false, ...limits });
  // By the comment that starts the command. Every client is sent the events of every other.
  const pending = new Map<string, Pending>();
  let failure: Error | undefined;
  const fail = (cause: string): void => {
    failure ??= new Error(`The socket to ${url.host} failed: ${endpoint.quote(cause)}`);
    socket.terminate();
    for (const { reject } of pending.values()) reject(failure);
    pending.clear();
  };
  signal.addEventListener('abort', () => fail('it was closed'));
  socket.on('error', (error) => fail(messageOf(error)));
  socket.on('close', (code) => fail(code === KEY_REFUSED ? 'the key was refused' : `it closed with code ${code}`));
  socket.on('message', (data) => {
    const fault = receive(pending, parseJson(String(data)));
    if (fault) fail(fault);
  });
  await new Promise((resolve) => socket.on('open', resolve).on('close', resolve));
  if (failure) throw failure;
  // Not in the address, which proxies write to their logs.
  socket.send(JSON.stringify({ type: 'auth', session_api_key: key }));
  const run = (command: string) =>
    new Promise<Outcome>((resolve, reject) => {
      if (failure) return reject(failure);
      const tag = `# ${randomBytes(8).toString('hex')}`;
      pending.set(tag, { stdout: '', stderr: '', resolve, reject });
      socket.send(JSON.stringify({ command: `${tag}\n${command}`, timeout: NEVER_SECONDS }));
    });
  return { run };
}

/** Gives the fault, if the socket cannot be used after this message. */
function receive(pending: Map<string, Pending>, message: unknown): string | undefined {
  const event = BashEvent.safeParse(message).data;
  if (!event) return undefined;
  if (event.kind === 'BashError') return event.detail;
  if (event.kind === 'BashCommand') {
    const command = pending.get(event.command.split('\n', 1)[0] ?? '');
    if (command) command.id = event.id.replaceAll('-', '');
    return undefined;
  }
  // It writes one id with dashes, and the other without.
  const [tag, command] = [...pending].find(([, { id }]) => id === event.command_id.replaceAll('-', '')) ?? [];
  if (!tag || !command) return undefined;
  command.stdout += event.stdout ?? '';
  command.stderr += event.stderr ?? '';
  const { stdout, stderr } = command;
  if (stdout.length + stderr.length > MAX_OUTPUT_CHARACTERS) return 'it sent too much output';
  if (typeof event.exit_code !== 'number') return undefined;
  pending.delete(tag);
  command.resolve({ code: event.exit_code, stdout, stderr });
  return undefined;
}
