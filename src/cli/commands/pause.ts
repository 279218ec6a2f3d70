import { Home } from '../../conversation/home.js';
import { EXIT } from '../exit-status.js';
import { print } from '../output.js';

export default async function pause(given: string): Promise<number> {
  await using home = await Home.open();
  const { id, status, isOwned } = await home.find(given);
  if (status === 'running' && isOwned) {
    await home.pause(id);
    print(`${id} pauses once its current step is done. To carry on: glovebox resume ${id}\n`);
  } else {
    print(`${id} is not running.\n`);
  }
  return EXIT.finished;
}
