// Loaded into a command that is measured. What the kernel knows of a process is gone once it has ended.
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { usageOf } from './usage.js';

process.on('exit', () => {
  writeFileSync(join(process.env.TMPDIR ?? '', 'usage.json'), JSON.stringify(usageOf(process.pid)));
});
