import { type Flags, fromFlags } from '../../choices/choices.js';
import { eventNumber } from '../../choices/values.js';
import { Home } from '../../conversation/home.js';
import { EXIT } from '../exit-status.js';
import { printCopy, warnOfUnrecorded } from '../views/files.js';

export default async function fork(id: string, flags: Flags & { at?: string }): Promise<number> {
  const options = { at: eventNumber('--at', flags.at), workspace: fromFlags(flags).workspace };
  await using home = await Home.open();
  printCopy(await home.fork(id, options));
  if (options.at === undefined) await warnOfUnrecorded(home, id);
  return EXIT.finished;
}
