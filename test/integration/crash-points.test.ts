// Kills at seeded points all through a run. GLOVEBOX_MATRIX makes it 500 of each, and GLOVEBOX_CRASH_SEED chooses them.
import { expect, test } from 'vitest';
import { ordeal } from '../support/crashes/ordeal.js';
import { REMARK } from '../support/crashes/task.js';
import { atCommandLine, withServer } from '../support/crashes/users.js';

const isLong = Boolean(process.env.GLOVEBOX_MATRIX);
const seed = Number(process.env.GLOVEBOX_CRASH_SEED ?? 1);

test.each([
  ['the command line', atCommandLine],
  ['the server', withServer],
])(
  'killed all through a run, %s comes to the same files, loses no event and runs nothing twice',
  async (_name, user) => {
    const { files, spread } = await ordeal(user, { seed, least: isLong ? 500 : 1 });
    expect(files).toMatchObject({ 'remarks.txt': REMARK, 'lines.txt': 'e2\nd2\nc2\nb2\na2\nlast\n' });
    if (isLong) expect(Math.min(...Object.values(spread))).toBeGreaterThan(10);
  },
  isLong ? 7_200_000 : undefined,
);
