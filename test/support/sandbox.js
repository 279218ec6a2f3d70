import { join } from 'node:path';
import { onTestFinished } from 'vitest';
import { bubblewrap } from '../../src/sandbox/bubblewrap/bubblewrap.ts';
import { Sandbox } from '../../src/sandbox/sandbox.ts';

/** A real sandbox on the workspace of a `scratch()`, stopped when the test ends. `events` is what it reported. */
export function openSandbox(box, options = {}) {
  const events = [];
  const sandbox = new Sandbox({
    backend: bubblewrap(),
    workspace: box.workspace,
    privateFolder: join(box.env.GLOVEBOX_HOME, 'sandboxes', 'test'),
    network: { mode: 'public', allowHosts: [] },
    hostEnv: box.env,
    report: (event) => events.push(event),
    ...options,
  });
  onTestFinished(() => sandbox.stop());
  return Object.assign(sandbox, { events });
}
