// The sandbox is on a machine rented from an OpenHands service, under bubblewrap. It never runs bare: that machine has
// a network of its own, and a key to the service that every process of its user can read.
import { createHash } from 'node:crypto';
import type { SandboxSettings } from '../../../events/settings.js';
import { GloveboxError, messageOf } from '../../../host/errors.js';
import type { Attachment, Backend, DestroyOptions, Leftover, SandboxPlace, SandboxSpec } from '../../backend.js';
import { attachAt, folderOfSite, foldersOfSites, isUnsynced, newName, startService } from '../remote/attach.js';
import { type Machine, unlessAborted, type Watch } from '../remote/machine.js';
import type { AgentServer } from './agent-server.js';
import { Rental, termsIn } from './rental.js';
import { runThrough } from './session.js';
import { KEY_VARIABLE, safeUrl } from './settings.js';

const DESCRIPTION = `Commands run in a sandbox on a rented machine, in a copy of the workspace whose changes are \
brought back to the user. You can write in the workspace, in your home folder and in /tmp; the last two are private, \
and you are told if they are lost. There is no sudo. The network is reached only through the HTTP proxy that is set in \
the environment. Git can commit and branch, but its settings and hooks are read-only and it has no credentials.`;

const NEW_MACHINE =
  'The sandbox is on a new machine. Your home folder and /tmp are empty, and whatever you installed outside the ' +
  'workspace is gone.';

/** Their images make this folder for the user's work. */
const ROOT = '/workspace/.glovebox';
const NO_BUBBLEWRAP = 90;
const NO_NAMESPACES = 91;
/** Their images have sudo and apt-get, but no bubblewrap. */
const PREPARE = [
  'apt="sudo -n apt-get -qq -o DPkg::Lock::Timeout=60"',
  'command -v bwrap >/dev/null || { $apt update && $apt install -y --no-install-recommends bubblewrap; } >&2',
  `command -v bwrap >/dev/null || exit ${NO_BUBBLEWRAP}`,
  `bwrap --unshare-all --ro-bind / / --proc /proc true || exit ${NO_NAMESPACES}`,
].join('; ');

export function hosted(): Backend {
  const traits = { name: 'hosted', isolated: true, isFar: true, description: DESCRIPTION, keyVariable: KEY_VARIABLE };
  return { ...traits, attach, startService, destroy, billed };
}

/** Other settings are another machine. */
function siteOf(settings: SandboxSettings, privateFolder: string) {
  const { hostedApi: api = 'runtime', hostedSize = 1, image, runtime } = settings;
  const url = String(safeUrl(settings.hostedUrl));
  const digest = createHash('sha256').update(JSON.stringify([url, api, hostedSize, image, runtime]));
  return { url, api, folder: folderOfSite(privateFolder, `hosted ${digest.digest('hex').slice(0, 16)}`) };
}

/** Gives back a machine that a kill left running, and that new settings do not use. Returns what the user must know. */
export async function leaveBehind(
  id: string,
  earlier: SandboxSettings,
  { settings: now, privateFolder, hostEnv }: SandboxPlace,
): Promise<string | undefined> {
  const { url, folder } = siteOf(earlier, privateFolder);
  const terms = termsIn(folder);
  if (!terms?.id || !terms.isBilled) return undefined;
  const next = now.name === 'hosted' ? siteOf(now, privateFolder) : undefined;
  if (next?.folder === folder) return undefined;
  const release = async () => new Rental(folder, terms, hostEnv).release();
  // With another service, the key at hand is that one's.
  const isReleased = (!next || next.url === url) && (await release().catch(() => false));
  if (isReleased && !isUnsynced(folder)) return undefined;
  const state = isReleased ? 'was given back, and may hold changes' : 'may still be running, and billed';
  const { hostedUrl, hostedApi, hostedSize, image, runtime } = earlier;
  const flags = { 'hosted-url': hostedUrl, 'hosted-api': hostedApi, 'hosted-size': hostedSize, image, runtime };
  const given = Object.entries(flags).flatMap(([name, value]) => (value === undefined ? [] : [`--${name} ${value}`]));
  return (
    `The machine ${terms.id} at ${new URL(url).host} ${state}: these settings do not use it.\n` +
    `To bring its changes here, resume with the earlier ones (--sandbox hosted ${given.join(' ')}). ` +
    `To remove it along with the conversation: glovebox delete ${id} --force`
  );
}

async function attach(spec: SandboxSpec): Promise<Attachment> {
  const { settings, privateFolder, hostEnv } = spec;
  const { url, api, folder } = siteOf(settings, privateFolder);
  const rental = new Rental(folder, termsIn(folder) ?? { url, api, name: newName(privateFolder) }, hostEnv);
  const { address, name } = rental;

  let server: AgentServer | undefined;
  const reach = async (watch: Watch): Promise<Machine> => {
    const [before, mayHoldWork] = [rental.id, isUnsynced(folder)];
    server = await rental.open(settings, watch);
    if (mayHoldWork && rental.id !== before) {
      spec.warn(`${address} no longer has the earlier machine. Changes made there since the last checkpoint are lost.`);
    }
    return prepare(machineOf(server, address), watch);
  };
  const release = async (): Promise<void> => {
    await server?.forgetCommands().catch(() => {});
    const cause = await rental
      .release()
      .then((isReleased) => (isReleased ? undefined : 'It may hold changes that are not here yet.'), messageOf);
    if (!cause) return;
    spec.warn(
      `The machine ${rental.id} at ${address} may still be running, and billed. ${cause}\n` +
        'Resume the conversation, or delete it.',
    );
  };

  const attachment = await attachAt({ address, folder, name, reach }, spec).catch(async (error: unknown) => {
    await release();
    throw error;
  });
  const notices = [...(rental.isReplacement ? [NEW_MACHINE] : []), ...(attachment.notices ?? [])];
  rental.noteUse();
  let stopping: Promise<void> | undefined;
  return {
    ...attachment,
    handle: `${address} ${rental.id}`,
    notices,
    stop() {
      stopping ??= attachment.stop().finally(release);
      return stopping;
    },
  };
}

function machineOf(server: AgentServer, address: string): Machine {
  return {
    address,
    root: ROOT,
    run: (script) => runThrough(server, script),
    advise: (stderr) =>
      `The sandbox on ${address} could not be started: ${stderr.trim() || 'it ended without a message.'}\n` +
      'Try again. The image needs coreutils, tar, and a /workspace and /tmp that its user can write.',
  };
}

async function prepare(machine: Machine, watch: Watch): Promise<Machine> {
  watch.stage(`Setting up bubblewrap on ${machine.address}`);
  const session = machine.run(PREPARE);
  session.stdin.end();
  session.stdout.resume();
  const { code, stderr } = await unlessAborted(session, watch.signal, session.ended);
  if (code === 0) return machine;
  if (code !== NO_BUBBLEWRAP && code !== NO_NAMESPACES) throw new GloveboxError(machine.advise(stderr));
  const [cause, fix] =
    code === NO_BUBBLEWRAP
      ? ['has no bubblewrap, and could not install it', 'Give an --image that has it.']
      : ['does not let bubblewrap make namespaces', 'Choose a --runtime that does, or use the sandbox "remote".'];
  throw new GloveboxError(
    `The machine at ${machine.address} ${cause}: ${stderr.trim()}\nWithout it the network policy cannot be enforced ` +
      `and the agent could read the machine's key, so nothing was run. ${fix}`,
  );
}

/** Every machine that the conversation has rented. */
async function destroy({ privateFolder, hostEnv }: SandboxPlace, { force }: DestroyOptions = {}): Promise<void> {
  for (const folder of foldersOfSites(privateFolder)) {
    const terms = termsIn(folder);
    if (!terms?.id) continue;
    const rental = new Rental(folder, terms, hostEnv);
    if (!force && isUnsynced(folder) && (await rental.exists())) {
      // It is kept, but need not run meanwhile.
      await rental.release();
      throw new GloveboxError(`Its latest changes may be only on ${rental.address}. Resume it to bring them here.`);
    }
    await rental.end();
  }
}

function billed({ privateFolder, hostEnv }: Omit<SandboxPlace, 'settings'>): Leftover[] {
  return foldersOfSites(privateFolder).flatMap((folder) => {
    const found = termsIn(folder);
    if (!found?.id || !found.isBilled) return [];
    const remove = async () => {
      // A run may have come and gone since it was found.
      if (await new Rental(folder, termsIn(folder) ?? found, hostEnv).release()) return;
      throw new GloveboxError('It may hold work, and cannot be paused. Resume its conversation, or delete that.');
    };
    return [{ description: `machine ${found.id} at ${new URL(found.url).host}, which was left running`, remove }];
  });
}
