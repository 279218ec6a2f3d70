// Tells the four kinds of image that providers take by their first bytes, since a file's name may lie.
import type { Image } from '../events/image.js';

type Size = [width: number, height: number];

const FORMATS: { mediaType: string; start: RegExp; size(bytes: Buffer): Size | undefined }[] = [
  { mediaType: 'image/png', start: /^\x89PNG\r\n\x1a\n/, size: pngSize },
  { mediaType: 'image/jpeg', start: /^\xff\xd8\xff/, size: jpegSize },
  { mediaType: 'image/gif', start: /^GIF8[79]a/, size: gifSize },
  { mediaType: 'image/webp', start: /^RIFF.{4}WEBP/s, size: webpSize },
];

/** Undefined unless the bytes are PNG, JPEG, GIF or WebP. The size is left out if the header is damaged. */
export function describeImage(bytes: Uint8Array): Omit<Image, 'blob'> | undefined {
  const buffer = Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length);
  const format = FORMATS.find(({ start }) => start.test(buffer.toString('latin1', 0, 12)));
  if (!format) return undefined;
  const [width, height] = format.size(buffer) ?? [];
  return { mediaType: format.mediaType, ...(width && height ? { width, height } : {}), bytes: bytes.length };
}

function pngSize(bytes: Buffer): Size | undefined {
  return bytes.length < 24 ? undefined : [bytes.readUInt32BE(16), bytes.readUInt32BE(20)];
}

function gifSize(bytes: Buffer): Size | undefined {
  return bytes.length < 10 ? undefined : [bytes.readUInt16LE(6), bytes.readUInt16LE(8)];
}

/** Walks from segment to segment, because a thumbnail inside one has a frame header of its own. */
function jpegSize(bytes: Buffer): Size | undefined {
  let at = 2;
  while (at + 9 <= bytes.length && bytes[at] === 0xff) {
    const marker = bytes.readUInt8(at + 1);
    const startsFrame = marker >> 4 === 0xc && ![0xc4, 0xc8, 0xcc].includes(marker);
    if (startsFrame) return [bytes.readUInt16BE(at + 7), bytes.readUInt16BE(at + 5)];
    const isPadding = marker === 0xff;
    at += isPadding ? 1 : 2 + bytes.readUInt16BE(at + 2);
  }
  return undefined;
}

function webpSize(bytes: Buffer): Size | undefined {
  const chunk = bytes.toString('latin1', 12, 16);
  if (chunk === 'VP8L' && bytes.length >= 25) {
    const bits = bytes.readUInt32LE(21);
    return [(bits & 0x3fff) + 1, ((bits >>> 14) & 0x3fff) + 1];
  }
  if (bytes.length < 30) return undefined;
  if (chunk === 'VP8X') return [bytes.readUIntLE(24, 3) + 1, bytes.readUIntLE(27, 3) + 1];
  return chunk === 'VP8 ' ? [bytes.readUInt16LE(26) & 0x3fff, bytes.readUInt16LE(28) & 0x3fff] : undefined;
}
