// The host's end of the stream to one guest. All that the guest sends is checked and bounded here.
import * as z from 'zod';
import type { Channel } from '../protocol/channel.js';
import { Multiplexer } from '../protocol/multiplexer.js';
import type { Request } from '../protocol/requests.js';
import type { Attachment } from './backend.js';

const HEARTBEAT_MS = 5000;
/** Counted in beats, not by the clock, so that a laptop's sleep does not look like a dead guest. */
const MAX_MISSED_BEATS = 6;
/** Five minutes, for any request but to run a program. */
const MAX_BEATS_FOR_ANSWER = 60;

const Refusal = z.object({ error: z.object({ code: z.string().max(64), message: z.string().max(16_000) }) });
const Success = z.object({ value: z.unknown() });
const Egress = z.object({ op: z.literal('egress'), port: z.number() });

/** The system inside the sandbox refused a request. The sandbox itself is fine. */
export class GuestError extends Error {
  override name = 'GuestError';
  readonly code: string;

  constructor(code: string, message: string) {
    super(message);
    this.code = code;
  }
}

/** The sandbox went away during a request, so the request may or may not have had its effect. */
export class GuestLost extends Error {
  override name = 'GuestLost';
}

interface AskOptions {
  input?: Uint8Array | string;
  maxOutputBytes?: number;
  signal?: AbortSignal;
}

export class Guest {
  /** The environment of the agent's commands. */
  readonly env: Record<string, string>;
  #multiplexer: Multiplexer;
  #attachment: Attachment;
  /** How many beats each request has waited. */
  #waiting = new Map<Channel, number>();

  constructor(attachment: Attachment, env: Record<string, string>, onEgress: (channel: Channel, port: number) => void) {
    this.env = env;
    this.#attachment = attachment;
    this.#multiplexer = new Multiplexer({
      side: 'host',
      incoming: attachment.output,
      outgoing: attachment.input,
      accept(request, channel) {
        const egress = Egress.safeParse(request);
        if (egress.success) onEgress(channel, egress.data.port);
        else channel.destroy();
      },
    });
    this.#keepHeartbeat();
  }

  /** Lasts as long as the conversation. */
  get temporaryFolder(): string {
    return this.env.TMPDIR ?? '/tmp';
  }

  get isLost(): boolean {
    return this.#multiplexer.isClosed;
  }

  open(request: Request): Channel {
    return this.#multiplexer.open(request);
  }

  /** Sends a request with all of its input, and waits for its output and its answer. */
  async ask<Value>(
    request: Request,
    schema: z.ZodType<Value>,
    { input, maxOutputBytes = 0, signal }: AskOptions = {},
  ): Promise<{ value: Value; output: Buffer }> {
    signal?.throwIfAborted();
    const channel = this.open(request).end(input);
    if (request.op !== 'exec') this.#waiting.set(channel, 0);
    const abandon = () => channel.destroy();
    signal?.addEventListener('abort', abandon);
    try {
      const output = await collect(channel, maxOutputBytes);
      return { value: await this.answerOf(channel, schema), output };
    } catch (error) {
      signal?.throwIfAborted();
      throw error;
    } finally {
      this.#waiting.delete(channel);
      signal?.removeEventListener('abort', abandon);
      channel.destroy();
    }
  }

  async answerOf<Value>(channel: Channel, schema: z.ZodType<Value>): Promise<Value> {
    const answer = await channel.result;
    const value = schema.safeParse(Success.safeParse(answer).data?.value);
    if (value.success) return value.data;
    const refusal = Refusal.safeParse(answer).data?.error;
    if (refusal) throw new GuestError(refusal.code, refusal.message);
    const reason = this.isLost ? await this.#multiplexer.closed : 'it sent a malformed answer';
    throw new GuestLost(`Contact with the sandbox was lost: ${reason}.`);
  }

  async stop(): Promise<void> {
    this.#multiplexer.close('it was stopped');
    await this.#attachment.stop();
  }

  /** Each side ends things when the other falls silent, so a frozen guest cannot hang a request. */
  #keepHeartbeat(): void {
    let missed = 0;
    const timer = setInterval(() => {
      for (const [channel, beats] of this.#waiting) {
        if (beats >= MAX_BEATS_FOR_ANSWER) this.#multiplexer.close('it left a request unanswered');
        this.#waiting.set(channel, beats + 1);
      }
      missed += 1;
      if (missed > MAX_MISSED_BEATS) this.#multiplexer.close('it stopped answering');
      // One ping at a time, or a guest that answered only some would leave the others to pile up.
      if (missed > 1) return;
      const ping = this.open({ op: 'ping' });
      void ping.result.then(() => {
        missed = 0;
        ping.destroy();
      });
    }, HEARTBEAT_MS).unref();
    void this.#multiplexer.closed.then(() => clearInterval(timer));
  }
}

/** Into one buffer, since a list of one-byte chunks would take a hundred times their size. */
async function collect(channel: Channel, maxBytes: number): Promise<Buffer> {
  let bytes = Buffer.alloc(0);
  let size = 0;
  for await (const chunk of channel) {
    const needed = size + chunk.length;
    if (needed > maxBytes) throw new GuestError('EMSGSIZE', `The output is over the limit of ${maxBytes} bytes.`);
    if (needed > bytes.length) bytes = Buffer.concat([bytes], Math.min(maxBytes, Math.max(needed, size * 2)));
    size += chunk.copy(bytes, size);
  }
  return bytes.subarray(0, size);
}
