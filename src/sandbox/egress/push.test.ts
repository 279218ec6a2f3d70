import { Readable } from 'node:stream';
import { buffer } from 'node:stream/consumers';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { Refusal } from './gate.ts';
import { packetLine, readPush } from './push.ts';

const [OLD, NEW] = ['a'.repeat(40), 'b'.repeat(40)];
const command = (rest) => packetLine(`${OLD} ${NEW} ${rest}`);
const FIRST = command('refs/heads/a\0 report-status side-band-64k agent=git/2.39.5');
const GOOD = `${packetLine(`shallow ${OLD}\n`)}${FIRST}${command('refs/heads/b\n')}0000PACKrest`;

async function read(...chunks) {
  const push = await readPush(Readable.from(chunks.map((chunk) => Buffer.from(chunk, 'latin1'))));
  const sent = await buffer(await push.whole());
  return { refs: push.updates.map(({ ref }) => ref), sent: sent.toString('latin1') };
}

test('a push is read and sent on unchanged, wherever it is cut', async () => {
  for (let at = 1; at < GOOD.length; at++) {
    expect(await read(GOOD.slice(0, at), GOOD.slice(at))).toEqual({
      refs: ['refs/heads/a', 'refs/heads/b'],
      sent: GOOD,
    });
  }
});

test.each([
  ['no flush', FIRST],
  ['a delimiter', `${FIRST}0001${command('refs/heads/main')}0000PACK`],
  ['an empty line', `${FIRST}00040000PACK`],
  ['a length with a sign', `+${FIRST.slice(1)}0000PACK`],
  ['commands after the flush', `${FIRST}0000${command('refs/heads/main')}0000PACK`],
  ['commands after a probe', `0000${FIRST}0000PACK`],
  ['two commands in a line', `${command(`refs/heads/a\n${OLD} ${NEW} refs/heads/main`)}0000PACK`],
  ['a space in a ref', `${command('refs/heads/a refs/heads/main')}0000PACK`],
  ['late capabilities', `${FIRST}${command('refs/heads/b\0push-options')}0000PACK`],
  ['an unknown capability', `${command('refs/heads/a\0made-up')}0000PACK`],
  ['a certificate', `${packetLine('push-cert\0report-status')}${FIRST}0000PACK`],
  ['ids of two lengths', `${packetLine(`${OLD} ${'0'.repeat(64)} refs/heads/a`)}0000PACK`],
  ['a long line', `${command('x'.repeat(2000))}0000PACK`],
  ['too many refs', `${command('refs/heads/a').repeat(101)}0000PACK`],
  ['too many shallow commits', `${packetLine(`shallow ${OLD}`).repeat(5001)}${FIRST}0000PACK`],
])('a push with %s is refused', async (_name, body) => {
  await expect(read(body)).rejects.toThrow(Refusal);
});

test('a damaged push is refused, or every ref in it is seen', async () => {
  const damage = fc.tuple(fc.nat(GOOD.length), fc.nat(5), fc.constantFrom('', '0', '0000', '\0', '\n', ' ', FIRST));
  const property = fc.asyncProperty(damage, async ([at, length, text]) => {
    const body = GOOD.slice(0, at) + text + GOOD.slice(at + length);
    const outcome = await read(body).catch((error) => error);
    if (outcome instanceof Refusal) return;
    expect(outcome.sent).toBe(body);
    expect(outcome.refs).toHaveLength(body.split('0000PACK')[0].split(/[0-9a-f]{40} [0-9a-f]{40} /).length - 1);
  });
  await fc.assert(property, { seed: 4, numRuns: 1000 });
});
