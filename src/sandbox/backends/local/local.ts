// No sandbox at all: the guest runs on the host, as the user. Only ever chosen by name.
import { spawn } from 'node:child_process';
import { mkdirSync } from 'node:fs';
import { dirname, join } from 'node:path';
import type { WorkspaceMode } from '../../../events/settings.js';
import { UsageError } from '../../../host/errors.js';
import type { Environment } from '../../../host/folders.js';
import type { Attachment, Backend, SandboxSpec } from '../../backend.js';
import { findRipgrep } from '../../mounts/ripgrep.js';
import { startService } from './service.js';

const WARNING =
  'There is no sandbox. Commands run on this machine as you: they can read and change all your files, ' +
  "your keys and this log included, reach any host, and change git's hooks and settings.";

/** Keeps credentials from being printed by accident. It is no protection against a command that looks for them. */
const CREDENTIAL = /KEY|TOKEN|SECRET|PASSWORD|PASSWD|CREDENTIAL|^LLM_|^GLOVEBOX_/i;
const STOP_WITHIN_MS = 2000;

export function local(): Backend {
  return {
    name: 'local',
    isolated: false,
    description: "Commands run on the user's own machine, with no sandbox. Change nothing outside the workspace.",
    attach,
    startService,
  };
}

export function refuseMode(mode: WorkspaceMode): void {
  if (mode === 'mount') return;
  throw new UsageError(
    `The mode "${mode}" needs a sandbox, to show another folder at the workspace's path. ` +
      'Use the sandbox "auto", or the mode "mount".',
  );
}

async function attach({ mode, privateFolder, guestScript, hostEnv }: SandboxSpec): Promise<Attachment> {
  refuseMode(mode);
  const temporary = join(privateFolder, 'local-tmp');
  mkdirSync(temporary, { recursive: true, mode: 0o700 });
  const guest = spawn(process.execPath, [guestScript], { env: {}, detached: true });
  let stderr = '';
  guest.stderr.on('data', (chunk) => {
    stderr = (stderr + chunk).slice(-2000);
  });
  const ended = new Promise((resolve) => guest.on('exit', resolve).on('error', resolve));
  const ripgrep = findRipgrep();
  const PATH = [hostEnv.PATH ?? '/usr/bin:/bin', ...(ripgrep ? [dirname(ripgrep)] : [])].join(':');
  return {
    handle: `pid:${guest.pid}`,
    input: guest.stdin,
    output: guest.stdout,
    env: { ...withoutCredentials(hostEnv), PATH, TMPDIR: temporary },
    hasRipgrep: ripgrep !== undefined,
    registries: [],
    warnings: [WARNING],
    explainFailure: async () => `The guest did not start: ${stderr.trim()}\nReinstall Glovebox, then try again.`,
    async stop() {
      // The guest ends its processes on SIGTERM, so it gets a moment before it is killed.
      guest.kill('SIGTERM');
      const timer = setTimeout(() => guest.kill('SIGKILL'), STOP_WITHIN_MS);
      await ended;
      clearTimeout(timer);
    },
  };
}

function withoutCredentials(env: Environment): Record<string, string> {
  const kept: Record<string, string> = {};
  for (const [name, value] of Object.entries(env)) {
    if (value !== undefined && !CREDENTIAL.test(name)) kept[name] = value;
  }
  return kept;
}
