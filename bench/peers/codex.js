// `codex exec`, in its own sandbox. npm's package is a Node script that hands over to the native program.
import { join } from 'node:path';
import { newestFromNpm } from './rig/install.js';

/** @param {string} url */
const settings = (url) => `model = "scripted"
model_provider = "mock"
check_for_update_on_startup = false
analytics.enabled = false
features.plugins = false

[model_providers.mock]
name = "mock"
base_url = "${url}"
wire_api = "responses"
env_key = "MOCK_KEY"
`;

/** @type {import('./rig/agent.js').Agent} */
export const codex = {
  name: 'codex',
  title: 'Codex',
  isSandboxed: true,
  shell: { name: 'exec_command', argument: 'cmd' },
  async install({ node }) {
    const release = await newestFromNpm(node, '@openai/codex');
    return {
      ...release,
      launch: (url, task) => ({
        command: [node, join(release.folder, '.bin/codex'), 'exec', '--sandbox', 'workspace-write', task],
        env: { MOCK_KEY: 'made-up' },
        files: { '.codex/config.toml': settings(url) },
      }),
    };
  },
};
