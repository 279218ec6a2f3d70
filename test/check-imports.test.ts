import { spawnSync } from 'node:child_process';
import { expect, test } from 'vitest';
import { ROOT } from './support/cli.js';
import { scratch } from './support/scratch.js';

test('the check of imports refuses one that points up, sideways or out of the guest', () => {
  const { workspace } = scratch({
    'cli/fine.ts': "import { a } from '../store/a.js';\nimport * as z from 'zod';",
    'store/up.ts': "import type { a } from '../agent/a.js';",
    'store/sideways.ts': "await import('../model/a.js');",
    'guest/out.ts': "import 'node:fs';\nimport * as z from 'zod';",
  });
  const { status, stdout } = spawnSync(process.execPath, [`${ROOT}scripts/check-imports.js`, workspace], {
    encoding: 'utf8',
  });
  expect(status).toBe(1);
  expect(stdout.trim().split('\n').sort()).toEqual([
    'guest/out.ts may not import zod',
    'store/sideways.ts may not import ../model/a.js',
    'store/up.ts may not import ../agent/a.js',
  ]);
});
