import { Home } from '../../conversation/home.js';
import { EXIT } from '../exit-status.js';
import { print } from '../output.js';

export default async function send(id: string, message: string): Promise<number> {
  await using home = await Home.open();
  await home.send(id, message);
  const summary = await home.find(id);
  if (summary.status === 'running' && summary.isOwned) print('The agent gets the message before its next step.\n');
  else print(`The message is saved. The agent gets it on \`glovebox resume ${summary.id}\`.\n`);
  return EXIT.finished;
}
