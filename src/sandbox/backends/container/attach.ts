// Starts the guest in the conversation's container. A stopped one is used again if it would be made the same way now.
import { statSync } from 'node:fs';
import { basename } from 'node:path';
import { GloveboxError } from '../../../host/errors.js';
import type { Attachment, SandboxSpec } from '../../backend.js';
import { watchPins } from '../../git/watch-pins.js';
import { resolveImage } from '../../images/resolve.js';
import { GUEST_ENV } from '../../kit/kit.js';
import { KILLED, OUT_OF_MEMORY } from '../../limits.js';
import { ownCode } from '../../mounts/own-code.js';
import { ripgrepMounts } from '../../mounts/ripgrep.js';
import { workspaceMounts } from '../../mounts/workspace-mounts.js';
import { accountIn } from './accounts.js';
import { type Client, type EngineName, gist } from './client.js';
import { type Engine, findEngine } from './engine.js';
import { environmentFor } from './environment.js';
import { askImage, type ImageFacts } from './facts.js';
import { guestKit } from './guest-kit.js';
import { bindsFor, shadows } from './layout.js';
import { Life } from './life.js';
import { agentOptions, capOptions, commandIn, envOptions, mountOption } from './options.js';
import {
  type Container,
  containerName,
  digest,
  enginesUsed,
  inspect,
  isOurs,
  LABEL,
  noteUse,
  remove,
  stateLabel,
} from './owned.js';
import { takeTurn } from './turn.js';

const SHADOWED =
  'node_modules and .venv at the top of the workspace are private to the sandbox, and start empty. Install into them.';

/** Answers that are asked for while the engine describes itself. Each call of a client takes 30 ms or more. */
interface Early {
  container?: Promise<Container | undefined>;
  image?: Promise<ImageFacts | undefined>;
}

export async function attach(
  names: readonly EngineName[],
  spec: SandboxSpec,
): Promise<Attachment & { engine: EngineName }> {
  const { settings } = spec;
  spec.stage(`Waiting for ${names.join(' or ')}`);
  let early: Early = {};
  const engine = await findEngine(names, spec, (client) => {
    early = askEarly(client, spec);
  });
  const { client, facts } = engine;
  const confined = agentOptions(facts, settings);
  const caps = capOptions(engine, settings);
  const image = await imageFor(engine, spec, await early.image);
  const kit = await guestKit(engine, spec);
  const account = await accountIn(engine, image.id, kit, spec);

  // Before the workspace is looked at, so that nothing of an earlier run can still change it.
  const earlier = await early.container;
  await spec.checkLease?.();
  const turn = takeTurn(client, spec);
  if (earlier) await takeOver(client, earlier, spec);
  const workspace = await workspaceMounts(spec, { canOverlay: false });
  const shadowed = facts.isForeign ? shadows(workspace.mounts, spec) : [];
  const { env, mounts, registries } = environmentFor(image.env, account.name, spec);
  const binds = bindsFor(
    [...mounts, ...ripgrepMounts(kit.ripgrep), ...account.mounts, ...workspace.mounts, ...ownCode(spec), ...shadowed],
    spec,
  );
  const recipe = [
    ...[...confined, ...caps.options, ...envOptions(GUEST_ENV), ...[kit.bind, ...binds].map(mountOption)],
    ...commandIn(image.id, kit.command),
  ];
  const { args, notices } = await startOrRun(client, earlier, recipe, spec);

  spec.signal.throwIfAborted();
  const name = containerName(spec);
  const life = new Life(client, args, name, turn);
  const stopWatching = watchPins(workspace.pinned, (path) => {
    stopWatching();
    void life.end();
    spec.warn(`${path} was replaced from outside, which lifts its protection, so the sandbox is started again.`);
  });
  void life.ended.then(stopWatching);
  return {
    engine: client.command,
    handle: name,
    input: life.child.stdin,
    output: life.child.stdout,
    env,
    registries,
    hasRipgrep: kit.ripgrep !== undefined,
    limits: caps.limits,
    warnings: [...workspace.warnings, ...warningsAbout(engine, spec)],
    notices: [...notices, ...(shadowed.length > 0 && args[0] === 'run' ? [SHADOWED] : [])],
    async explainFailure() {
      const said = await life.end();
      return `The ${client.command} sandbox did not start: ${gist(said)}\n${client.fixFor(said)}`;
    },
    stop: async () => void (await life.end()),
  };
}

function askEarly(client: Client, spec: SandboxSpec): Early {
  const { settings, signal } = spec;
  const unknown = () => undefined;
  return {
    container: inspect(client, [containerName(spec)], signal).then(([found]) => found, unknown),
    image: settings.image ? askImage(client, settings.image, signal).catch(unknown) : undefined,
  };
}

async function imageFor(engine: Engine, spec: SandboxSpec, named: ImageFacts | undefined): Promise<ImageFacts> {
  const { packages, extras } = spec.settings;
  if (named && packages.length + extras.length === 0) return named;
  return askImage(engine.client, await resolveImage(engine, spec), spec.signal);
}

async function takeOver(client: Client, earlier: Container, spec: SandboxSpec): Promise<void> {
  if (!isOurs(earlier, spec.hostEnv)) {
    throw new GloveboxError(`Glovebox did not make the container ${containerName(spec)}. Rename it, and try again.`);
  }
  if (!earlier.State.Running) return;
  spec.stage('Stopping the container of an earlier run');
  await client.must('stop a container', ['stop', '-t', '0', earlier.Id], { signal: spec.signal });
}

async function startOrRun(client: Client, earlier: Container | undefined, recipe: string[], spec: SandboxSpec) {
  const recipeId = digest(JSON.stringify(recipe));
  const notices = earlier?.State.OOMKilled && earlier.State.ExitCode === KILLED ? [OUT_OF_MEMORY] : [];
  const hadOne = enginesUsed(spec).length > 0;
  noteUse(client, spec);
  if (earlier?.Config.Labels?.[LABEL.recipe] === recipeId) {
    return { args: ['start', '--attach', '--interactive', earlier.Id], notices };
  }
  if (earlier) {
    spec.stage('Removing a container that was made with other settings');
    await remove(client, earlier.Id, spec.signal);
  }
  if (hadOne) {
    const cause = earlier ? 'its image or settings have changed' : 'the earlier one is no longer there';
    notices.push(
      `The sandbox is a new container, because ${cause}. System packages that you installed are gone. ` +
        'The workspace, your home folder and /tmp are as you left them.',
    );
  }
  const labels = [
    stateLabel(spec.hostEnv),
    `${LABEL.conversation}=${basename(spec.privateFolder)}`,
    `${LABEL.recipe}=${recipeId}`,
  ];
  const args = ['run', `--name=${containerName(spec)}`, ...labels.map((label) => `--label=${label}`), ...recipe];
  return { args, notices };
}

function warningsAbout({ facts }: Engine, spec: SandboxSpec): string[] {
  const { settings, workspace } = spec;
  const warnings: string[] = [];
  if (settings.joinNetwork) {
    warnings.push(
      `The sandbox has joined the network "${settings.joinNetwork}". Whatever that network reaches, the agent ` +
        'reaches too: such traffic passes by the network policy and is not logged.',
    );
  }
  if (ownCode(spec).length > 0) {
    warnings.push(
      'Glovebox is installed inside the workspace, so the agent can change code that your next run loads. ' +
        'Install it somewhere else.',
    );
  }
  const { uid, mode } = statSync(workspace);
  const ownUid = process.getuid?.();
  if (spec.mode === 'mount' && ownUid !== 0 && uid !== ownUid && !(mode & 0o002) && !facts.isForeign) {
    warnings.push(
      `The workspace is owned by uid ${uid}, and the sandbox acts as uid ${ownUid}, so the agent may be unable to ` +
        "change its files. Run Glovebox as the owner, or change the workspace's owner.",
    );
  }
  return warnings;
}
