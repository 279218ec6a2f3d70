// mini-swe-agent's command line, asking no questions.
import { join } from 'node:path';
import { OFFLINE } from '../../test/support/openhands.js';
import { newestFromPyPi } from './rig/install.js';

/** It is built on LiteLLM too, which would download its prices. */
const ENV = { ...OFFLINE, MSWEA_CONFIGURED: 'true', MSWEA_COST_TRACKING: 'ignore_errors', OPENAI_API_KEY: 'made-up' };

/** @type {import('./rig/agent.js').Agent} */
export const miniSweAgent = {
  name: 'mini-swe-agent',
  title: 'mini-swe-agent',
  isSandboxed: false,
  shell: { name: 'bash', argument: 'command' },
  lastCommand: 'echo COMPLETE_TASK_AND_SUBMIT_FINAL_OUTPUT',
  async install({ folder }) {
    const release = await newestFromPyPi(folder, ['mini-swe-agent']);
    const mini = join(release.folder, 'bin/mini');
    return {
      ...release,
      launch(url, task) {
        // Any `-c` drops the default settings, so they are named too.
        const settings = ['-c', 'mini.yaml', '-c', `model.model_kwargs.api_base=${url}`];
        return {
          command: [mini, '-y', '--exit-immediately', '-m', 'openai/scripted', '-t', task, ...settings],
          env: ENV,
        };
      },
    };
  },
};
