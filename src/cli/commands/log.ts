import { Home } from '../../conversation/home.js';
import { EXIT } from '../exit-status.js';
import { drained, outputClosed, printJson } from '../output.js';
import { Account } from '../views/account.js';

export default async function log(id: string, flags: { json?: boolean; full?: boolean }): Promise<number> {
  await using home = await Home.open();
  const account = new Account({ full: flags.full });
  for await (const event of home.events(id)) {
    if (flags.json) printJson(event);
    else if (event.type === 'settings') account.heading(event.conversation, event.settings);
    else account.event(event);
    if (process.stdout.writableNeedDrain) await drained();
    if (outputClosed.aborted) break;
  }
  return EXIT.finished;
}
