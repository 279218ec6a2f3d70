// pi, in its mode that prints and exits.
import { join } from 'node:path';
import { newestFromNpm } from './rig/install.js';

/** @param {string} baseUrl */
function models(baseUrl) {
  const mock = { baseUrl, api: 'openai-completions', apiKey: 'made-up', models: [{ id: 'scripted' }] };
  return JSON.stringify({ providers: { mock } });
}

/** @type {import('./rig/agent.js').Agent} */
export const pi = {
  name: 'pi',
  title: 'pi',
  isSandboxed: false,
  shell: { name: 'bash', argument: 'command' },
  async install({ node }) {
    const release = await newestFromNpm(node, '@earendil-works/pi-coding-agent');
    return {
      ...release,
      launch: (url, task) => ({
        command: [node, join(release.folder, '.bin/pi'), '--provider', 'mock', '--model', 'scripted', '-p', task],
        env: { PI_OFFLINE: '1', PI_TELEMETRY: '0' },
        files: { '.pi/agent/models.json': models(url) },
      }),
    };
  },
};
