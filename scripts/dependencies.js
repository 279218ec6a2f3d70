// Installs the npm packages if they are missing or out of date. This file may import nothing but Node's own modules.
import { spawnSync } from 'node:child_process';
import { createHash } from 'node:crypto';
import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';

export const root = fileURLToPath(new URL('..', import.meta.url));

/**
 * Runs a program in the checkout, and exits if it fails. Its output goes to standard error, which keeps `--json` clean.
 * @param {string} program
 * @param {string[]} args
 * @returns {void}
 */
export function run(program, args) {
  const { status, error } = spawnSync(program, args, { cwd: root, stdio: ['ignore', 2, 2] });
  if (status === 0) return;
  console.error(`Set-up failed at: ${program} ${args.join(' ')}${error ? ` (${error.message})` : ''}`);
  process.exit(1);
}

/** @returns {void} */
export function installDependencies() {
  const stamp = join(root, 'node_modules', '.glovebox-installed');
  const wanted = createHash('sha256')
    .update(readFileSync(join(root, 'package-lock.json')))
    .digest('hex');
  if (existsSync(stamp) && readFileSync(stamp, 'utf8') === wanted) return;
  console.error('Installing npm packages…');
  // The last two undo what `npm install -g` and `npm pack --dry-run` pass down to their scripts.
  run('npm', [
    'ci',
    '--include=dev',
    '--ignore-scripts',
    '--no-audit',
    '--no-fund',
    '--global=false',
    '--dry-run=false',
  ]);
  writeFileSync(stamp, wanted);
}
