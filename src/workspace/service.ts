// Starts our scripts in a service sandbox.
import { join, relative } from 'node:path';
import type { SandboxSettings } from '../events/settings.js';
import { messageOf } from '../host/errors.js';
import { contains, type Environment } from '../host/folders.js';
import type { Backend, Service, ServiceSpec } from '../sandbox/backend.js';
import { findRepository } from '../sandbox/git/repository.js';
import { filesOf, type Layer, topOf } from '../sandbox/modes/layer.js';
import { startServiceOn } from '../sandbox/modes/service.js';
import { PROGRAMS, SCRIPT } from './script.js';
import { CheckpointsUnavailable } from './unavailable.js';

export interface Place {
  backend: Backend;
  settings: SandboxSettings;
  /** Absolute, with links resolved. */
  workspace: string;
  privateFolder: string;
  hostEnv: Environment;
  /** The agent's version of the workspace, if it is that which is meant. Throws until a sandbox has made it. */
  layer?(): Layer;
}

export function storeOf({ privateFolder }: Place): string {
  return join(privateFolder, 'checkpoints');
}

/** Where a service finds the files. */
export function folderOf({ workspace, layer }: Place): string {
  return layer ? filesOf(layer()) : workspace;
}

/** The repository whose index names the tracked files, or where `git init` would make it. */
export function repositoryOf(place: Place): { top: string; gitFolder: string } {
  const { workspace, hostEnv } = place;
  const layer = place.layer?.();
  if (layer) {
    // Outside the workspace, the user's is taken: the agent could make a link of the way to its own.
    const { gitFolder = join(workspace, '.git') } = layer.repository ?? {};
    const isInside = contains(workspace, gitFolder);
    return {
      top: topOf(layer),
      gitFolder: isInside ? join(filesOf(layer), relative(workspace, gitFolder)) : gitFolder,
    };
  }
  const found = findRepository(workspace, hostEnv);
  return found && 'top' in found ? found : { top: workspace, gitFolder: join(workspace, '.git') };
}

export async function startService(place: Place, access: ServiceSpec['access'], script: string): Promise<Service> {
  const { backend, settings, workspace, hostEnv, layer } = place;
  try {
    const { top, gitFolder } = repositoryOf(place);
    const spec = {
      script: SCRIPT + script,
      env: { WORKSPACE: folderOf(place), USER_TOP: top, USER_GIT: gitFolder },
      programs: PROGRAMS,
      workspace,
      access,
      settings,
      readable: contains(folderOf(place), gitFolder) ? [] : [gitFolder],
      store: storeOf(place),
      hostEnv,
    };
    return await (layer ? startServiceOn(layer(), spec) : backend.startService(spec));
  } catch (error) {
    throw new CheckpointsUnavailable(`Checkpoints could not start. ${messageOf(error)}`);
  }
}

export function gitFailed(said: string): CheckpointsUnavailable {
  if (/bad (tree )?object|not a tree object|unable to read (tree )?\(?[0-9a-f]{40}|is corrupt/.test(said)) {
    return new CheckpointsUnavailable(
      `A checkpoint is missing from Glovebox's state folder, or damaged (${said.trim().slice(-200)}). ` +
        'The workspace and the log are not affected. To have it back, restore a backup.',
    );
  }
  return new CheckpointsUnavailable(
    `The checkpoints could not be read or written: ${said.trim().slice(-1000)}\n` +
      "Check that git is 2.34 or later, and that Glovebox's state folder is whole and its disk has room.",
  );
}

/** The output of a script that may print much. Its service ends when the reader stops. */
export async function* outputOf(place: Place, script: string, input = ''): AsyncIterable<Buffer> {
  const service = await startService(place, 'read-only', script);
  try {
    service.input.end(input);
    yield* service.output;
    const failure = await service.ended;
    if (failure) throw gitFailed(failure);
  } finally {
    await service.stop();
  }
}
