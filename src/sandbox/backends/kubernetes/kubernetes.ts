// The sandbox is a pod, on any image, and its copy of the workspace is on a claim that outlasts it.
import type { Backend } from '../../backend.js';

const DESCRIPTION = `Commands run in a Kubernetes pod, in a copy of the workspace whose changes are brought back to \
the user. You can write in the workspace, in your home folder and in /tmp; the last two are private and last for this \
conversation. There is no sudo, and pip, npm, cargo and go install under your home folder. The network is reached \
through the HTTP proxy that is set in the environment. Git can commit and branch, but its settings and hooks are \
read-only and it has no credentials.`;

export function kubernetes(): Backend {
  return {
    name: 'kubernetes',
    isolated: true,
    isFar: true,
    description: DESCRIPTION,
    attach: async (spec) => (await import('./attach.js')).attach(spec),
    startService: async (spec) => (await import('./service.js')).startService(spec),
    destroy: async (place, options) => (await import('./owned.js')).destroy(place, options),
    leftovers: async (hostEnv) => (await import('./owned.js')).leftovers(hostEnv),
  };
}
