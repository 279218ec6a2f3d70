// Builds dist/. With --types it also writes the type declarations, which only the published package needs.
import { execFileSync } from 'node:child_process';
import { readdirSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { buildGuest, buildHost } from './bundle.js';
import { root } from './dependencies.js';
import { noticesFor } from './notices.js';

const [host] = await Promise.all([buildHost(), buildGuest()]);
writeFileSync(join(root, 'dist', 'THIRD-PARTY-NOTICES.txt'), noticesFor(host));

for (const name of readdirSync(join(root, 'dist', 'chunks'))) {
  if (!host.outputs[`dist/chunks/${name}`]) rmSync(join(root, 'dist', 'chunks', name), { force: true });
}

if (process.argv.includes('--types')) {
  rmSync(join(root, 'dist', 'types'), { recursive: true, force: true });
  const tsc = join(root, 'node_modules', 'typescript', 'bin', 'tsc');
  execFileSync(process.execPath, [tsc, '-p', 'tsconfig.types.json'], { cwd: root, stdio: 'inherit' });
}
