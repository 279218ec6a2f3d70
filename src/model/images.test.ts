import { expect, test } from 'vitest';
import { describeImage } from './images.js';

const bytesOf = (text) => Buffer.from(text, 'latin1');
const THUMBNAIL = '\xff\xe1\0\x0b\xff\xc0\0\x11\x08\0\x01\0\x01';

test.each([
  ['image/png', '\x89PNG\r\n\x1a\n\0\0\0\rIHDR\0\0\x01\x2c\0\0\0\xc8'],
  ['image/gif', 'GIF89a\x2c\x01\xc8\0'],
  ['image/jpeg', `\xff\xd8${THUMBNAIL}\xff\xc4\0\x02\xff\xff\xc2\0\x11\x08\0\xc8\x01\x2c`],
  ['image/webp', 'RIFF\n\0\0\0WEBPVP8 \0\0\0\0\0\0\0\x9d\x01\x2a\x2c\x01\xc8\0'],
  ['image/webp', 'RIFF\0\0\0\0WEBPVP8L\0\0\0\0\x2f\x2b\xc1\x31\0'],
  ['image/webp', 'RIFF\0\0\0\0WEBPVP8X\0\0\0\0\0\0\0\0\x2b\x01\0\xc7\0\0'],
])('%s is told with its size, and without one wherever it is cut (%#)', (mediaType, header) => {
  expect(describeImage(bytesOf(header))).toEqual({ mediaType, width: 300, height: 200, bytes: header.length });
  for (let length = 0; length < header.length; length++) {
    expect(describeImage(bytesOf(header.slice(0, length)))?.width).toBeUndefined();
  }
});

test.each(['', '<svg/>', 'RIFF\0\0\0\0WAVEfmt '])('%j is no image', (text) => {
  expect(describeImage(bytesOf(text))).toBeUndefined();
});
