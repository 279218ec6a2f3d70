// A guest that breaks the protocol costs its own sandbox, and never the host's process, time or memory.
import { setImmediate as turn } from 'node:timers/promises';
import { setFlagsFromString } from 'node:v8';
import { runInNewContext } from 'node:vm';
import fc from 'fast-check';
import { expect, onTestFinished, test, vi } from 'vitest';
import { fakeGuest, frame } from '../../test/support/fake-guest.js';
import { PROXY_PORT } from './egress/forwards.ts';

const MIB = 1024 * 1024;
const EGRESS = { op: 'egress', port: PROXY_PORT };
const BYTE = Buffer.from('x');
const times = (count, make) => Array.from({ length: count }, (_, index) => make(index)).flat();

setFlagsFromString('--expose-gc');
const collectGarbage = runInNewContext('gc');

/** Gives a function that says how many MiB more are in use than now. */
function memoryMeter() {
  const used = () => {
    collectGarbage();
    collectGarbage();
    const { heapUsed, arrayBuffers } = process.memoryUsage();
    return (heapUsed + arrayBuffers) / MIB;
  };
  const before = used();
  return () => used() - before;
}

function fakeHeartbeat() {
  vi.useFakeTimers({ toFake: ['setInterval', 'clearInterval'] });
  onTestFinished(() => void vi.useRealTimers());
  return async (beats) => {
    for (let beat = 0; beat < beats; beat++) {
      vi.advanceTimersByTime(5000);
      await turn();
    }
  };
}

test('a guest that never speaks fails the start, with the stage named', async () => {
  const { sandbox } = fakeGuest({ isSilent: true, settings: { startupSeconds: 0.2 } });
  await expect(sandbox.start()).rejects.toThrow(/first answer.*made no progress/);
});

test.each([
  ['falls silent', true, 8, 'it stopped answering'],
  ['answers only pings', false, 62, 'it left a request unanswered'],
])('a guest that %s is given up, and the next use starts another', async (_name, isSilent, beats, reason) => {
  const pass = fakeHeartbeat();
  const { guest, sandbox } = fakeGuest();
  await sandbox.start();
  guest.isSilent = isSilent;
  const outcome = sandbox.files.stat('a').catch((error) => error.message);
  await pass(beats);
  expect(await outcome).toContain(reason);
  guest.isSilent = false;
  await sandbox.start();
  expect(guest.starts).toBe(2);
});

test('a program may run for as long as its caller waits', async () => {
  const pass = fakeHeartbeat();
  const { sandbox } = fakeGuest();
  await sandbox.start();
  const stop = new AbortController();
  const outcome = sandbox.exec(['sleep'], { signal: stop.signal }).catch((error) => error);
  await pass(100);
  stop.abort('enough');
  expect(await outcome).toBe('enough');
});

const list = (count) => Buffer.from(`{"value":{"total":1,"entries":[${'0,'.repeat(count)}0]}}`);

test.each([
  ['text', () => Buffer.from('Welcome to this machine!\n'), 'a frame of an unknown kind'],
  ['an oversized frame', () => Buffer.from('ffffffff0100000001', 'hex'), 'a frame of 4294967295 bytes'],
  ['an oversized note', (id) => frame('note', id, 'x'.repeat(5000)), 'unasked'],
  ['an oversized request', () => frame('open', 2, 'x'.repeat(5000)), 'unasked'],
  ['millions of values', (id) => frame('close', id, list(4_000_000)), 'too many values'],
  ['deep nesting', (id) => frame('close', id, Buffer.alloc(8 * MIB, '[')), 'too many values'],
  ['the wrong shape', (id) => frame('close', id, list(10)), 'a malformed answer'],
  ['unasked output', (id) => frame('data', id, BYTE), 'over the limit of 0 bytes'],
  ['unearned credit', (id) => frame('credit', id, Buffer.from('ffffffff', 'hex')), 'more credit than was used'],
  ["one of the host's ids", (id) => frame('open', id, EGRESS), 'a channel id that is taken'],
])('%s in place of an answer is an error that says so', async (_name, bytesFor, reason) => {
  const { sandbox } = fakeGuest({ onRequest: (_request, id, guest) => guest.send(bytesFor(id)) });
  await expect(sandbox.files.list('.')).rejects.toThrow(reason);
});

test('the longest listing passes, whatever is in its names', async () => {
  const value = { total: 20_000, entries: times(20_000, () => ({ name: '\\",[{'.repeat(20), kind: 'file' })) };
  const { sandbox } = fakeGuest({ onRequest: (_request, id, guest) => guest.send(frame('close', id, { value })) });
  expect((await sandbox.files.list('.')).entries).toHaveLength(20_000);
});

test('whatever frames arrive, each request ends and the sandbox starts again', async () => {
  const payload = fc.oneof(
    fc.constantFrom(EGRESS, { op: 'egress', port: 31_281 }, { op: 'egress', port: -1 }, { value: null }, null),
    fc
      .constantFrom('CONNECT a:1 HTTP/1.1\r\n\r\n', 'GET / HTTP/1.1\r\n\r\n', '\0\0\0\0')
      .map((text) => Buffer.from(text)),
    fc.jsonValue({ maxDepth: 2 }),
  );
  const anyFrame = fc.tuple(fc.constantFrom('open', 'data', 'end', 'credit', 'note', 'close'), fc.nat(9), payload);
  const { guest, sandbox } = fakeGuest();
  const property = fc.asyncProperty(fc.array(anyFrame, { maxLength: 30, size: 'max' }), async (frames) => {
    await sandbox.start();
    const requests = Promise.allSettled([sandbox.files.read('a'), sandbox.shell.start('true')]);
    await turn();
    await guest.flood(frames.length, (index) => [frame(...frames[index])]);
    guest.output.end();
    await vi.waitUntil(() => guest.input.destroyed, { interval: 1, timeout: 30_000 });
    const [, shell] = await requests;
    expect(shell.reason.name).toBe('GuestLost');
  });
  await fc.assert(property, { seed: 4, numRuns: 150 });
  expect(guest.starts).toBe(150);
});

test('a guest that opens channels and stops reading is cut off before the refusals pile up', async () => {
  const { guest, sandbox } = fakeGuest();
  await sandbox.start();
  guest.isReading = false;
  let rounds = 0;
  await guest.flood(100, (round) => {
    rounds += 1;
    return times(5000, (index) => frame('open', 2 + 2 * (round * 5000 + index), EGRESS));
  });
  expect(guest.output.destroyed).toBe(true);
  expect(rounds).toBeLessThan(50);
});

test('channels that are filled and closed at once still count against the limit', async () => {
  const { guest, sandbox } = fakeGuest();
  await sandbox.start();
  let refused = 0;
  guest.onFrame = ({ kind }) => kind === 'close' && refused++;
  const use = (id) => [frame('open', id, EGRESS), frame('data', id, BYTE), frame('close', id, null)];
  await guest.flood(1, () => times(1000, (index) => use(2 + 2 * index)));
  expect(refused).toBe(1000 - 256);
});

test('floods of notes, of frames for no channel and of refused connections leave nothing behind', async () => {
  let terminal: number | undefined;
  const { guest, sandbox } = fakeGuest({
    onRequest(_request, id) {
      terminal = id;
    },
  });
  sandbox.shell.warmUp();
  await vi.waitUntil(() => terminal);
  const grown = memoryMeter();
  const junk = Buffer.alloc(60_000);
  await guest.flood(30, () => [
    ...times(3000, () => frame('note', terminal, 'none')),
    ...times(30, () => frame('data', 999, junk)),
  ]);
  const connect = (id) => [
    frame('open', id, EGRESS),
    frame('data', id, Buffer.from(`CONNECT h${id}:1 HTTP/1.1\r\n\r\n`)),
  ];
  await guest.flood(40, (round) => times(100, (index) => connect(2 + 2 * (round * 100 + index))));
  expect(guest.output.destroyed).toBe(false);
  expect(grown()).toBeLessThan(20);
  expect(sandbox.events.filter(({ type }) => type === 'network_refused')).toHaveLength(1000);
  expect(sandbox.events.at(-1).text).toContain('leaves out any more');
  expect(sandbox.networkFailures()).toHaveLength(6);
});

test('output that comes a byte at a time takes little more than its size', async () => {
  let id: number | undefined;
  const { guest, sandbox } = fakeGuest({
    onRequest(_request, channel) {
      id = channel;
    },
  });
  const reading = sandbox.files.read('a');
  await vi.waitUntil(() => id);
  const grown = memoryMeter();
  // The junk would share a block of memory with each byte, if frames were cut from a pool.
  const pair = Buffer.concat([frame('data', id, BYTE), frame('data', 999, Buffer.alloc(4000))]);
  await guest.flood(10_000, () => [pair]);
  expect(grown()).toBeLessThan(5);
  guest.send(frame('close', id, { value: null }));
  expect(await reading).toHaveLength(10_000);
});
