// This checkout, packed and installed as a user gets it, with its sandbox, synced log and checkpoints.
import { cpSync, existsSync, readFileSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { root } from '../../scripts/dependencies.js';
import { run } from '../../test/support/programs.js';
import { nameOfNode, npm, npmInstall } from './rig/install.js';

/** @type {import('./rig/agent.js').Agent} */
export const glovebox = {
  name: 'glovebox',
  title: 'Glovebox',
  isSandboxed: true,
  shell: { name: 'terminal', argument: 'command' },
  async install({ folder, node }) {
    // Packing builds, so it is done in a copy, and the checkout's own build stays as it is.
    const source = join(folder, 'source');
    await copyCheckout(source);
    await npm(node, ['pack', '--pack-destination', folder], source);
    const { version } = JSON.parse(readFileSync(join(source, 'package.json'), 'utf8'));
    const prefix = join(folder, 'installed');
    await npmInstall(node, prefix, join(folder, `glovebox-${version}.tgz`));
    const bin = join(prefix, 'node_modules/.bin/glovebox');
    return {
      version,
      runtime: await nameOfNode(node),
      folder: join(prefix, 'node_modules'),
      launch: (url, task) => ({
        command: [node, bin, 'run', task, '--model', 'openai/scripted', '--base-url', url],
        env: { LLM_API_KEY: 'made-up' },
      }),
    };
  },
};

/** @param {string} copy */
async function copyCheckout(copy) {
  const listed = await run('git', ['ls-files', '-z', '--cached', '--others', '--exclude-standard'], { cwd: root });
  for (const name of listed.split('\0')) {
    if (name && name !== 'node_modules' && existsSync(join(root, name))) cpSync(join(root, name), join(copy, name));
  }
  symlinkSync(join(root, 'node_modules'), join(copy, 'node_modules'));
}
