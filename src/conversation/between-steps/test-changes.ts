// Deleting a test is the quickest way to pass it, so the end of a run points out what became of the tests.
import { text } from 'node:stream/consumers';
import type { BodyOf } from '../../events/events.js';
import type { FileChange } from '../../safety/weakened-tests.js';
import type { Run } from '../run.js';

const MAX_COMPARED_FILES = 100;
const MAX_FINDINGS = 200;

/** Undefined if there are no checkpoints to compare. */
export async function findWeakenedTests({ checkpointer, log }: Run): Promise<BodyOf<'run_ended'>['weakenedTests']> {
  const { firstCheckpoint: first, lastCheckpoint: last } = log.state;
  const checkpoints = await checkpointer.checkpoints;
  if (!checkpoints || !first || !last) return undefined;
  if (first.id === last.id) return [];

  const { mayHoldTests, weakenedTests } = await import('../../safety/weakened-tests.js');
  const changes: FileChange[] = [];
  const unread: { path: string; finding: string }[] = [];
  let compared = 0;
  const all = await checkpoints.changes(first.id, last.id);
  for (const change of all.filter(mayHoldTests)) {
    const { path, oldPath = path, kind } = change;
    if (kind === 'deleted' && !path.endsWith('.rs')) changes.push({ ...change, patch: '' });
    else if (++compared > MAX_COMPARED_FILES)
      unread.push({ path, finding: 'It was changed, with too many others to compare.' });
    else
      changes.push({ ...change, patch: await text(checkpoints.diff(first.id, last.id, { paths: [oldPath, path] })) });
  }
  const words = log.settings.verify?.command.split(/[\s;&|()<>'"=]+/).map((word) => word.replace(/^\.\//, '')) ?? [];
  const isPartOfCheck = (change: (typeof all)[number]) =>
    change.kind !== 'added' && words.includes(change.path) && !mayHoldTests(change);
  const named = all
    .filter(isPartOfCheck)
    .map(({ path }) => ({ path, finding: 'The verify command names it, and it was changed.' }));
  return [...named, ...weakenedTests(changes), ...unread].slice(0, MAX_FINDINGS);
}
