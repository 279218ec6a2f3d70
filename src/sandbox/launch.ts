// From a back end to a guest that has answered, with its environment and its network, and back again.
import * as z from 'zod';
import { GloveboxError } from '../host/errors.js';
import { packageFile } from '../host/folders.js';
import type { Attachment } from './backend.js';
import type { Journal } from './egress/journal.js';
import { Files } from './files.js';
import { Guest } from './guest.js';
import { LimitWatch } from './limits.js';
import { Network } from './network.js';
import { takeReclaimNotice } from './reclaim.js';
import type { SandboxOptions } from './sandbox.js';
import { checkKeyStaysOutside } from './secrets.js';
import type { Startup } from './startup.js';
import { checkWorkdir } from './workdir.js';

/** Nobody is there to page through output, write in an editor or type a password. */
const UNATTENDED = {
  TERM: 'dumb',
  PAGER: 'cat',
  GIT_PAGER: 'cat',
  MANPAGER: 'cat',
  GIT_EDITOR: 'true',
  GIT_TERMINAL_PROMPT: '0',
  DEBIAN_FRONTEND: 'noninteractive',
};

/** An overlay or a copy of a subfolder is on another device than the repository around it. */
const PRIVATE_WORKSPACE = { GIT_DISCOVERY_ACROSS_FILESYSTEM: '1' };

export interface Running {
  guest: Guest;
  network: Network | undefined;
  attachment: Attachment;
  limits: LimitWatch | undefined;
}

interface Launch {
  options: SandboxOptions;
  journal: Journal;
  startup: Startup;
  /** Must be there, if it is given. */
  workdir: string | undefined;
}

export function attach(options: SandboxOptions, startup: Startup): Promise<Attachment> {
  const { backend, settings, workspace, mode, readOnly, privateFolder, hostEnv, report, onProgress } = options;
  checkKeyStaysOutside(options);
  return backend.attach({
    settings,
    workspace,
    mode,
    readOnly,
    privateFolder,
    hostEnv,
    layersIn: options.layersIn,
    checkLease: options.checkLease,
    guestScript: packageFile('dist', 'guest.cjs'),
    signal: startup.signal,
    stage: (text) => startup.stage(text),
    progress(line) {
      startup.noteProgress();
      onProgress?.(line);
    },
    warn: (text) => report({ type: 'warning', text }),
  });
}

export async function connect(
  attachment: Attachment,
  { options, journal, startup, workdir }: Launch,
): Promise<Running> {
  const { backend, settings, hostEnv, report } = options;
  const network = backend.isolated ? new Network(options, attachment.registries, journal) : undefined;
  // As in OpenHands, SANDBOX_ENV_NAME arrives as NAME.
  const forwarded = settings.forwardEnv.flatMap((name) =>
    hostEnv[name] === undefined ? [] : [[name.replace(/^SANDBOX_ENV_(?=.)/, ''), hostEnv[name]]],
  );
  const defaults = options.mode === 'mount' ? UNATTENDED : { ...UNATTENDED, ...PRIVATE_WORKSPACE };
  const env = { ...attachment.env, ...defaults, ...Object.fromEntries(forwarded), ...network?.variables };
  const guest = new Guest(attachment, env, (channel, port) => {
    if (network) network.accept(channel, port);
    else channel.destroy();
  });
  const giveUp = () => void guest.stop();
  startup.stage("Waiting for the sandbox's first answer");
  startup.signal.addEventListener('abort', giveUp);
  try {
    startup.signal.throwIfAborted();
    await (network ? network.open(guest) : guest.ask({ op: 'ping' }, z.null()));
    const files = new Files(async () => guest, options.workspace);
    if (options.readOnly) await (await import('./mounts/read-only.js')).checkReadOnly(files, options);
    if (workdir) await checkWorkdir(files, workdir);
  } catch (error) {
    await shutDown({ guest, network });
    throw error instanceof GloveboxError ? error : new GloveboxError(await attachment.explainFailure());
  }
  // Node starts its threads at the first use of a file, and aborts if the cap on processes is reached by then.
  if (attachment.limits?.pids) guest.ask({ op: 'stat', path: '/' }, z.unknown()).catch(() => {});
  report({ type: 'sandbox_started', backend: backend.name, handle: attachment.handle });
  for (const text of attachment.warnings) report({ type: 'warning', text });
  const notices = [...takeReclaimNotice(options.privateFolder), ...(attachment.notices ?? [])];
  for (const text of notices) report({ type: 'notice', reason: 'sandbox', text });
  return { guest, network, attachment, limits: attachment.limits && new LimitWatch(attachment.limits) };
}

export async function shutDown(running: Pick<Running, 'guest' | 'network'> | undefined): Promise<void> {
  await running?.guest.stop();
  await running?.network?.close();
}
