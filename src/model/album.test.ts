import { expect, test, vi } from 'vitest';
import { encodeFor, PROTOCOL_MODELS, violationsIn } from '../../test/support/protocols.js';
import {
  answered,
  base64Of,
  HELLO,
  LS,
  picture,
  provider,
  readBlob,
  refusal,
  saying,
} from '../../test/support/provider.js';

const NAME = 'anthropic/claude-haiku-4-5';
const ASK = { ...HELLO, tools: [LS], readBlob };
const [A, B, C, D] = [1, 2, 3, 4].map((width) => picture(width));
const call = (id) => ({ type: 'call', id, name: 'ls', arguments: '{}' });
const withShots = (request, ...images) =>
  images.reduce((before, image) => answered(before, { parts: [call('')] }, { images: [image] }), request);
const widthsIn = ({ raw }) => [A, B, C, D].filter((image) => raw.includes(base64Of(image))).map(({ width }) => width);

test.each(PROTOCOL_MODELS.filter((name) => !name.startsWith('deepseek')))(
  "%s is sent a user's image and a tool's",
  async (name) => {
    const opening = { ...ASK, messages: [{ role: 'user', text: 'See.', images: [A] }] };
    const body = await encodeFor(name, answered(opening, { parts: [call('a'), call('b')] }, { images: [B] }));
    expect([A, B].map((image) => JSON.stringify(body).split(base64Of(image)).length - 1)).toEqual([1, 2]);
    expect(violationsIn(name, body)).toEqual([]);
  },
);

const DATA = base64Of(A);
const DATA_URL = `data:image/png;base64,${DATA}`;

test.each([
  ['openai/x', { type: 'image_url', image_url: { url: DATA_URL } }],
  ['openai/responses/x', { type: 'input_image', image_url: DATA_URL, detail: 'auto' }],
  [NAME, { type: 'image', source: { type: 'base64', media_type: 'image/png', data: DATA } }],
  ['gemini/x', { inlineData: { mimeType: 'image/png', data: DATA } }],
  ['ollama/x', [DATA]],
  ['bedrock/x', { image: { format: 'png', source: { bytes: DATA } } }],
])('%s takes an image as %j', async (name, form) => {
  expect(JSON.stringify(await encodeFor(name, withShots(ASK, A)))).toContain(JSON.stringify(form).slice(0, -1));
});

test.each([
  ['deepseek/deepseek-chat', A, /\[An image \(image\/png, 1x1\) is not shown: this model cannot see images.\]/],
  ['gemini/x', { ...A, mediaType: 'image/gif' }, /takes only image\/png/],
  [NAME, { ...A, bytes: 4_000_000 }, /limit is 3,750,000 bytes/],
  [NAME, { ...A, height: 8001 }, /8,000 pixels/],
  [NAME, { ...A, blob: 'lost' }, /no longer stored/],
])('%s is told of an image that cannot be sent (%#)', async (name, image, note) => {
  const body = JSON.stringify(await encodeFor(name, withShots(ASK, image)));
  expect(body).toMatch(note);
  expect(body).not.toContain(DATA);
});

test('a damaged image is sought among the new ones and stays out, and each image is read once', async () => {
  const damaged = refusal(400, 'Could not process image');
  const { complete, requests, warnings } = await provider(NAME, [saying(NAME), damaged, saying(NAME)]);
  const first = withShots({ ...ASK, readBlob: vi.fn(readBlob) }, A, B);
  const second = withShots(first, C);
  for (const request of [first, second, withShots(second, D)]) await complete(request);
  expect(requests.map(widthsIn)).toEqual([
    [1, 2],
    [1, 2, 3],
    [1, 2],
    [1, 2, 4],
  ]);
  expect(warnings).toEqual([expect.stringMatching(/images/)]);
  expect(first.readBlob).toHaveBeenCalledTimes(4);
});

test.each([
  [refusal(400, 'At least one of the image dimensions exceed max allowed size for many-image requests: 2000 pixels')],
  [refusal(400, 'Too much media: 0 document pages + 101 images > 100')],
  [refusal(413, 'Request exceeds the maximum size', { type: 'request_too_large' })],
])('too many images, or too many bytes, cost the oldest ones (%#)', async (refused) => {
  const { complete, requests } = await provider(NAME, [saying(NAME), refused, saying(NAME)]);
  const first = withShots(ASK, A, B, C);
  await complete(first);
  await complete(withShots(first, D));
  expect(widthsIn(requests[2])).toEqual([3, 4]);
});

test('a refusal about something else costs no image', async () => {
  const { complete, requests } = await provider(NAME, [refusal(400, 'A result must come immediately after its call.')]);
  await expect(complete(withShots(ASK, A))).rejects.toMatchObject({ kind: 'rejected' });
  expect(requests).toHaveLength(1);
});

test('too many bytes with every image gone is too long', async () => {
  const { complete, requests } = await provider(NAME, [{ status: 413, body: '' }]);
  await expect(complete(withShots(ASK, A, B))).rejects.toMatchObject({ isTooLong: true });
  expect(requests.map(widthsIn)).toEqual([[1, 2], [2], []]);
});

test.each([
  [refusal(404, 'No endpoints found that support image input')],
  [refusal(500, 'image input is not supported - hint: provide the mmproj')],
  [refusal(400, 'messages[3].content must be a string')],
])('a model that turns out to have no vision is never sent an image again (%#)', async (refused) => {
  const { complete, requests, warnings } = await provider('openai/x', [refused, saying('openai/x')]);
  const first = withShots(ASK, A, B);
  await complete(first);
  await complete(withShots(first, C));
  expect(requests.map(widthsIn)).toEqual([[1, 2], [], []]);
  expect(warnings).toEqual([expect.stringMatching(/cannot see images/)]);
});

test('the bytes of an image are not taken for tokens', async () => {
  const large = { ...ASK, readBlob: async () => Buffer.alloc(1_000_000) };
  expect((await encodeFor(NAME, withShots(large, A), { contextWindow: 100_000 })).max_tokens).toBe(32_000);
});
