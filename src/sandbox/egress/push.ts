// Reads the commands at the start of a push. Whatever two servers might read differently is refused.
import { Refusal } from './gate.js';

const MAX_LINE_BYTES = 1024;
const MAX_UPDATES = 100;
const MAX_SHALLOW_LINES = 5000;
const ID = '(?:[0-9a-f]{40}|[0-9a-f]{64})';
const SHALLOW = new RegExp(`^shallow ${ID}\n?$`);
const COMMAND = new RegExp(`^(${ID}) (${ID}) ([!-~\\x80-\\xff]+)(?:\\0([ -~]*))?\n?$`);
const CAPABILITY =
  /^(report-status(-v2)?|side-band-64k|quiet|atomic|ofs-delta|push-options|object-format=sha(1|256)|(agent|session-id)=\S+)$/;

export interface Push {
  /** A ref is in Latin-1, so that each byte is one character. */
  updates: { ref: string; isDeletion: boolean }[];
  capabilities: string[];
  /** The very bytes that were read, and then the rest. Throws unless a pack follows the commands. */
  whole(): Promise<AsyncIterable<Buffer>>;
}

export function packetLine(text: string): string {
  return (Buffer.byteLength(text) + 4).toString(16).padStart(4, '0') + text;
}

export async function readPush(body: AsyncIterable<Buffer>): Promise<Push> {
  const reader = new Reader(body);
  const updates: Push['updates'] = [];
  let capabilities: string[] = [];
  let shallowLines = 0;
  for (let line = await reader.line(); line !== undefined; line = await reader.line()) {
    if (updates.length === 0 && SHALLOW.test(line)) {
      if (++shallowLines > MAX_SHALLOW_LINES) throw malformed(`over ${MAX_SHALLOW_LINES} shallow commits`);
      continue;
    }
    if (line.startsWith('push-cert')) throw new Refusal('The gateway carries no signed push. Push with --no-signed.');
    const [, from = '', to = '', ref, listed] = COMMAND.exec(line) ?? [];
    if (!ref || from.length !== to.length) throw malformed('a line that is no command');
    if (listed !== undefined && updates.length > 0) throw malformed('capabilities after the first command');
    if (listed) capabilities = listed.split(' ').filter(Boolean);
    if (updates.push({ ref, isDeletion: /^0+$/.test(to) }) > MAX_UPDATES) throw malformed(`over ${MAX_UPDATES} refs`);
  }
  if (!capabilities.every((name) => CAPABILITY.test(name))) throw malformed('an unknown capability');
  const whole = async () => {
    // With no commands, it is git's probe before a large push.
    const expected = updates.length > 0 ? 'PACK' : '';
    if ((await reader.take(4)) !== expected) throw malformed('something other than a pack after its commands');
    return reader.replay();
  };
  return { updates, capabilities, whole };
}

function malformed(what: string): Refusal {
  return new Refusal(`The gateway refused a push with ${what}.`);
}

class Reader {
  #chunks: AsyncIterator<Buffer>;
  #taken = '';
  #unread: Buffer = Buffer.alloc(0);

  constructor(body: AsyncIterable<Buffer>) {
    this.#chunks = body[Symbol.asyncIterator]();
  }

  /** Fewer only at the end of the body. */
  async take(count: number): Promise<string> {
    while (this.#unread.length < count) {
      const next = await this.#chunks.next();
      if (next.done) break;
      this.#unread = Buffer.concat([this.#unread, next.value]);
    }
    const text = this.#unread.toString('latin1', 0, count);
    this.#unread = this.#unread.subarray(count);
    this.#taken += text;
    return text;
  }

  /** Undefined for the flush that ends the commands. */
  async line(): Promise<string | undefined> {
    const digits = await this.take(4);
    if (digits === '0000') return undefined;
    const length = /^[0-9a-f]{4}$/.test(digits) ? Number.parseInt(digits, 16) - 4 : 0;
    if (length < 1 || length > MAX_LINE_BYTES) throw malformed('a line of a wrong length');
    const line = await this.take(length);
    if (line.length < length) throw malformed('a line that is cut off');
    return line;
  }

  async *replay(): AsyncGenerator<Buffer> {
    yield Buffer.concat([Buffer.from(this.#taken, 'latin1'), this.#unread]);
    yield* { [Symbol.asyncIterator]: () => this.#chunks };
  }
}
