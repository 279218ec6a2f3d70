import { Home } from '../../conversation/home.js';
import { EXIT } from '../exit-status.js';
import { print } from '../output.js';

export default async function remove(given: string[], { force }: { force?: boolean }): Promise<number> {
  await using home = await Home.open();
  // One wrong id deletes nothing.
  const summaries = await Promise.all(given.map((id) => home.find(id)));
  for (const id of new Set(summaries.map((summary) => summary.id))) {
    await home.delete(id, { force });
    print(`Deleted ${id}.\n`);
  }
  return EXIT.finished;
}
