// Where things live on the host.
import { existsSync } from 'node:fs';
import { homedir } from 'node:os';
import { dirname, join, relative, resolve, sep } from 'node:path';
import { fileURLToPath } from 'node:url';

/** The host's environment variables. Code takes them as an argument, so that a test can give its own. */
export type Environment = Readonly<Record<string, string | undefined>>;

export function homeFolder(env: Environment): string {
  return resolve(env.HOME || homedir());
}

/** Holds the log and each conversation's private sandbox folders. */
export function stateFolder(env: Environment): string {
  const data = env.XDG_DATA_HOME || join(homeFolder(env), '.local', 'share');
  return resolve(env.GLOVEBOX_HOME || join(data, 'glovebox'));
}

/** Among a server's projects. It holds a folder for each member. */
export const USERS_FOLDER = 'glovebox-users';

/** The member's project that a real path is in, or their own folder if it is that. */
export function memberProjectOf(path: string): string | undefined {
  return new RegExp(`^.*?/${USERS_FOLDER}(/[^/]+){1,2}`).exec(path)?.[0];
}

export function privateFolderOf(conversationId: string, env: Environment): string {
  return join(stateFolder(env), 'sandboxes', conversationId);
}

export function configFile(env: Environment): string {
  const config = env.XDG_CONFIG_HOME || join(homeFolder(env), '.config');
  return resolve(env.GLOVEBOX_CONFIG || join(config, 'glovebox', 'config.yaml'));
}

/** The user's own MCP servers. */
export function mcpFile(env: Environment): string {
  return join(dirname(configFile(env)), 'mcp.json');
}

/** Where OpenHands keeps a user's settings and conversations. */
export function openHandsFolder(env: Environment): string {
  return resolve(env.OPENHANDS_PERSISTENCE_DIR || join(homeFolder(env), '.openhands'));
}

let packageFolder: string | undefined;

/** A file that ships in the package. Works from the sources and from the bundle. */
export function packageFile(...path: string[]): string {
  packageFolder ??= nearestPackage(dirname(fileURLToPath(import.meta.url)));
  return join(packageFolder, ...path);
}

function nearestPackage(folder: string): string {
  const isFound = existsSync(join(folder, 'package.json')) || folder === dirname(folder);
  return isFound ? folder : nearestPackage(dirname(folder));
}

/** Absolute, with no name in it that is empty, `.` or `..`. */
const PLAIN_PATH = /^(?:\/(?!\.\.?(?:\/|$))[^/]+)+$/;

/** Whether `path` is `folder` or lies below it. Compares the names as given and follows no link. */
export function contains(folder: string, path: string): boolean {
  // A sandbox's start asks this thousands of times, nearly always of paths that need no resolving.
  if (PLAIN_PATH.test(folder) && PLAIN_PATH.test(path)) return path === folder || path.startsWith(`${folder}/`);
  const route = relative(folder, path);
  return route !== '..' && !route.startsWith(`..${sep}`);
}
