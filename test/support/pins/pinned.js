// Holds facts to their file in test/released. It is no snapshot of Vitest's, so that `vitest -u` changes nothing.
import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { basename } from 'node:path';
import { fileURLToPath } from 'node:url';
import { compare, lineOf } from './facts.js';

export const released = (name) => fileURLToPath(new URL(`../../released/${name}`, import.meta.url));

const HEADER = '# Written by `npm run pin`, which only adds. See README.md beside this file.\n';
const MOST_SHOWN = 40;

function listed(changes) {
  const more = changes.length > MOST_SHOWN ? [`and ${changes.length - MOST_SHOWN} more`] : [];
  return [...changes.slice(0, MOST_SHOWN), ...more].join('\n');
}

/** Throws unless `facts` are those in the file. With `mayAdd`, additions are written there. */
export function expectPinned(path, facts, { mayAdd = Boolean(process.env.GLOVEBOX_PIN) } = {}) {
  const { breaks, additions } = compare(existsSync(path) ? readFileSync(path, 'utf8') : '', facts);
  const name = `test/released/${basename(path)}`;
  if (breaks.length > 0) {
    throw new Error(
      `This can break a program that was written for a release:\n${listed(breaks)}\n\n` +
        'Keep the old form working beside the new one, and make what is new optional. If no release had it, or no ' +
        `program can tell, change those lines of ${name} by hand, run \`npm run pin\`, and say why in the commit.`,
    );
  }
  if (mayAdd) writeFileSync(path, `${HEADER}${facts.map(lineOf).join('\n')}\n`);
  else if (additions.length > 0) {
    throw new Error(
      `This is public, and is not in ${name}:\n${listed(additions)}\n\n` +
        'If it is to be kept in every later release, run `npm run pin` and commit the file. If not, take it out or ' +
        'mark it `@internal`.',
    );
  }
}
