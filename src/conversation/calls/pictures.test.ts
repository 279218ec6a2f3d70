import { expect, test } from 'vitest';
import * as z from 'zod';
import { converse } from '../../../test/support/conversation.js';
import { scratch } from '../../../test/support/scratch.js';
import { call, edit } from '../../../test/support/scripted-model.js';
import { defaultTools, defineTool, withImages } from '../../index.js';

/** The header of a PNG that is `width` pixels wide. */
const png = (width) => Buffer.from(`89504e470d0a1a0a0000000d49484452000000${width}000000100806000000`, 'hex');

test('pictures from the user, the editor and a tool reach the model, also after a fork', async () => {
  const box = scratch({ 'a.png': png('20') });
  const camera = defineTool({
    name: 'camera',
    description: '',
    input: z.object({}),
    run: () => withImages('Click.', png('30')),
  });
  const scene = await converse(box, [edit('view', 'a.png'), call('camera', {})], {
    tools: [...defaultTools(), camera],
  });
  await scene.conversation.send('Look.', { images: [png('10')] });
  await scene.run();
  for (const width of ['10', '20', '30']) expect(scene.model.requests[2].raw).toContain(png(width).toString('base64'));
  expect(JSON.stringify(scene.events)).not.toContain(png('10').toString('base64'));

  const home = await scene.leave();
  const { id } = await home.fork(scene.conversation.id);
  expect(Buffer.from(await home.blob(id, scene.ofType('observation')[1].images[0].blob))).toEqual(png('30'));
});

test('what is not a picture is refused from the user, and left out from a tool', async () => {
  const broken = defineTool({
    name: 'broken',
    description: '',
    input: z.object({}),
    run: () => withImages('Here.', Buffer.from('text')),
  });
  const { conversation, run, model } = await converse(scratch(), [call('broken', {})], { tools: [broken] });
  await expect(conversation.send('Look.', { images: [Buffer.from('text')] })).rejects.toThrow('PNG');
  await run();
  expect(model.results[0]).toMatch(/^Here.\n.*left out/);
});
