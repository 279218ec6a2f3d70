import { join } from 'node:path';
import { onTestFinished } from 'vitest';
import { bubblewrap } from '../../src/sandbox/backends/bubblewrap/bubblewrap.ts';
import { DEFAULT_NETWORK } from '../../src/sandbox/egress/settings.ts';
import { Sandbox } from '../../src/sandbox/sandbox.ts';
import { DEFAULT_SANDBOX } from '../../src/sandbox/settings.ts';

/** A real sandbox on the workspace of a `scratch()`, stopped when the test ends. `events` is what it reported. */
export function openSandbox(box, options = {}) {
  const events = [];
  const sandbox = new Sandbox({
    backend: bubblewrap(),
    workspace: box.workspace,
    privateFolder: join(box.env.GLOVEBOX_HOME, 'sandboxes', 'test'),
    mode: 'mount',
    hostEnv: box.env,
    report: (event) => events.push(event),
    ...options,
    settings: { ...DEFAULT_SANDBOX, ...options.settings },
    network: { ...DEFAULT_NETWORK, ...options.network },
  });
  onTestFinished(() => sandbox.stop());
  return Object.assign(sandbox, { events });
}
