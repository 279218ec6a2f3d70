import { expect, test } from 'vitest';
import { converse } from '../../../test/support/conversation.js';
import { listen } from '../../../test/support/loopback.js';
import { scratch } from '../../../test/support/scratch.js';
import { call, fail, say } from '../../../test/support/scripted-model.js';
import { Model } from '../../index.js';

const PNG = Buffer.from('\x89PNG\r\n\x1a\n and the rest', 'latin1');
const WAV = Buffer.from('RIFF....WAVEfmt and the rest');
const MP3 = Buffer.from('ID3 and the rest');

/** What the agent reads when a tool asks about each of `files`. */
async function askAbout(files, options = {}) {
  const tool = {
    name: 'ask',
    description: 'Asks.',
    parameters: { type: 'object' },
    parse: (input) => ({ kind: 'call_tool', tool: 'ask', input }),
    run: async ({ input }, { askAboutMedia, signal }) => ({
      observation: { kind: 'tool_output' },
      text: await askAboutMedia('What is it?', [files[input.index]], signal),
    }),
  };
  const turns = [{ calls: files.flatMap((_, index) => call('ask', { index }).calls) }];
  const scene = await converse(scratch(), turns, { tools: [tool], aside: say('A cat.'), ...options });
  const report = await scene.run();
  return { ...scene, report, texts: scene.ofType('observation').map(({ text }) => text) };
}

test.each([
  ['openai/gpt-4o', WAV, /gpt-4o cannot be asked about this file: this model cannot hear.*--media-model/],
  ['openai/gpt-3.5-turbo', PNG, /cannot see images/],
  ['openai/gpt-4o', Buffer.concat([PNG, Buffer.alloc(4_000_000)]), /the limit is 3,750,000 bytes/],
  ['openai/gpt-4o', Buffer.from('OggS'), /Convert the file/],
])('%s is not asked about what it cannot take', async (name, file, reason) => {
  const { texts, model } = await askAbout([file], { name });
  expect(texts).toEqual([expect.stringMatching(reason)]);
  expect(model.asides).toEqual([]);
});

test('a file that the provider refuses is not dropped from the question, to be guessed at', async () => {
  const { texts, model } = await askAbout([PNG], { aside: fail(400, { message: 'Could not process image' }) });
  expect(texts).toEqual([expect.stringMatching(/the provider refused/)]);
  expect(model.asides).toHaveLength(1);
});

test('an answer counts in the budget, and past the budget nobody is asked', async () => {
  const aside = { text: 'A cat.', usage: { prompt_tokens: 400_000, completion_tokens: 0 } };
  const { texts, report, ofType } = await askAbout([PNG, PNG], { aside, limits: { budget: 1 } });
  expect(texts).toEqual(['A cat.', expect.stringMatching(/budget. The model was not asked/)]);
  expect(ofType('model_call')).toMatchObject([{ purpose: 'media', cost: 1 }]);
  expect(report.status).toBe('limit');
});

test('Gemini hears a recording, at the price of sound', async () => {
  const bodies = [];
  const server = await listen((_request, raw, response) => {
    bodies.push(JSON.parse(raw));
    const promptTokensDetails = [{ modality: 'AUDIO', tokenCount: 100_000 }];
    const usageMetadata = { promptTokenCount: 100_000, candidatesTokenCount: 0, promptTokensDetails };
    const candidates = [{ content: { parts: [{ text: 'Hello.' }] }, finishReason: 'STOP' }];
    response.end(`data: ${JSON.stringify({ candidates, usageMetadata })}\n\n`);
  });
  const mediaModel = new Model('gemini/gemini-2.5-flash', { baseUrl: server.url, apiKey: 'made-up', env: {} });
  const { texts, ofType } = await askAbout([MP3], { mediaModel });
  expect(texts).toEqual(['Hello.']);
  expect(bodies[0].contents[0].parts[1]).toEqual({
    inlineData: { mimeType: 'audio/mp3', data: MP3.toString('base64') },
  });
  // $1.00 for a million, where text costs $0.30.
  expect(ofType('model_call')[0].cost).toBeCloseTo(0.1);
});
