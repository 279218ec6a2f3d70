import { once } from 'node:events';
import type { ServerResponse } from 'node:http';
import { setImmediate as nextTurn } from 'node:timers/promises';
import { setFlagsFromString } from 'node:v8';
import { runInNewContext } from 'node:vm';
import { expect, test } from 'vitest';
import { listen } from '../../test/support/loopback.js';
import { Client } from './index.js';

test('a viewer that is stopped after a collection still hangs up', async () => {
  const streams: ServerResponse[] = [];
  const { url } = await listen((_request: unknown, _body: string, response: ServerResponse) => {
    streams.push(response);
    response.write('data: {"kind":"live"}\n\n');
  });
  const news = new EventTarget();
  const onLive = () => news.dispatchEvent(new Event('live'));
  const stop = new Client({ url, token: 'made-up' }).conversations.watch('c', { onLive });
  await once(news, 'live');
  await nextTurn();
  setFlagsFromString('--expose-gc');
  runInNewContext('gc')();

  stop();
  await expect.poll(() => streams.every(({ closed }) => closed), { timeout: 20_000 }).toBe(true);
});
