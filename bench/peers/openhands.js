// The default agent of OpenHands' SDK, in one process, with no agent server or container.
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { OFFLINE } from '../../test/support/openhands.js';
import { isOnPath } from '../../test/support/programs.js';
import { newestFromPyPi } from './rig/install.js';

const PROGRAM = fileURLToPath(new URL('openhands_agent.py', import.meta.url));

/** @type {import('./rig/agent.js').Agent} */
export const openHands = {
  name: 'openhands',
  title: 'OpenHands SDK',
  isSandboxed: false,
  shell: { name: 'terminal', argument: 'command' },
  async install({ folder }) {
    const release = await newestFromPyPi(folder, ['openhands-sdk', 'openhands-tools']);
    return {
      ...release,
      // It has two kinds of terminal, and takes tmux if that is there.
      runtime: `${release.runtime}, ${isOnPath('tmux') ? 'with' : 'no'} tmux`,
      launch: (url, task) => ({ command: [join(release.folder, 'bin/python'), PROGRAM, url, task], env: OFFLINE }),
    };
  },
};
