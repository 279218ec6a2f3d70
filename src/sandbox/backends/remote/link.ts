// The host's end of one connection to the far machine. All that comes from there is checked and bounded.
import * as z from 'zod';
import { parseJson } from '../../../events/json.js';
import { GloveboxError } from '../../../host/errors.js';
import type { Channel } from '../../../protocol/channel.js';
import { Multiplexer } from '../../../protocol/multiplexer.js';
import { type Change, type Entries, Entry, MAX_ENTRIES, Path } from './entries.js';
import type { Session } from './machine.js';
import { type FarRequest, MAX_SILENT_BEATS, PING_EVERY_MS, pour } from './requests.js';
import type { Far } from './sync.js';

const MAX_SCAN_BYTES = 128 * 2 ** 20;
/** Time for the far program to end by itself, once its input has. */
const GOODBYE_MS = 2000;

const Answer = z.union([z.object({ error: z.string().max(4000) }), z.object({ value: z.unknown() })]);
const Scan = z.array(z.tuple([Path, Entry.nullable()]));

export class Link implements Far {
  epoch = '';
  #address: string;
  #session: Session;
  #multiplexer: Multiplexer;
  #entries: Entries = new Map();

  constructor(address: string, session: Session) {
    this.#address = address;
    this.#session = session;
    const { stdin: outgoing, stdout: incoming } = session;
    this.#multiplexer = new Multiplexer({
      side: 'host',
      incoming,
      outgoing,
      accept: (_, channel) => channel.destroy(),
    });
    let silentBeats = 0;
    incoming.on('data', () => {
      silentBeats = 0;
    });
    const timer = setInterval(() => {
      silentBeats += 1;
      if (silentBeats > MAX_SILENT_BEATS) this.#multiplexer.close('it stopped answering');
      this.open({ op: 'ping' }).resume();
    }, PING_EVERY_MS).unref();
    void this.#multiplexer.closed.then(() => {
      clearInterval(timer);
      const killer = setTimeout(() => session.kill(), GOODBYE_MS);
      void session.ended.then(() => clearTimeout(killer));
    });
  }

  get isLost(): boolean {
    return this.#multiplexer.isClosed;
  }

  open(request: FarRequest): Channel {
    return this.#multiplexer.open(request);
  }

  ask<Value>(request: FarRequest, schema: z.ZodType<Value>, onNote?: (note: unknown, channel: Channel) => void) {
    const channel = this.open(request).resume();
    channel.onNote = (note) => onNote?.(note, channel);
    return this.#answerOf(channel, schema);
  }

  async scan(): Promise<Entries> {
    const channel = this.open({ op: 'scan' });
    const pieces: Buffer[] = [];
    let size = 0;
    channel.on('data', (piece: Buffer) => {
      size += piece.length;
      if (size > MAX_SCAN_BYTES) this.#multiplexer.close('its list of files is too long');
      else pieces.push(piece);
    });
    await new Promise((resolve) => channel.on('end', resolve));
    await this.#answerOf(channel, z.null());
    const changes = Scan.safeParse(parseJson(Buffer.concat(pieces).toString())).data;
    for (const [path, entry] of changes ?? []) {
      if (entry) this.#entries.set(path, entry);
      else this.#entries.delete(path);
    }
    if (!changes || this.#entries.size > MAX_ENTRIES) throw await this.#lose('it sent a malformed list of files');
    return this.#entries;
  }

  async *read(path: string, size: number): AsyncIterable<Buffer> {
    yield* this.open({ op: 'read', path, size });
  }

  async put(change: Change, content: AsyncIterable<Buffer> | Buffer[]): Promise<void> {
    const channel = this.open({ op: 'put', change }).resume();
    // Content that is cut short does not match its hash, and the answer says so.
    await pour(content, channel).catch(() => {});
    await this.#answerOf(channel.end(), z.null());
  }

  async close(): Promise<void> {
    this.#multiplexer.close('it was closed');
    await this.#session.ended;
  }

  /** Closes the link if `work` fails or is stopped. */
  async orClose<Value>(signal: AbortSignal, work: () => Promise<Value>): Promise<Value> {
    const giveUp = () => void this.close();
    signal.addEventListener('abort', giveUp);
    try {
      signal.throwIfAborted();
      return await work();
    } catch (error) {
      await this.close();
      throw error;
    } finally {
      signal.removeEventListener('abort', giveUp);
    }
  }

  async #answerOf<Value>(channel: Channel, schema: z.ZodType<Value>): Promise<Value> {
    const answer = Answer.safeParse(await channel.result).data;
    if (answer && 'error' in answer) throw new GloveboxError(`On ${this.#address}: ${answer.error}`);
    const value = answer && schema.safeParse(answer.value);
    if (value?.success) return value.data;
    throw await this.#lose('it sent a malformed answer');
  }

  async #lose(unlessLostAlready: string): Promise<GloveboxError> {
    this.#multiplexer.close(unlessLostAlready);
    const reason = await this.#multiplexer.closed;
    const said = (await this.#session.ended).stderr.trim();
    return new GloveboxError(`Contact with ${this.#address} was lost: ${reason}.${said && ` It said: ${said}`}`);
  }
}
