// Changes to files, as a person reads them.
import { createInterface } from 'node:readline';
import { Readable } from 'node:stream';
import { hasUnrecordedEffect } from '../../conversation/folds/ledger.js';
import { loadState } from '../../conversation/folds/load.js';
import type { Home } from '../../conversation/home.js';
import type { Copy } from '../../conversation/past/copy.js';
import type { Change } from '../../workspace/checkpoints.js';
import { complain, drained, outputClosed, print, type Style } from '../output.js';

const LINE_STYLES: Record<string, Style> = { '+': 'green', '-': 'red', '@': 'cyan', d: 'bold' };

export async function printDiff(patch: AsyncIterable<Uint8Array>): Promise<boolean> {
  let isEmpty = true;
  const input = Readable.from(patch);
  for await (const line of createInterface({ input, crlfDelay: Number.POSITIVE_INFINITY })) {
    print(`${line}\n`, LINE_STYLES[line.charAt(0)]);
    isEmpty = false;
    if (process.stdout.writableNeedDrain) await drained();
    if (outputClosed.aborted) break;
  }
  input.destroy();
  return !isEmpty;
}

export function printChanges(changes: Change[], verbs: Record<Change['kind'], string>): void {
  for (const { kind, path, oldPath } of changes) {
    const name = oldPath ? `${oldPath} → ${path}` : path;
    print(`  ${verbs[kind].padEnd(9)} ${name.replaceAll('\n', '␊')}\n`);
  }
}

/** Standard output gets the id alone, for scripts. */
export function printCopy({ id, workspace, hasFiles }: Copy): void {
  print(`${id}\n`);
  const files = hasFiles ? `The files are in ${workspace}.` : `It works in ${workspace}, which is left as it was.`;
  complain(`${files}\nTo carry on: glovebox resume ${id} "…"`);
}

export async function warnOfUnrecorded(home: Home, id: string): Promise<void> {
  if (!hasUnrecordedEffect(await loadState(home, (await home.find(id)).id))) return;
  complain("The agent's latest actions are in no checkpoint yet, so their changes are missing. A resume records them.");
}
