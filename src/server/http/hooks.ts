// POST /hooks/NAME. A signature stands in for the token, and the answer leaves only when the run is stored.
import { refuseUnsigned } from '../../automation/intake/webhooks.js';
import type { Service } from '../service/service.js';
import { type App, bodyOf } from './app.js';

const MAX_BYTES = 5 * 2 ** 20;

export function addHooks(app: App, service: Service): void {
  app.post('/hooks/:name', async (c) => {
    const headers = c.req.header();
    refuseUnsigned(headers);
    const chunks: Buffer[] = [];
    for await (const chunk of bodyOf(c.env.incoming, MAX_BYTES)) chunks.push(chunk);
    const name = c.req.param('name').toLowerCase();
    const receipt = await service.automations.receive(name, { headers, body: Buffer.concat(chunks) });
    return c.json(receipt, ['queued', 'stored'].includes(receipt.status) ? 202 : 200);
  });
}
