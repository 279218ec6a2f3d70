// Further folders for the sandbox, written `HOST:GUEST[:ro|rw|overlay]`.
import { statSync } from 'node:fs';
import { isAbsolute, resolve } from 'node:path';
import { UsageError } from '../../host/errors.js';
import { contains, type Environment, homeFolder } from '../../host/folders.js';
import { routeTo } from '../../host/programs.js';
import { shorten } from '../../host/text.js';
import { whyNotShare } from './workspace.js';

const FORM = /^([^:\p{Cc}]{1,4000}):(\/[^:\p{Cc}]{0,4000})(?::(ro|rw|overlay|r[ow],overlay))?$/u;
/** The sandbox's own, with all that is below them. */
const TAKEN_TREE =
  /^\/(s?bin|lib(32|64|x32)?|boot|dev|etc|proc|sys|nix|gnu|(var\/)?run|usr(?!\/(local\/)?(src|share)\/))(\/|$)/;
/** A volume may lie below these. */
const TAKEN_FOLDER = /^\/(home|opt|root|tmp|var(\/(cache|lib|tmp))?)?$/;

export interface Volume {
  host: string;
  guest: string;
  access: 'ro' | 'rw' | 'overlay';
}

export function parseVolume(text: string): Volume {
  const [, host, guest, access = 'rw'] = FORM.exec(text) ?? [];
  if (host && guest)
    return { host, guest: resolve(guest), access: access === 'ro' || access === 'rw' ? access : 'overlay' };
  throw new UsageError(
    `"${shorten(String(text), 80)}" is not a volume. Write HOST:GUEST[:ro|rw|overlay], with an absolute GUEST.`,
  );
}

/** Gives `HOST:GUEST:ACCESS`, with both paths absolute. Links stay as they are, so that each start can judge them. */
export function checkVolume(text: string, workspace: string, env: Environment): string {
  const given = parseVolume(text);
  const volume = { ...given, host: resolve(given.host.replace(/^~(?=\/|$)/, () => homeFolder(env))) };
  const { host, guest, access } = volume;
  const advice = 'Choose another path inside, such as /data.';
  if (host.includes(':')) throw refusal(volume, 'has a colon in its path', 'Name it through a link.');
  if (TAKEN_TREE.test(guest) || TAKEN_FOLDER.test(guest))
    throw refusal(volume, "would cover the sandbox's own files", advice);
  if (isAbsolute(workspace) && contains(guest, workspace)) throw refusal(volume, 'would cover the workspace', advice);
  realHostOf(volume, [workspace], env);
  return `${host}:${guest}:${access}`;
}

/** Throws unless the host path is fit to be shown. `writable` are the folders in which an agent can make a link. */
export function realHostOf(volume: Volume, writable: string[], env: Environment): string {
  const route = routeTo(volume.host);
  if (!route) throw refusal(volume, 'does not exist on this machine', 'Make it, or take the volume out.');
  const link = route.links.find(({ path }) => writable.some((folder) => contains(folder, path)));
  if (link) {
    throw refusal(
      volume,
      `passes through the link ${link.path}, which an agent could have made`,
      'Name the real path.',
    );
  }
  const problem = whyNotShare(route.real, env);
  if (problem) throw refusal(volume, problem, 'Name a folder with only what the agent needs.');
  const info = statSync(route.real);
  if (info.isDirectory() || (info.isFile() && volume.access !== 'overlay')) return route.real;
  throw refusal(volume, 'is not a folder', 'Name a folder, or a plain file as ro or rw.');
}

export function refusal({ host, guest }: Volume, problem: string, advice: string): UsageError {
  return new UsageError(`The volume ${host}:${guest} ${problem}. ${advice}`);
}
