// AWS's binary event stream. A frame is its length, the length of its headers and a checksum, then the headers, the
// payload and a checksum of the whole. The checksums are not read: TLS already guards the bytes.
import { BrokenReply } from '../failures.js';
import type { Framing } from '../framing.js';
import { Refusal } from '../refusal.js';

const PRELUDE = 12;
const CHECKSUM = 4;
const MAX_FRAME = 16 * 1024 * 1024;
const STRING = 7;
/** The length of a header's value, by its type. Bytes and strings, types 6 and 7, state their own. */
const VALUE_LENGTHS = [0, 0, 1, 2, 4, 8, undefined, undefined, 8, 16];

const STATUSES = new Map([
  ['validationexception', 400],
  ['accessdeniedexception', 403],
  ['throttlingexception', 429],
]);

/** Each event is passed on as `{"its type": payload}`. */
export const awsEvents: Framing = {
  hasDocuments: true,
  splitter(onEvent) {
    let waiting: Buffer = Buffer.alloc(0);
    return {
      feed(bytes) {
        waiting = Buffer.concat([waiting, bytes]);
        while (waiting.length >= PRELUDE) {
          const length = waiting.readUInt32BE(0);
          const payloadAt = PRELUDE + waiting.readUInt32BE(4);
          if (length > MAX_FRAME || payloadAt + CHECKSUM > length) throw notFrames();
          if (waiting.length < length) return;
          const headers = headersIn(waiting.subarray(PRELUDE, payloadAt));
          const payload = waiting.toString('utf8', payloadAt, length - CHECKSUM);
          waiting = waiting.subarray(length);
          onEvent(eventOf(headers, payload));
        }
      },
      end() {},
    };
  },
};

function eventOf(headers: Map<string, string>, payload: string): string {
  const fault = headers.get(':exception-type') ?? headers.get(':error-code');
  if (fault) throw new Refusal(payload || (headers.get(':error-message') ?? fault), STATUSES.get(fault.toLowerCase()));
  return `{${JSON.stringify(headers.get(':event-type') ?? '')}:${payload || '{}'}}`;
}

/** Those whose value is a string. */
function headersIn(bytes: Buffer): Map<string, string> {
  const headers = new Map<string, string>();
  let at = 0;
  const take = (length: number): Buffer => {
    if (at + length > bytes.length) throw notFrames();
    at += length;
    return bytes.subarray(at - length, at);
  };
  while (at < bytes.length) {
    const name = take(take(1).readUInt8()).toString();
    const type = take(1).readUInt8();
    const value = take(VALUE_LENGTHS[type] ?? take(2).readUInt16BE());
    if (type === STRING) headers.set(name, value.toString());
  }
  return headers;
}

function notFrames(): BrokenReply {
  return new BrokenReply('bad_reply', 'it is not an AWS event stream');
}
