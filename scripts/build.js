// Builds dist/. With --types it also writes the type declarations, which only the published package needs.
import { execFileSync } from 'node:child_process';
import { readdirSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { buildCommandLine, buildFar, buildGuest, buildSdk } from './bundle.js';
import { root } from './dependencies.js';
import { noticesFor } from './notices.js';

const [sdk, commandLine] = await Promise.all([buildSdk(), buildCommandLine(), buildGuest(), buildFar()]);
writeFileSync(join(root, 'dist', 'THIRD-PARTY-NOTICES.txt'), noticesFor([sdk, ...commandLine]));

for (const name of readdirSync(join(root, 'dist', 'chunks'))) {
  if (!sdk.outputs[`dist/chunks/${name}`]) rmSync(join(root, 'dist', 'chunks', name), { force: true });
}

if (process.argv.includes('--types')) {
  rmSync(join(root, 'dist', 'types'), { recursive: true, force: true });
  const tsc = join(root, 'node_modules', 'typescript', 'bin', 'tsc');
  execFileSync(process.execPath, [tsc, '-p', 'tsconfig.types.json'], { cwd: root, stdio: 'inherit' });
}
