// The agent can write in the workspace, so no program that runs on the host is ever found by way of it.
import { accessSync, constants, existsSync, lstatSync, readlinkSync, realpathSync, statSync } from 'node:fs';
import { delimiter, dirname, isAbsolute, join } from 'node:path';
import { contains, type Environment } from './folders.js';

/** The kernel's own limit. */
const MAX_LINKS = 40;

export interface Route {
  real: string;
  /** Every link on the way, in order. */
  links: { path: string; target: string }[];
}

/** The first executable file of that name on PATH that the agent could not have chosen. */
export function findProgram(name: string, env: Environment, workspace: string): string | undefined {
  const forbidden = routeTo(workspace)?.real ?? workspace;
  for (const folder of pathEntries(env)) {
    const route = routeTo(`${folder}/${name}`);
    if (route && !passesThrough(route, forbidden) && isProgram(route.real)) return join(folder, name);
  }
  return undefined;
}

/** The absolute entries of PATH, each once. */
export function pathEntries(env: Environment): string[] {
  return [...new Set((env.PATH ?? '/usr/local/bin:/usr/bin:/bin').split(delimiter).filter(isAbsolute))];
}

export function isProgram(path: string): boolean {
  try {
    accessSync(path, constants.X_OK);
    return statSync(path).isFile();
  } catch {
    return false;
  }
}

/** Resolves an absolute path as the kernel would, and notes the links. Undefined if it leads nowhere. */
export function routeTo(path: string): Route | undefined {
  const route: Route = { real: '/', links: [] };
  const rest = path.split('/');
  try {
    // Most paths are missing or have no link, and a sandbox's start asks about a hundred of them.
    if (!existsSync(path)) return undefined;
    if (realpathSync.native(path) === path) return { real: path, links: [] };
    for (let name = rest.shift(); name !== undefined; name = rest.shift()) {
      if (name === '') continue;
      route.real = join(route.real, name);
      const info = lstatSync(route.real, { throwIfNoEntry: false });
      if (!info || route.links.length > MAX_LINKS) return undefined;
      if (!info.isSymbolicLink()) continue;
      const target = readlinkSync(route.real);
      route.links.push({ path: route.real, target });
      route.real = isAbsolute(target) ? '/' : dirname(route.real);
      rest.unshift(...target.split('/'));
    }
    return route;
  } catch {
    return undefined;
  }
}

/** Whether whoever can write in `folder` decides where the route leads, or what is there. */
export function passesThrough(route: Route, folder: string): boolean {
  return contains(folder, route.real) || route.links.some((link) => contains(folder, link.path));
}
