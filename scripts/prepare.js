// Builds the package before npm packs it or installs it from git.
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { installDependencies, root, run } from './dependencies.js';

// For a global install, npm leaves out the development dependencies.
if (!existsSync(join(root, 'node_modules', 'esbuild'))) installDependencies();
run(process.execPath, ['scripts/build.js', '--types']);
