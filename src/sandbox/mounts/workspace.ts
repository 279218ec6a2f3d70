// Which folders may be shown to an agent whole.
import { realpathSync, statSync } from 'node:fs';
import { basename, dirname, join, resolve } from 'node:path';
import { codeOf, messageOf, UsageError } from '../../host/errors.js';
import {
  configFile,
  contains,
  type Environment,
  homeFolder,
  openHandsFolder,
  stateFolder,
} from '../../host/folders.js';
import { routeTo } from '../../host/programs.js';

/** No project lives in or below these. */
const SYSTEM_TREE =
  /^\/(bin|sbin|lib|lib32|lib64|libx32|boot|dev|proc|sys|nix\/store|usr\/(local\/)?(s?bin|lib\w*))(\/|$)/;
/** A project may live below these. */
const SYSTEM_FOLDER =
  /^\/(etc|home|media|mnt|nix|opt|root|run(\/user(\/\d+)?)?|srv|tmp|usr(\/local|\/share)?|var(\/lib|\/tmp)?|Users)?$/;

/** The real path of a folder that is fit to be a workspace. */
export function checkWorkspace(path: string, env: Environment): string {
  const given = resolve(path);
  const advice = 'Run from the folder of a project, or name one with --workspace.';
  let real: string;
  try {
    real = realpathSync.native(given);
  } catch (error) {
    const problem = codeOf(error) === 'ENOENT' ? 'does not exist' : `cannot be opened (${messageOf(error)})`;
    throw new UsageError(`The workspace ${given} ${problem}. ${advice}`);
  }
  const problem = statSync(real).isDirectory() ? whyNotShare(real, env) : 'is not a folder';
  if (problem) throw new UsageError(`The workspace ${real} ${problem}. ${advice}`);
  return real;
}

/** Why an agent must not see all of this real path, as the rest of a sentence about it. */
export function whyNotShare(folder: string, env: Environment): string | undefined {
  const guarded: [string, string][] = [
    [homeFolder(env), 'your home folder'],
    [stateFolder(env), "Glovebox's state folder"],
    [configFile(env), "Glovebox's config file"],
    // Its files can set an endpoint, and name programs for the host.
    [openHandsFolder(env), "the folder of OpenHands' settings"],
  ];
  for (const [path, name] of guarded) {
    const places = placesOf(path);
    if (places.includes(folder)) return `is ${name}`;
    if (places.some((place) => contains(folder, place))) return `contains ${name} (${path})`;
  }
  const isInState = placesOf(stateFolder(env)).some((place) => contains(place, folder));
  if (isInState) return "lies inside Glovebox's state folder";
  return SYSTEM_TREE.test(folder) || SYSTEM_FOLDER.test(folder) ? 'is a system folder' : undefined;
}

/** Where a path is or would be made, and where each link on the way to it is. */
export function placesOf(path: string): string[] {
  const route = routeTo(path);
  if (route) return [route.real, ...route.links.map((link) => link.path)];
  const [parent = '/', ...links] = placesOf(dirname(path));
  return [join(parent, basename(path)), ...links];
}
