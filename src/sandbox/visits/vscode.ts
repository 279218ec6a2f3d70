// VS Code, as the code-server that the sandbox has on its PATH. It listens on a Unix socket, so it takes no port and
// no page in the sandbox's browser can reach it.
import type { Duplex } from 'node:stream';
import { setTimeout as sleep } from 'node:timers/promises';
import * as z from 'zod';
import { GloveboxError } from '../../host/errors.js';
import type { Guest } from '../guest.js';
import { attendedVariables } from './user-shell.js';

const START_MS = 120_000;
const NOT_FOUND = 127;
const Exit = z.object({ exitCode: z.number(), stderr: z.string().max(16_000) });

/** Only the first start writes these. After that they are the user's. */
const SETTINGS = {
  'workbench.startupEditor': 'none',
  'workbench.secondarySideBar.defaultVisibility': 'hidden',
  'window.autoDetectColorScheme': true,
  'chat.disableAIFeatures': true,
  'extensions.ignoreRecommendations': true,
  'extensions.autoCheckUpdates': false,
  'remote.autoForwardPorts': false,
  'telemetry.telemetryLevel': 'off',
};

// conda-forge's launcher takes the first Node on PATH, and needs the one beside it. It also splits its arguments at
// spaces, so the paths are relative.
const LAUNCH = `
program=$(command -v code-server) || exit ${NOT_FOUND}
mkdir -p "$1/data/User" && cd "$1" || exit 1
[ -e data/User/settings.json ] || printf '%s\\n' "$2" > data/User/settings.json
[ -x "\${program%/*}/node" ] && PATH=\${program%/*}:$PATH
unset PORT
"$program" --auth none --socket socket --socket-mode 600 --config config.yaml --user-data-dir data \\
  --extensions-dir extensions --disable-telemetry --disable-update-check --disable-workspace-trust --disable-proxy \\
  --disable-getting-started-override >&2 || exit 1
`;

export class NoVsCode extends GloveboxError {}

const started = new WeakMap<Guest, Promise<void>>();

/** Resolves when it answers. One that has ended is started again. */
export function startVsCode(guest: Guest): Promise<void> {
  const starting = started.get(guest) ?? launch(guest);
  started.set(guest, starting);
  return starting;
}

export function dialVsCode(guest: Guest): Duplex {
  return guest.open({ op: 'connect_socket', path: `${folderOf(guest)}/socket` });
}

function folderOf(guest: Guest): string {
  return `${guest.temporaryFolder}/.glovebox-vscode`;
}

async function launch(guest: Guest): Promise<void> {
  const channel = guest.open({
    op: 'exec',
    argv: ['sh', '-c', LAUNCH, 'sh', folderOf(guest), JSON.stringify(SETTINGS, null, 2)],
    cwd: '/',
    env: attendedVariables(guest),
  });
  let failure: unknown;
  void guest
    .answerOf(channel.resume(), Exit)
    .then(failureOf, (error: unknown) => error)
    .then((error) => {
      failure = error;
      started.delete(guest);
    });
  const late = AbortSignal.timeout(START_MS);
  while (!(await answers(guest, late))) {
    if (failure) throw failure;
    if (late.aborted) {
      channel.destroy();
      throw new GloveboxError('code-server did not answer in two minutes. Run it in the terminal to see why.');
    }
    await sleep(100);
  }
}

function failureOf({ exitCode, stderr }: z.infer<typeof Exit>): Error {
  if (exitCode !== NOT_FOUND) return new GloveboxError(`code-server ended as it started: ${stderr.trim().slice(-600)}`);
  return new NoVsCode('The sandbox has no code-server on its PATH. docs/console.md says how to install it.');
}

async function answers(guest: Guest, signal: AbortSignal): Promise<boolean> {
  const connection = dialVsCode(guest);
  const giveUp = () => connection.destroy();
  signal.addEventListener('abort', giveUp);
  connection.write('GET /healthz HTTP/1.0\r\n\r\n');
  const hasAnswered = await new Promise<boolean>((resolve) => {
    connection.once('data', () => resolve(true)).once('close', () => resolve(false));
  });
  signal.removeEventListener('abort', giveUp);
  giveUp();
  return hasAnswered;
}
