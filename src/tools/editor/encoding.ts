// Bytes to characters and back. Decoding loses no position: any prefix of the characters has a known length in bytes.
import { isUtf8 } from 'node:buffer';

export interface Encoding {
  name: string;
  /** A byte that means nothing in this encoding becomes half a surrogate pair, which no real text holds. */
  decode(bytes: Buffer): string;
  encode(text: string): Buffer;
  /** How many bytes these decoded characters came from. */
  byteLength(decoded: string): number;
  /** Matches a character that cannot be written. */
  lacks?: RegExp;
}

const STRAY = '\udc80';

export const UTF_8: Encoding = {
  name: 'UTF-8',
  decode: (bytes) => bytes.toString('utf8'),
  encode: (text) => Buffer.from(text),
  byteLength: (decoded) => Buffer.byteLength(decoded),
};

/** Over bytes read as Latin-1: one well-formed sequence of UTF-8, or else one stray byte. */
const SEQUENCE_OR_STRAY =
  /[\xc2-\xdf][\x80-\xbf]|(?!\xe0[\x80-\x9f]|\xed[\xa0-\xbf])[\xe0-\xef][\x80-\xbf]{2}|(?!\xf0[\x80-\x8f]|\xf4[\x90-\xbf])[\xf0-\xf4][\x80-\xbf]{3}|[\x80-\xff]/g;

const DAMAGED_UTF_8: Encoding = {
  name: 'UTF-8 with invalid bytes',
  decode: (bytes) =>
    bytes
      .toString('latin1')
      .replace(SEQUENCE_OR_STRAY, (found) => (found.length === 1 ? STRAY : Buffer.from(found, 'latin1').toString())),
  encode: UTF_8.encode,
  byteLength: (decoded) => Buffer.byteLength(decoded.replace(/\p{Surrogate}/gu, '?')),
};

const LATIN_1: Encoding = {
  name: 'Latin-1',
  decode: (bytes) => bytes.toString('latin1'),
  encode: (text) => Buffer.from(text, 'latin1'),
  byteLength: (decoded) => decoded.length,
  lacks: /[^\0-\x7f\xa0-\xff]/u,
};

/** Shift JIS, Windows-1252 and their like. All that they share is ASCII. */
const UNKNOWN: Encoding = {
  ...LATIN_1,
  name: 'an unknown encoding',
  decode: (bytes) => bytes.toString('latin1').replace(/[\x80-\xff]+/g, (run) => STRAY.repeat(run.length)),
  lacks: /[^\0-\x7f]/u,
};

const UTF_16_LE: Encoding = {
  name: 'UTF-16 LE',
  decode: (bytes) => bytes.toString('utf16le'),
  encode: (text) => Buffer.from(text, 'utf16le'),
  byteLength: (decoded) => decoded.length * 2,
};

const UTF_16_BE: Encoding = {
  ...UTF_16_LE,
  name: 'UTF-16 BE',
  decode: (bytes) => UTF_16_LE.decode(Buffer.from(bytes.subarray(0, bytes.length - (bytes.length % 2))).swap16()),
  encode: (text) => UTF_16_LE.encode(text).swap16(),
};

/** `markBytes` is the length of the byte order mark, or 0. */
export function detectEncoding(bytes: Buffer): { encoding: Encoding; markBytes: number } {
  const start = bytes.toString('hex', 0, 3);
  if (start.startsWith('fffe')) return { encoding: UTF_16_LE, markBytes: 2 };
  if (start.startsWith('feff')) return { encoding: UTF_16_BE, markBytes: 2 };
  const markBytes = start === 'efbbbf' ? 3 : 0;
  if (isUtf8(bytes)) return { encoding: UTF_8, markBytes };
  if (markBytes > 0 || isMostlyUtf8(bytes)) return { encoding: DAMAGED_UTF_8, markBytes };
  // In Latin-1 these bytes are control codes, which nobody writes.
  return { encoding: bytes.some((byte) => byte >= 0x80 && byte < 0xa0) ? UNKNOWN : LATIN_1, markBytes };
}

function isMostlyUtf8(bytes: Buffer): boolean {
  const text = bytes.toString('utf8');
  let balance = 0;
  for (let at = 0; at < text.length; at++) {
    const code = text.charCodeAt(at);
    if (code >= 0x80) balance += code === 0xfffd ? -1 : 1;
  }
  return balance >= 0;
}
