import { PassThrough } from 'node:stream';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { cuts, damagedBytes, holds, outcomeOf, piecesOf, UNHURRIED } from '../../test/support/fuzz.js';
import { encodeFrame, FrameDecoder, ProtocolError } from './frames.js';
import { Multiplexer } from './multiplexer.js';

const payload = fc.constantFrom('', 'null', '{"op":"connect"}', '{"__proto__":1}', '\0\0\x01\0', 'x'.repeat(5000));
const frame = fc.record({
  kind: fc.constantFrom('open', 'data', 'data', 'end', 'credit', 'note', 'close'),
  channel: fc.nat(4),
  payload: payload.map((text) => Buffer.from(text)),
});
const stream = damagedBytes(fc.array(frame).map((frames) => Buffer.concat(frames.map(encodeFrame))));

async function decoded(chunks) {
  const decoder = new FrameDecoder();
  const frames = [];
  const { error } = await outcomeOf(() => {
    for (const chunk of chunks) for (const each of decoder.decode(chunk)) frames.push(encodeFrame(each));
  }, ProtocolError);
  return { bytes: Buffer.concat(frames).toString('latin1'), fault: error?.message };
}

test('a damaged stream gives the frames that it starts with, and one fault, however it is cut', UNHURRIED, () =>
  holds(
    fc.asyncProperty(stream, cuts, async (bytes, sizes) => {
      const whole = await decoded([bytes]);
      expect(bytes.toString('latin1').startsWith(whole.bytes)).toBe(true);
      expect(await decoded(piecesOf(bytes, sizes))).toEqual(whole);
    }),
  ),
);

test('frames in any order end each request, and only for a reason that the protocol knows', UNHURRIED, () =>
  holds(
    fc.asyncProperty(stream, async (bytes) => {
      const [incoming, outgoing] = [new PassThrough(), new PassThrough().resume()];
      const host = new Multiplexer({ side: 'host', incoming, outgoing, accept: (_, channel) => channel.pipe(channel) });
      const requests = [host.open('one'), host.open('two').end(Buffer.alloc(2000)).resume()];
      incoming.end(bytes);
      await Promise.all(requests.map(({ result }) => result));
      expect(await host.closed).not.toContain('could not be handled');
    }),
  ),
);
