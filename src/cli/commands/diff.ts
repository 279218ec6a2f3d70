import { eventNumber } from '../../choices/values.js';
import { Home } from '../../conversation/home.js';
import { EXIT } from '../exit-status.js';
import { complain, printBytes } from '../output.js';
import { printChanges, printDiff, warnOfUnrecorded } from '../views/files.js';

const VERBS = { added: 'added', deleted: 'deleted', modified: 'modified', renamed: 'renamed' };

interface DiffFlags {
  from?: string;
  to?: string;
  names?: boolean;
  patch?: boolean;
}

export default async function diff(id: string, paths: string[], flags: DiffFlags): Promise<number> {
  const range = { from: eventNumber('--from', flags.from), to: eventNumber('--to', flags.to) };
  const options = { ...range, paths: paths.length > 0 ? paths : undefined, binary: flags.patch };
  await using home = await Home.open();
  if (flags.patch) {
    await printBytes(home.diff(id, options));
  } else if (flags.names) {
    const folders = paths.map((path) => `${path.replace(/^\.\/|\/+$/g, '')}/`);
    const isWanted = (path: string) => paths.length === 0 || folders.some((folder) => `${path}/`.startsWith(folder));
    printChanges(
      (await home.changes(id, range)).filter(({ path }) => isWanted(path)),
      VERBS,
    );
  } else if (!(await printDiff(home.diff(id, options)))) {
    complain('No file has changed.');
  }
  if (range.to === undefined) await warnOfUnrecorded(home, id);
  return EXIT.finished;
}
