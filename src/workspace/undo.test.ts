import { expect, test } from 'vitest';
import { filesIn, openCheckpoints } from '../../test/support/checkpoints.js';
import { scratch } from '../../test/support/scratch.js';

/** Runs the scripts in turn, the agent's first and the user's next, and then undoes all of the agent's. */
async function undo(box: ReturnType<typeof scratch>, ...turns: string[]) {
  const checkpoints = openCheckpoints(box, { maxFileBytes: 1000 });
  const spans = [];
  let current = await checkpoints.id();
  for (const [number, script] of turns.entries()) {
    const from = current;
    box.sh(script);
    current = await checkpoints.id();
    if (number % 2 === 0) spans.push({ from, to: current });
  }
  const before = filesIn(box.workspace);
  const plan = await checkpoints.planUndo(spans, current);
  expect(filesIn(box.workspace)).toEqual(before);
  await checkpoints.restore(current, plan.target);
  return plan;
}

test("the user's files and lines stay, made between the agent's turns or after them", async () => {
  const box = scratch({ list: '1\n2\n3\n4\n5\n6\n7\n', old: 'old' });
  const plan = await undo(
    box,
    'sed -i s/1/agent/ list; rm old; echo made >made',
    'sed -i s/4/user/ list',
    'sed -i s/7/agent/ list',
    'printf mine >notes.txt; chmod +x list',
  );
  expect(plan.conflicts).toEqual([]);
  expect(plan.changes).toEqual([
    { path: 'list', kind: 'modified' },
    { path: 'made', kind: 'deleted' },
    { path: 'old', kind: 'added' },
  ]);
  expect(filesIn(box.workspace)).toEqual({
    list: 'program 1\n2\n3\nuser\n5\n6\n7\n',
    'notes.txt': 'file mine',
    old: 'file old',
  });
});

test('what both changed is a conflict, and stays as the user left it', async () => {
  const box = scratch({ line: 'old', place: 'old', plain: 'old' });
  const plan = await undo(
    box,
    'printf agent | tee line made plain; rm place',
    'printf user | tee line made; mkdir place; printf user >place/a',
  );
  expect(plan.conflicts).toEqual(['line', 'made', 'place']);
  expect(filesIn(box.workspace)).toEqual({
    line: 'file user',
    made: 'file user',
    'place/a': 'file user',
    plain: 'file old',
  });
});

test('a file that only came into view, or has grown too large to record, is never lost', async () => {
  const box = scratch({ '.gitignore': '.env\n', '.env': 'secret', shrunk: 'x'.repeat(2000), grown: 'old' });
  const plan = await undo(box, ': >.gitignore; printf x >shrunk; printf agent >grown', 'seq 1000 >grown');
  expect(plan.conflicts).toEqual(['.env', 'grown', 'shrunk']);
  expect([box.text('.gitignore'), box.text('.env'), box.text('shrunk')]).toEqual(['.env\n', 'secret', 'x']);
  expect(box.text('grown')).toContain('1000');
});
