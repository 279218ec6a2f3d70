import { PassThrough, Transform } from 'node:stream';
import { buffer } from 'node:stream/consumers';
import { setImmediate as tick } from 'node:timers/promises';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { encodeFrame, FrameDecoder, MAX_PAYLOAD_BYTES, ProtocolError } from './frames.js';
import { Multiplexer } from './multiplexer.js';

const SEEDED = { seed: 20_261_225, numRuns: 200 };
const bytes = (maxLength) => fc.uint8Array({ maxLength }).map((array) => Buffer.from(array));
const frame = fc.record({
  kind: fc.constantFrom('open', 'data', 'end', 'credit', 'note', 'close'),
  channel: fc.oneof(fc.nat(4), fc.nat(2 ** 32 - 1)),
  payload: fc.oneof(
    bytes(40),
    fc.json().map((json) => Buffer.from(json)),
  ),
});
const cuts = fc.array(fc.integer({ min: 1, max: 50 }), { minLength: 1 });

function* pieces(whole, sizes) {
  for (let at = 0, k = 0; at < whole.length; k++) {
    const size = sizes[k % sizes.length];
    yield whole.subarray(at, at + size);
    at += size;
  }
}

/** A host and a guest, joined by streams that deliver in pieces of the given sizes. */
function pair(accept, sizes = [65_536]) {
  const link = () =>
    new Transform({
      transform(chunk, _encoding, done) {
        for (const piece of pieces(chunk, sizes)) this.push(piece);
        done();
      },
    });
  const [down, up] = [link(), link()];
  const guest = new Multiplexer({ side: 'guest', incoming: down, outgoing: up, accept });
  return { guest, host: new Multiplexer({ side: 'host', incoming: up, outgoing: down, accept }) };
}

/** A host whose guest is the test itself. */
function hostFacing(accept = () => {}) {
  const incoming = new PassThrough();
  const host = new Multiplexer({ side: 'host', incoming, outgoing: new PassThrough().resume(), accept });
  const send = (kind, channel, payload) =>
    incoming.write(encodeFrame({ kind, channel, payload: Buffer.from(payload) }));
  return { host, incoming, send };
}

test('frames come out as they went in, however the stream is cut', () => {
  fc.assert(
    fc.property(fc.array(frame), cuts, (frames, sizes) => {
      const decoder = new FrameDecoder();
      const decoded = [...pieces(Buffer.concat(frames.map(encodeFrame)), sizes)].flatMap((piece) => [
        ...decoder.decode(piece),
      ]);
      expect(decoded).toEqual(frames.map((each) => ({ ...each })));
    }),
    SEEDED,
  );
});

test('an oversized frame is refused from its header alone', () => {
  const header = Buffer.alloc(9);
  header.writeUInt32BE(MAX_PAYLOAD_BYTES + 1);
  expect(() => [...new FrameDecoder().decode(header)]).toThrow(ProtocolError);
});

test('channels that run side by side each deliver their own bytes and result', async () => {
  const message = fc.record({ fill: bytes(20).filter((fill) => fill.length > 0), size: fc.nat(700_000) });
  await fc.assert(
    fc.asyncProperty(
      fc.array(message, { maxLength: 4 }),
      fc.integer({ min: 999, max: 99_999 }),
      async (messages, size) => {
        const echo = (request, channel) => {
          channel.pipe(channel, { end: false });
          channel.on('end', () => channel.conclude(request));
        };
        const { host } = pair(echo, [size]);
        const exchanges = messages.map(async ({ fill, size }, index) => {
          const sent = Buffer.alloc(size, fill);
          const channel = host.open({ index }).end(sent);
          expect((await buffer(channel)).equals(sent)).toBe(true);
          expect(await channel.result).toEqual({ index });
        });
        await Promise.all(exchanges);
      },
    ),
    { ...SEEDED, numRuns: 20 },
  );
});

test('a channel that nobody reads holds one window, and holds up no other', async () => {
  const { host } = pair((request, channel) => {
    if (request === 'flood') channel.write(Buffer.alloc(20_000_000));
    else channel.conclude('answered');
  });
  const unread = host.open('flood');
  expect(await host.open('ask').result).toBe('answered');
  await tick();
  expect(unread.readableLength).toBeGreaterThan(0);
  expect(unread.readableLength).toBeLessThanOrEqual(512 * 1024);
});

test('whatever a guest sends, the host throws nothing and every request comes to an end', async () => {
  await fc.assert(
    fc.asyncProperty(fc.array(fc.oneof(frame.map(encodeFrame), bytes(12))), async (chunks) => {
      const { host, incoming } = hostFacing();
      const channel = host.open('request');
      incoming.end(Buffer.concat(chunks));
      await channel.result;
      expect(await host.closed).toMatch(/^it sent |^its stream ended$/);
    }),
    SEEDED,
  );
});

test.each([
  ['large frames', 64 * 1024],
  ['one-byte frames', 1],
])('a guest that ignores the window with %s is cut off', async (_name, size) => {
  const { host, send } = hostFacing();
  host.open('request');
  for (let count = 0; count < 2000 && !host.isClosed; count++) send('data', 1, Buffer.alloc(size));
  expect(await host.closed).toBe('it sent more data than the window allows');
});

test('a guest can hold only so many channels open', async () => {
  let accepted = 0;
  const { host, incoming, send } = hostFacing(() => accepted++);
  for (let id = 2; id < 2000; id += 2) send('open', id, '{}');
  incoming.end();
  await host.closed;
  expect(accepted).toBe(256);
});

test('a channel that nobody reads gives no credit for tiny frames', async () => {
  const { host, send } = hostFacing();
  host.open('request').read(0);
  for (let count = 0; count < 1100 && !host.isClosed; count++) {
    send('data', 1, 'x');
    await tick();
  }
  expect(host.isClosed).toBe(true);
});

test('a fault in handling a frame closes the stream, and is not thrown', async () => {
  const { host, send } = hostFacing(() => JSON.parse(''));
  send('open', 2, '{}');
  expect(await host.closed).toMatch(/could not be handled \(SyntaxError/);
});
